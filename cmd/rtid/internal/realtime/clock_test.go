package realtime

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPausedTimeIsNotCountedAsLateness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var paused time.Duration
		clock := Clock{Pace: 1, Period: time.Second, GetPausedTime: func() time.Duration { return paused }}
		clock.Start()
		time.Sleep(time.Minute + 1300*time.Millisecond)
		paused = time.Minute
		clock.RecordLateness(time.Second)
		if clock.Lateness.Max != 300*time.Millisecond || clock.getRemainingTime(2*time.Second) != 700*time.Millisecond {
			t.Errorf("the lateness is %v, and the next step is due in %v", clock.Lateness.Max, clock.getRemainingTime(2*time.Second))
		}
	})
}
