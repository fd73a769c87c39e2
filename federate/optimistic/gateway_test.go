package optimistic_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

const latency = 10 * time.Millisecond

func newGateway() *optimistic.Gateway[string] {
	return &optimistic.Gateway[string]{
		Latency: latency, Subscribe: []string{"BaseMsg.A_Inter"},
		Inbound: func(m *federate.BaseMsg) (pdes.LP, string, bool) { return 3, string(m.MsgContent), true },
		Outbound: func(text string) (string, federate.BaseMsg) {
			return federate.Outer, federate.BaseMsg{MsgContent: []byte(text)}
		},
	}
}

// buildCounterModel returns a model of four LPs that each sum the lengths of their inputs, and report the sum every period.
func buildCounterModel(period float64) (*pdes.Model[string], *optimistic.Gateway[string]) {
	model := &pdes.Model[string]{Lookahead: 0.001, Phases: []float64{0.1}}
	gateway := newGateway()
	var gatewayLP pdes.LP
	pdes.Add(model, pdes.Type[int, string]{
		Count: 4, Init: func(c *pdes.Context[string], _ *int) { c.Send(c.Self(), period, "") },
		Handle: func(c *pdes.Context[string], sum *int, text string) {
			*sum += len(text)
			if text == "" {
				c.Send(c.Self(), period, "")
				c.Send(gatewayLP, 0.001, fmt.Sprint(c.Self(), "=", *sum))
			} else if c.Self() > 0 {
				c.Send(c.Self()-1, 0.001, text)
			}
		},
	})
	gatewayLP = gateway.AddTo(model)
	return model, gateway
}

// externalFederate is a federate that logs the model's output, and releases the start barrier once the kernels have joined.
type externalFederate struct {
	*federate.Federate
	fx  *fixture
	log []string
	// extendModel, if set, adds to the model. The messages of sendInitial are queued before the kernels' first advance request.
	extendModel func(*pdes.Model[string])
	sendInitial func()
}

func (fx *fixture) joinExternal() *externalFederate {
	fx.startFederation()
	o := &externalFederate{Federate: fx.join("external", federate.WithLookahead(federate.Time(latency))), fx: fx}
	OK(o.SubscribeMsg(fx.ctx, federate.Outer, func(m *federate.BaseMsg) { o.log = append(o.log, fmt.Sprint(m.EventTime, " ", string(m.MsgContent))) }))
	OK(o.RegisterPoint(fx.ctx, federate.StartPoint, nil))
	return o
}

func (o *externalFederate) startKernels(period float64, options pdes.Options, kernels int) (finish func() pdes.Result) {
	var results []<-chan kernelResult
	subscribed, sent := make(chan struct{}), make(chan struct{})
	for rank := range kernels {
		model, gateway := buildCounterModel(period)
		pdes.Add(model, pdes.Type[int, string]{
			Count: 1, Pinned: true, Handle: func(*pdes.Context[string], *int, string) {},
			Init: func(*pdes.Context[string], *int) { close(subscribed); <-sent },
		})
		if o.extendModel != nil {
			o.extendModel(model)
		}
		results = append(results, startKernel(o.fx, model, options, optimistic.Part[string]{Rank: rank, Kernels: kernels, Gateway: gateway}))
	}
	OK(o.Achieve(o.fx.ctx, federate.StartPoint, true))
	<-subscribed
	if o.sendInitial != nil {
		o.sendInitial()
		Must(o.Status(o.fx.ctx)) // the reply follows the sends
	}
	close(sent)
	OK(o.Synchronize(o.fx.ctx, federate.StartPoint))
	return func() (result pdes.Result) {
		OK(o.Resign(o.fx.ctx))
		for _, done := range results {
			actual := <-done
			result = Must(actual.Result, actual.err)
		}
		return result
	}
}

func (o *externalFederate) sendInput(text string, at time.Duration) federate.Retraction {
	return Must(o.SendRetractableMsg(o.fx.ctx, "BaseMsg.A_Inter", &federate.BaseMsg{MsgContent: []byte(text), EventTime: at}))
}

