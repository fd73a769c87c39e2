package federate

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// ringLink is a pair of shared-memory rings.
type ringLink struct {
	conn        *shm.Conn
	mu          *sync.Mutex
	segments    []*shm.Segment // the rings, then the RTI's doorbell
	waiter      shm.Waiter
	interrupted atomic.Bool
	waiterCount int // goroutines that read the shared memory without the lock
	isReleased  bool
	unregister  func()
}

// chooseTransport switches to rings if possible, and otherwise reports the reason to the RTI.
func (c *conn) chooseTransport(ctx context.Context, s *settings) error {
	choice := &pb.ChooseCarrier{WhyNotRings: "the federate asked for gRPC"}
	if s.usesFedPro {
		choice.WhyNotRings = "the federate asked for the Federate Protocol"
	} else if !s.withoutRings {
		if err := c.fetchRings(ctx); err != nil {
			_, choice.WhyNotRings = exception.Split(err)
		} else {
			choice = &pb.ChooseCarrier{Rings: true}
		}
	}
	return c.call(ctx, &pb.Call{Call: &pb.Call_ChooseCarrier{ChooseCarrier: choice}}, nil, func() {
		if choice.Rings {
			c.link = c.rings
		}
	})
}

func (c *conn) fetchRings(ctx context.Context) error {
	var ticket pb.OfName
	if err := c.call(ctx, &pb.Call{Call: &pb.Call_OfferRings{OfferRings: &pb.Empty{}}}, &ticket, nil); err != nil {
		return err
	}
	segments, err := shm.FetchSegments(ctx, ticket.Name, 2)
	if err != nil {
		return err
	}
	conn, err := shm.NewClientConn(segments[0])
	if err != nil {
		return errors.Join(err, segments[0].Close(), segments[1].Close())
	}
	conn.PeerDoorbell = segments[1].ServerDoorbell()
	c.rings = &ringLink{conn: conn, mu: &c.mu, segments: segments, waiter: shm.Waiter{SharedDoorbell: conn.PeerDoorbell}, unregister: shm.RegisterPoller()}
	return nil
}

func (l *ringLink) Read(p []byte) (int, error) {
	if l.isReleased {
		return 0, nil
	}
	return l.conn.Read(p)
}

// Write accepts no part of a small batch that does not fit, so that the send can still be withdrawn.
func (l *ringLink) Write(p []byte) (int, error) {
	if !l.conn.HasCapacity(len(p)) {
		return 0, nil
	}
	return l.conn.Write(p)
}

func (*ringLink) isCommitted() bool { return true }

func (l *ringLink) wait(ctx context.Context, reason shm.WakeReason) error {
	watch := l.conn.Watch(reason)
	l.waiterCount++
	l.mu.Unlock()
	err := l.waiter.Wait(ctx, l.conn.LocalDoorbell, reason, func() bool { return watch.IsReady() || l.interrupted.Load() })
	l.mu.Lock()
	l.waiterCount--
	if l.isReleased {
		l.release()
	}
	return err
}

func (l *ringLink) interrupt() {
	l.interrupted.Store(true)
	l.conn.LocalDoorbell.WakeAll()
}

// release unmaps the rings, or defers the unmapping to the last waiting goroutine.
func (l *ringLink) release() {
	l.isReleased = true
	if l.waiterCount > 0 || l.segments == nil {
		return
	}
	for _, segment := range l.segments {
		_ = segment.Close()
	}
	l.segments = nil
	l.unregister()
}
