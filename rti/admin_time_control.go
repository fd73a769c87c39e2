package rti

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/stall"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

const (
	// quiescenceTimeout bounds the wait for the federates to become idle, before a step and again after it.
	quiescenceTimeout      = time.Second
	quiescencePollInterval = 2 * time.Millisecond
	// maxPaceLag is the largest lag that a paced federation catches up. A larger lag is discarded, to avoid a burst after a stall.
	maxPaceLag = 250 * time.Millisecond
)

var errRemoved = status.Error(codes.Aborted, "an operator removed the federate")

// timeControl holds the operator's pause, run-to and pace settings. The federation's lock guards it.
type timeControl struct {
	stop timesync.Time // the earliest time that is not granted; Never unless a pause is in force or ahead
	// rollbackStop is the stop that a rejected step restores. It is nil unless a step is pending and no later control has set the stop.
	rollbackStop *timesync.Time

	pace              timesync.Pace // 0 for none
	origin            time.Time     // the wall-clock time at which originLogicalTime was due
	originLogicalTime time.Duration
	timer             *time.Timer
	pacers            map[*execution.Federate]pacer

	controlledSince    time.Time // zero while time runs freely
	controlledDuration time.Duration
}

func (fed *federation) handleControlRequest(ctx context.Context, request *adminpb.ControlRequest) (report *adminpb.Federation, err error) {
	if err := fed.checkIncarnation(request.Incarnation); err != nil {
		return nil, err
	}
	if _, isStep := request.Action.(*adminpb.ControlRequest_Step); isStep {
		err = fed.stepTime(ctx)
	} else {
		err = fed.updateIfAlive(func() error { return fed.applyControlAction(request) })
	}
	if err == nil {
		fed.updateAndFlush(func() { report = fed.buildReport() })
	}
	return report, err
}

func (fed *federation) applyControlAction(request *adminpb.ControlRequest) error {
	switch action := request.Action.(type) {
	case *adminpb.ControlRequest_Pause:
		fed.timeControl.rollbackStop = nil
		fed.pauseTime()
	case *adminpb.ControlRequest_Resume:
		fed.log.Info("resumed")
		fed.commitStop(timesync.Never, fed.state.Now())
	case *adminpb.ControlRequest_RunTo:
		return fed.runTo(action.RunTo)
	case *adminpb.ControlRequest_Pace:
		return fed.setPace(timesync.Pace(action.Pace))
	case *adminpb.ControlRequest_Remove:
		return fed.forceResign(action.Remove)
	case *adminpb.ControlRequest_DeclarePacer:
		return fed.declarePacer(action.DeclarePacer)
	default:
		return status.Error(codes.InvalidArgument, "the request has no action")
	}
	return nil
}

func (fed *federation) pauseTime() {
	if !fed.isPaused() {
		fed.log.Info("paused", "at", stall.FormatTime(fed.state.Now()).Text)
		fed.setStop(0, fed.state.Now())
	}
}

// isPaused reports whether no work remains before the stop.
func (fed *federation) isPaused() bool {
	stop, next := fed.timeControl.stop, fed.state.NextStoppedTime()
	return stop == 0 || next != timesync.Never && next >= stop && fed.state.IsQuiescent(stop)
}

func (fed *federation) runTo(text string) error {
	t, err := stall.ParseTime(text, fed.state.Kind())
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	if now := fed.state.Now(); t < now {
		return status.Errorf(codes.FailedPrecondition, "%q is at %s, which is past %s", fed.name, stall.FormatTime(now).Text, stall.FormatTime(t).Text)
	}
	fed.log.Info("running to a time", "to", stall.FormatTime(t).Text)
	fed.commitStop(t+1, fed.state.Now())
	return nil
}

// stepTime waits for all advance requests, so that the earliest requested time does not depend on their arrival order.
func (fed *federation) stepTime(ctx context.Context) error {
	fed.updateAndFlush(fed.beginStep)
	fed.awaitQuiescence(ctx)
	err := fed.updateIfAlive(fed.finishStep)
	if err == nil {
		fed.awaitQuiescence(ctx)
	}
	return err
}

// beginStep pauses provisionally. Overlapping steps share the first one's rollbackStop.
func (fed *federation) beginStep() {
	if s := &fed.timeControl; s.rollbackStop == nil {
		s.rollbackStop = new(s.stop)
	}
	fed.pauseTime()
}

// finishStep moves the stop past the next time, or undoes beginStep if there is none.
func (fed *federation) finishStep() error {
	if next := fed.findStepTime(); next != timesync.Never {
		fed.commitStop(next+1, next)
		return nil
	}
	if s := &fed.timeControl; s.rollbackStop != nil {
		fed.log.Info("step rejected; the stop is restored")
		fed.commitStop(*s.rollbackStop, fed.state.Now())
	}
	return status.Errorf(codes.FailedPrecondition, "there is no step to take: %s", fed.explainWait())
}

// findStepTime returns Never unless moving the stop lets a federate advance, now or when a pacer's next step is due.
func (fed *federation) findStepTime() timesync.Time {
	pacerStep := fed.findPacerStep()
	if fed.timeControl.stop == timesync.Never || pacerStep == timesync.Never && fed.state.NextStoppedTime() == timesync.Never {
		return timesync.Never
	}
	return min(pacerStep, fed.state.NextGrantTime(fed.timeControl.stop))
}

