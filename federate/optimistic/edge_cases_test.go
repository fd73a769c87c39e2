package optimistic_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

var modes = []pdes.Mode{pdes.Sequential, pdes.Conservative, pdes.Optimistic, pdes.Window, pdes.Phase}

func (o *externalFederate) advanceTo(end time.Duration) {
	for o.Now() < federate.Time(end) {
		Must(o.NextMessage(o.fx.ctx, federate.Time(end)))
	}
}

func TestMemoryBudgetRollbackRespectsGatewayLowerBound(t *testing.T) {
	fx := newFixture(t)
	const idleLPCount, eventBytes = 800, 48
	var expected []string
	for _, spareBytes := range []int{1e6, 800, 1600, 3200} {
		o := fx.joinExternal()
		o.extendModel = func(model *pdes.Model[string]) {
			pdes.Add(model, pdes.Type[int, string]{
				Count: idleLPCount, Handle: func(*pdes.Context[string], *int, string) {},
				Init: func(c *pdes.Context[string], _ *int) { c.Send(c.Self(), 100, "") },
			})
		}
		finish := o.startKernels(0.05, pdes.Options{Workers: 1, Until: 1, MemoryBytes: idleLPCount*eventBytes + spareBytes}, 1)
		o.advanceTo(time.Second)
		finish()
		if expected == nil {
			expected = o.log
		}
		if len(o.log) != 4*19 || !slices.Equal(o.log, expected) {
			t.Errorf("with %d bytes to spare, received %q", spareBytes, o.log)
		}
	}
}

func TestEarlyInputDoesNotExhaustBudget(t *testing.T) {
	fx := newFixture(t)
	o := fx.joinExternal()
	o.sendInitial = func() {
		for i := range 100 {
			o.sendInput("x", time.Duration(i+1)*time.Second)
		}
	}
	finish := o.startKernels(1000, pdes.Options{Until: 200, MemoryBytes: 2000}, 1)
	o.advanceTo(200 * time.Second)
	if result := finish(); result.Committed != 400 {
		t.Errorf("%+v", result)
	}
}

// After about a hundred days, float64 seconds no longer have nanosecond resolution.
func TestTimeAdvancesWhereSecondsAreCoarserThanNanoseconds(t *testing.T) {
	fx := newFixture(t)
	for _, mode := range modes {
		o := fx.joinExternal()
		o.sendInitial = func() { o.sendInput("x", 150e6*time.Second+1) }
		finish := o.startKernels(1e8, pdes.Options{Mode: mode, Until: 2.5e8, Window: 1}, 1)
		o.advanceTo(250e6 * time.Second)
		finish()
		if len(o.log) != 8 || !strings.HasSuffix(o.log[7], "3=1") {
			t.Errorf("%v: received %q", mode, o.log)
		}
	}
}

func TestRunWithoutEndTimeLastsWhileInputIsPossible(t *testing.T) {
	fx := newFixture(t)
	for _, mode := range modes {
		o := fx.joinExternal()
		model, gateway := &pdes.Model[string]{Lookahead: 1, Phases: []float64{1}}, newGateway()
		pdes.Add(model, pdes.Type[int, string]{Count: 4, Handle: func(c *pdes.Context[string], _ *int, text string) { c.Send(4, 1, text) }})
		gateway.AddTo(model)
		done := startKernel(fx, model, pdes.Options{Mode: mode, Window: 1}, optimistic.Part[string]{Gateway: gateway})
		OK(o.Synchronize(fx.ctx, federate.StartPoint))
		o.advanceTo(time.Hour)
		o.sendInput("late", 2*time.Hour)
		o.advanceTo(3 * time.Hour)
		OK(o.Resign(fx.ctx))
		if actual := <-done; actual.err != nil || !actual.Exhausted || !slices.Equal(o.log, []string{"2h0m1.01s late"}) {
			t.Errorf("%v: received %q; %+v", mode, o.log, actual)
		}
	}
}

func TestTieOrderIsIndependentOfEarlyDelivery(t *testing.T) {
	fx := newFixture(t)
	var digests []string
	for first := range 2 {
		o := fx.joinExternal()
		senders := []*externalFederate{o, {Federate: fx.join("second", federate.WithLookahead(federate.Time(latency))), fx: fx}}
		OK(senders[1].Achieve(fx.ctx, federate.StartPoint, true))
		o.sendInitial = func() {
			senders[first].sendInput(fmt.Sprint(first), 5*time.Second)
			Must(senders[first].Status(fx.ctx))
		}
		finish := o.startKernels(10, pdes.Options{Until: 15}, 1)
		Must(o.Advance(fx.ctx, federate.Time(latency-1))) // the gateway does not block an advance this short
		for Must(o.Status(fx.ctx)).Members[0].HeldBytes == 0 {
			continue
		}
		senders[1-first].sendInput(fmt.Sprint(1-first), 5*time.Second)
		OK(senders[1].Resign(fx.ctx))
		digests = append(digests, finish().Digest)
	}
	if digests[0] != digests[1] {
		t.Errorf("the digests are %q", digests)
	}
}

func TestKernelOverridesInitialTimeSettings(t *testing.T) {
	fx := newFixture(t)
	errs := make(chan error)
	for rank := range 2 {
		f := fx.join("", optimistic.WithKernel(), federate.WithLookahead(1))
		model, gateway := buildCounterModel(1)
		go func() {
			_, err := optimistic.Run(fx.ctx, f, model, pdes.Options{Until: 10}, optimistic.Part[string]{Rank: rank, Kernels: 2, Gateway: gateway})
			errs <- errors.Join(err, f.Resign(fx.ctx))
		}()
	}
	OK(errors.Join(<-errs, <-errs))
}

func TestRetractedInputHasNoEffectInAnyMode(t *testing.T) {
	fx := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		const steps = 10
		delays := rapid.SliceOfN(rapid.IntRange(3, 20), steps, steps).Draw(t, "steps ahead")
		isRetracted := rapid.SliceOfN(rapid.Bool(), steps, steps).Draw(t, "wrong")
		run := func(options pdes.Options, kernels int, sendsRetracted bool) string {
			o := fx.joinExternal()
			options.Until, options.Window = 0.3, 0.1
			finish := o.startKernels(0.05, options, kernels)
			for step, delay := range delays {
				if isRetracted[step] && !sendsRetracted {
					continue
				}
				Must(o.Advance(fx.ctx, federate.Time(step)*federate.Time(latency)))
				sent := o.sendInput(fmt.Sprint(step*step), time.Duration(step+delay)*latency)
				Must(o.Advance(fx.ctx, o.Now()+federate.Time(latency)))
				if isRetracted[step] {
					OK(o.Retract(fx.ctx, sent))
				}
			}
			o.advanceTo(300 * time.Millisecond)
			return fmt.Sprint(finish().Digest, o.log)
		}
		options := pdes.Options{
			Mode: rapid.SampledFrom(modes).Draw(t, "mode"), Workers: rapid.IntRange(1, 3).Draw(t, "workers"),
			MemoryBytes: rapid.SampledFrom([]int{0, 0, 1500}).Draw(t, "budget"),
		}
		if actual, expected := run(options, rapid.IntRange(1, 2).Draw(t, "kernels"), true), run(pdes.Options{Mode: pdes.Sequential}, 1, false); actual != expected {
			t.Errorf("got %s\nexpected %s", actual, expected)
		}
	})
}
