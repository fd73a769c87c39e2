package rti

import (
	"testing"
	"time"

	"github.com/rtid/rtid/timesync"
)

func TestSpeedIsSteadyBetweenSlowSteps(t *testing.T) {
	const step, stepPeriod = 10 * time.Millisecond, 2500 * time.Millisecond
	var meter speedMeter
	start := time.Now()
	for elapsed := samplePeriod; elapsed < 5*stepPeriod; elapsed += samplePeriod {
		meter.addSample(timesync.Time(elapsed/stepPeriod)*timesync.Time(step), start.Add(elapsed))
		if elapsed >= 2*stepPeriod && meter.value != 0.004 {
			t.Fatalf("speed after %v is %g, expected 0.004", elapsed, meter.value)
		}
	}
}

func TestSpeedExcludesPause(t *testing.T) {
	var meter speedMeter
	start := time.Now()
	meter.addSample(timesync.Time(time.Second), start)
	meter.discardInterval()
	meter.addSample(timesync.Time(2*time.Second), start.Add(time.Minute))
	meter.addSample(timesync.Time(4*time.Second), start.Add(time.Minute+time.Second))
	if meter.value != 2 {
		t.Errorf("speed is %g, expected 2", meter.value)
	}
}
