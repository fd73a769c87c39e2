package realtime

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/timesync"
)

const barWidth = 40

// Report describes how closely a run followed the wall clock.
type Report struct {
	Pace timesync.Pace `json:"pace"`
	// Origin is when time zero was due.
	Origin    time.Time `json:"origin"`
	Deadlines uint64    `json:"deadlines"`
	Overruns  uint64    `json:"overruns"`
	P50       float64   `json:"p50_us"`
	P99       float64   `json:"p99_us"`
	Max       float64   `json:"max_us"`
	Histogram []Bin     `json:"histogram"`
}

// Bin counts the deadlines whose lateness exceeds the previous bin's bound, and is at most UpTo microseconds.
type Bin struct {
	UpTo  int64  `json:"up_to_us"`
	Count uint64 `json:"count"`
}

// Summarize merges the lateness of stopped clocks that have the same pace. The result is nil if clocks is empty.
func Summarize(clocks []*Clock) *Report {
	if len(clocks) == 0 {
		return nil
	}
	var l timesync.Lateness
	for _, c := range clocks {
		l.Merge(&c.Lateness)
	}
	return &Report{
		Pace: clocks[0].Pace, Origin: clocks[0].Origin.UTC(), Deadlines: l.Count, Overruns: l.Overruns,
		P50: toMicroseconds(l.Quantile(0.5)), P99: toMicroseconds(l.Quantile(0.99)), Max: toMicroseconds(l.Max), Histogram: buildHistogram(&l),
	}
}

func toMicroseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// buildHistogram returns bins with the upper bounds 10, 20, 50, 100 µs and so on, up to the maximum lateness.
func buildHistogram(l *timesync.Lateness) (bins []Bin) {
	for limit, counted := 10*time.Microsecond, uint64(0); counted < l.Count; {
		within := l.Within(limit)
		bins, counted = append(bins, Bin{limit.Microseconds(), within - counted}), within
		limit *= 2
		if len(bins)%3 == 2 {
			limit += limit / 4
		}
	}
	return bins
}

func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "paced at %g times real time: %d overruns in %d deadlines; lateness: median %.1f µs, p99 %.1f µs, worst %.1f µs",
		r.Pace, r.Overruns, r.Deadlines, r.P50, r.P99, r.Max)
	first := max(0, slices.IndexFunc(r.Histogram, func(b Bin) bool { return b.Count > 0 }))
	for _, bin := range r.Histogram[first:] {
		bar := strings.Repeat("#", int((bin.Count*barWidth+r.Deadlines-1)/r.Deadlines))
		text.WriteString(strings.TrimRight(fmt.Sprintf("\n  up to %6v %9d %s", time.Duration(bin.UpTo)*time.Microsecond, bin.Count, bar), " "))
	}
	return text.String()
}
