package federate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// StartPoint is the label of the synchronization point that a launcher uses as a start barrier.
// A federate that joins while the point is open waits for it in [Federate.Ready].
const StartPoint = wire.StartPoint

// The reasons why a synchronization point cannot be registered.
var (
	ErrLabelInUse      = errors.New("a synchronization point with that label is open")
	ErrMemberNotJoined = errors.New("a member of the synchronization set has not joined")

	pointRejectionErrors = map[pb.PointRefused_Reason]error{
		pb.PointRefused_REASON_LABEL_NOT_UNIQUE:  ErrLabelInUse,
		pb.PointRefused_REASON_MEMBER_NOT_JOINED: ErrMemberNotJoined,
	}
)

// syncPoints is the client's state for synchronization points.
type syncPoints struct {
	announced                map[string][]byte // the tags of the open points, by label
	achieved                 map[string]bool
	hasStartBarrier          bool
	barrierToken             chan struct{} // holds a token while one goroutine waits at the start barrier on behalf of all
	pendingRegistrationCount int           // registrations that await their result callback
	registrationErr          error
	onAnnounced              func(label string, tag []byte)
	onSynchronized           func(label string, failed []Handle)
}

// RegisterPoint registers a synchronization point for the given federates or, if none is given, for all, including late joiners.
func (f *Federate) RegisterPoint(ctx context.Context, label string, tag []byte, members ...Handle) error {
	request := &pb.RegisterPoint{Label: label, Tag: tag, Federates: wire.EncodeHandles(members)}
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	p, call := &f.points, &pb.Call{Call: &pb.Call_RegisterPointWithSet{RegisterPointWithSet: request}}
	if err := f.callAndReceive(ctx, call, func() { p.pendingRegistrationCount++ }, func() bool { return p.pendingRegistrationCount == 0 }); err != nil {
		return err
	}
	return p.registrationErr
}

func (p *syncPoints) recordRegistration(label string, rejection error) {
	p.pendingRegistrationCount--
	p.registrationErr = nil
	if rejection != nil {
		p.registrationErr = fmt.Errorf("registering %q: %w", label, rejection)
	}
}

// Achieve reports that the federate has reached an announced point, without waiting for the other federates.
func (f *Federate) Achieve(ctx context.Context, label string, successfully bool) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.achieve(ctx, label, successfully)
}

func (f *Federate) achieve(ctx context.Context, label string, successfully bool) error {
	request := &pb.AchievePoint{Label: label, Successfully: successfully}
	return f.conn.call(ctx, &pb.Call{Call: &pb.Call_AchievePoint{AchievePoint: request}}, nil, func() { f.points.achieved[label] = true })
}

// Synchronize waits for a point to be announced, achieves it, and waits until its whole synchronization set has achieved it.
func (f *Federate) Synchronize(ctx context.Context, label string) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.synchronize(ctx, label)
}

func (f *Federate) synchronize(ctx context.Context, label string) error {
	p := &f.points
	isOpen := func() bool {
		_, isAnnounced := p.announced[label]
		return isAnnounced
	}
	if err := f.receiveBetweenSteps(ctx, isOpen); err != nil {
		return err
	}
	if !p.achieved[label] {
		if err := f.retryAfterSave(ctx, func() error { return f.achieve(ctx, label, true) }); err != nil {
			return err
		}
	}
	return f.receiveBetweenSteps(ctx, func() bool { return !isOpen() })
}

// Ready reports to the launcher that the federate has subscribed, and waits until all federates are ready.
// Without a launcher, Ready does nothing. The first send, advance or Receive calls Ready implicitly.
func (f *Federate) Ready(ctx context.Context) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.awaitStartBarrier(ctx)
}

// awaitStartBarrier does not block a handler, because the call that runs the handler is the call that would release the barrier.
func (f *Federate) awaitStartBarrier(ctx context.Context) error {
	if !f.points.hasStartBarrier || f.conn.isInHandler {
		return nil
	}
	if err := f.acquireBarrierToken(ctx); err != nil {
		return err
	}
	defer func() { <-f.points.barrierToken }()
	if !f.points.hasStartBarrier || f.isReceiving {
		return nil
	}
	return f.synchronize(ctx, StartPoint)
}

func (f *Federate) acquireBarrierToken(ctx context.Context) error {
	f.conn.mu.Unlock()
	defer f.conn.mu.Lock()
	select {
	case f.points.barrierToken <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// OnAnnounced sets the handler for new synchronization points, and calls the handler immediately for each open point.
func (f *Federate) OnAnnounced(handler func(label string, tag []byte)) {
	f.conn.mu.Lock()
	f.points.onAnnounced = handler
	announced := maps.Clone(f.points.announced)
	f.conn.mu.Unlock()
	for _, label := range slices.Sorted(maps.Keys(announced)) {
		if handler != nil {
			handler(label, announced[label])
		}
	}
}

// OnSynchronized sets the handler for points that the whole synchronization set has achieved.
// The handler's failed argument lists the federates that achieved the point unsuccessfully.
func (f *Federate) OnSynchronized(handler func(label string, failed []Handle)) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.points.onSynchronized = handler
}

func (f *Federate) handlePointAnnounced(point *pb.PointAnnounced) {
	f.points.announced[point.Label] = point.Tag
	if handler := f.points.onAnnounced; handler != nil {
		f.runHandler(func() { handler(point.Label, point.Tag) })
	}
}

func (f *Federate) handlePointReached(point *pb.PointReached) {
	p := &f.points
	delete(p.announced, point.Label)
	delete(p.achieved, point.Label)
	p.hasStartBarrier = p.hasStartBarrier && point.Label != StartPoint
	if handler := p.onSynchronized; handler != nil {
		var failed []Handle
		for _, h := range point.Failed.GetHandles() {
			failed = append(failed, Handle(decodeHandle(h)))
		}
		f.runHandler(func() { handler(point.Label, failed) })
	}
}

func (f *Federate) handlePointCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_PointRegistered:
		f.points.recordRegistration(c.PointRegistered.Name, nil)
	case *pb.Callback_PointRefused:
		f.points.recordRegistration(c.PointRefused.Label, pointRejectionErrors[c.PointRefused.Reason])
	case *pb.Callback_PointAnnounced:
		f.handlePointAnnounced(c.PointAnnounced)
	case *pb.Callback_PointReached:
		f.handlePointReached(c.PointReached)
	}
}
