package federate_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	. "github.com/rtid/rtid/test/testutil"
)

var errDiskFull = errors.New("disk full")

// failOnce returns a handler result that is errDiskFull at the call with the given index.
func failOnce(failingIndex int) func() error {
	callCount := 0
	return func() error {
		callCount++
		if callCount-1 == failingIndex {
			return errDiskFull
		}
		return nil
	}
}

func TestLateReportDoesNotCountTowardNextSaveOrRestore(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		requester, slow := fx.joinSavePeer("requester"), fx.joinSavePeer("slow")
		fx.save("s", requester, slow)
		for failure, request := range map[error]func(context.Context, string) error{federate.ErrNotSaved: requester.Save, federate.ErrNotRestored: requester.Restore} {
			secondStarted := make(chan struct{})
			requesterResult, slowResult := failOnce(0), failOnce(1)
			setHandlers := func(k *savePeer, run func() error) {
				handlers := k.newHandlers()
				handlers.Save, handlers.Restore = func(string) error { return run() }, func(_, _ string) error { return run() }
				k.OnSaves(handlers)
			}
			setHandlers(slow, slowResult)
			setHandlers(requester, func() error {
				err := requesterResult()
				if err == nil {
					close(secondStarted)
				}
				return err
			})
			fx.expectError(request(fx.ctx, "s"), failure)
			wait := runInBackground(func() error { return request(fx.ctx, "s") })
			<-secondStarted
			for expected := slow.endedCount + 2; slow.endedCount < expected; {
				OK(slow.Receive(fx.ctx))
			}
			if err := wait(); !errors.Is(err, failure) || !strings.Contains(err.Error(), "slow could not") {
				fx.Fatalf("the second request returned %v, expected %v caused by the slow federate", err, failure)
			}
		}
	})
}

func TestUntimedSaveWaitsForConstrainedFederateToAdvance(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		requester, busy := fx.joinSavePeer("requester", federate.WithLookahead(5)), fx.joinSavePeer("busy", federate.WithLookahead(5))
		handlers, wasAdvancing := busy.newHandlers(), false
		handlers.Save = func(string) error { wasAdvancing = busy.Advancing(); return nil }
		busy.OnSaves(handlers)
		wait := runInBackground(func() error { return requester.Save(fx.ctx, "noon") })
		fx.newAdminClient().awaitWhy(`"requester" waits for "busy", which is at 0s and has not asked to advance, as the save "noon" requires, for *; its connection is alive`)
		OK(busy.Poll())
		Must(busy.RegisterNamed(fx.ctx, busy.tug, "ada"))
		Must(busy.Advance(fx.ctx, 1))
		if err := wait(); err != nil || !wasAdvancing {
			fx.Fatalf("Save returned %v; advancing in the handler: %t", err, wasAdvancing)
		}
	})
}

func TestWhyNamesPendingSaveThatOnlyItsRequesterDelays(t *testing.T) {
	fx := newFixture(t, "grpc")
	requester, operator := fx.joinSavePeer("requester"), fx.newAdminClient()
	busy := fx.joinSavePeer("busy", federate.WithLookahead(1))
	wait := runInBackground(func() error { return requester.Save(fx.ctx, "noon") })
	operator.waitUntil("a pending save", func(f *adminpb.Federation) bool { return f.Why.Cause == adminpb.Cause_CAUSE_SAVE })
	requester.Close()
	operator.awaitWhy(`"busy" is at 0s and has not asked to advance, as the save "noon" requires, for *; its connection is alive`)
	OK(busy.AbortSave(fx.ctx))
	OK(fx.startReceivingSave(busy)())
	fx.expectError(busy.failure, federate.ErrNotSaved)
	if wait() == nil {
		t.Error("Save returned nil after Close")
	}
}

func TestConstrainedFederatesSaveInSaveReceiveAndSynchronize(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		timed := federate.WithLookahead(1)
		requester, receiver, synchronizer := fx.joinSavePeer("requester", timed), fx.joinSavePeer("receiver", timed), fx.joinSavePeer("synchronizer", timed)
		OK(requester.RegisterPoint(fx.ctx, "S", nil, requester.Handle(), synchronizer.Handle()))
		waitForReceive := runInBackground(func() error { return receiver.Receive(fx.ctx) })
		waitForPoint := runInBackground(func() error { return synchronizer.Synchronize(fx.ctx, "S") })
		OK(requester.Save(fx.ctx, "s"))
		OK(errors.Join(requester.Synchronize(fx.ctx, "S"), waitForReceive(), waitForPoint()))
		if receiver.endedCount != 1 || synchronizer.endedCount != 1 {
			fx.Fatalf("the receiver completed %d saves and the synchronizer %d, expected 1 each", receiver.endedCount, synchronizer.endedCount)
		}
	})
}

