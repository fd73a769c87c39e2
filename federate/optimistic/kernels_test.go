package optimistic_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/test/pdestest"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

func TestEveryPartitionMatchesSequentialRun(t *testing.T) {
	fx := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		shape, kernels := pdestest.DrawShape(t), rapid.SampledFrom([]int{3, 2, 1}).Draw(t, "kernels")
		var mu sync.Mutex
		var lines []string
		model := shape.Model(func(line string) {
			mu.Lock()
			defer mu.Unlock()
			lines = append(lines, line)
		})
		expected := Must(pdes.Run(fx.ctx, model, shape.Sequential()))
		expectedLines := slices.Sorted(slices.Values(lines))
		options := shape.DrawOptions(t, kernels)
		if rapid.IntRange(0, 3).Draw(t, "tiny budget") == 0 {
			options.MemoryBytes = 2 * int(expected.PeakBytes+2048)
		}
		lines = nil
		fx.startFederation()
		var results []<-chan kernelResult
		for rank := range kernels {
			results = append(results, startKernel(fx, model, options, optimistic.Part[pdestest.Message]{Rank: rank, Kernels: kernels}))
		}
		for _, done := range results {
			if actual := <-done; actual.err != nil || actual.Digest != expected.Digest || actual.Committed != expected.Committed || actual.Exhausted != expected.Exhausted {
				t.Errorf("%+v\ngot %+v\nexpected %+v", options, actual, expected)
			}
		}
		slices.Sort(lines)
		if !slices.Equal(lines, expectedLines) {
			t.Errorf("%d lines were committed, not %d", len(lines), len(expectedLines))
		}
	})
}

// buildRelayModel returns a model that passes one message around three LPs, and calls onHop at each hop.
func buildRelayModel(onHop func(c *pdes.Context[int])) *pdes.Model[int] {
	model := &pdes.Model[int]{Phases: []float64{100}}
	pdes.Add(model, pdes.Type[int, int]{
		Count: 3,
		Init: func(c *pdes.Context[int], _ *int) {
			if c.Self() == 0 {
				c.Send(1, 1, 0)
			}
		},
		Handle: func(c *pdes.Context[int], _ *int, _ int) {
			onHop(c)
			c.Send((c.Self()+1)%3, 1, 0)
		},
	})
	return model
}

// Whenever all three kernels have stopped and sent their GVT markers, the only message is in flight.
func TestPhaseDoesNotEndWithMessageInFlight(t *testing.T) {
	fx := newFixture(t)
	var results []<-chan kernelResult
	for rank := range 3 {
		results = append(results, startKernel(fx, buildRelayModel(func(*pdes.Context[int]) {}), pdes.Options{Mode: pdes.Phase, Until: 300}, optimistic.Part[int]{Rank: rank, Kernels: 3}))
	}
	for _, done := range results {
		if actual := <-done; actual.err != nil || actual.Committed != 299 {
			t.Errorf("got %+v", actual)
		}
	}
}

func expectFailure(t *testing.T, done <-chan kernelResult, text string) {
	t.Helper()
	if err := (<-done).err; err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, expected %q", err, text)
	}
}

func TestFailurePropagatesToAllKernels(t *testing.T) {
	fx := newFixture(t)
	model := buildRelayModel(func(c *pdes.Context[int]) {
		if c.Now() == 50 {
			panic("boom")
		}
	})
	first, second := startKernel(fx, model, pdes.Options{}, optimistic.Part[int]{Kernels: 2}), startKernel(fx, model, pdes.Options{}, optimistic.Part[int]{Rank: 1, Kernels: 2})
	expectFailure(t, first, "LP 2 (int 2), at time 50")
	expectFailure(t, second, "LP 2 (int 2), at time 50")

	fx.startFederation()
	first, second = startKernel(fx, model, pdes.Options{Seed: 1}, optimistic.Part[int]{Kernels: 2}), startKernel(fx, model, pdes.Options{}, optimistic.Part[int]{Rank: 1, Kernels: 2})
	expectFailure(t, first, "different model, mapping or options")
	expectFailure(t, second, "different model, mapping or options")
}

func TestErrorNamesLostKernel(t *testing.T) {
	fx := newFixture(t)
	victim := fx.join("victim", optimistic.WithKernel())
	model := buildRelayModel(func(c *pdes.Context[int]) {
		if c.Now() == 50 {
			victim.Close()
		}
	})
	survivor := startKernel(fx, model, pdes.Options{}, optimistic.Part[int]{Kernels: 2})
	if _, err := optimistic.Run(fx.ctx, victim, model, pdes.Options{}, optimistic.Part[int]{Rank: 1, Kernels: 2}); err == nil {
		t.Error("a kernel ran on without its federate")
	}
	expectFailure(t, survivor, "kernel 1 left")
}
