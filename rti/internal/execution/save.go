package execution

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// scheduledSave waits until every constrained federate is ready: about to pass the save's time or, without a time, advancing.
// All federates are then instructed together, so that no callback can reach one that has already saved.
type scheduledSave struct {
	saveLabelAndTime
	requester *Federate   // of a save without a time
	paused    []*Federate // paused because they are ready
}

// handleSaveCall runs the calls on saves.
func (x *Execution) handleSaveCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_RequestSave:
		return nil, x.requestSave(f, c.RequestSave.Name)
	case *pb.Call_RequestSaveWithTime:
		return nil, x.scheduleSave(f, c.RequestSaveWithTime.Name, wire.ParseTime(c.RequestSaveWithTime.Time.GetData(), x.timeKind))
	case *pb.Call_SaveBegun:
		return nil, x.recordSaveBegun(f)
	case *pb.Call_SaveComplete:
		return nil, x.recordSaveResult(f, true)
	case *pb.Call_SaveNotComplete:
		return nil, x.recordSaveResult(f, false)
	case *pb.Call_AbortSave:
		return nil, x.abortSave(f)
	case *pb.Call_QuerySaveStatus:
		return nil, x.sendCallbackOnSuccess(f, x.saveState.checkNotRestoring(), x.buildSaveStatus())
	case *pb.Call_FollowSaves:
		f.followsSaves, f.reportsReadiness = true, c.FollowSaves.ReportsReadiness
		x.announcePendingSave(f)
		return nil, nil
	case *pb.Call_SetSaveReadiness:
		f.readySaveNumber = c.SetSaveReadiness.Number
		x.processDueFederates()
		return nil, nil
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) requestSave(f *Federate, label string) error {
	if err := cmp.Or(x.saveState.checkIdle(), validate.Text("label", label)); err != nil {
		return err
	}
	x.resumeFromSavePoint()
	x.saveState.scheduled = &scheduledSave{saveLabelAndTime: saveLabelAndTime{label: label}, requester: f}
	for _, other := range x.federates {
		other.pendingSaveNumber++
	}
	x.processDueFederates()
	for _, other := range x.federates {
		x.announcePendingSave(other)
	}
	return nil
}

// announcePendingSave sends save_pending if a save without a time has yet to start, and f's client answers that callback.
func (x *Execution) announcePendingSave(f *Federate) {
	if f.reportsReadiness && x.saveState.isPending() {
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_SavePending{SavePending: &pb.SaveNumber{Number: f.pendingSaveNumber}}})
	}
}

// scheduleSave replaces any save that was scheduled before.
func (x *Execution) scheduleSave(f *Federate, label string, t timesync.Time) error {
	if err := cmp.Or(x.saveState.checkIdle(), validate.Text("label", label), validate.Time(&f.time.Clock, t), x.checkSaveTime(f, t)); err != nil {
		return err
	}
	x.resumeFromSavePoint()
	x.saveState.scheduled = &scheduledSave{saveLabelAndTime: saveLabelAndTime{label: label, time: t, timed: true}}
	x.processDueFederates()
	return nil
}

func (x *Execution) checkSaveTime(f *Federate, t timesync.Time) error {
	if t < f.time.Now {
		return exception.LogicalTimeAlreadyPassed.Errorf("%v is before the federate's time, %v", t, f.time.Now)
	}
	for _, other := range x.federates {
		if reached := other.time.State().Reached; other.time.Constrained && reached > t {
			return exception.FederateUnableToUseTime.Errorf("%s has already reached %v", other.Name, reached)
		}
	}
	return nil
}

// isAtSavePoint reports whether f's pending advance is the one in which the scheduled save takes place.
func (x *Execution) isAtSavePoint(f *Federate) bool {
	if s := x.saveState.scheduled; s.timed {
		return x.time.Crossing(f.time, s.time)
	}
	return f.time.Advancing && !f.enablingRegulation
}

// delaysSave reports whether the scheduled save cannot start because of f.
func (x *Execution) delaysSave(f *Federate) bool {
	if !f.time.Constrained || x.isAtSavePoint(f) {
		return false
	}
	return x.saveState.scheduled.timed || !f.isBetweenSteps()
}

// pauseAtSavePoint withholds the grant that would take f past the scheduled save.
func (x *Execution) pauseAtSavePoint(f *Federate) bool {
	s := x.saveState.scheduled
	if f.time.Constrained && x.isAtSavePoint(f) {
		f.time.Paused, s.paused = true, append(s.paused, f)
	}
	return f.time.Paused
}

func (x *Execution) resumeFromSavePoint() {
	s := x.saveState.scheduled
	if s == nil {
		return
	}
	for _, f := range s.paused {
		if !f.Resigned {
			f.time.Paused = false
			x.time.Update(f.time)
		}
	}
	s.paused = s.paused[:0]
}

