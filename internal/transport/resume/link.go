package resume

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tcp"
)

// messageStream is what gRPC's client and server streams have in common.
type messageStream interface {
	SendMsg(m any) error
	RecvMsg(m any) error
	Context() context.Context
}

// link is one gRPC stream of a session. The session's lock guards it.
type link struct {
	messageStream
	// Once ctx ends, so does the gRPC stream, which unblocks its callers.
	ctx    context.Context
	cancel context.CancelFunc
	// isTerminal reports whether an error of RecvMsg ends the session, and not just this link.
	isTerminal func(error) bool
	// closeSend is called once the session has ended and all is sent.
	closeSend func()
	wake      chan struct{}
	// localAddress identifies the connection, and receivedBytes is its count at the last tick.
	localAddress  net.Addr
	receivedBytes uint64

	in, out          wire.Batch
	reading, writing bool
	isHeartbeatDue   bool // a frame is due, even without data
	sentSinceTick    bool // a frame was sent since the last tick
	isSendClosed     bool // nothing more can be sent
}

// attachLink makes l the session's link, in place of any other.
func (s *Stream) attachLink(l *link) {
	s.dropLink(s.link)
	s.link, s.receivedSinceTick = l, true
	s.buffer.rewind()
	s.isWriterWaiting = s.onWritable != nil // a writer may wait for the previous link's connection
	l.localAddress = getPeer(l.Context()).LocalAddr
	l.wake, l.isHeartbeatDue = make(chan struct{}, 1), true
	syncutil.Signal(l.wake)
	s.goroutines.Go(func() { s.runSendLoop(l) })
	s.changed.Broadcast()
}

// getPeer returns the addresses of a gRPC stream's connection, which are nil if ctx has none.
func getPeer(ctx context.Context) peer.Peer {
	if p, ok := peer.FromContext(ctx); ok {
		return *p
	}
	return peer.Peer{}
}

// updateReceivedBytes reports whether the connection has received a byte since the last call.
func (l *link) updateReceivedBytes() bool {
	if l == nil {
		return false
	}
	previous := l.receivedBytes
	l.receivedBytes = tcp.GetReceivedBytes(l.localAddress)
	return l.receivedBytes != previous
}

func (s *Stream) dropLink(l *link) {
	if l == nil {
		return
	}
	l.cancel()
	if s.link == l {
		s.link = nil
		s.changed.Broadcast()
	}
}

// runSendLoop sends what Send does not: retransmissions, heartbeats, pure acknowledgements and the close.
func (s *Stream) runSendLoop(l *link) {
	for isDone := false; !isDone; {
		select {
		case <-l.wake:
		case <-l.ctx.Done():
			s.withLock(func() { s.dropLink(l) })
			return
		}
		s.withLock(func() {
			s.flush(l)
			isDone = s.err != nil && !l.writing
			if isDone {
				l.isSendClosed = true
				s.readAhead()
			}
		})
	}
	l.closeSend()
}

// flush sends all due frames, unless another goroutine is doing so. It reports whether it released the lock.
func (s *Stream) flush(l *link) (unlocked bool) {
	if l == nil || l.writing {
		return false
	}
	for s.link == l && !l.isSendClosed && (l.isHeartbeatDue || s.buffer.isFrameDue()) {
		l.out = s.buffer.appendFrame(l.out[:0])
		l.writing, l.isHeartbeatDue, l.sentSinceTick, unlocked = true, false, true, true
		s.mu.Unlock()
		err := l.SendMsg(&l.out)
		s.mu.Lock()
		l.writing, l.isSendClosed = false, err != nil // the reader gets the cause
	}
	if unlocked {
		s.notifyWriter()
	}
	if unlocked && s.err != nil {
		syncutil.Signal(l.wake)
	}
	return unlocked
}

// readFrame releases the lock while it waits. The caller has set l.reading.
func (s *Stream) readFrame(l *link) {
	s.mu.Unlock()
	err := l.RecvMsg(&l.in)
	s.mu.Lock()
	switch {
	case s.link != l:
	case err == nil:
		s.receivedSinceTick = true
		if err := s.buffer.acceptFrame(l.in); err != nil {
			s.abort(status.Error(codes.InvalidArgument, err.Error()))
		}
		s.changed.Broadcast()
		s.notifyWriter()
	case l.isTerminal(err):
		s.abort(err)
	default:
		s.dropLink(l)
	}
}

// readAhead reads the link in the background until Receive blocks, so that
// acknowledgements, heartbeats and drops are seen while the application is busy.
func (s *Stream) readAhead() {
	l := s.link
	if l == nil || l.reading || s.isReceiveBlocked && s.err == nil {
		return
	}
	l.reading = true
	s.goroutines.Go(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for isReceiverWaiting := false; s.link == l && !isReceiverWaiting; isReceiverWaiting = s.isReceiveBlocked && s.err == nil {
			s.readFrame(l)
		}
		l.reading = false
	})
}

// monitorLiveness sends heartbeats until ctx ends, or no byte has arrived from the peer for the grace period.
// It counts ticks, so that a suspension of this process does not count as the peer's idle time.
func (s *Stream) monitorLiveness(ctx context.Context, onIdle func(time.Duration)) {
	var grace, period time.Duration
	s.withLock(func() { grace, period = s.timeouts.Grace, max(s.timeouts.Base()/8, time.Millisecond) })
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for idleTime := time.Duration(0); idleTime < grace; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		s.withLock(func() {
			idleTime += period
			received := s.link.updateReceivedBytes()
			if received || s.receivedSinceTick {
				idleTime = 0
			}
			onIdle(idleTime)
			s.handleTick()
		})
	}
	s.withLock(func() { s.abort(status.Errorf(codes.Unavailable, "nothing was heard from the peer for %v", grace)) })
}

func (s *Stream) handleTick() {
	if !s.receivedSinceTick {
		s.readAhead()
	}
	s.receivedSinceTick = false
	if l := s.link; l != nil {
		if !l.sentSinceTick {
			l.isHeartbeatDue = true
			syncutil.Signal(l.wake)
		}
		l.sentSinceTick = false
	}
}
