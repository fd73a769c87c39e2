package execution

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// The saved state replaces the running state only when every federate has restored its
// own. Until then, a failure leaves the federation unchanged.

// handleRestoreCall runs the calls on restores.
func (x *Execution) handleRestoreCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_RequestRestore:
		return nil, x.requestRestore(f, c.RequestRestore.Name)
	case *pb.Call_RestoreComplete:
		return nil, x.recordRestoreResult(f, true)
	case *pb.Call_RestoreNotComplete:
		return nil, x.recordRestoreResult(f, false)
	case *pb.Call_AbortRestore:
		return nil, x.abortRestore(f)
	case *pb.Call_QueryRestoreStatus:
		return nil, x.sendCallbackOnSuccess(f, x.saveState.checkNotSaving(), x.buildRestoreStatus())
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) requestRestore(f *Federate, label string) error {
	s := &x.saveState
	if err := cmp.Or(s.checkIdle(), validate.Text("label", label)); err != nil {
		return err
	}
	s.phase, s.requester, s.storageRequest, s.isRequestQueued = phaseFetching, f, &StorageRequest{Label: label}, true
	return nil
}

// CompleteFetch begins a restore, given the result of its storage request, or returns the reason for rejecting it.
func (x *Execution) CompleteFetch(storageRequest *StorageRequest, snapshot *Snapshot, err error) error {
	x.runWithMOMSync(func() { err = x.beginRestore(storageRequest, snapshot, err) })
	return err
}

func (x *Execution) beginRestore(storageRequest *StorageRequest, snapshot *Snapshot, err error) error {
	s := &x.saveState
	if storageRequest != s.storageRequest {
		return nil
	}
	if err == nil {
		err = x.validateSnapshot(snapshot)
	}
	if err != nil {
		x.rejectRestore(storageRequest.Label, err)
		return err
	}
	x.sendCallback(s.requester, &pb.Callback{Callback: &pb.Callback_RestoreAccepted{RestoreAccepted: &pb.OfName{Name: storageRequest.Label}}})
	x.freezeFederates(phaseRestoring, storageRequest.Label, expectRestoreComplete)
	for i, f := range s.assignedFederates {
		saved := snapshot.state.Federates[i]
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_RestoreBegun{RestoreBegun: &pb.Empty{}}})
		instruction := &pb.InitiateRestore{Label: storageRequest.Label, FederateName: saved.Name, Federate: wire.EncodeHandle(saved.Handle)}
		x.sendInstruction(f, &pb.Callback{Callback: &pb.Callback_InitiateRestore{InitiateRestore: instruction}})
	}
	return nil
}

func (x *Execution) rejectRestore(label string, cause error) {
	x.sendFailureCause(cause.Error(), x.saveState.requester)
	x.sendCallback(x.saveState.requester, &pb.Callback{Callback: &pb.Callback_RestoreRefused{RestoreRefused: &pb.OfName{Name: label}}})
	x.saveState = saveRestoreState{scheduled: x.saveState.scheduled}
	x.processDueFederates()
}

// validateSnapshot loads snapshot into a temporary execution as a dry run, so that the actual load cannot fail.
func (x *Execution) validateSnapshot(snapshot *Snapshot) (err error) {
	if x.saveState.assignedFederates, err = assignFederates(snapshot.state.Federates, x.federates); err != nil {
		return err
	}
	if x.saveState.model, err = addMissingModules(x.model, snapshot.modules); err != nil {
		return err
	}
	placeholders := make([]*Federate, len(x.federates))
	for i := range placeholders {
		placeholders[i] = new(Federate)
	}
	x.saveState.snapshot = snapshot
	return New(x.saveState.model, x.timeKind).loadSnapshot(snapshot, placeholders, true)
}

// assignFederates assigns each saved federate a joined federate of its type: the one
// with the same name, or else the first unassigned one.
func assignFederates(savedFederates []*sv.Federate, federates []*Federate) ([]*Federate, error) {
	if len(savedFederates) != len(federates) {
		return nil, fmt.Errorf("the save has %d federates, and %d have joined", len(savedFederates), len(federates))
	}
	assignedFederates, unassigned := make([]*Federate, len(savedFederates)), slices.Clone(federates)
	for _, byName := range []bool{true, false} {
		for i, saved := range savedFederates {
			isMatch := func(f *Federate) bool { return f.Type == saved.Type && (f.Name == saved.Name || !byName) }
			if assignedFederates[i] != nil {
				continue
			}
			if j := slices.IndexFunc(unassigned, isMatch); j >= 0 {
				assignedFederates[i] = unassigned[j]
				unassigned = slices.Delete(unassigned, j, j+1)
			} else if !byName {
				return nil, fmt.Errorf("no federate of the type %.256q has joined to take the place of %.256q", saved.Type, saved.Name)
			}
		}
	}
	return assignedFederates, nil
}

