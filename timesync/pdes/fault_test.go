package pdes_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

type ctx = pdes.Context[int]

var modes = []pdes.Mode{pdes.Sequential, pdes.Conservative, pdes.Optimistic, pdes.Window, pdes.Phase}

func runInEachMode(t *testing.T, test func(*testing.T, pdes.Options)) {
	for _, mode := range modes {
		t.Run(mode.String(), func(t *testing.T) { test(t, pdes.Options{Mode: mode, Workers: 2, Window: 100}) })
	}
}

// buildTickModel returns a model of two LPs that each receive the message n at time n, indefinitely.
func buildTickModel[S any](t pdes.Type[S, int]) *pdes.Model[int] {
	model, handle := &pdes.Model[int]{Lookahead: 0.5, Phases: []float64{100}}, t.Handle
	t.Name, t.Count = "clock", 2
	t.Init = func(c *ctx, _ *S) { c.Send(c.Self(), 1, 1) }
	t.Handle = func(c *ctx, state *S, n int) {
		c.Send(c.Self(), 1, n+1)
		handle(c, state, n)
	}
	pdes.Add(model, t)
	return model
}

func checkErrorContains(t *testing.T, err error, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if err == nil || !strings.Contains(err.Error(), substring) {
			t.Errorf("got %v, expected an error containing %q", err, substring)
		}
	}
}

func TestInvalidSendOrPanicNamesLPAndKeepsEarlierOutput(t *testing.T) {
	for expected, violateRule := range map[string]func(*ctx){
		"into the past":       func(c *ctx) { c.Send(0, -1, 0) },
		"delay of NaN":        func(c *ctx) { c.Send(0, math.NaN(), 0) },
		"delay of +Inf":       func(c *ctx) { c.Send(0, math.Inf(1), 0) },
		"sent to LP 2":        func(c *ctx) { c.Send(2, 1, 0) },
		"sent to LP -1":       func(c *ctx) { c.Send(-1, 1, 0) },
		"below the lookahead": func(c *ctx) { c.Send(0, 0.4, 0) },
		"panic: boom":         func(*ctx) { panic("boom") },
	} {
		runInEachMode(t, func(t *testing.T, options pdes.Options) {
			var output []int
			_, err := pdes.Run(NewTestContext(t), buildTickModel(pdes.Type[int, int]{Handle: func(c *ctx, _ *int, n int) {
				c.Commit(func() { output = append(output, n) })
				if c.Self() == 1 && n == 3 {
					violateRule(c)
				}
			}}), options)
			checkErrorContains(t, err, "LP 1 (clock 1), at time 3", expected)
			if !slices.Equal(output, []int{1, 1, 2, 2}) {
				t.Errorf("output: %v", output)
			}
		})
	}
}

// The reader's event at time 2 panics unless the writer's message arrived at time 1, and the writer spins until the reader
// has panicked once. So the workers must never be stopped for a single-worker trial.
func buildSpeculativePanicModel[S any](reader pdes.Type[S, int], field func(*S) *int, commits *int) *pdes.Model[int] {
	var tried atomic.Bool
	model := &pdes.Model[int]{}
	pdes.Add(model, pdes.Type[int, int]{
		Count: 1, Init: func(c *ctx, _ *int) { c.Send(0, 0.5, 0) },
		Handle: func(c *ctx, _ *int, _ int) {
			for !tried.Load() {
				runtime.Gosched()
			}
			c.Send(1, 0.5, 7)
		},
	})
	reader.Count, reader.Init = 1, func(c *ctx, _ *S) { c.Send(1, 0.25, 1); c.Send(1, 2, 0) }
	reader.Handle = func(c *ctx, state *S, n int) {
		c.Commit(func() { *commits++ })
		*field(state) += n + 100
		if n == 0 && *field(state) != 308 {
			tried.Store(true)
			panic("too early")
		}
	}
	pdes.Add(model, reader)
	return model
}

