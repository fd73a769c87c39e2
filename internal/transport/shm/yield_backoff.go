package shm

import (
	"sync/atomic"
	"time"
)

const (
	// timeSlice is the duration of a yield above which a CPU-bound process must have taken the core.
	timeSlice = 1500 * time.Microsecond
	// The bounds of a backoff period, during which waiters do not yield.
	minBackoff = time.Millisecond
	maxBackoff = 2 * time.Second
	// breakEvenFactor is how many times as long as a lost time slice
	// yielding must have worked to make up for that slice.
	breakEvenFactor = 4
)

// yieldBackoff tracks whether CPU contention on the host makes yields expensive.
// Racing updates lose at worst one observation.
type yieldBackoff struct {
	resumeAt atomic.Int64 // no yields before this time
	backoff  atomic.Int64
}

var contention yieldBackoff

func (b *yieldBackoff) allowsYield(now time.Duration) bool { return int64(now) >= b.resumeAt.Load() }

// recordLostTimeSlice suspends yielding: briefly after an isolated loss, and
// with exponential backoff while each retry fails before it breaks even.
func (b *yieldBackoff) recordLostTimeSlice(from, to time.Duration) {
	backoff := minBackoff
	if usefulTime := from - time.Duration(b.resumeAt.Load()); usefulTime < breakEvenFactor*(to-from) {
		backoff = min(max(4*time.Duration(b.backoff.Load()), backoff), maxBackoff)
	}
	b.backoff.Store(int64(backoff))
	b.resumeAt.Store(int64(to + backoff))
}
