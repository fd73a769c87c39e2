// Package resume carries batches in order and exactly once over successive gRPC
// streams, so that a link may drop and return. Both ends must use [wire.Codec].
//
// Send writes to the link and Receive reads from it on their callers' goroutines.
// The package's own goroutines do I/O only when those are idle.
//
// Lock order: a table's lock, then a stream's.
package resume

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tcp"
)

// DefaultGrace is the idle time after which a peer is disconnected. A peer's failure is detected within 10 s.
const DefaultGrace = 8 * time.Second

// lengthBytes is the size of the length that goes before each batch.
const lengthBytes = 4

var errTooLarge = errors.New("a batch is over the limit")

// Stream is one end of a session.
type Stream struct {
	passthrough *passthroughStream // if set, the peer does not resume, and nothing else is used
	close       func()
	cancel      context.CancelCauseFunc
	goroutines  sync.WaitGroup
	batch       []byte // owned by Receive

	mu                sync.Mutex
	changed           sync.Cond
	buffer            replayBuffer
	link              *link // nil between links
	timeouts          tcp.Timeouts
	receivedSinceTick bool  // a frame arrived since the last tick
	isReceiveBlocked  bool  // Receive waits for data
	isSendBlocked     bool  // Send waits for window capacity
	err               error // why the session ended
	writerState
}

func newStream(ctx context.Context, grace time.Duration) (context.Context, *Stream) {
	s := &Stream{buffer: replayBuffer{window: windowBytes}, timeouts: tcp.Timeouts{Grace: grace}}
	s.changed.L = &s.mu
	ctx, s.cancel = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), streamKey{}, s))
	return ctx, s
}

// Send does not retain batch. It blocks while the flow-control window is full.
// Calls must not overlap.
func (s *Stream) Send(batch []byte) error {
	if s.passthrough != nil {
		return s.passthrough.send(batch)
	}
	if len(batch) > wire.MaxBatchBytes {
		return errTooLarge
	}
	var length [lengthBytes]byte
	binary.LittleEndian.PutUint32(length[:], uint32(len(batch)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.write(length[:]) || !s.write(batch) {
		return s.err
	}
	s.flush(s.link)
	return nil
}

func (s *Stream) write(p []byte) bool {
	for s.err == nil {
		p = p[s.buffer.write(p):]
		if len(p) == 0 {
			return true
		}
		if !s.flush(s.link) {
			s.isSendBlocked = true
			s.readAhead()
			s.changed.Wait()
			s.isSendBlocked = false
		}
	}
	return false
}

// Receive returns the next batch, which is valid until the next call. Calls must not overlap.
// After the last batch of a peer that ended without an error, it returns io.EOF.
func (s *Stream) Receive() ([]byte, error) {
	if s.passthrough != nil {
		return s.passthrough.receive()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.readFull(lengthBytes) {
		return nil, s.err
	}
	length := binary.LittleEndian.Uint32(s.batch)
	if length > wire.MaxBatchBytes {
		s.abort(errTooLarge)
		return nil, s.err
	}
	if !s.readFull(int(length)) {
		return nil, s.err
	}
	if s.isSendBlocked {
		s.readAhead()
	}
	return s.batch, nil
}

// readFull puts the next n bytes in s.batch, unless the session ends first.
func (s *Stream) readFull(n int) bool {
	s.batch = wire.ResetBuffer(s.batch)
	for {
		s.batch = s.buffer.consume(s.batch, n-len(s.batch))
		if s.link != nil && s.buffer.isAckDue() {
			syncutil.Signal(s.link.wake)
		}
		if len(s.batch) == n || s.err != nil {
			return len(s.batch) == n
		}
		s.awaitFrame()
	}
}

func (s *Stream) awaitFrame() {
	s.isReceiveBlocked = true
	if l := s.link; l != nil && !l.reading {
		l.reading = true
		s.readFrame(l)
		l.reading = false
	} else {
		s.changed.Wait()
	}
	s.isReceiveBlocked = false
}

// Close ends the session permanently, and notifies the peer if the link is up.
func (s *Stream) Close() { s.close() }

// setError fails the application's calls. The link stays open, to send the buffered data and then the close.
func (s *Stream) setError(err error) {
	if s.err == nil {
		s.err = err
		s.cancel(err)
		s.changed.Broadcast()
	}
	if s.link != nil {
		syncutil.Signal(s.link.wake)
	}
}

// abort ends the session without notifying the peer.
func (s *Stream) abort(err error) {
	s.setError(err)
	s.dropLink(s.link)
}

func (s *Stream) withLock(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// SendMsg is Send in the shape of a gRPC stream's method. It takes a *[wire.Batch].
func (s *Stream) SendMsg(batch any) error { return s.Send(*batch.(*wire.Batch)) }

// RecvMsg is Receive in the shape of a gRPC stream's method. It takes a *[wire.Batch].
func (s *Stream) RecvMsg(batch any) (err error) {
	*batch.(*wire.Batch), err = s.Receive()
	return err
}
