package federate_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

func TestStartBarrierBlocksEveryGoroutine(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		launcher := fx.joinPublisher("launcher")
		OK(launcher.RegisterPoint(fx.ctx, federate.StartPoint, nil))
		early, late := fx.joinPublisher("early"), fx.joinPublisher("late")
		var calls errgroup.Group
		calls.Go(func() error { return early.Send(fx.ctx, early.note, early.newTextValue("x")) })
		fx.awaitMember(launcher, "early", func(m federate.MemberStatus) bool { return len(m.UnachievedPoints) == 0 })
		shortCtx, cancel := context.WithTimeout(fx.ctx, 10*time.Millisecond)
		defer cancel()
		fx.expectError(early.Send(shortCtx, early.note, early.newTextValue("too soon")), context.DeadlineExceeded)
		calls.Go(func() error { return getError(early.Advance(fx.ctx, 1)) })
		calls.Go(func() error { return early.Send(fx.ctx, early.note, early.newTextValue("x")) })
		Must(late.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) { late.log = append(late.log, string(in.Value(late.text))) }))
		OK(errors.Join(launcher.Achieve(fx.ctx, federate.StartPoint, true), late.Ready(fx.ctx), calls.Wait()))
		fx.expectLog(late, "x", "x")
	})
}

func TestRepeatedTimeoutsLeakNoGoroutines(t *testing.T) {
	fx := newFixture(t, "shm")
	sender, observer := fx.joinSequencePeer("sender"), fx.joinPublisher("observer")
	fx.joinSequencePeer("stalled")
	ctx, cancel := context.WithCancel(fx.ctx)
	sent := runInBackground(func() error { return sender.sendSequence(ctx, 1e9) })
	fx.awaitMember(observer, "sender", func(m federate.MemberStatus) bool { return m.BlockedBy == "stalled" })
	cancel()
	fx.expectError(sent(), context.Canceled)
	callWithShortTimeout := func(call func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(fx.ctx, time.Millisecond)
		defer cancel()
		return call(ctx)
	}
	for callWithShortTimeout(func(ctx context.Context) error { return sender.sendSequence(ctx, 1) }) == nil {
	}
	before := runtime.NumGoroutine()
	for range 30 {
		fx.expectError(callWithShortTimeout(func(ctx context.Context) error { return getError(sender.Advance(ctx, 1)) }), context.DeadlineExceeded)
	}
	if after := runtime.NumGoroutine(); after > before+10 {
		t.Errorf("goroutines grew from %d to %d", before, after)
	}
}

func TestPollDispatchesAllReceivedCallbacks(t *testing.T) {
	fx := newFixture(t, "shm")
	sender, receiver := fx.joinSequencePeer("sender"), fx.joinSequencePeer("receiver")
	OK(errors.Join(sender.sendSequence(fx.ctx, 200), sender.Resign(fx.ctx)))
	fx.joinPublisher("later")
	OK(receiver.Poll())
	if receiver.receivedCount != 200 {
		t.Errorf("%d of 200 were handled", receiver.receivedCount)
	}
}

func TestInterruptedRunRepeatsNoStep(t *testing.T) {
	fx := newFixture(t, "grpc")
	a, blocker := fx.joinSubscriber("A", federate.WithLookahead(1)), fx.joinSubscriber("blocker", federate.WithLookahead(1))
	var steps []time.Duration
	loop := federate.Loop{Step: 10, Until: 30, OnStep: func(now time.Duration) error {
		steps = append(steps, now)
		return nil
	}}
	ctx, cancel := context.WithCancel(fx.ctx)
	waitForRun := runInBackground(func() error { return a.Run(ctx, loop) })
	fx.awaitMember(blocker, "A", func(m federate.MemberStatus) bool { return m.Advancing })
	cancel()
	fx.expectError(waitForRun(), context.Canceled)
	OK(errors.Join(blocker.Resign(fx.ctx), a.Run(fx.ctx, loop)))
	if !slices.Equal(steps, []time.Duration{0, 10, 20}) {
		t.Errorf("the steps were %v", steps)
	}
}

// interruptEnableConstrained returns a federate whose EnableConstrained was cancelled, and the federate that blocked the call.
func (fx *fixture) interruptEnableConstrained() (a, blocker *peer) {
	a, blocker = fx.joinSubscriber("A"), fx.joinSubscriber("blocker", federate.WithLookahead(1))
	Must(a.Advance(fx.ctx, 10))
	ctx, cancel := context.WithCancel(fx.ctx)
	Must(a.Subscribe(fx.ctx, "Note", func(*federate.Interaction) { cancel() }))
	OK(blocker.Send(fx.ctx, blocker.note))
	fx.expectError(a.EnableConstrained(ctx), context.Canceled)
	return a, blocker
}

func TestEnableConstrainedCanBeResumed(t *testing.T) {
	fx := newFixture(t, "grpc")
	a, blocker := fx.interruptEnableConstrained()
	OK(errors.Join(blocker.Request(fx.ctx, timesync.TimeAdvance, 10), a.EnableConstrained(fx.ctx)))
}

func TestLateCallbackDoesNotUndoDisabling(t *testing.T) {
	fx := newFixture(t, "grpc")
	a, blocker := fx.interruptEnableConstrained()
	OK(errors.Join(blocker.Resign(fx.ctx), a.DisableConstrained(fx.ctx), a.Poll()))
	OK(a.Run(fx.ctx, federate.Loop{Step: 1, Until: 11, OnStep: func(time.Duration) error { return nil }}))
	if !Must(a.Status(fx.ctx)).Members[0].Constrained {
		t.Error("Run left the federate unconstrained")
	}
}

func TestHandlerMayUndoRegulationBeingEnabled(t *testing.T) {
	fx := newFixture(t, "grpc")
	a, other := fx.joinPublisher("A"), fx.joinPublisher("other")
	Must(a.Subscribe(fx.ctx, "Note", func(*federate.Interaction) { OK(a.DisableRegulation(fx.ctx)) }))
	OK(errors.Join(other.Send(fx.ctx, other.note), other.Resign(fx.ctx), a.EnableRegulation(fx.ctx, 5)))
	OK(getError(a.SendAt(fx.ctx, a.note, 1)))
}
