package rti

import (
	"cmp"
	"flag"
	"testing"
	"testing/synctest"

	"github.com/rtid/rtid/rti/internal/simtest"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to simulate, in place of the quick set")
	keepGoing = flag.Bool("keepgoing", false, "go on after a seed has failed")
)

func forEachSeed(t *testing.T, defaultSeedCount uint64, run func(seed uint64)) {
	for seed := *firstSeed; seed < *firstSeed+cmp.Or(*seeds, defaultSeedCount) && (!t.Failed() || *keepGoing); seed++ {
		run(seed)
	}
}

func simulateSeed(t *testing.T, seed uint64, counts simtest.Counts) (trace uint64) {
	var err error
	synctest.Test(t, func(*testing.T) { trace, err = simtest.Run(seed, startSimulatedCluster, counts) })
	if err != nil {
		t.Errorf("seed %d: %v\nreplay it with -seed %d -seeds 1", seed, err, seed)
	}
	return trace
}

func TestSimulatedClustersPreserveInvariants(t *testing.T) {
	counts := simtest.Counts{}
	forEachSeed(t, 200, func(seed uint64) { simulateSeed(t, seed, counts) })
	for _, counterName := range simtest.Counted {
		t.Logf("%10d %s", counts[counterName], counterName)
		if counts[counterName] == 0 && *seeds == 0 && !t.Failed() {
			t.Errorf("the quick set has no %s", counterName)
		}
	}
}

func TestSimulatedDatagramsCrossNoSaveOrRestore(t *testing.T) {
	counts := simtest.Counts{}
	forEachSeed(t, 40, func(seed uint64) { simulateSeed(t, seed|simtest.DatagramSeedBit, counts) })
	for _, counterName := range []string{"datagrams", "saves", "restores", "datagrams after a restore"} {
		t.Logf("%10d %s", counts[counterName], counterName)
		if counts[counterName] == 0 && *seeds == 0 && !t.Failed() {
			t.Errorf("the quick set has no %s", counterName)
		}
	}
}

func TestSimulationReplaysFromSeed(t *testing.T) {
	seen := map[uint64]bool{}
	forEachSeed(t, 30, func(seed uint64) {
		first, second := simulateSeed(t, seed, simtest.Counts{}), simulateSeed(t, seed, simtest.Counts{})
		if first != second || seen[first] {
			t.Errorf("seed %d gave the traces %x and %x; another seed gave the first: %t", seed, first, second, seen[first])
		}
		seen[first] = true
	})
}
