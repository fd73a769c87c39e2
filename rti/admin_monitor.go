package rti

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/internal/protocol/stall"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

const (
	// samplePeriod is the interval between samples of a federation's counters. Sampling avoids reading the clock on every call.
	samplePeriod = 250 * time.Millisecond
	ratePeriod   = time.Second
	// stallLogThreshold is the duration of a wait after which its cause is logged.
	stallLogThreshold = 2 * time.Second
)

// monitor tracks a federation's rates and the time of each federate's last progress. The federation's lock guards it.
type monitor struct {
	timer              *time.Timer
	stats              map[*execution.Federate]*federateStats
	pendingCount       int
	lastChange         time.Time // when anything last changed
	lastRateUpdate     time.Time
	speed              speedMeter
	lastStallCheck     time.Time
	loggedStallSeconds float64 // the duration of the current stall when it was last logged
	watcherCount       int
	// slowRecorders lists the recorders that block sends and advances, longest-blocking first.
	slowRecorders []*recorder

	incarnation       string    // constant once the federation can be found, so reading it needs no lock
	lastProgress      time.Time // when a federate's time or message count last changed
	lastPendingChange time.Time // when a synchronization point, save or restore last progressed
}

type federateStats struct {
	latest, rateBaseline   execution.Progress
	lastAdvance            time.Time
	sendRate, deliveryRate float64
}

// startMonitor needs the federation's lock.
func (fed *federation) startMonitor() {
	now := time.Now()
	fed.monitor = monitor{stats: map[*execution.Federate]*federateStats{}, lastChange: now, lastRateUpdate: now, lastStallCheck: now, incarnation: rand.Text()}
	fed.monitor.speed.lastTime = fed.state.Now()
	fed.monitor.timer = time.AfterFunc(samplePeriod, fed.runMonitorTick)
	fed.timeControl = timeControl{stop: timesync.Never, pacers: map[*execution.Federate]pacer{}}
}

func (fed *federation) runMonitorTick() {
	fed.mu.Lock()
	defer fed.mu.Unlock()
	if fed.isDestroyed || fed.server.ctx.Err() != nil {
		return
	}
	now, m := time.Now(), &fed.monitor
	m.takeSample(fed.state, now)
	if now.Sub(m.lastRateUpdate) >= ratePeriod {
		m.updateRates(now)
	}
	if now.Sub(m.lastStallCheck) >= ratePeriod && m.checkStalledSince(now.Add(-stallLogThreshold)) {
		m.lastStallCheck = now
		fed.logStall(fed.buildReport().Why)
	}
	fed.logSlowReceivers(now)
	m.timer.Reset(samplePeriod)
}

func (m *monitor) takeSample(x *execution.Execution, now time.Time) {
	maps.DeleteFunc(m.stats, func(f *execution.Federate, _ *federateStats) bool { return f.Resigned })
	for _, f := range x.Federates() {
		v, pulse := m.stats[f], f.Progress()
		if v == nil {
			v = &federateStats{latest: execution.Progress{Now: x.Kind().Initial()}}
			m.stats[f] = v
		}
		if v.lastAdvance.IsZero() || pulse.Now != v.latest.Now {
			v.lastAdvance, m.lastChange = now, now
		}
		if pulse != v.latest {
			m.lastProgress, m.lastChange = now, now
		}
		v.latest = pulse
	}
	if pendingCount := x.CountPendingResponses(); pendingCount != m.pendingCount {
		m.pendingCount, m.lastPendingChange, m.lastChange = pendingCount, now, now
	}
	m.speed.addSample(x.Now(), now)
}

func (m *monitor) updateRates(now time.Time) {
	seconds := now.Sub(m.lastRateUpdate).Seconds()
	rate := func(from, to uint64) float64 { return float64(to-min(from, to)) / seconds } // a restore sets counts back
	for _, v := range m.stats {
		v.sendRate, v.deliveryRate = rate(v.rateBaseline.Sent, v.latest.Sent), rate(v.rateBaseline.Received, v.latest.Received)
		v.rateBaseline = v.latest
	}
	m.lastRateUpdate = now
}

func (m *monitor) checkStalledSince(then time.Time) bool {
	for _, v := range m.stats {
		if v.lastAdvance.Before(then) {
			return true
		}
	}
	m.loggedStallSeconds = 0
	return false
}

// logStall logs a stall, with exponential backoff between the lines about the same stall.
func (fed *federation) logStall(w *adminpb.Why) {
	switch m := &fed.monitor; {
	case !w.Stalled || w.Seconds < stallLogThreshold.Seconds():
		m.loggedStallSeconds = 0
	case w.Cause == adminpb.Cause_CAUSE_SLOW_RECEIVER && len(w.Chain) == 2: // logSlowReceivers logs both federates
	case w.Seconds >= 4*m.loggedStallSeconds:
		m.loggedStallSeconds = w.Seconds
		fed.log.Warn("stalled", "why", w.Sentence)
	}
}

// logSlowReceivers logs each slow receiver once per wait. A blocked sender is not a stall while other federates progress.
func (fed *federation) logSlowReceivers(now time.Time) {
	for _, m := range fed.blocked {
		if now.Sub(m.blockedSince) >= stallLogThreshold && m.loggedBlockedSince != m.blockedSince {
			m.loggedBlockedSince = m.blockedSince
			fed.log.Warn("a slow receiver holds up a sender", "receiver", m.federate.BlockedBy.Name, "sender", m.federate.Name)
		}
	}
}

// buildReport needs the federation's lock.
func (fed *federation) buildReport() *adminpb.Federation {
	now, m := time.Now(), &fed.monitor
	m.takeSample(fed.state, now)
	report := fed.state.Report()
	report.Name, report.Node, report.Incarnation = fed.name, fed.server.getNodeName(), m.incarnation
	for i, f := range fed.state.Federates() {
		entry, v := report.Federates[i], m.stats[f]
		entry.Node, entry.Connected = fed.federates[f].session.getConnectionStatus()
		entry.StillSeconds, entry.SentPerSecond, entry.ReceivedPerSecond = now.Sub(v.lastAdvance).Seconds(), v.sendRate, v.deliveryRate
		report.MessagesPerSecond += v.deliveryRate
		fed.reportPacer(f, entry, now)
	}
	slices.SortFunc(report.Federates, func(a, b *adminpb.Federate) int { return strings.Compare(a.Name, b.Name) })
	fed.reportTimeControl(report)
	report.SlowRecorder = fed.reportSlowRecorder(now)
	stall.Explain(report, now.Sub(m.lastChange).Seconds())
	report.State = classifyState(report, now.Sub(m.lastProgress))
	if report.State == adminpb.State_STATE_RUNNING && (report.Why.Cause == adminpb.Cause_CAUSE_PACE || m.speed.isAdvancing(now)) {
		report.Speed = m.speed.value
	}
	return report
}

// classifyState does not use the rates, which lag a resume by up to ratePeriod.
func classifyState(report *adminpb.Federation, sinceProgress time.Duration) adminpb.State {
	switch {
	case report.Paused:
		return adminpb.State_STATE_PAUSED
	case report.Why.Stalled:
		return adminpb.State_STATE_STALLED
	case sinceProgress < ratePeriod || report.Why.Cause == adminpb.Cause_CAUSE_PACE:
		return adminpb.State_STATE_RUNNING
	}
	return adminpb.State_STATE_IDLE
}
