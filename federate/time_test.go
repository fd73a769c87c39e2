package federate_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

func TestZeroLookaheadRounds(t *testing.T) {
	t.Parallel()
	for _, five := range []federate.Time{5, federate.Float(5)} {
		runOnEachTransportSerially(t, func(fx *fixture) {
			options := []federate.Option{federate.WithLookahead(0)}
			if five.Kind() == timesync.FloatTime {
				options = append(options, federate.WithFloatTime())
			}
			first, second := fx.joinSubscriber("first", options...), fx.joinSubscriber("second", options...)
			runRounds := func(p *peer) error {
				for round := range 10 {
					if p == first && round == 0 {
						Must(p.NextMessageAvailable(fx.ctx, five))
					} else {
						fx.expectTime(Must(p.NextMessageAvailable(fx.ctx, five.Kind().Final())), five)
					}
					Must(p.SendAt(fx.ctx, p.note, five, p.newTextValue("x")))
				}
				return p.Resign(fx.ctx)
			}
			waitForResult := runInBackground(func() error { return runRounds(first) })
			OK(errors.Join(runRounds(second), waitForResult()))
			fx.expectLog(second, slices.Repeat([]string{"x@5"}, 10)...)
		})
	}
}

func TestEqualTimestampsHaveDeterministicOrder(t *testing.T) {
	runs := federate.Time(10)
	if SystemTestsEnabled() {
		runs = 100
	}
	runOnEachTransport(t, func(fx *fixture) {
		receiver := fx.joinSubscriber("receiver", federate.WithLookahead(1))
		for run := range runs {
			var senders errgroup.Group
			for _, i := range rand.Perm(3) {
				p := fx.joinPublisher(fmt.Sprint(i), federate.WithLookahead(1))
				senders.Go(func() error {
					for n := range 2 {
						for range rand.N(100) {
							runtime.Gosched()
						}
						Must(p.SendAt(fx.ctx, p.note, 10*run+5, p.newTextValue(fmt.Sprint(i, n))))
					}
					return p.Resign(fx.ctx)
				})
			}
			receiver.log = nil
			Must(receiver.Advance(fx.ctx, 10*run+5))
			OK(senders.Wait())
			suffix := "@" + (10*run + 5).String()
			fx.expectLog(receiver, "0 0"+suffix, "0 1"+suffix, "1 0"+suffix, "1 1"+suffix, "2 0"+suffix, "2 1"+suffix)
		}
	})
}

func TestRetraction(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, optimistic, conservative := fx.joinSubscriber("A", federate.WithLookahead(1)), fx.joinPublisher("B", federate.WithLookahead(1)), fx.joinSubscriber("C", federate.WithLookahead(1))
		var actual, retracted federate.Retraction
		Must(optimistic.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) { actual = in.Retraction() }))
		optimistic.OnRetraction(func(r federate.Retraction) { retracted = r })
		OK(a.Send(fx.ctx, a.note, a.newTextValue("untimed")))
		sent := Must(a.SendAt(fx.ctx, a.note, 10, a.newTextValue("wrong")))
		fx.expectTime(Must(a.LITS(fx.ctx)), 1)
		fx.expectTime(Must(optimistic.FlushQueue(fx.ctx, 20)), 1)
		OK(conservative.Request(fx.ctx, timesync.TimeAdvance, 20))
		OK(errors.Join(a.Retract(fx.ctx, sent), optimistic.Receive(fx.ctx)))
		if actual != sent || retracted != sent {
			fx.Errorf("sent %v, got %v, undone %v", sent, actual, retracted)
		}
		fx.expectError(a.Retract(fx.ctx, sent), exception.MessageCanNoLongerBeRetracted)
		OK(errors.Join(a.Resign(fx.ctx), optimistic.Resign(fx.ctx)))
		fx.expectTime(Must(conservative.AwaitGrant(fx.ctx)), 20)
		fx.expectLog(conservative, "untimed")
	})
}

func TestTimeSwitchesAndQueries(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, late := fx.joinSubscriber("A"), fx.joinSubscriber("late")
		OK(a.EnableConstrained(fx.ctx))
		fx.expectTime(Must(a.GALT(fx.ctx)), timesync.Never)
		fx.expectTime(Must(a.AdvanceAvailable(fx.ctx, 100)), 100)
		OK(late.EnableRegulation(fx.ctx, 5))
		fx.expectTime(late.Now(), 100)
		OK(late.SetLookahead(fx.ctx, 2))
		fx.expectTime(Must(late.Lookahead(fx.ctx)), 5)
		fx.expectTime(late.Earliest(), 105)
		fx.expectTime(Must(a.GALT(fx.ctx)), 105)
		fx.expectError(getError(a.Advance(fx.ctx, 99)), exception.LogicalTimeAlreadyPassed)
		fx.expectError(late.EnableRegulation(fx.ctx, 1), exception.TimeRegulationAlreadyEnabled)

		OK(errors.Join(a.EnableAsynchronousDelivery(fx.ctx), late.Send(fx.ctx, late.note, late.newTextValue("now"))))
		fx.expectLog(a, "now")
		OK(a.DisableAsynchronousDelivery(fx.ctx))
		Must(late.SendAt(fx.ctx, late.note, 200, late.newTextValue("held")))
		OK(errors.Join(late.DisableRegulation(fx.ctx), a.DisableConstrained(fx.ctx)))
		fx.expectLog(a, "now", "held@200")
	})
}

func TestAdvanceCanBeInterruptedAndResumed(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, blocker := fx.joinSubscriber("A", federate.WithLookahead(1)), fx.joinSubscriber("blocker", federate.WithLookahead(1))
		ctx, cancel := context.WithCancel(fx.ctx)
		waitForAdvance := runInBackground(func() error { return getError(a.Advance(ctx, 10)) })
		fx.awaitMember(a, "A", func(m federate.MemberStatus) bool { return m.Advancing })
		cancel()
		fx.expectError(waitForAdvance(), context.Canceled)
		fx.expectError(getError(a.Advance(fx.ctx, 11)), exception.InTimeAdvancingState)
		OK(blocker.Request(fx.ctx, timesync.TimeAdvance, 10))
		fx.expectTime(Must(a.Advance(fx.ctx, 10)), 10)

		waitForAdvance = runInBackground(func() error { return getError(a.Advance(fx.ctx, 20)) })
		fx.awaitMember(a, "A", func(m federate.MemberStatus) bool { return m.Advancing })
		OK(a.Resign(fx.ctx))
		fx.expectError(waitForAdvance(), exception.NotConnected)
	})
}

func TestRunDeliversEachMessageOneStepLater(t *testing.T) {
	for _, options := range [][]federate.Option{nil, {federate.WithFloatTime()}} {
		fx := newFixture(t, "grpc")
		f := fx.joinPublisher("A", append(options, federate.WithEcho())...)
		var steps, received []time.Duration
		OK(f.SubscribeMsg(fx.ctx, federate.Outer, func(m *federate.BaseMsg) { received = append(received, m.CurrentTime) }))
		const step = 100 * time.Millisecond
		OK(f.Run(fx.ctx, federate.Loop{Step: step, Until: 100 * step, OnStep: func(now time.Duration) error {
			if !slices.Equal(received, steps) {
				return fmt.Errorf("at %v, received %v", now, received)
			}
			steps = append(steps, now)
			return f.SendMsg(fx.ctx, federate.Outer, &federate.BaseMsg{EventTime: now + step})
		}}))
		if len(steps) != 100 || f.Now().Duration() != 100*step {
			t.Errorf("%d steps, ending at %v", len(steps), f.Now())
		}
	}
}
