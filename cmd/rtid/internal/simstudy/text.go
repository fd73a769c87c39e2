package simstudy

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// String is a table with a row for each mode, between a title and the model's outcome.
func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintln(&text, r.formatTitle())
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "mode\tseconds\tevents/s\tcommitted\trolled back\tefficiency\tGVT rounds\tmemory\t")
	for _, m := range r.Modes {
		formatMean := func(total uint64) string { return humanize.Comma(int64(total) / int64(len(m.times))) }
		fmt.Fprintf(table, "%s\t%.3f\t%s\t%s\t%s\t%.1f%%\t%s\t%s\t\n", m.Mode, m.MedianSeconds,
			humanize.SIWithDigits(float64(m.Committed)/max(m.Seconds, 1e-9), 2, ""),
			formatMean(m.Committed), formatMean(m.RolledBack), 100*m.Efficiency, formatMean(m.Rounds), humanize.IBytes(m.PeakBytes))
	}
	_ = table.Flush()
	return fmt.Sprintf("%s%s%s%s%s; digest %s", &text, r.formatSingleWorkerNote(), r.formatMapping(), r.formatOutcome(), r.formatEndReason(), r.Digest)
}

func (r Report) formatTitle() string {
	if seeds := len(r.bySeed); seeds > 1 {
		return fmt.Sprintf("%s, seeds %d to %d: median time, mean counts", r.Model, r.bySeed[0].Seed, r.bySeed[seeds-1].Seed)
	}
	return fmt.Sprintf("%s, seed %d", r.Model, r.bySeed[0].Seed)
}

func (r Report) formatSingleWorkerNote() string {
	for _, m := range r.Modes {
		if m.Alone > 0 {
			return fmt.Sprintf("the %s mode ran %.0f%% of its events on one worker; --keep-workers prevents that\n", m.Mode, 100*float64(m.Alone)/float64(m.Committed))
		}
	}
	return ""
}

func (r Report) formatOutcome() string {
	if r.Runs[0].Score != nil {
		jammed, struck := r.computeMean(func(run Run) int { return run.Jammed }), r.computeMean(func(run Run) int { return run.Struck })
		return fmt.Sprintf("%s missiles jammed, %s struck; ", formatTenths(jammed), formatTenths(struck))
	}
	if red, blue := r.computeMeanSurvivors(); red != nil {
		last := len(red) - 1
		return fmt.Sprintf("%s red and %s blue left after %d cycles; ", formatTenths(red[last]), formatTenths(blue[last]), last)
	}
	return ""
}

func formatTenths(x float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", x), ".0") }

func (r Report) formatEndReason() string {
	if r.Exhausted {
		return "the events ran out"
	}
	return "the end time was reached"
}

// formatRunsCSV has a row for each run. No field needs quotes.
func (r Report) formatRunsCSV() []byte {
	text := []byte("model,mode,seed,seconds,committed,rolled_back,efficiency,gvt_rounds,peak_bytes,exhausted,digest")
	names, _ := r.Runs[0].formatOutcomeCSV()
	text = append(text, names+"\n"...)
	for _, run := range r.Runs {
		_, values := run.formatOutcomeCSV()
		text = fmt.Appendf(text, "%s,%s,%d,%.6f,%d,%d,%.4f,%d,%d,%t,%s%s\n", r.Model, run.Mode, run.Seed, run.Seconds,
			run.Committed, run.RolledBack, run.Efficiency, run.Rounds, run.PeakBytes, run.Exhausted, run.Digest, values)
	}
	return text
}

func (r Run) formatOutcomeCSV() (names, values string) {
	switch {
	case r.Score != nil:
		return ",jammed,struck", fmt.Sprintf(",%d,%d", r.Jammed, r.Struck)
	case r.Census != nil:
		return ",cycle,red,blue", fmt.Sprintf(",%d,%d,%d", r.Cycle, r.Red, r.Blue)
	}
	return "", ""
}

// formatSurvivorsCSV has a row for each cycle of each seed of the OODA model.
func (r Report) formatSurvivorsCSV() []byte {
	text := []byte("seed,cycle,red,blue\n")
	for _, run := range r.bySeed {
		for _, census := range run.survivors {
			text = fmt.Appendf(text, "%d,%d,%d,%d\n", run.Seed, census.Cycle, census.Red, census.Blue)
		}
	}
	return text
}
