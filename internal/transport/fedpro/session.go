package fedpro

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/wire"
)

// shutdownTimeout is how long a client has to read its final frames.
const shutdownTimeout = time.Second

// ErrDropped reports that a connection has ended. The session may continue on another.
var ErrDropped = errors.New("the connection dropped")

// Session is the RTI's end of a session. One goroutine at a time may receive.
type Session struct {
	frameWriter
	codec      serverCodec
	table      *Table
	batch      []byte
	resumed    chan struct{}
	graceTimer *time.Timer
	onLost     func(cause error)

	withholdTimer *time.Timer // nil until a callback has been withheld
}

// Start sends the session status. The session calls onWritable once it has capacity after
// a rejected write, and onLost if the client can no longer resume.
func (s *Session) Start(conn *Conn, onWritable func(), onLost func(cause error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, s.onWritable, s.onLost = conn, onWritable, onLost
	s.onWriteError = func(conn *Conn, _ error) { conn.SetBroken() }
	s.replay.addFrame(SessionStatus, nil, statusOK)
	s.flush()
}

// Connect sets the client's dialect, and raises the frame size limit from MaxHandshakeBytes.
func (s *Session) Connect(dialect Dialect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.codec.connected, s.codec.dialect = true, dialect
	if dialect.NeverResumes {
		s.replay.retainBytes = 0
	}
	s.reportGrace()
}

// reportGrace sends the grace period to a client that requested it, in milliseconds, as the reply to no heartbeat.
func (s *Session) reportGrace() {
	if s.codec.dialect.requestsGrace {
		s.replay.addFrame(HeartbeatReply, nil, None, uint32(min(max(s.table.grace.Milliseconds(), 1), int64(None-1))))
	}
}

// Write accepts a batch of complete events or, if the session is full, none.
func (s *Session) Write(events []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkFull() {
		return 0, nil
	}
	s.writeEvents(events)
	return len(events), nil
}

// ForceWrite accepts events even if the session is full.
func (s *Session) ForceWrite(events []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeEvents(events)
}

func (s *Session) writeEvents(events []byte) {
	if s.ended {
		return
	}
	wasWithholding := s.codec.withheld.Len() > 0
	s.flushIfNeeded(s.codec.encodeEvents(events))
	if !wasWithholding && s.codec.withheld.Len() > 0 {
		s.startWithholdTimer()
	}
}

// IsFull reports whether Write would return 0. If so, onWritable will be called.
func (s *Session) IsFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkFull()
}

// AwaitConn returns the current connection. After a disconnect it waits for the next.
func (s *Session) AwaitConn(ctx context.Context) (*Conn, error) {
	for ctx.Err() == nil {
		s.mu.Lock()
		conn := s.conn
		s.mu.Unlock()
		if conn != nil {
			return conn, nil
		}
		select {
		case <-s.resumed:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// Receive returns the next calls from conn, which are valid until it is called again.
// The batch may be empty, and may accompany an error. Only a direct connection supports wait == false.
func (s *Session) Receive(conn *Conn, wait bool) (calls []byte, err error) {
	if conn.in.Len() > 0 {
		calls, err = s.decode(conn)
		if len(calls) > 0 || err != nil {
			return calls, err
		}
	}
	if _, err := conn.readOnce(wait); err != nil {
		s.handleDisconnect(conn, err)
		return nil, ErrDropped
	}
	// No reply will carry the TCP acknowledgement, without which Nagle's algorithm delays the client's next call.
	calls, err = s.decode(conn)
	if len(calls) == 0 && conn.direct != nil {
		conn.direct.Acknowledge()
	}
	return calls, err
}

// decode ignores a connection that was replaced, because the client will retransmit its frames.
func (s *Session) decode(conn *Conn) (_ []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != conn || s.ended {
		return nil, ErrDropped
	}
	before := s.replay.lastSent
	s.batch, err = s.codec.decodeCalls(wire.ResetBuffer(s.batch), &conn.in)
	if s.replay.lastSent != before {
		s.flush()
	}
	if len(s.replay.unsent()) > 2*maxFrameBytes {
		err = fmt.Errorf("%w: it sends heartbeats and takes no replies", ErrMalformed)
	}
	return s.batch, err
}

func (s *Session) handleDisconnect(conn *Conn, cause error) {
	conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != conn || s.ended {
		return
	}
	s.conn = nil
	if s.replay.retainBytes == 0 {
		s.onLost(fmt.Errorf("%w: %w", ErrDropped, cause))
		return
	}
	grace := s.table.grace
	s.graceTimer = time.AfterFunc(grace, func() { s.onLost(fmt.Errorf("%w, and was not resumed within %v", ErrDropped, grace)) })
}

// resume continues on conn, after the frame acked. The client retains its own frames from oldest on.
func (s *Session) resume(conn *Conn, acked, oldest uint32) (status uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.replay.retainBytes == 0 || s.conn == nil && (s.graceTimer == nil || !s.graceTimer.Stop()) {
		return statusUnknownSession
	}
	if !s.replay.canContinueFrom(oldest) {
		s.onLost(fmt.Errorf("%w after frame %d, and the client holds no frame before %d", ErrDropped, s.replay.lastSeen, oldest))
		return statusHistoryTooShort
	}
	if !s.replay.rewind(acked) {
		s.onLost(fmt.Errorf("%w, and more than %d MiB was lost with it", ErrDropped, maxReplayBytes>>20))
		return statusHistoryTooShort
	}
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn = conn
	s.reportGrace() // the last report may have been lost, and is not replayed
	s.startWriteLoop(encodeResumeStatus(s.replay.sessionID, statusOK, s.replay.lastReceived))
	syncutil.Signal(s.resumed)
	return statusOK
}

// End sends reason to the client, unless the client requested the termination, and releases the session.
func (s *Session) End(cause error, reason string) {
	s.table.removeSession(s.replay.sessionID)
	conn := s.finishWriting(func() {
		if s.graceTimer != nil {
			s.graceTimer.Stop()
		}
		s.codec.encodeFinalFrames(cause, reason)
	})
	// A client that requested the termination closes first, because it may treat a close by the server as an error.
	s.closeConn(conn, shutdownTimeout, errors.Is(cause, errTerminated))
}

// Connected is false between a disconnect and a resume.
func (s *Session) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn != nil
}
