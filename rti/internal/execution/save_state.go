package execution

import (
	"strings"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// During a save or restore all federates are frozen: they receive no message and no grant,
// so that each federate's state is consistent with the RTI's.

// saveRestoreState is the progress of a save or restore. It is not included in a save.
type saveRestoreState struct {
	phase             savePhase
	label             string
	labelAndTime      saveLabelAndTime // of a save
	scheduled         *scheduledSave
	requester         *Federate       // of a restore
	snapshot          *Snapshot       // being restored
	assignedFederates []*Federate     // the joined federate for each federate of snapshot
	model             *fom.Model      // the running model, extended with the modules of snapshot
	storageRequest    *StorageRequest // whose outcome is awaited
	isRequestQueued   bool            // the server has not taken storageRequest yet
}

type savePhase int

const (
	phaseRunning savePhase = iota
	phaseSaving
	phaseStoring
	phaseFetching // the federation keeps running until the save is validated
	phaseRestoring
)

// saveParticipant is a federate's state in the save and restore protocol.
type saveParticipant struct {
	frozen       bool
	followsSaves bool // the federate has called follow_saves
	// expectedReport persists after a failure, so that a federate that has not received the failure callback may still report.
	expectedReport expectedReport
	// staleReportCount counts the expected reports that an abort or a later instruction cancelled before the federate sent them.
	staleReportCount int
	// instructionCallbackIndex is the index, in the federate's view, of the latest instruction or failure callback.
	instructionCallbackIndex uint64

	reportsReadiness bool // the federate's client responds to save_pending
	// pendingSaveNumber counts the requests for a save without a time, and readySaveNumber is the client's latest answer.
	pendingSaveNumber, readySaveNumber uint64
}

// isBetweenSteps reports whether a pending save may start although the federate is not advancing.
// A client that follows saves and reports no readiness can wait for its own save, which must therefore not wait for it.
func (p *saveParticipant) isBetweenSteps() bool {
	if p.reportsReadiness {
		return p.readySaveNumber == p.pendingSaveNumber
	}
	return p.followsSaves
}

// isReportStale reports whether f's next report responds to a cancelled instruction. Reports carry no save number. A client
// that follows saves responds to every instruction in order. Any other may omit the report once it has handled the failure, so
// its report is stale only until it reaches the callback that cancelled the instruction.
func (f *Federate) isReportStale() bool {
	return f.staleReportCount > 0 && (f.followsSaves || f.view.isPending(f.instructionCallbackIndex))
}

func (p *saveParticipant) cancelExpectedReport() {
	if p.expectedReport != expectNoReport {
		p.expectedReport = expectNoReport
		p.staleReportCount++
	}
}

func (x *Execution) sendInstruction(f *Federate, instruction *pb.Callback) {
	f.instructionCallbackIndex = f.view.countCallback()
	x.sendCallback(f, instruction)
}

type expectedReport int

const (
	expectNoReport expectedReport = iota
	expectSaveBegun
	expectSaveComplete
	expectRestoreComplete
)

// StorageRequest is the I/O that the server must perform for a save or restore, outside its lock. The server
// reports the result with [Execution.CompleteStore] or [Execution.CompleteFetch].
type StorageRequest struct {
	Label string
	// Snapshot is the state to store under Label. If it is nil, the server fetches the save named Label.
	Snapshot *Snapshot
}

// TakeStorageRequest returns each storage request once, and otherwise nil.
func (x *Execution) TakeStorageRequest() *StorageRequest {
	if !x.saveState.isRequestQueued {
		return nil
	}
	x.saveState.isRequestQueued = false
	return x.saveState.storageRequest
}

var (
	errSaving    = exception.SaveInProgress.Errorf("the federation is being saved")
	errRestoring = exception.RestoreInProgress.Errorf("the federation is being restored")
)

func (s *saveRestoreState) checkNotSaving() error {
	if s.phase == phaseSaving || s.phase == phaseStoring {
		return errSaving
	}
	return nil
}

func (s *saveRestoreState) checkNotRestoring() error {
	if s.phase == phaseRestoring {
		return errRestoring
	}
	return nil
}

// checkNotInProgress returns an error while the federation is frozen for a save or restore.
func (s *saveRestoreState) checkNotInProgress() error {
	if err := s.checkNotSaving(); err != nil {
		return err
	}
	return s.checkNotRestoring()
}

// isPending reports whether a save without a time waits for a constrained federate to advance.
func (s *saveRestoreState) isPending() bool { return s.scheduled != nil && !s.scheduled.timed }

func (s *saveRestoreState) checkJoinAllowed() error {
	if s.isPending() {
		return errSaving
	}
	return s.checkNotInProgress()
}

// checkIdle tests that a save or restore may be requested.
func (s *saveRestoreState) checkIdle() error {
	if s.phase == phaseFetching {
		return errRestoring
	}
	return s.checkJoinAllowed()
}

// frozenCalls are the ranges of call numbers that the standard rejects during a save or restore.
var frozenCalls = [...]struct{ first, last wire.Number }{{20, 22}, {35, 123}, {148, 150}, {156, 178}}

// checkFrozen accepts a send or advance that may have been in flight when the instruction was sent. Its effects are queued and saved.
func (x *Execution) checkFrozen(f *Federate, call wire.Number) error {
	if wire.IsUnanswered(call) && f.mayStillSend() {
		return nil
	}
	for _, calls := range frozenCalls {
		if call >= calls.first && call <= calls.last {
			return x.saveState.checkNotInProgress()
		}
	}
	return nil
}

// mayStillSend is true until f's report shows that it has received the instruction. A
// successful restore discards the messages sent before it.
func (f *Federate) mayStillSend() bool {
	return f.expectedReport == expectSaveBegun || f.expectedReport == expectRestoreComplete && f.followsSaves
}

func (x *Execution) freezeFederates(next savePhase, label string, report expectedReport) {
	x.saveState.phase, x.saveState.label = next, label
	for _, f := range x.federates {
		f.cancelExpectedReport()
		f.frozen, f.expectedReport = true, report
		x.closeEpoch(f)
	}
}

// unfreezeFederates sends outcome to every federate, and then the messages and grants that were deferred.
func (x *Execution) unfreezeFederates(outcome *pb.Callback) {
	x.saveState = saveRestoreState{scheduled: x.saveState.scheduled}
	isFailure := outcome.GetNotSaved() != nil || outcome.GetNotRestored() != nil
	for _, f := range x.federates {
		if isFailure {
			f.instructionCallbackIndex = f.view.countCallback()
		}
		f.frozen, f.time.Paused = false, false
		x.sendCallback(f, outcome)
		x.deliverUnordered(f)
	}
	x.processDueFederates()
}

func (x *Execution) cancelExpectedReports() {
	for _, f := range x.federates {
		f.cancelExpectedReport()
	}
}

func (x *Execution) haveAllReported() bool {
	for _, f := range x.federates {
		if f.expectedReport != expectNoReport {
			return false
		}
	}
	return true
}

// sendFailureCause sends the cause of a failure, for which the standard's callbacks have no parameter.
func (x *Execution) sendFailureCause(cause string, receivers ...*Federate) {
	for _, f := range receivers {
		if f.followsSaves {
			x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_SaveFault{SaveFault: &pb.OfName{Name: strings.ToValidUTF8(cause, "?")}}})
		}
	}
}

// removeFromSaveOrRestore fails the save or restore in which the resigning federate f
// participates. A save that is being stored is already complete.
func (x *Execution) removeFromSaveOrRestore(f *Federate) {
	switch s := &x.saveState; {
	case s.phase == phaseSaving:
		x.failSave(pb.SaveFailure_SAVE_FAILURE_FEDERATE_RESIGNED, f.Name+" left")
	case s.phase == phaseRestoring:
		x.failRestore(pb.RestoreFailure_RESTORE_FAILURE_FEDERATE_RESIGNED, f.Name+" left")
	case s.phase == phaseFetching && s.requester == f:
		*s = saveRestoreState{scheduled: s.scheduled}
	}
}