// processScheduledSave rechecks the paused federates, because a new regulating federate may send them earlier messages.
func (x *Execution) processScheduledSave() {
	x.resumeFromSavePoint()
	x.deliverAndGrantAll()
	if len(x.federates) == 0 {
		x.saveState.scheduled = nil
	} else if x.saveState.phase == phaseRunning && !slices.ContainsFunc(x.federates, x.delaysSave) {
		x.initiateSave(x.saveState.scheduled.saveLabelAndTime)
	}
}

func (x *Execution) initiateSave(labelAndTime saveLabelAndTime) {
	instruction := &pb.Callback{Callback: &pb.Callback_InitiateSave{InitiateSave: &pb.OfName{Name: labelAndTime.label}}}
	if labelAndTime.timed {
		instruction.Callback = &pb.Callback_InitiateSaveWithTime{InitiateSaveWithTime: &pb.NameAndTime{Name: labelAndTime.label, Time: wire.EncodeTime(labelAndTime.time)}}
	}
	x.saveState.labelAndTime, x.saveState.scheduled = labelAndTime, nil
	x.freezeFederates(phaseSaving, labelAndTime.label, expectSaveBegun)
	for _, f := range x.federates {
		x.sendInstruction(f, instruction)
	}
}

func (x *Execution) recordSaveBegun(f *Federate) error {
	if f.isReportStale() {
		return nil
	}
	if f.expectedReport != expectSaveBegun {
		return cmp.Or(x.saveState.checkNotRestoring(), exception.SaveNotInitiated.Errorf("%s has not been told to save", f.Name))
	}
	f.expectedReport = expectSaveComplete
	return nil
}

func (x *Execution) recordSaveResult(f *Federate, successfully bool) error {
	if f.isReportStale() {
		f.staleReportCount--
		return nil
	}
	if f.expectedReport != expectSaveComplete {
		return cmp.Or(x.saveState.checkNotRestoring(), exception.FederateHasNotBegunSave.Errorf("%s has not begun to save", f.Name))
	}
	f.expectedReport, f.staleReportCount = expectNoReport, 0
	switch s := &x.saveState; {
	case s.phase != phaseSaving:
	case !successfully:
		x.failSave(pb.SaveFailure_SAVE_FAILURE_FEDERATE_FAILED, f.Name+" could not save its state")
	case x.haveAllReported():
		s.phase, s.storageRequest, s.isRequestQueued = phaseStoring, &StorageRequest{Label: s.label, Snapshot: x.takeSnapshot()}, true
	}
	return nil
}

// CompleteStore ends a save, given the result of its storage request.
func (x *Execution) CompleteStore(storageRequest *StorageRequest, err error) {
	x.runWithMOMSync(func() { x.finishSave(storageRequest, err) })
}

func (x *Execution) finishSave(storageRequest *StorageRequest, err error) {
	switch {
	case storageRequest != x.saveState.storageRequest:
	case err != nil:
		x.failSave(pb.SaveFailure_SAVE_FAILURE_RTI_UNABLE, err.Error())
	default:
		x.lastSave = x.saveState.labelAndTime
		x.unfreezeFederates(&pb.Callback{Callback: &pb.Callback_Saved{Saved: &pb.Empty{}}})
	}
}

// abortSave has no effect on a save that is being stored, as the standard allows.
func (x *Execution) abortSave(f *Federate) error {
	switch s := &x.saveState; {
	case s.isPending():
		s.scheduled = nil
	case s.phase == phaseSaving:
		x.cancelExpectedReports()
	case s.phase == phaseStoring:
		return nil
	default:
		return exception.SaveNotInProgress.Errorf("there is no save to abort")
	}
	x.failSave(pb.SaveFailure_SAVE_FAILURE_ABORTED, f.Name+" aborted it")
	return nil
}

func (x *Execution) failSave(reason pb.SaveFailure, cause string) {
	x.sendFailureCause(cause, x.federates...)
	x.unfreezeFederates(&pb.Callback{Callback: &pb.Callback_NotSaved{NotSaved: &pb.NotSaved{Reason: reason}}})
}

var saveStatuses = map[expectedReport]pb.SaveStatus{
	expectSaveBegun: pb.SaveStatus_SAVE_STATUS_INSTRUCTED, expectSaveComplete: pb.SaveStatus_SAVE_STATUS_SAVING, expectNoReport: pb.SaveStatus_SAVE_STATUS_WAITING,
}

func (x *Execution) buildSaveStatus() *pb.Callback {
	all := &pb.SaveProgresses{}
	for _, f := range x.federates {
		progress := &pb.SaveProgress{Federate: wire.EncodeHandle(f.Handle)}
		if x.saveState.checkNotSaving() != nil {
			progress.Status = saveStatuses[f.expectedReport]
		}
		all.Federates = append(all.Federates, progress)
	}
	return &pb.Callback{Callback: &pb.Callback_SaveStatus{SaveStatus: &pb.SaveReport{Progress: all}}}
}