func TestReceiveThatEndsWithdrawsReadiness(t *testing.T) {
	fx := newFixture(t, "grpc")
	first, second := fx.joinSavePeer("first", federate.WithLookahead(5)), fx.joinSavePeer("second", federate.WithLookahead(5))
	ctx, cancel := context.WithCancel(fx.ctx)
	wait := runInBackground(func() error { return first.Save(ctx, "s") })
	fx.newAdminClient().waitUntil("readiness", func(f *adminpb.Federation) bool { return f.Federates[0].WaitsFor == "second" })
	cancel()
	fx.expectError(wait(), context.Canceled)
	Must(first.Lookahead(fx.ctx)) // the reply follows the withdrawal
	wait = fx.startReceivingSave(second)
	fx.newAdminClient().waitUntil("readiness", func(f *adminpb.Federation) bool { return f.Federates[1].WaitsFor == "first" })
	Must(first.Lookahead(fx.ctx))
	Must(first.Advance(fx.ctx, 1))
	OK(errors.Join(wait(), first.failure, second.failure))
}

// interruptReceive has k report readiness, starts the save through other, and ends k's Receive before k reads the instruction.
func (fx *fixture) interruptReceive(k, other *savePeer) (waitForSave func() error) {
	OK(k.EnableAsynchronousDelivery(fx.ctx))
	ctx, cancel := context.WithCancel(fx.ctx)
	Must(k.Subscribe(fx.ctx, "Note", func(*federate.Interaction) {
		waitForSave = fx.startReceivingSave(other)
		fx.newAdminClient().waitUntil("the start of the save", func(f *adminpb.Federation) bool { return f.Federates[1].WaitsFor == "interrupted" })
		cancel()
	}))
	wait := runInBackground(func() error { return k.Save(ctx, "s") })
	fx.newAdminClient().waitUntil("readiness", func(f *adminpb.Federation) bool { return f.Federates[0].WaitsFor == "other" })
	OK(other.Send(fx.ctx, other.note))
	fx.expectError(wait(), context.Canceled)
	return waitForSave
}

func TestInstructionThatCrossesWithdrawalWaitsForStepToEnd(t *testing.T) {
	for _, isAborted := range []bool{false, true} {
		fx := newFixture(t, "grpc")
		k, other := fx.joinSavePeer("interrupted", federate.WithLookahead(5)), fx.joinSavePeer("other", federate.WithLookahead(5))
		wait := fx.interruptReceive(k, other)
		if stage := Must(k.SaveStatus(fx.ctx))[k.Handle()]; stage != pb.SaveStatus_SAVE_STATUS_INSTRUCTED {
			t.Fatalf("the federate in mid-step is at %v", stage)
		}
		if !isAborted {
			Must(k.Advance(fx.ctx, 1))
			OK(errors.Join(wait(), k.failure))
			continue
		}
		OK(k.AbortSave(fx.ctx))
		Must(k.SaveStatus(fx.ctx))
		OK(wait())
		fx.save("next", k, other)
	}
}

func TestRunAndSynchronizeOutlastSaveThatRejectsTheirFirstCall(t *testing.T) {
	for name, call := range map[string]func(context.Context, *savePeer) error{
		"Run": func(ctx context.Context, k *savePeer) error {
			return k.Run(ctx, federate.Loop{Step: 1, Until: 3, OnStep: func(time.Duration) error { return getError(k.Lookahead(ctx)) }})
		},
		"Synchronize": func(ctx context.Context, k *savePeer) error { return k.Synchronize(ctx, "S") },
	} {
		fx := newFixture(t, "grpc")
		requester, late := fx.joinSavePeer("requester"), fx.joinSavePeer("late")
		OK(late.RegisterPoint(fx.ctx, "S", nil, late.Handle()))
		Must(late.SaveStatus(fx.ctx)) // runs the announcement
		OK(requester.SaveAt(fx.ctx, "s", 0))
		wait := fx.startReceivingSave(requester)
		if err := errors.Join(call(fx.ctx, late), wait(), late.failure); err != nil || late.endedCount != 1 {
			t.Errorf("%s returned %v after %d saves", name, err, late.endedCount)
		}
	}
}