// explainWait describes what the federation would wait for if it were not paused.
func (fed *federation) explainWait() string {
	report := fed.buildReport()
	report.Paused = false
	stall.Explain(report, time.Since(fed.monitor.lastChange).Seconds())
	return report.Why.Sentence
}

func (fed *federation) awaitQuiescence(ctx context.Context) {
	for isQuiescent, start := false, time.Now(); ctx.Err() == nil && time.Since(start) < quiescenceTimeout; time.Sleep(quiescencePollInterval) {
		fed.updateAndFlush(func() { isQuiescent = fed.isDestroyed || fed.isQuiescentBeforeStep() })
		if isQuiescent {
			return
		}
	}
}

func (fed *federation) isQuiescentBeforeStep() bool {
	next := fed.state.NextStoppedTime()
	return next != timesync.Never && fed.state.IsQuiescent(next)
}

func (fed *federation) setPace(pace timesync.Pace) error {
	if pace != 0 && !pace.Valid() {
		return status.Errorf(codes.InvalidArgument, "a pace is a factor from %g to %g, or 0 for full speed, not %g", timesync.LeastPace, timesync.MostPace, pace)
	}
	fed.log.Info("pace set", "pace", float64(pace))
	fed.timeControl.pace = pace
	fed.setStop(fed.timeControl.stop, fed.state.Now())
	return nil
}

// forceResign does not wait for the session to end, which a client that reads nothing can delay.
func (fed *federation) forceResign(name string) error {
	m, err := fed.findFederate(name)
	if err != nil {
		return err
	}
	m.endSession(errRemoved)
	fed.resignLostFederate(m, errRemoved)
	return nil
}

func (fed *federation) findFederate(name string) (*joinedFederate, error) {
	for f, m := range fed.federates {
		if f.Name == name && !f.Resigned {
			return m, nil
		}
	}
	return nil, status.Errorf(codes.NotFound, "%q has no federate %.256q", fed.name, name)
}

// commitStop sets a stop that no pending step rolls back.
func (fed *federation) commitStop(stop, dueNow timesync.Time) {
	fed.timeControl.rollbackStop = nil
	fed.setStop(stop, dueNow)
}

// setStop sets the stop, and restarts pacing with dueNow as the logical time that is due now.
func (fed *federation) setStop(stop, dueNow timesync.Time) {
	s, now := &fed.timeControl, time.Now()
	s.controlledDuration, s.controlledSince = s.getControlledDuration(), time.Time{}
	s.stop, s.origin, s.originLogicalTime = stop, now, dueNow.Duration()
	if stop != timesync.Never || s.pace > 0 {
		s.controlledSince = now
	}
	fed.monitor.speed.discardInterval()
	fed.updateTimeLimit()
}

func (s *timeControl) getControlledDuration() time.Duration {
	if s.controlledSince.IsZero() {
		return s.controlledDuration
	}
	return s.controlledDuration + time.Since(s.controlledSince)
}

func (fed *federation) updateTimeLimit() {
	s := &fed.timeControl
	limit := s.stop
	if s.pace > 0 {
		due := min(float64(s.originLogicalTime)+float64(time.Since(s.origin))*float64(s.pace), 1<<62)
		limit = min(limit, fed.state.Kind().FromDuration(time.Duration(due))+1)
	}
	fed.state.SetTimeLimit(limit, fed.schedulePaceTimer)
	fed.schedulePaceTimer()
}

// schedulePaceTimer schedules updateTimeLimit for when the earliest withheld time is due.
func (fed *federation) schedulePaceTimer() {
	s := &fed.timeControl
	if s.pace == 0 {
		return
	}
	next := fed.state.NextStoppedTime()
	if next >= s.stop {
		return
	}
	wait := s.pace.Due(next.Duration()-s.originLogicalTime) - time.Since(s.origin)
	if wait < -maxPaceLag {
		s.origin, s.originLogicalTime = time.Now(), next.Duration()
	}
	if s.timer != nil {
		s.timer.Reset(wait)
	} else {
		s.timer = time.AfterFunc(wait, func() { fed.updateAndFlush(fed.updateTimeLimit) })
	}
}

func (fed *federation) reportTimeControl(report *adminpb.Federation) {
	s := &fed.timeControl
	report.Paused, report.Pace, report.SteeredSeconds = fed.isPaused(), float64(s.pace), s.getControlledDuration().Seconds()
	report.RequestedPace = report.Pace
	if s.stop != 0 && s.stop != timesync.Never {
		report.StopAt = stall.FormatTime(s.stop - 1)
		report.Paused = report.Paused || isPausedAtPacer(report)
	}
	for _, f := range report.Federates {
		if f.Cause == adminpb.Cause_CAUSE_PAUSE && s.pace > 0 && !report.Paused {
			f.Cause = adminpb.Cause_CAUSE_PACE
		}
		if f.Pace > 0 && (report.Pace == 0 || f.Pace < report.Pace) {
			report.Pace = f.Pace
		}
	}
}
