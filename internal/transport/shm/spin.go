package shm

import "time"

const (
	// spinDuration covers the response time of a peer that is running on another core.
	spinDuration = 3 * time.Microsecond
	// spinBackoffCount is how many calls of Spin return at once after the credit is exhausted.
	spinBackoffCount = 64
	// maxSpinCredit is how many consecutive misses a Spinner tolerates after a run of hits.
	maxSpinCredit = 4
)

// Spinner busy-waits briefly for one peer's response, which avoids two context
// switches, for as long as that peer usually responds within spinDuration.
type Spinner struct {
	credit int
}

// Spin reports whether ready returned true.
func (s *Spinner) Spin(ready func() bool) bool {
	if s.credit < 0 {
		s.credit++
		return false
	}
	for start := monotonicNow(); monotonicNow()-start < spinDuration; {
		if ready() {
			s.credit = min(s.credit+1, maxSpinCredit)
			return true
		}
	}
	s.credit--
	if s.credit < 0 {
		s.credit = -spinBackoffCount
	}
	return false
}