func TestSpeculativePanicDoesNotEndRun(t *testing.T) {
	own := func(state *int) *int { return state }
	type boxed struct{ box *int }
	inBox := func(state *boxed) *int {
		if state.box == nil {
			state.box = new(int)
		}
		return state.box
	}
	var commits int
	for name, model := range map[string]*pdes.Model[int]{
		"copied":   buildSpeculativePanicModel(pdes.Type[int, int]{}, own, &commits),
		"reversed": buildSpeculativePanicModel(pdes.Type[int, int]{Reverse: func(_ *ctx, state *int, n int) { *state -= n + 100 }}, own, &commits),
		"boxed":    buildSpeculativePanicModel(pdes.Type[boxed, int]{Reverse: func(_ *ctx, state *boxed, n int) { *state.box -= n + 100 }}, inBox, &commits),
	} {
		commits = 0
		if result, err := pdes.Run(NewTestContext(t), model, pdes.Options{Workers: 2, KeepWorkers: true}); err != nil || result.Committed != 4 || commits != 3 {
			t.Errorf("%s: %+v, %d commits, %v", name, result, commits, err)
		}
	}
}

type shallowState struct{ hits []int }

func (s shallowState) Clone() shallowState { return s }

func TestCheckNamesLPEventAndField(t *testing.T) {
	type tank struct{ fuel, shells int }
	var outside int
	for expected, model := range map[string]*pdes.Model[int]{
		"state.shells is -1, not 0": buildTickModel(pdes.Type[tank, int]{
			Handle:  func(_ *ctx, s *tank, n int) { s.fuel, s.shells = s.fuel-1, s.shells-n/3 },
			Reverse: func(_ *ctx, s *tank, _ int) { s.fuel++ },
		}),
		"state.hits[0] is 3, not 0": buildTickModel(pdes.Type[shallowState, int]{Handle: func(_ *ctx, s *shallowState, n int) {
			switch n {
			case 1:
				s.hits = []int{0}
			case 3:
				s.hits[0] = n
			}
		}}),
		"outside its LP: state.fuel is": buildTickModel(pdes.Type[tank, int]{Handle: func(_ *ctx, s *tank, n int) {
			outside++
			s.fuel = n / 3 * outside
		}}),
		"outside its LP: send 2: message is": buildTickModel(pdes.Type[tank, int]{Handle: func(c *ctx, _ *tank, n int) {
			outside++
			if n == 3 {
				c.Send(0, 1, outside)
			}
		}}),
	} {
		_, err := pdes.Run(NewTestContext(t), model, pdes.Options{Check: true, Until: 10})
		checkErrorContains(t, err, "LP 0 (clock 0), at time 3, with the message 3", expected)
	}
}

func TestInvalidModelOrOptionsAreRejectedAtStart(t *testing.T) {
	minimalModel := buildTickModel(pdes.Type[int, int]{Handle: ignoreEvent[int]})
	minimalModel.Lookahead, minimalModel.Phases = 0, nil
	type nested struct {
		Inner [2]struct{ Seen map[int]bool }
	}
	for expected, run := range map[string]struct {
		model   *pdes.Model[int]
		options pdes.Options
	}{
		"positive Lookahead":     {minimalModel, pdes.Options{Mode: pdes.Conservative}},
		"declares its Phases":    {minimalModel, pdes.Options{Mode: pdes.Phase}},
		"positive Window":        {minimalModel, pdes.Options{Mode: pdes.Window}},
		"end time is NaN":        {minimalModel, pdes.Options{Until: math.NaN()}},
		"LP 1 on worker 2":       {minimalModel, pdes.Options{Workers: 2, Mapping: pdes.Mapping{Workers: []int32{0, 2}}}},
		"places 1 LPs":           {minimalModel, pdes.Options{Mapping: pdes.Mapping{Workers: []int32{0}}}},
		"has 0 LPs":              {&pdes.Model[int]{}, pdes.Options{}},
		"its map Inner.Seen, so": {buildTickModel(pdes.Type[nested, int]{Handle: func(*ctx, *nested, int) {}}), pdes.Options{}},
	} {
		_, err := pdes.Run(NewTestContext(t), run.model, run.options)
		checkErrorContains(t, err, expected)
	}
	sharing := &pdes.Model[[]byte]{}
	pdes.Add(sharing, pdes.Type[int, []byte]{Count: 1})
	_, err := pdes.Run(NewTestContext(t), sharing, pdes.Options{})
	checkErrorContains(t, err, "a message's slice")
}