func (x *Execution) recordRestoreResult(f *Federate, successfully bool) error {
	if f.isReportStale() {
		f.staleReportCount--
		return nil
	}
	if f.expectedReport != expectRestoreComplete {
		return cmp.Or(x.saveState.checkNotSaving(), exception.RestoreNotRequested.Errorf("%s has not been told to restore", f.Name))
	}
	f.expectedReport, f.staleReportCount = expectNoReport, 0
	switch {
	case x.saveState.phase != phaseRestoring:
	case !successfully:
		x.failRestore(pb.RestoreFailure_RESTORE_FAILURE_FEDERATE_FAILED, f.Name+" could not restore its state")
	case x.haveAllReported():
		x.replaceState()
		x.sendRestoredClientStates()
		x.unfreezeFederates(&pb.Callback{Callback: &pb.Callback_Restored{Restored: &pb.Empty{}}})
		x.syncMOM() // the restored state may have an active MOM
	}
	return nil
}

// replaceState only extends the model, so that the handles that federates have looked up stay valid. It preserves their connections.
func (x *Execution) replaceState() {
	old := *x
	*x = *New(old.saveState.model, old.timeKind)
	x.Outboxes, x.Clock, x.taps, x.timeLimit = old.Outboxes, old.Clock, old.taps, old.timeLimit
	x.Name, x.ScheduleTick, x.Log, x.lastSerial = old.Name, old.ScheduleTick, old.Log, old.lastSerial
	if x.timeLimit != nil {
		x.timeLimit.stopped = nil
	}
	for _, f := range old.federates {
		*f = Federate{
			BlockedBy: f.BlockedBy, Datagrams: f.Datagrams, Acknowledged: f.Acknowledged, lateReplyCount: f.lateReplyCount, transport: f.transport,
			ringFallbackReason: f.ringFallbackReason, outbox: f.outbox, hasNewOutput: f.hasNewOutput, watchesLosses: f.watchesLosses, saveParticipant: f.saveParticipant,
			activity: f.activity, Host: f.Host, modules: f.modules, view: f.view,
			blockedOn: f.blockedOn, checkpoints: f.checkpoints, rejectedSendCount: f.rejectedSendCount, Departing: f.Departing,
		}
	}
	if err := x.loadSnapshot(old.saveState.snapshot, old.saveState.assignedFederates, false); err != nil {
		panic("execution: a save failed to load after its dry run: " + err.Error())
	}
}

func (x *Execution) abortRestore(f *Federate) error {
	if x.saveState.phase != phaseRestoring {
		return exception.RestoreNotInProgress.Errorf("there is no restore to abort")
	}
	x.cancelExpectedReports()
	x.failRestore(pb.RestoreFailure_RESTORE_FAILURE_ABORTED, f.Name+" aborted it")
	return nil
}

func (x *Execution) failRestore(reason pb.RestoreFailure, cause string) {
	x.sendFailureCause(cause, x.federates...)
	x.unfreezeFederates(&pb.Callback{Callback: &pb.Callback_NotRestored{NotRestored: &pb.NotRestored{Reason: reason}}})
}

func (x *Execution) buildRestoreStatus() *pb.Callback {
	all := &pb.RestoreProgresses{}
	for _, f := range x.federates {
		all.Federates = append(all.Federates, x.saveState.getRestoreProgress(f))
	}
	return &pb.Callback{Callback: &pb.Callback_RestoreStatus{RestoreStatus: &pb.RestoreReport{Progress: all}}}
}

func (s *saveRestoreState) getRestoreProgress(f *Federate) *pb.RestoreProgress {
	progress := &pb.RestoreProgress{Before: wire.EncodeHandle(f.Handle)}
	switch {
	case s.phase == phaseFetching && s.requester == f:
		progress.Status = pb.RestoreStatus_RESTORE_STATUS_REQUEST_PENDING
	case s.phase == phaseRestoring:
		progress.After = wire.EncodeHandle(s.snapshot.state.Federates[slices.Index(s.assignedFederates, f)].Handle)
		progress.Status = pb.RestoreStatus_RESTORE_STATUS_WAITING
		if f.expectedReport == expectRestoreComplete {
			progress.Status = pb.RestoreStatus_RESTORE_STATUS_RESTORING
		}
	}
	return progress
}
