package simtest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rtid/rtid/test/historycheck"
)

const (
	hostCount    = 3
	maxFederates = 9
)

// DatagramSeedBit in a seed selects a run with mostly best-effort messages,
// saves and restores, and datagrams that are delayed until after a restore.
const DatagramSeedBit = 1 << 32

// Counts holds the number of occurrences of each kind of event.
type Counts map[string]int

// Counted lists the keys of [Counts].
var Counted = []string{
	"grants: advance", "grants: advance-available", "grants: next", "grants: next-available", "grants: flush", "late regulators",
	"ordered deliveries", "unordered deliveries", "deliveries in regions", "datagrams", "retractions", "retractions of delivered messages",
	"points", "discoveries", "reflections", "removals", "transfers", "management messages", "expulsions",
	"saves", "timed saves", "failed saves", "restores", "failed restores",
	"late joins", "resignations", "crashes", "short cuts", "long cuts", "resumes", "lost connections", "lost hosts", "lost homes",
	"senders held up", "left waiting", "digests compared",
}

// runPlan is what a seed decides apart from the schedule.
type runPlan struct {
	seed                 uint64
	initialFederateCount int
	// repeatable restricts the run to actions that must give the same digest under any schedule.
	repeatable bool
	// flood has the first federate begin with large messages, while the second does not read.
	flood        bool
	datagramMode bool
	actions      []action // repeated in proportion to their probability
	faults       []fault
}

func newRunPlan(seed uint64) runPlan {
	r := rand.New(rand.NewPCG(seed, 0))
	p := runPlan{seed: seed, initialFederateCount: 2 + r.IntN(3), repeatable: seed%8 == 7, flood: seed%128 == 0}
	p.datagramMode = seed&DatagramSeedBit != 0
	if p.datagramMode {
		p.repeatable, p.flood = false, false
	}
	p.actions, p.faults = p.drawActions(r), p.drawFaults(r)
	return p
}

// Run simulates a seed inside a bubble of testing/synctest, and adds to counts. trace is a hash of every batch
// that any endpoint accepted, and when. The error describes a violated invariant, and includes the logs.
func Run(seed uint64, start Start, counts Counts) (trace uint64, err error) {
	w := newSimulation(newRunPlan(seed), 1, counts)
	if err := w.runSimulation(start); err != nil {
		return w.trace.Sum64(), fmt.Errorf("%w\n%v", err, w)
	}
	if w.repeatable {
		err = w.compareDigests(newSimulation(w.runPlan, 2, counts), start)
	}
	return w.trace.Sum64(), err
}

// compareDigests runs the same federates on other hosts, in another order and with other faults.
func (w *simulation) compareDigests(other *simulation, start Start) error {
	if err := other.runSimulation(start); err != nil {
		return fmt.Errorf("%w\n%v", err, other)
	}
	w.counts["digests compared"]++
	if a, b := historycheck.Digest(w.collectLogs(0)), historycheck.Digest(other.collectLogs(0)); a != b || w.digest != other.digest || w.digest == "" {
		return fmt.Errorf("%w: the logs give %s and %s, and the RTI %q and %q\n%v\n%v", historycheck.ErrRepeatable, a, b, w.digest, other.digest, w, other)
	}
	return nil
}

// checkHistories checks every timeline. Only the last is quiescent, and only if no failure occurred.
func (w *simulation) checkHistories() error {
	for _, f := range w.federates {
		if f.isPresent() && w.failure == nil {
			f.recordIdle()
		}
	}
	w.checkOwners()
	for epoch := range w.timelines {
		if err := historycheck.Check(w.collectLogs(epoch)); err != nil {
			return fmt.Errorf("after %d restores: %w", epoch, err)
		}
	}
	return nil
}

func (w *simulation) collectLogs(epoch int) (collectLogs []historycheck.Log) {
	for _, f := range w.federates {
		collectLogs = append(collectLogs, historycheck.Log{Name: f.name, Entries: w.timelines[epoch][f.index]})
	}
	return collectLogs
}

func (w *simulation) String() string {
	var text strings.Builder
	for epoch := range w.timelines {
		for i, log := range w.collectLogs(epoch) {
			fmt.Fprintf(&text, "%s on host %d, after %d restores:\n", log.Name, w.federates[i].host, epoch)
			for line, e := range log.Entries {
				fmt.Fprintf(&text, "%4d %v\n", line+1, e)
			}
		}
	}
	return text.String()
}
