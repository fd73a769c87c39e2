package gateway

import (
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
	"github.com/rtid/rtid/internal/protocol/wire"
)

type streamState int

const (
	awaitingDevice  streamState = iota // a program is connecting to a device
	awaitingProgram                    // a device is connecting to a program
	established
)

// outputBuffer holds the bytes that have yet to be written to a device.
type outputBuffer struct {
	gateway   *Gateway
	fd        descriptor
	unwritten wire.Queue
}

// flush writes as many bytes as fit without blocking, and returns their count.
func (o *outputBuffer) flush() (int, error) {
	if o.unwritten.Len() == 0 {
		return 0, nil
	}
	n, err := o.fd.write(o.unwritten.Pending())
	if errors.Is(err, errWouldBlock) {
		return 0, nil
	}
	o.unwritten.Drop(n)
	o.unwritten.Compact()
	o.gateway.Stats.BytesOut += uint64(n)
	return n, err
}

// stream splices a simulated connection to a real one. Each side's window applies backpressure to the other.
type stream struct {
	outputBuffer
	key              connectionKey
	line             *serialLine // nil for a socket
	state            streamState
	connectAttempts  int
	nextRetryTime    time.Duration
	lastActivityTime time.Duration // when the device last sent data, or writing was shut down

	sendWindow          int // bytes that the peer can still accept
	unacknowledgedBytes int // written to the device since the last window update
	// The peer has finished sending; the write side to the device is shut down; the device has finished sending.
	peerEOF, writeShutdown, deviceEOF bool
	closed                            bool
}

func (s *stream) sendSegment(kind federate.MsgType, content []byte) {
	s.gateway.sendMessage(federate.BaseMsg{
		SendSockAddr: netip.AddrPortFrom(s.gateway.address, s.key.port), RecvSockAddr: s.key.peer,
		MsgType: kind, CommType: federate.TCP, MsgContent: content,
	})
}

func (s *stream) handleSegment(m *federate.BaseMsg) {
	switch kind := m.MsgType; {
	case kind == federate.MsgReset, kind == federate.MsgRefuse && s.state == awaitingProgram:
		s.resetDevice()
	case kind == federate.MsgAccept && s.state == awaitingProgram:
		s.state = established
	case s.state != established:
	case kind == federate.MsgData && (s.peerEOF || s.unacknowledgedBytes+s.unwritten.Len()+len(m.MsgContent) > simnet.WindowBytes):
		s.abort(nil)
	case kind == federate.MsgData:
		s.unwritten.Bytes = append(s.unwritten.Bytes, m.MsgContent...)
		s.writeToDevice()
	case kind == federate.MsgWindow && len(m.MsgContent) == 4:
		s.sendWindow = min(s.sendWindow+int(min(binary.BigEndian.Uint32(m.MsgContent), simnet.WindowBytes)), simnet.WindowBytes)
	case kind == federate.MsgClose:
		s.peerEOF = true
		s.writeToDevice()
	}
}

func (s *stream) poll() {
	switch s.state {
	case awaitingDevice:
		s.checkDeviceConnection()
	case awaitingProgram:
		s.connectToProgram()
	case established:
		s.writeToDevice()
		s.forwardDeviceInput()
	}
}

func (s *stream) checkDeviceConnection() {
	var err error
	if s.line == nil {
		err = s.fd.getConnectResult()
	}
	if err == nil {
		s.state = established
		s.sendSegment(federate.MsgAccept, nil)
	} else if !errors.Is(err, errWouldBlock) {
		s.sendSegment(federate.MsgRefuse, nil)
		s.closeAndRemove()
	}
}

// connectToProgram waits at least a round trip before a retry, so that an answered connect request is never repeated.
func (s *stream) connectToProgram() {
	switch g := s.gateway; {
	case g.now < s.nextRetryTime:
	case s.connectAttempts == simnet.MaxConnectAttempts:
		s.resetDevice()
	default:
		s.nextRetryTime = g.now + 2*g.latency + simnet.InitialRetryTimeout<<s.connectAttempts
		s.connectAttempts++
		s.sendSegment(federate.MsgConnect, nil)
	}
}

func (s *stream) writeToDevice() {
	n, err := s.flush()
	if err != nil {
		s.abort(err)
		return
	}
	s.unacknowledgedBytes += n
	if s.unacknowledgedBytes >= simnet.WindowStep && !s.peerEOF {
		s.sendSegment(federate.MsgWindow, binary.BigEndian.AppendUint32(s.gateway.buffer[:0], uint32(s.unacknowledgedBytes)))
		s.unacknowledgedBytes = 0
	}
	if s.peerEOF && !s.writeShutdown && s.unwritten.Len() == 0 {
		s.shutDownWrite()
	}
}

func (s *stream) forwardDeviceInput() {
	for g := s.gateway; !s.closed && !s.deviceEOF && s.sendWindow > 0 && g.sendBudget > 0; {
		switch n, err := s.readDevice(g.buffer[:min(s.sendWindow, simnet.MaxDatagramBytes)]); {
		case err == nil:
			s.sendWindow, s.lastActivityTime = s.sendWindow-n, g.now
			g.Stats.BytesIn += uint64(n)
			s.sendSegment(federate.MsgData, g.buffer[:n])
		case errors.Is(err, errWouldBlock):
			if s.line != nil && s.writeShutdown && g.now >= s.lastActivityTime+lineLingerTimeout {
				s.handleDeviceEOF()
			}
			return
		case errors.Is(err, io.EOF) && s.line == nil:
			s.handleDeviceEOF()
		default:
			s.abort(err)
		}
	}
}

func (s *stream) readDevice(buffer []byte) (int, error) {
	if s.line != nil {
		return s.line.read(buffer)
	}
	return s.fd.read(buffer)
}

func (s *stream) shutDownWrite() {
	s.writeShutdown, s.lastActivityTime = true, s.gateway.now
	s.fd.shutdown()
	if s.deviceEOF {
		s.closeAndRemove()
	}
}

func (s *stream) handleDeviceEOF() {
	s.deviceEOF = true
	s.sendSegment(federate.MsgClose, nil)
	if s.writeShutdown {
		s.closeAndRemove()
	}
}

// abort resets both ends. If the cause is the loss of a serial line, the run fails.
func (s *stream) abort(cause error) {
	if s.line != nil && cause != nil {
		s.gateway.recordError(s.line.wrapDeviceError(cause))
	}
	s.sendSegment(federate.MsgReset, nil)
	s.resetDevice()
}

func (s *stream) resetDevice() {
	s.fd.resetOnClose()
	s.closeAndRemove()
}

func (s *stream) closeAndRemove() {
	if !s.closed {
		s.closed = true
		s.fd.close()
		delete(s.gateway.streams.byKey, s.key)
	}
}
