package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rtid/rtid/internal/protocol/simnet"
	"github.com/rtid/rtid/internal/protocol/wire"
)

const (
	// maxLineBacklogBytes bounds the bytes that wait for a serial line, which may be far slower than its senders, and its unread input.
	maxLineBacklogBytes = 256 << 10
	// lineReadBytes is the size of the kernel's input buffer.
	lineReadBytes = 4 << 10
	// drainBits is what a line may receive between two reads: a quarter of that buffer, at 10 bits a byte.
	drainBits = 10 * lineReadBytes / 4
	// minDrainInterval is in wall-clock time.
	minDrainInterval = time.Millisecond
	// lineLingerTimeout is the idle time that ends a half-closed connection. A serial line cannot signal the end of a response.
	lineLingerTimeout = time.Second
)

var errLineBusy = errors.New("the line has a connection")

// serialLine is a serial port. The bytes that it receives in one step make one datagram.
type serialLine struct {
	outputBuffer
	path   string
	filter *parityFilter // nil without parity
	unread wire.Queue    // input that was drained between two steps
}

func (g *Gateway) openSerial(spec Serial) error {
	fd, err := openSerialLine(spec)
	l := g.newSerialLine(fd, spec)
	wallInterval := max(float64(drainBits*time.Second)/float64(spec.Baud), float64(minDrainInterval))
	g.drainInterval = max(time.Duration(min(wallInterval*float64(g.Clock.Pace), float64(g.drainInterval))), 1)
	g.serialLines = append(g.serialLines, l)
	if spec.Stream {
		g.streams.backends[spec.Port] = &serialLineServer{serialLine: l}
	} else {
		g.addDatagramPort(UDP{Port: spec.Port, To: spec.To}, l)
	}
	return g.trackDescriptor(spec.Device, fd, err)
}

func (g *Gateway) newSerialLine(fd descriptor, spec Serial) *serialLine {
	l := &serialLine{outputBuffer: outputBuffer{gateway: g, fd: fd}, path: spec.Device}
	if spec.Frame.hasParity() {
		l.filter = &parityFilter{}
	}
	return l
}

// drainLines keeps the kernel's small buffers from overflowing or running empty while a long step, from start to end, passes.
func (g *Gateway) drainLines(ctx context.Context, start, end time.Duration) error {
	for t := start + g.drainInterval; t < end; t += g.drainInterval {
		if err := cmp.Or(ctx.Err(), g.Clock.WaitUntil(ctx, t)); err != nil { // a short WaitUntil ignores ctx
			return err
		}
		for _, l := range g.serialLines {
			_, _ = l.flush() // the next step gets the same error
			_ = l.drainInput()
		}
	}
	return nil
}

// drainInput moves the kernel's input to unread, without the bytes that fail the parity check.
func (l *serialLine) drainInput() error {
	for l.unread.Len() < maxLineBacklogBytes {
		buffer := l.unread.Reserve(lineReadBytes)
		n, err := l.fd.read(buffer)
		if err != nil {
			return err
		}
		if l.filter != nil {
			validCount, corruptCount := l.filter.filterBytes(buffer[:n])
			n = validCount
			l.gateway.Stats.CorruptBytes += uint64(corruptCount)
		}
		l.unread.Extend(n)
	}
	return nil
}

// read reports an error only after all the input that preceded it.
func (l *serialLine) read(buffer []byte) (int, error) {
	err := l.drainInput()
	if l.unread.Len() == 0 {
		return 0, err
	}
	n := copy(buffer, l.unread.Pending())
	l.unread.Drop(n)
	l.unread.Compact()
	return n, nil
}

func (l *serialLine) writeDatagram(content []byte) {
	if l.unwritten.Len()+len(content) > maxLineBacklogBytes {
		l.gateway.Stats.Dropped++
		return
	}
	l.unwritten.Bytes = append(l.unwritten.Bytes, content...)
	_, _ = l.flush() // readDatagram gets the same error
}

func (l *serialLine) readDatagram() ([]byte, error) {
	n, err := l.flush()
	if err == nil {
		n, err = l.read(l.gateway.buffer[:simnet.MaxDatagramBytes])
	}
	if err != nil && !errors.Is(err, errWouldBlock) {
		return nil, l.wrapDeviceError(err)
	}
	return l.gateway.buffer[:n], err
}

func (l *serialLine) countKernelDrops() uint64 { return 0 }

func (l *serialLine) wrapDeviceError(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s has hung up, or was unplugged", l.path)
	}
	return fmt.Errorf("%s: %w", l.path, err)
}

// serialLineServer attaches a serial line to one TCP connection at a time. A new connection replaces one that has finished sending.
type serialLineServer struct {
	*serialLine
	activeStream *stream
}

func (l *serialLineServer) connect(s *stream) (err error) {
	switch previous := l.activeStream; {
	case previous == nil || previous.closed:
	case previous.writeShutdown:
		previous.handleDeviceEOF()
	default:
		return errLineBusy
	}
	l.activeStream, s.line = s, l.serialLine
	s.fd, err = l.fd.duplicate()
	return err
}
