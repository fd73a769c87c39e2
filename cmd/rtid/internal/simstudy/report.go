package simstudy

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rtid/rtid/timesync/pdes"
	"github.com/rtid/rtid/timesync/pdes/models/ooda"
	"github.com/rtid/rtid/timesync/pdes/models/radar"
)

// Totals describes one run, or the sum of several.
type Totals struct {
	pdes.Result
	Efficiency float64 `json:"efficiency"`
}

// Run is a finished run. It has a Score for the radar model, and the last Census for the OODA model.
type Run struct {
	Mode string `json:"mode"`
	Seed uint64 `json:"seed"`
	Totals
	*radar.Score
	*ooda.Census
	survivors []ooda.Census
}

func newRun(config Config, reply Reply) Run {
	run := Run{config.Mode.String(), config.Seed, Totals{reply.Result, reply.Result.Efficiency()}, reply.Outcome.Score, nil, reply.Outcome.Survivors}
	if len(run.survivors) > 0 {
		run.Census = &run.survivors[len(run.survivors)-1]
	}
	return run
}

// ModeSummary aggregates the runs in one mode.
type ModeSummary struct {
	Mode string `json:"mode"`
	Totals
	MedianSeconds float64   `json:"median_seconds"`
	times         []float64 // in ascending order
}

// Report aggregates a study.
type Report struct {
	Model string `json:"model"`
	Totals
	Modes []ModeSummary `json:"modes"`
	Runs  []Run         `json:"runs"`
	// bySeed holds one run of each seed, since all modes have the same outcome.
	bySeed []Run
}

// NewReport takes what [Study.Run] returned, which must not be empty.
func NewReport(model string, runs []Run) Report {
	r := Report{Model: model, Totals: sumRuns(runs), Runs: runs, bySeed: selectOnePerSeed(runs)}
	for _, first := range runs {
		if first.Seed == runs[0].Seed {
			r.Modes = append(r.Modes, newModeSummary(slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return run.Mode != first.Mode })))
		}
	}
	return r
}

func selectOnePerSeed(runs []Run) []Run {
	return slices.CompactFunc(slices.Clone(runs), func(a, b Run) bool { return a.Seed == b.Seed })
}

func newModeSummary(runs []Run) ModeSummary {
	m := ModeSummary{Mode: runs[0].Mode, Totals: sumRuns(runs)}
	for _, run := range runs {
		m.times = append(m.times, run.Seconds)
	}
	slices.Sort(m.times)
	m.MedianSeconds = (m.times[(len(runs)-1)/2] + m.times[len(runs)/2]) / 2
	return m
}

func sumRuns(runs []Run) Totals {
	total := pdes.Result{Digest: combineDigests(selectOnePerSeed(runs)), Exhausted: true}
	for _, run := range runs {
		total.Committed += run.Committed
		total.RolledBack += run.RolledBack
		total.Alone += run.Alone
		total.Seconds += run.Seconds
		total.Rounds += run.Rounds
		total.PeakBytes = max(total.PeakBytes, run.PeakBytes)
		total.Exhausted = total.Exhausted && run.Exhausted
	}
	return Totals{total, total.Efficiency()}
}

// combineDigests returns the digest of a single seed, or a hash of the digests of several.
func combineDigests(bySeed []Run) string {
	if len(bySeed) == 1 {
		return bySeed[0].Digest
	}
	hash := xxhash.New()
	for _, run := range bySeed {
		_, _ = hash.WriteString(run.Digest)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// computeMeanSurvivors returns the mean of each side by cycle. A battle that has ended counts with its last census.
func (r Report) computeMeanSurvivors() (red, blue []float64) {
	longest := slices.MaxFunc(r.bySeed, func(a, b Run) int { return len(a.survivors) - len(b.survivors) })
	for cycle := range longest.survivors {
		getCensus := func(run Run) ooda.Census { return run.survivors[min(cycle, len(run.survivors)-1)] }
		red = append(red, r.computeMean(func(run Run) int { return getCensus(run).Red }))
		blue = append(blue, r.computeMean(func(run Run) int { return getCensus(run).Blue }))
	}
	return red, blue
}

func (r Report) computeMean(getValue func(Run) int) float64 {
	total := 0
	for _, run := range r.bySeed {
		total += getValue(run)
	}
	return float64(total) / float64(len(r.bySeed))
}
