package rti

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// pacerTolerance is how late a pacer may be for its next step before it counts as a blocker.
const pacerTolerance = time.Second

// pacer describes a federate that delays its own time advances to follow the wall clock.
// Without the declaration, its sleep between two steps could not be distinguished from a stall.
type pacer struct {
	pace timesync.Pace
	step time.Duration
}

func (fed *federation) declarePacer(declaration *adminpb.Pacer) error {
	p := pacer{timesync.Pace(declaration.GetPace()), time.Duration(declaration.GetStepNanoseconds())}
	if !p.pace.Valid() || p.step <= 0 {
		return status.Errorf(codes.InvalidArgument, "a pacer needs a pace from %g to %g and a positive step, not pace %g and step %v",
			timesync.LeastPace, timesync.MostPace, p.pace, p.step)
	}
	m, err := fed.findFederate(declaration.Federate)
	if err != nil {
		return err
	}
	maps.DeleteFunc(fed.timeControl.pacers, func(f *execution.Federate, _ pacer) bool { return f.Resigned })
	fed.timeControl.pacers[m.federate] = p
	return nil
}

// reportPacer sets report's pace, and CAUSE_PACE while f sleeps until a step that is not overdue.
func (fed *federation) reportPacer(f *execution.Federate, report *adminpb.Federate, now time.Time) {
	p, isPacer := fed.timeControl.pacers[f]
	if !isPacer {
		return
	}
	report.Pace = float64(p.pace)
	// A pacer's clock starts at a synchronization point, and a gateway's first step is its lookahead.
	slept := min(now.Sub(fed.monitor.stats[f].lastAdvance), now.Sub(fed.monitor.lastPendingChange))
	maxSleep := max(p.step.Seconds(), report.Lookahead.GetSeconds()) / report.Pace
	isSleeping := report.Connected && report.Requested == nil && report.Cause == adminpb.Cause_CAUSE_UNSPECIFIED
	if isSleeping && (slept-pacerTolerance).Seconds() < maxSleep {
		report.Cause = adminpb.Cause_CAUSE_PACE
	}
}

// findPacerStep returns the earliest time that a sleeping pacer will request, or Never.
func (fed *federation) findPacerStep() timesync.Time {
	next := timesync.Never
	for _, report := range fed.buildReport().Federates {
		if !isSleepingPacer(report) {
			continue
		}
		m, _ := fed.findFederate(report.Name) // the report lists only joined federates
		step, now := fed.timeControl.pacers[m.federate].step, m.federate.Progress().Now.Duration()
		next = min(next, fed.state.Kind().FromDuration(now.Truncate(step)+step))
	}
	return next
}

func isSleepingPacer(report *adminpb.Federate) bool {
	return report.Pace > 0 && report.Requested == nil && report.Cause == adminpb.Cause_CAUSE_PACE
}

// isPausedAtPacer reports whether a pacer sleeps at report.StopAt while every other constrained federate waits for a grant.
// Such a federation is paused before the pacer's next request, which at a slow pace comes much later.
func isPausedAtPacer(report *adminpb.Federation) bool {
	sleepsAtStop := func(f *adminpb.Federate) bool { return isSleepingPacer(f) && f.Time.Text == report.StopAt.GetText() }
	isBusy := func(f *adminpb.Federate) bool { return f.Constrained && f.Requested == nil && !sleepsAtStop(f) }
	return slices.ContainsFunc(report.Federates, sleepsAtStop) && !slices.ContainsFunc(report.Federates, isBusy)
}
