package pdes_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/test/pdestest"
	"github.com/rtid/rtid/timesync/pdes"
)

var (
	firstSeed = flag.Int("seed", 0, "the first seed of the simulation")
	seeds     = flag.Int("seeds", 200, "how many seeds to simulate")
)

// testCase is a small model, with options for a speculative mode.
type testCase struct {
	pdestest.Shape
	options pdes.Options
}

var testCases = rapid.Custom(func(t *rapid.T) testCase {
	shape := pdestest.DrawShape(t)
	shape.LPs, shape.Events, shape.Hops = 1+shape.LPs%3, 1+shape.Events%2, 3+shape.Hops%6
	options := shape.DrawOptions(t, 1)
	options.Workers = max(options.Workers, 2)
	if !options.Mode.Speculates() {
		options.Mode = pdes.Optimistic
	}
	return testCase{shape, options}
})

func (tc testCase) run(t *testing.T, seed int, options pdes.Options) (result pdes.Result, log []string) {
	result, err := pdes.RunInterleaved(tc.Model(func(line string) { log = append(log, line) }), options, rand.New(rand.NewPCG(uint64(seed), 0)))
	if err != nil {
		t.Fatalf("seed %d: %v\nreplay it with -seed %d -seeds 1", seed, err, seed)
	}
	return result, log
}

func TestSimulatedSchedulesMatchSequentialRun(t *testing.T) {
	var committed, rolledBack uint64
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		tc := testCases.Example(seed)
		expected, expectedLog := tc.run(t, seed, tc.Sequential())
		got, log := tc.run(t, seed, tc.options)
		committed, rolledBack = committed+got.Committed, rolledBack+got.RolledBack
		expected.RolledBack = got.RolledBack
		if got != expected || !slices.Equal(log, expectedLog) {
			t.Fatalf("seed %d: parallel is not serial: got %+v with %d lines, expected %+v with %d\nreplay it with -seed %d -seeds 1", seed, got, len(log), expected, len(expectedLog), seed)
		}
	}
	t.Logf("%d events committed, %d rolled back", committed, rolledBack)
	if rolledBack == 0 && *seeds > 1 {
		t.Error("nothing was rolled back")
	}
}

func TestScheduleReplaysFromItsSeed(t *testing.T) {
	for seed := range 20 {
		tc := testCases.Example(seed)
		first, _ := tc.run(t, seed, tc.options)
		if second, _ := tc.run(t, seed, tc.options); first != second {
			t.Errorf("seed %d gave %+v and %+v", seed, first, second)
		}
	}
}
