package rti

import (
	"time"

	"github.com/rtid/rtid/timesync"
)

// speedMeter measures simulated seconds per real second. An interval lasts at least ratePeriod, and starts
// and ends at a time advance, so steps that are further apart than ratePeriod still give a steady value.
type speedMeter struct {
	value float64

	intervalStart, lastAdvance time.Time
	startTime, lastTime        timesync.Time
}

// discardInterval excludes everything before the next time advance, such as a pause, from the next value.
func (m *speedMeter) discardInterval() { m.intervalStart = time.Time{} }

func (m *speedMeter) addSample(logicalTime timesync.Time, now time.Time) {
	if logicalTime == m.lastTime {
		return
	}
	m.lastTime, m.lastAdvance = logicalTime, now
	if !m.intervalStart.IsZero() {
		elapsed := now.Sub(m.intervalStart)
		if elapsed < ratePeriod {
			return
		}
		m.value = max(0, (logicalTime.Duration()-m.startTime.Duration()).Seconds()/elapsed.Seconds()) // a restore sets time back
	}
	m.intervalStart, m.startTime = now, logicalTime
}

func (m *speedMeter) isAdvancing(now time.Time) bool { return now.Sub(m.lastAdvance) < ratePeriod }
