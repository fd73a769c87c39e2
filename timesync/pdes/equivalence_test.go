package pdes_test

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/test/pdestest"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

func TestAllModesMatchSequentialRun(t *testing.T) {
	ctx := NewTestContext(t)
	var rolledBack uint64
	rapid.Check(t, func(t *rapid.T) {
		shape := pdestest.DrawShape(t)
		run := func(options pdes.Options) (result pdes.Result, log []string) {
			result, err := pdes.Run(ctx, shape.Model(func(line string) { log = append(log, line) }), options)
			if err != nil {
				t.Fatalf("%+v: %v", options, err)
			}
			return result, log
		}
		expected, expectedLog := run(shape.Sequential())
		for range 4 {
			options := shape.DrawOptions(t, 1)
			options.Check = rapid.IntRange(0, 20).Draw(t, "check") == 7
			if rapid.Bool().Draw(t, "tiny budget") {
				options.MemoryBytes = findMinBudget(ctx, shape)
			}
			got, log := run(options)
			if got.Digest != expected.Digest || got.Committed != expected.Committed || got.Exhausted != expected.Exhausted || !slices.Equal(log, expectedLog) {
				t.Fatalf("%+v\n got %+v with %d lines\nexpected %+v with %d lines", options, got, len(log), expected, len(expectedLog))
			}
			rolledBack += got.RolledBack
		}
	})
	if rolledBack == 0 {
		t.Error("no run rolled back")
	}
}

// findMinBudget returns, within a factor of two, the minimum memory budget with which the sequential run succeeds.
func findMinBudget(ctx context.Context, shape pdestest.Shape) int {
	options := shape.Sequential()
	for options.MemoryBytes = 64; ctx.Err() == nil; options.MemoryBytes *= 2 {
		if _, err := pdes.Run(ctx, shape.Model(func(string) {}), options); err == nil {
			break
		}
	}
	return options.MemoryBytes
}

func TestSplittingTypeKeepsDigest(t *testing.T) {
	digests := map[string]bool{}
	for _, types := range []int{1, 16, 4096} {
		result, err := pdes.Run(NewTestContext(t), buildRandomSendModel(types, 0, 0), pdes.Options{Workers: 3, Until: 3})
		digests[result.Digest] = true
		if err != nil || len(digests) > 1 {
			t.Fatalf("%d types: %+v, %v", types, result, err)
		}
	}
}