func TestRunEndsAtUntilOrCancellation(t *testing.T) {
	runInEachMode(t, func(t *testing.T, options pdes.Options) {
		run, cancel := context.WithCancel(NewTestContext(t))
		defer cancel()
		model := buildTickModel(pdes.Type[int, int]{Handle: func(c *ctx, _ *int, n int) {
			if n == 1000 {
				c.Commit(cancel)
			}
		}})
		options.Until = 10
		if result, err := pdes.Run(run, model, options); err != nil || result.Exhausted || result.Committed != 18 {
			t.Errorf("%+v, %v", result, err)
		}
		options.Until = 0
		if _, err := pdes.Run(run, model, options); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLongZeroDelayChainRunsInOrder(t *testing.T) {
	const length = 50_000
	model := &pdes.Model[int]{}
	var finals []int
	pdes.Add(model, pdes.Type[int, int]{
		Count: 3, Final: func(_ pdes.LP, last *int) { finals = append(finals, *last) },
		Init: func(c *ctx, _ *int) {
			if c.Self() == 2 {
				c.Send(2, 1, 1)
			}
		},
		Handle: func(c *ctx, last *int, n int) {
			*last = n
			if n < length {
				c.Send(pdes.LP(2-n%3), 0, n+1)
			}
		},
	})
	result, err := pdes.Run(NewTestContext(t), model, pdes.Options{Workers: 2})
	if err != nil || !result.Exhausted || !slices.Equal(finals, []int{length - 2, length, length - 1}) {
		t.Errorf("%+v, %v, %v", result, finals, err)
	}
}

func TestMemoryBudgetFailsOnlyIfSequentialRunExceedsIt(t *testing.T) {
	runInEachMode(t, func(t *testing.T, options pdes.Options) {
		// Each tick leaves an event for the far future.
		model := buildTickModel(pdes.Type[int, int]{Handle: func(c *ctx, _ *int, _ int) { c.Send(1-c.Self(), 1e6, 0) }})
		options.MemoryBytes, options.Until = 40*2000, 1000
		if result, err := pdes.Run(NewTestContext(t), model, options); err != nil || result.PeakBytes > 3*40*2000 {
			t.Errorf("%+v, %v", result, err)
		}
		options.Until = 2000
		_, err := pdes.Run(NewTestContext(t), model, options)
		checkErrorContains(t, err, fmt.Sprint("the memory budget is ", options.MemoryBytes))
	})
}

func TestMemoryIsFlatInRunLengthAndLinearInLPs(t *testing.T) {
	measureAllocation := func(lps int, until float64) float64 {
		model := &pdes.Model[int]{}
		handle := func(c *ctx, _ *int, _ int) { c.Send(pdes.LP(c.IntN(lps)), c.Exp(1), 0) }
		pdes.Add(model, pdes.Type[int, int]{Count: lps, Init: func(c *ctx, s *int) { handle(c, s, 0) }, Handle: handle})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := pdes.Run(NewTestContext(t), model, pdes.Options{Workers: 2, Until: until}); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	base := measureAllocation(20_000, 5)
	if longer, wider := measureAllocation(20_000, 50)/base, measureAllocation(200_000, 5)/base; longer > 2 || wider > 12 {
		t.Errorf("ten times the length takes %.1f times the memory, and ten times the LPs %.1f", longer, wider)
	}
}
