package fedpro

import (
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// Pitch's clients queue calls and acknowledgements separately and send from the two queues in turn. So a call from a
// grant's handler can overtake the acknowledgements of earlier callbacks, and look like a call from an earlier handler.
// A call that depends on pending callbacks is therefore delayed until those have begun or the client has gone idle.

const (
	// acknowledgementTimeout is the idle time after which no acknowledgement is taken to be in transit.
	acknowledgementTimeout = time.Second
	// minQueryTimeout is that timeout for the queries of a client that often makes them from earlier handlers.
	minQueryTimeout = 4 * time.Millisecond
	// maxDelayedBytes bounds a delayed call and those behind it. Beyond it the oldest runs at once.
	maxDelayedBytes = 1 << 20
)

// delayedCalls holds call frames, of which the first depends on pending callbacks.
type delayedCalls struct {
	frames       wire.Queue
	queryTimeout time.Duration // 0 until a query has timed out
}

// releaseCalls appends to batch the delayed calls up to the first that depends on pending callbacks.
func (r *serverCodec) releaseCalls(batch []byte) []byte {
	for r.delayed.frames.Len() > 0 && (r.getFirstDependency() == independent || r.delayed.frames.Len() > maxDelayedBytes) {
		batch = r.releaseFirstCall(batch)
	}
	return batch
}

func (r *serverCodec) releaseAllCalls(batch []byte) []byte {
	for r.delayed.frames.Len() > 0 {
		batch = r.releaseFirstCall(batch)
	}
	return batch
}

func (r *serverCodec) releaseFirstCall(batch []byte) []byte {
	call, size := ParseTrustedFrame(r.delayed.frames.Pending())
	batch = r.appendCall(batch, call)
	r.delayed.frames.Drop(size)
	r.delayed.frames.Compact()
	return batch
}

func (r *serverCodec) getFirstDependency() dependency {
	call, _ := ParseTrustedFrame(r.delayed.frames.Pending())
	return r.view.getDependency(call.Payload)
}

func (r *serverCodec) getDelayTimeout() time.Duration {
	if r.delayed.queryTimeout != 0 && r.getFirstDependency() == changesAnswer {
		return r.delayed.queryTimeout
	}
	return acknowledgementTimeout
}

// expireDelay releases the first delayed call, which an earlier handler has made.
func (r *serverCodec) expireDelay(batch []byte) []byte {
	if r.getFirstDependency() == changesAnswer {
		r.delayed.queryTimeout = max(r.getDelayTimeout()/4, minQueryTimeout)
	}
	return r.releaseCalls(r.releaseFirstCall(batch))
}

// NeedsTimedReceive reports whether the next calls from conn must come from ReceiveTimed and not from Receive.
// Only the goroutine that receives may call it.
func (s *Session) NeedsTimedReceive(conn *Conn) bool {
	return s.codec.delayed.frames.Len() > 0 || conn.backgroundRead != nil
}

// ReceiveTimed is a blocking Receive that also returns a delayed call once the client has gone idle.
func (s *Session) ReceiveTimed(conn *Conn) ([]byte, error) {
	// A deadline would close a WebSocket, so the read stays open after a timeout.
	if conn.backgroundRead == nil {
		result := make(chan error, 1)
		conn.backgroundRead = result
		go func() {
			_, err := conn.readOnce(true)
			result <- err
		}()
	}
	select {
	case err := <-conn.backgroundRead:
		conn.backgroundRead = nil
		if err != nil {
			s.handleDisconnect(conn, err)
			return nil, ErrDropped
		}
		return s.decode(conn)
	case <-s.startDelayTimer():
		return s.expireDelay(conn)
	}
}

// startDelayTimer returns nil if no call is delayed.
func (s *Session) startDelayTimer() <-chan time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.codec.delayed.frames.Len() == 0 {
		return nil
	}
	return time.After(s.codec.getDelayTimeout())
}

func (s *Session) expireDelay(conn *Conn) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != conn || s.ended {
		return nil, ErrDropped
	}
	s.batch = s.codec.expireDelay(wire.ResetBuffer(s.batch))
	return s.batch, nil
}
