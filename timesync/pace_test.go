package timesync

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestPaceHasNoDrift(t *testing.T) {
	const day = 24 * time.Hour
	for pace, expected := range map[Pace]time.Duration{1: day, 3: 8 * time.Hour, 0.25: 4 * day, 1e-12: math.MaxInt64/2 + 1} {
		if got := pace.Due(day); got != expected {
			t.Errorf("at pace %v a day is due after %v, expected %v", pace, got, expected)
		}
	}
}

func TestOnlyFastPaceTakesSeveralStepsAtOnce(t *testing.T) {
	const us, ms = time.Microsecond, time.Millisecond
	for _, c := range []struct {
		pace           Pace
		step, expected time.Duration
	}{{1, 250 * us, 250 * us}, {0.1, ms, ms}, {10, 10 * ms, 10 * ms}, {25, 10 * ms, 30 * ms}, {4, 250 * us, ms}} {
		if got := c.pace.Stride(c.step); got != c.expected {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if got := Pace(1e300).Stride(ms); got < 50*365*24*time.Hour {
		t.Errorf("an absurd pace has the stride %v", got)
	}
}

func TestLatenessAgreesWithSortedList(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var halves [2]Lateness
		all := make([]time.Duration, 1+random.IntN(300))
		for i := range all {
			all[i] = time.Duration(random.Int64() >> random.IntN(64))
			halves[i%2].Add(all[i], time.Second)
		}
		l := &halves[0]
		l.Merge(&halves[1])
		slices.Sort(all)
		for _, q := range []float64{0.01, 0.5, 0.99, 1} {
			expected := all[int(math.Ceil(q*float64(len(all))))-1]
			if got := l.Quantile(q); got < expected || got-expected > expected/32 {
				t.Fatalf("seed %d: quantile %v is %d, expected %d", seed, q, got, expected)
			}
		}
		countBelow := func(d time.Duration) uint64 { n, _ := slices.BinarySearch(all, d); return uint64(n) }
		within := l.Within(time.Second)
		if l.Overruns != l.Count-countBelow(time.Second) || within > countBelow(time.Second+1) || within < countBelow(time.Second*31/32) || l.Within(l.Max) != uint64(len(all)) {
			t.Fatalf("seed %d: %d overruns, and %d within a second, of %v", seed, l.Overruns, within, all)
		}
	}
}
