package federate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Saves holds the handlers with which a federate takes part in saves and restores.
// A nil Save or Restore handler makes that operation fail, because only the federate can store its own state.
type Saves struct {
	// Save stores the program's own state. The RTI keeps the federate's time, declarations, objects and queued messages.
	Save func(label string) error
	// Restore loads the state that Save stored for the federate with the given name.
	// Other federates may still fail, so the handler should not apply the state before OnRestored.
	Restore func(label, name string) error

	// The remaining handlers are optional, and report the result of each save or restore.

	OnSaved    func(label string)
	OnRestored func(Restored)
	// OnFailed receives an error that wraps [ErrNotSaved] or [ErrNotRestored].
	OnFailed func(error)
}

// The errors of a failed save or restore. The returned error also wraps the cause, and the federation continues unchanged.
var (
	ErrNotSaved    = errors.New("the federation was not saved")
	ErrNotRestored = errors.New("the federation was not restored")
)

// saveState is the client's state for the current save or restore.
type saveState struct {
	handlers      Saves
	label         string
	inProgressErr error // the error for sends and advance requests during a save or restore, or nil
	failureCause  error // the cause of the failure that is about to be reported
	resultErr     error
	endedAtCount  uint64 // conn.dequeuedCount when the latest save or restore ended

	isBetweenSteps bool // a call is in receiveBetweenSteps
	isDeferred     bool // the instruction to save arrived in mid-step, and is unanswered
	// pendingNumber identifies the save that waits for constrained federates, and reportedNumber is the last value
	// sent to the RTI. 0 means none.
	pendingNumber, reportedNumber uint64

	state   *pb.RestoredState
	objects []*pb.RestoredObjects_Object
}

// OnSaves replaces the handlers for saves and restores.
func (f *Federate) OnSaves(handlers Saves) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.saves.handlers = handlers
}

// Save saves the federation, and runs handlers until the RTI has stored the save, which replaces any save with the same label.
// The save starts once each constrained federate is advancing, or waits in Save, in Receive or at a synchronization point.
func (f *Federate) Save(ctx context.Context, label string) error {
	return f.awaitSaveOrRestore(ctx, &pb.Call{Call: &pb.Call_RequestSave{RequestSave: &pb.OfName{Name: label}}})
}

// SaveAt schedules a save for when the constrained federates reach time t, and replaces any scheduled save.
// SaveAt does not wait for the save.
func (f *Federate) SaveAt(ctx context.Context, label string, t Time) error {
	request := &pb.NameAndTime{Name: label, Time: wire.EncodeTime(f.normalizeTime(t))}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_RequestSaveWithTime{RequestSaveWithTime: request}}, nil, nil)
}

// AbortSave aborts the save in progress, unless the RTI is already storing it.
func (f *Federate) AbortSave(ctx context.Context) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_AbortSave{AbortSave: &pb.Empty{}}}, nil, nil)
}

// SaveStage is a federate's progress in a save.
type SaveStage = pb.SaveStatus

// SaveStatus queries each federate's progress in the save. The call runs handlers while it waits.
func (f *Federate) SaveStatus(ctx context.Context) (map[Handle]SaveStage, error) {
	result, err := f.callAndAwaitResult(ctx, &pb.Call{Call: &pb.Call_QuerySaveStatus{QuerySaveStatus: &pb.Empty{}}})
	stages := map[Handle]SaveStage{}
	for _, member := range result.GetSaveStatus().GetProgress().GetFederates() {
		stages[Handle(decodeHandle(member.Federate))] = member.Status
	}
	return stages, err
}

// awaitSaveOrRestore sends request and waits for its result, ignoring any save or restore that ended before the reply.
func (f *Federate) awaitSaveOrRestore(ctx context.Context, request *pb.Call) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	if f.isReceiving {
		return errNestedReceive
	}
	var before uint64
	if err := f.conn.call(ctx, request, nil, func() { before = f.conn.dequeuedCount + f.conn.countCallbacks() }); err != nil {
		return err
	}
	hasEnded := func() bool { return f.saves.endedAtCount > before }
	err := f.receiveBetweenSteps(ctx, hasEnded)
	if err == nil || errors.Is(err, ErrRestored) && hasEnded() {
		return f.saves.resultErr
	}
	return err
}

// awaitSaveOrRestoreEnd runs callbacks until the end of a save or restore that an earlier call left in progress.
func (f *Federate) awaitSaveOrRestoreEnd(ctx context.Context) error {
	return f.receiveUntil(ctx, func() bool { return f.saves.inProgressErr == nil })
}

func (f *Federate) handleSaveCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_SavePending:
		f.saves.pendingNumber = c.SavePending.Number
		f.reportReadiness()
	case *pb.Callback_InitiateSave:
		f.saveOrDefer(c.InitiateSave.Name)
	case *pb.Callback_InitiateSaveWithTime:
		f.handleInitiateSave(c.InitiateSaveWithTime.Name)
	case *pb.Callback_SaveFault:
		f.saves.failureCause = cmp.Or(f.saves.failureCause, errors.New(c.SaveFault.Name))
	case *pb.Callback_Saved:
		f.endSave(nil)
		if handler, label := f.saves.handlers.OnSaved, f.saves.label; handler != nil {
			f.runHandler(func() { handler(label) })
		}
	case *pb.Callback_NotSaved:
		f.cancelDeferredSave()
		f.failSave(ErrNotSaved, c.NotSaved.Reason)
	case *pb.Callback_SaveStatus, *pb.Callback_RestoreStatus:
		f.results.deliver(callback)
	}
}

var (
	errSaving    = exception.SaveInProgress.Errorf("the federation is being saved")
	errNoHandler = errors.New("this federate has no handler for that; see OnSaves")
)

func (f *Federate) handleInitiateSave(label string) {
	f.saves.label, f.saves.inProgressErr = label, errSaving
	f.conn.callAsync(&pb.Call{Call: &pb.Call_SaveBegun{SaveBegun: &pb.Empty{}}})
	err := errNoHandler
	if handler := f.saves.handlers.Save; handler != nil {
		f.runHandler(func() { err = handler(label) })
	}
	f.reportHandlerResult(err, &pb.Call{Call: &pb.Call_SaveComplete{SaveComplete: &pb.Empty{}}}, &pb.Call{Call: &pb.Call_SaveNotComplete{SaveNotComplete: &pb.Empty{}}})
}

// reportHandlerResult sends success or failure. A failure clears inProgressErr immediately, because the RTI ends
// the operation before it runs the next call.
func (f *Federate) reportHandlerResult(err error, success, failure *pb.Call) {
	f.saves.failureCause = err
	if err == nil {
		f.conn.callAsync(success)
		return
	}
	f.saves.inProgressErr = nil
	f.conn.callAsync(failure)
}

func (f *Federate) endSave(result error) {
	f.saves = saveState{handlers: f.saves.handlers, label: f.saves.label, isBetweenSteps: f.saves.isBetweenSteps, resultErr: result, endedAtCount: f.conn.dequeuedCount}
}

func (f *Federate) failSave(failure error, reason any) {
	err := fmt.Errorf("%w: %w", failure, cmp.Or(f.saves.failureCause, fmt.Errorf("%v", reason)))
	f.endSave(err)
	if handler := f.saves.handlers.OnFailed; handler != nil {
		f.runHandler(func() { handler(err) })
	}
}
