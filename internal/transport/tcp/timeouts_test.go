package tcp

import (
	"testing"
	"time"
)

func TestTimeoutsFollowGraceAndRoundTrip(t *testing.T) {
	const second, millisecond = time.Second, time.Millisecond
	for _, c := range []struct{ grace, roundTrip, outage, expectedIdle, expectedAttempt time.Duration }{
		{8 * second, 0, 0, 2 * second, 2 * second},
		{second, 0, 0, 250 * millisecond, 250 * millisecond},
		{8 * second, 550 * millisecond, 0, 2 * second, 4400 * millisecond},
		{8 * second, 2 * second, 0, 4 * second, 16 * second},
		{time.Hour, 0, 10 * second, 2 * second, 5 * second},
		{time.Hour, 0, 10 * time.Minute, 2 * second, 16 * second},
	} {
		timeouts := Timeouts{c.grace, c.roundTrip}
		if idle, attempt := timeouts.Idle(), timeouts.Attempt(c.outage); idle != c.expectedIdle || attempt != c.expectedAttempt {
			t.Errorf("%+v: got silence timeout %v and attempt timeout %v", c, idle, attempt)
		}
	}
}
