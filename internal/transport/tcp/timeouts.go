package tcp

import "time"

const (
	// maxBaseTimeout keeps a long grace period from delaying the recovery of a fast link.
	maxBaseTimeout = 2 * time.Second
	// idleRoundTrips lets TCP retransmit a lost segment.
	idleRoundTrips = 3
	// attemptRoundTrips is 1.5 times the round trips of two TCP connections, their pairing, TLS and the resume request.
	attemptRoundTrips = 8
	// maxAttemptBackoff bounds how far an outage lengthens one attempt.
	maxAttemptBackoff = 16 * time.Second
)

// Timeouts derives the timeouts of a session that resumes.
type Timeouts struct {
	// Grace is how long the session outlives a link on which nothing arrives.
	Grace time.Duration
	// RoundTrip is the latest measured round-trip time, or 0.
	RoundTrip time.Duration
}

// Base is the idle and attempt timeout of a link with a negligible round-trip time.
func (t Timeouts) Base() time.Duration { return min(t.Grace/4, maxBaseTimeout) }

// Idle is how long a client waits for a byte before it replaces the connection.
func (t Timeouts) Idle() time.Duration {
	return min(max(t.Base(), idleRoundTrips*t.RoundTrip), t.Grace/2)
}

// Attempt bounds one attempt to resume. The timeout grows with the time since
// the connection dropped, because the round-trip time may have grown since it was measured.
func (t Timeouts) Attempt(outage time.Duration) time.Duration {
	return max(t.Base(), attemptRoundTrips*t.RoundTrip, min(outage/2, maxAttemptBackoff))
}
