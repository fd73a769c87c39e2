package pdes

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSpinBacksOffAfterRepeatedFailures(t *testing.T) {
	var p spinBackoff
	countSpins := func(succeed bool) (count int) {
		for range 10_000 {
			p.trySpin(func() bool { count++; return succeed })
		}
		return count
	}
	if failing, succeeding := countSpins(false), countSpins(true); failing > 50 || succeeding < 10_000-maxSpinSkips {
		t.Errorf("of 10,000 waits, %d spun while spinning failed, and then %d while it succeeded", failing, succeeding)
	}
}

func TestTieSorterMatchesComparisonSort(t *testing.T) {
	var sorter tieSorter[int]
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		slots, depths := rapid.Uint32Min(1).Draw(t, "slots"), rapid.Uint32Range(1, 2).Draw(t, "depths")
		got := make([]event[int], 1+random.IntN(300))
		for i := range got {
			got[i].set(1, random.Uint32N(depths), random.Uint32N(slots), eventID{serial: random.Uint64(), sender: LP(random.IntN(3))})
		}
		expected := slices.Clone(got)
		comparisonSort(expected)
		sorter.sort(got)
		insertionSort(got)
		if !slices.Equal(got, expected) {
			t.Fatalf("got %v", got)
		}
	})
}
