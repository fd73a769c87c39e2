package federate

import (
	"context"
	"errors"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// A constrained federate saves only between steps. The RTI sees an advance, but not the other calls that wait
// between steps, so the client reports those while a save is pending.

// receiveBetweenSteps is receiveUntil for a call in which a pending save may start. The call then lasts until that save ends.
func (f *Federate) receiveBetweenSteps(ctx context.Context, done func() bool) error {
	if f.isReceiving {
		return errNestedReceive
	}
	f.saves.isBetweenSteps = true
	defer func() {
		f.saves.isBetweenSteps = false
		f.reportReadiness()
	}()
	if !done() {
		f.reportReadiness()
	}
	return f.receiveUntil(ctx, func() bool { return done() && f.saves.reportedNumber == 0 && f.saves.inProgressErr == nil })
}

// reportReadiness sends set_save_readiness if the federate's readiness for the pending save has changed.
func (f *Federate) reportReadiness() {
	var number uint64
	if f.saves.isBetweenSteps {
		number = f.saves.pendingNumber
	}
	if number != f.saves.reportedNumber {
		f.saves.reportedNumber = number
		f.conn.callAsync(&pb.Call{Call: &pb.Call_SetSaveReadiness{SetSaveReadiness: &pb.SaveNumber{Number: number}}})
	}
}

// saveOrDefer starts a save, or defers it to the end of the step if the instruction raced with the withdrawal of readiness.
func (f *Federate) saveOrDefer(label string) {
	s := &f.saves
	s.label, s.pendingNumber, s.reportedNumber = label, 0, 0
	s.isDeferred = f.isConstrained && !f.clock.Advancing && !s.isBetweenSteps
	if !s.isDeferred {
		f.handleInitiateSave(label)
	}
}

// cancelDeferredSave reports on a save that failed before its handler ran, because the RTI expects one report per instruction.
func (f *Federate) cancelDeferredSave() {
	if f.saves.isDeferred {
		f.conn.callAsync(&pb.Call{Call: &pb.Call_SaveBegun{SaveBegun: &pb.Empty{}}})
		f.conn.callAsync(&pb.Call{Call: &pb.Call_SaveNotComplete{SaveNotComplete: &pb.Empty{}}})
	}
}

// retryAfterSave repeats a call that the RTI rejected because a save or restore had started, once that has ended.
// The instruction precedes the rejection, and so is in the inbox.
func (f *Federate) retryAfterSave(ctx context.Context, call func() error) error {
	for {
		err := call()
		if f.isReceiving || !errors.Is(err, exception.SaveInProgress) && !errors.Is(err, exception.RestoreInProgress) {
			return err
		}
		if err := f.receiveBetweenSteps(ctx, func() bool { return f.conn.callbackBytes == 0 }); err != nil {
			return err
		}
	}
}