func TestSteppedFederateReceivesOnlyCommittedOutput(t *testing.T) {
	fx := newFixture(t)
	var expectedLog []string
	var expected pdes.Result
	var rolledBack uint64
	for _, mode := range []pdes.Mode{pdes.Sequential, pdes.Conservative, pdes.Optimistic, pdes.Window, pdes.Phase} {
		for _, shape := range [][2]int{{1, 1}, {1, 3}, {3, 1}, {2, 2}} {
			o := fx.joinExternal()
			finish := o.startKernels(0.05, pdes.Options{Mode: mode, Workers: shape[1], Until: 1, Window: 0.2}, shape[0])
			OK(o.Run(fx.ctx, federate.Loop{Step: latency, Until: time.Second, OnStep: func(now time.Duration) error {
				// The input depends on the received output, which closes the feedback loop.
				if now%(70*time.Millisecond) == 0 {
					o.sendInput(fmt.Sprint(len(o.log)*len(o.log)), 0)
				}
				return nil
			}}))
			actual := finish()
			if expectedLog == nil {
				expected, expectedLog = actual, o.log
			}
			rolledBack += actual.RolledBack
			if actual.Digest != expected.Digest || !slices.Equal(o.log, expectedLog) {
				t.Errorf("%v on %v: got %+v\n%q\nexpected %+v\n%q", mode, shape, actual, o.log, expected, expectedLog)
			}
		}
	}
	if len(expectedLog) != 4*19 || !slices.Equal(expectedLog[:4], []string{"61ms 0=1", "61ms 1=1", "61ms 2=1", "61ms 3=1"}) || rolledBack == 0 {
		t.Errorf("with %d rollbacks, received %q", rolledBack, expectedLog)
	}
}

func TestRetractedInputRollsBackItsEffects(t *testing.T) {
	fx := newFixture(t)
	o := fx.joinExternal()
	observer := fx.join("observer") // unconstrained, so speculative output arrives immediately
	var received []string
	OK(observer.SubscribeMsg(fx.ctx, federate.Outer, func(m *federate.BaseMsg) { received = append(received, string(m.MsgContent)) }))
	OK(observer.Achieve(fx.ctx, federate.StartPoint, true))
	var retraction federate.Retraction
	o.sendInitial = func() { retraction = o.sendInput("wrong", 5*time.Second) }
	finish := o.startKernels(10, pdes.Options{Until: 15}, 2)
	for !slices.Contains(received, "0=5") {
		OK(observer.Receive(fx.ctx))
	}
	OK(errors.Join(o.Retract(fx.ctx, retraction), observer.Resign(fx.ctx)))
	Must(o.Advance(fx.ctx, federate.Time(15*time.Second)))
	if result := finish(); !slices.Equal(o.log, []string{"10.011s 0=0", "10.011s 1=0", "10.011s 2=0", "10.011s 3=0"}) || result.Committed != 8 {
		t.Errorf("received %q; %+v", o.log, result)
	}
}

func TestIdleTimeIsSkippedInFewRounds(t *testing.T) {
	fx := newFixture(t)
	for _, mode := range []pdes.Mode{pdes.Conservative, pdes.Optimistic} {
		o := fx.joinExternal()
		finish := o.startKernels(1e5, pdes.Options{Mode: mode, Until: 3.5e5}, 2)
		for end := federate.Time(100 * time.Hour); o.Now() < end; {
			Must(o.NextMessage(fx.ctx, end))
		}
		if result := finish(); len(o.log) != 12 || result.Rounds > 200 {
			t.Errorf("%v: received %q; %+v", mode, o.log, result)
		}
	}
}

func TestSpeculativeOutputOfLostKernelIsRetracted(t *testing.T) {
	fx := newFixture(t)
	o := fx.joinExternal()
	kernel := fx.join("kernel", optimistic.WithKernel())
	model, gateway := buildCounterModel(10)
	done := make(chan error)
	go func() {
		_, err := optimistic.Run(fx.ctx, kernel, model, pdes.Options{Until: 15}, optimistic.Part[string]{Gateway: gateway})
		done <- err
	}()
	OK(o.Synchronize(fx.ctx, federate.StartPoint))
	for Must(o.Status(fx.ctx)).Members[0].HeldBytes == 0 {
		continue
	}
	kernel.Close()
	// An advance that came first would rule out input, and so make the messages final.
	for len(Must(o.Status(fx.ctx)).Members) > 1 {
		continue
	}
	Must(o.Advance(fx.ctx, federate.Time(15*time.Second)))
	if err := <-done; err == nil || len(o.log) > 0 {
		t.Errorf("the kernel ended with %v, and the federate received %q", err, o.log)
	}
	OK(o.Resign(fx.ctx))
}
