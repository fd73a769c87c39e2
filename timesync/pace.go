package timesync

import (
	"math"
	"time"
)

// Pace is the simulated time that passes in one unit of wall-clock time. It is above zero.
type Pace float64

// minStride is the minimum wall-clock time between two stops of a run that is paced faster than real time.
const minStride = time.Millisecond

// Due returns how long after the start of a run the simulated time t is due.
// It depends on t alone, so lateness never adds up to drift.
func (p Pace) Due(t time.Duration) time.Duration {
	return time.Duration(min(math.Round(float64(t)/float64(p)), math.MaxInt64/2))
}

// Stride returns the multiple of step at which to stop for the wall clock.
// A fast pace takes several steps at once, so that stopping does not slow it.
func (p Pace) Stride(step time.Duration) time.Duration {
	steps := math.Ceil(float64(min(minStride, step)) * float64(p) / float64(step))
	return step * time.Duration(max(1, min(steps, float64(math.MaxInt64/2/step))))
}

// LeastPace and MostPace are the slowest and the fastest.
const LeastPace, MostPace Pace = 1e-6, 1e9

// Valid reports whether p lies within the limits.
func (p Pace) Valid() bool { return p >= LeastPace && p <= MostPace }
