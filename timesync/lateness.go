package timesync

import (
	"math"
	"math/bits"
	"time"
)

// precisionBits is how many leading bits of a lateness choose its bucket, which keeps it to within 1/32.
const precisionBits = 6

// Lateness is a constant-space histogram of how late a paced run was at its deadlines. The zero value is empty.
type Lateness struct {
	// Count counts the deadlines, and Overruns those that were missed by a whole period.
	Count, Overruns uint64
	Max             time.Duration

	buckets [64 << (precisionBits - 1)]uint64
}

// Add records one deadline of a run whose steps are period apart on the wall clock.
func (l *Lateness) Add(late, period time.Duration) {
	late = max(late, 0)
	l.Count++
	l.Max = max(l.Max, late)
	l.buckets[getBucketIndex(late)]++
	if late >= period {
		l.Overruns++
	}
}

// Merge adds all that other holds.
func (l *Lateness) Merge(other *Lateness) {
	l.Count, l.Overruns, l.Max = l.Count+other.Count, l.Overruns+other.Overruns, max(l.Max, other.Max)
	for i, n := range other.buckets {
		l.buckets[i] += n
	}
}

// Quantile returns the lateness that the fraction q of the deadlines did not exceed. It overestimates by at most 1/32.
func (l *Lateness) Quantile(q float64) time.Duration {
	rank, seen := uint64(math.Ceil(q*float64(l.Count))), uint64(0)
	for i, n := range l.buckets {
		seen += n
		if n > 0 && seen >= rank {
			return min(getBucketMax(i), l.Max)
		}
	}
	return l.Max
}

// Within counts the deadlines that were met to within limit. It may leave out those within 1/32 of it.
func (l *Lateness) Within(limit time.Duration) (n uint64) {
	for i := 0; i <= getBucketIndex(l.Max) && min(getBucketMax(i), l.Max) <= limit; i++ {
		n += l.buckets[i]
	}
	return n
}

func getBucketIndex(d time.Duration) int {
	shift := max(bits.Len64(uint64(d))-precisionBits, 0)
	return shift<<(precisionBits-1) + int(d>>shift)
}

// getBucketMax returns the greatest lateness in a bucket.
func getBucketMax(bucket int) time.Duration {
	shift := max(bucket>>(precisionBits-1)-1, 0)
	return time.Duration(uint64(bucket-shift<<(precisionBits-1)+1)<<shift - 1)
}
