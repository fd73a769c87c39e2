package optimistic_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

// ringConfig holds the parameters of a model, which its handlers capture.
type ringConfig struct {
	name                      string
	lpCount, initial, payload int
	lateDelay                 float64
	handleWithOtherCode       bool
}

func buildRing(config ringConfig) *pdes.Model[int] {
	model := &pdes.Model[int]{}
	lpType := pdes.Type[int, int]{
		Name: config.name, Count: config.lpCount,
		Init: func(c *pdes.Context[int], state *int) {
			*state = config.initial
			c.Send(c.Self(), 1, 0)
		},
		Handle: func(c *pdes.Context[int], _ *int, _ int) {
			delay := 1.0
			if c.Now() > 20 {
				delay += config.lateDelay
			}
			c.Send((c.Self()+1)%pdes.LP(config.lpCount), delay, config.payload)
		},
	}
	if handle := lpType.Handle; config.handleWithOtherCode {
		lpType.Handle = func(c *pdes.Context[int], state *int, message int) { handle(c, state, message) }
	}
	pdes.Add(model, lpType)
	return model
}

func TestRanksWithDifferentModelsFail(t *testing.T) {
	fx := newFixture(t)
	for name, other := range map[string]ringConfig{
		"type name":                {lpCount: 4, name: "other"},
		"handler code":             {lpCount: 4, handleWithOtherCode: true},
		"initial state":            {lpCount: 4, initial: 1},
		"message":                  {lpCount: 4, payload: 1},
		"later delay":              {lpCount: 4, lateDelay: 0.5},
		"message in a large model": {lpCount: 10_000, payload: 1},
	} {
		t.Run(name, func(t *testing.T) {
			fx.startFederation()
			options := pdes.Options{Until: 30}
			first := startKernel(fx, buildRing(ringConfig{lpCount: other.lpCount}), options, optimistic.Part[int]{Kernels: 2})
			second := startKernel(fx, buildRing(other), options, optimistic.Part[int]{Rank: 1, Kernels: 2})
			expectFailure(t, first, "different model")
			expectFailure(t, second, "different model")
		})
	}
}

func TestRanksWithEqualLargeModelsSucceed(t *testing.T) {
	fx, config, options := newFixture(t), ringConfig{lpCount: 10_000, payload: 1}, pdes.Options{Until: 3}
	expected := Must(pdes.Run(fx.ctx, buildRing(config), options))
	first := startKernel(fx, buildRing(config), options, optimistic.Part[int]{Kernels: 2})
	second := startKernel(fx, buildRing(config), options, optimistic.Part[int]{Rank: 1, Kernels: 2})
	for _, actual := range []kernelResult{<-first, <-second} {
		if actual.err != nil || actual.Digest != expected.Digest {
			t.Errorf("got %+v, expected %+v", actual, expected)
		}
	}
}

type sharedCount struct{ count *int }

func (s sharedCount) Clone() sharedCount { return s }

func TestShallowCloneInFederationGivesSequentialResult(t *testing.T) {
	fx := newFixture(t)
	var digests []string
	for _, mode := range []pdes.Mode{pdes.Sequential, pdes.Optimistic, pdes.Phase} {
		o := fx.joinExternal()
		o.extendModel = func(model *pdes.Model[string]) {
			pdes.Add(model, pdes.Type[sharedCount, string]{
				Count: 4,
				Init: func(c *pdes.Context[string], s *sharedCount) {
					s.count = new(0)
					c.Send(c.Self(), 0.01, "")
				},
				Handle: func(c *pdes.Context[string], s *sharedCount, _ string) {
					*s.count++
					c.Send(6+pdes.LP(c.IntN(4)), 0.001+c.Exp(0.05), "")
				},
			})
		}
		o.sendInitial = func() { o.sendInput("input", 500*time.Millisecond) }
		finish := o.startKernels(0.05, pdes.Options{Mode: mode, Until: 1, Mapping: pdes.Mapping{Workers: []int32{0, 0, 1, 1, 0, 0, 0, 1, 0, 1}}}, 2)
		o.advanceTo(time.Second)
		digests = append(digests, finish().Digest)
	}
	if len(slices.Compact(slices.Clone(digests))) != 1 {
		t.Errorf("the digests are %q", digests)
	}
}

func TestPilotSendsNothingThroughGateway(t *testing.T) {
	fx := newFixture(t)
	var logs [2][]string
	for i, autoMap := range []bool{false, true} {
		o := fx.joinExternal()
		model, gateway := buildCounterModel(0.05)
		done := startKernel(fx, model, pdes.Options{Workers: 2, Until: 1, AutoMap: autoMap}, optimistic.Part[string]{Gateway: gateway})
		OK(o.Synchronize(fx.ctx, federate.StartPoint))
		o.advanceTo(time.Second)
		OK(o.Resign(fx.ctx))
		OK((<-done).err)
		logs[i] = o.log
	}
	if len(logs[0]) != 4*19 || !slices.Equal(logs[1], logs[0]) {
		t.Errorf("received %d messages with AutoMap, and %d without", len(logs[1]), len(logs[0]))
	}
}
