package pdes_test

import (
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

type panickingCloner []int

func (panickingCloner) Clone() panickingCloner { panic("boom") }

func ignoreEvent[S any](*ctx, *S, int) {}

func TestHookPanicReturnsErrorWithLocation(t *testing.T) {
	initial := buildTickModel(pdes.Type[int, int]{Handle: ignoreEvent[int]})
	pdes.Add(initial, pdes.Type[int, int]{Count: 1, Init: func(*ctx, *int) { panic("boom") }, Handle: ignoreEvent[int]})
	for expected, run := range map[string]struct {
		model   *pdes.Model[int]
		options pdes.Options
	}{
		"LP 2 (int 0), in Init":    {initial, pdes.Options{}},
		"LP 0 (clock 0), in Final": {buildTickModel(pdes.Type[int, int]{Handle: ignoreEvent[int], Final: func(pdes.LP, *int) { panic("boom") }}), pdes.Options{}},
		"at time 1":                {buildTickModel(pdes.Type[panickingCloner, int]{Handle: ignoreEvent[panickingCloner]}), pdes.Options{Check: true}},
		"with the message 1":       {buildTickModel(pdes.Type[int, int]{Handle: ignoreEvent[int], Reverse: func(*ctx, *int, int) { panic("boom") }}), pdes.Options{Check: true}},
		"in Progress": {buildTickModel(pdes.Type[int, int]{Handle: ignoreEvent[int]}), pdes.Options{
			Workers: 2, Mapping: pdes.Mapping{Workers: []int32{1, 1}}, Progress: func(float64) { panic("boom") },
		}},
	} {
		run.options.Until = 10
		_, err := pdes.Run(NewTestContext(t), run.model, run.options)
		checkErrorContains(t, err, expected, "boom")
	}
}

func TestGoexitInHandlerFailsRun(t *testing.T) {
	runInEachMode(t, func(t *testing.T, options pdes.Options) {
		_, err := pdes.Run(NewTestContext(t), buildTickModel(pdes.Type[int, int]{Handle: func(*ctx, *int, int) { runtime.Goexit() }}), options)
		checkErrorContains(t, err, "Goexit")
	})
}

func TestNoActionRunsAfterActionPanic(t *testing.T) {
	runInEachMode(t, func(t *testing.T, options pdes.Options) {
		var output []int
		_, err := pdes.Run(NewTestContext(t), buildTickModel(pdes.Type[int, int]{Handle: func(c *ctx, _ *int, n int) {
			c.Commit(func() {
				output = append(output, n)
				if n == 2 {
					panic("boom")
				}
			})
		}}), options)
		checkErrorContains(t, err, "given to Commit", "boom")
		if !slices.Equal(output, []int{1, 1, 2}) {
			t.Errorf("output: %v", output)
		}
	})
}

func TestCheckReportsHandlerPanic(t *testing.T) {
	model := buildTickModel(pdes.Type[[]int, int]{Handle: func(*ctx, *[]int, int) { panic("boom") }, Reverse: ignoreEvent[[]int]})
	if _, err := pdes.Run(NewTestContext(t), model, pdes.Options{Check: true}); err == nil || !strings.HasPrefix(err.Error(), "LP 0 (clock 0), at time 1") {
		t.Errorf("got %v", err)
	}
}

func TestProgressIsFiniteTime(t *testing.T) {
	for _, initialize := range []func(*ctx, *int){nil, func(*ctx, *int) { panic("boom") }} {
		model := &pdes.Model[int]{}
		pdes.Add(model, pdes.Type[int, int]{Count: 1, Init: initialize, Handle: ignoreEvent[int]})
		_, _ = pdes.Run(NewTestContext(t), model, pdes.Options{Progress: func(now float64) {
			if math.IsInf(now, 0) {
				t.Errorf("Progress received the time %v", now)
			}
		}})
	}
}

type graphNode struct{ edges map[int]*graphNode }

func TestStateMayPointIntoGraph(t *testing.T) {
	nodes := make([]graphNode, 40)
	for i := range nodes {
		nodes[i].edges = map[int]*graphNode{}
		for j := range nodes {
			nodes[i].edges[j] = &nodes[j]
		}
	}
	model := buildTickModel(pdes.Type[*graphNode, int]{
		Handle: func(_ *ctx, at **graphNode, n int) { *at = &nodes[n] },
		Reverse: func(_ *ctx, at **graphNode, n int) {
			*at = nil
			if n > 1 {
				*at = &nodes[n-1]
			}
		},
	})
	expected, err := pdes.Run(NewTestContext(t), model, pdes.Options{Mode: pdes.Sequential, Until: 3})
	got, checkErr := pdes.Run(NewTestContext(t), model, pdes.Options{Check: true, Until: 3})
	if err != nil || checkErr != nil || got.Digest != expected.Digest {
		t.Errorf("got %+v, %v; expected %+v, %v", got, checkErr, expected, err)
	}
}
