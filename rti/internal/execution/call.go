package execution

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Errors for a call that was not run. None of them changes the execution.
var (
	// ErrBlocked means that f.BlockedBy is too far behind. Retry the call after [Execution.Take]
	// returns true or a federate resigns, and as [Federate.NeedsRetry] specifies.
	ErrBlocked = errors.New("a receiver is too far behind")
	// ErrUnhandledCall means that the call is not a service of the execution.
	ErrUnhandledCall = errors.New("not a call on an execution")
)

// Call runs one encoded call of f, and appends the reply or rejection to f's output.
// The error is [ErrBlocked], [ErrUnhandledCall] or [wire.ErrMalformed].
func (x *Execution) Call(f *Federate, call []byte) error {
	if x.mom != nil {
		return x.runCallWithMOMSync(f, call)
	}
	return x.dispatchCall(f, call)
}

func (x *Execution) dispatchCall(f *Federate, dispatchCall []byte) error {
	f.BlockedBy = nil
	number, body := wire.ParseOneof(dispatchCall)
	var err error
	if f.frozen && !x.isMOMSaveInteraction(number, body) {
		if err := x.checkFrozen(f, number); err != nil {
			return x.rejectCall(f, number, err)
		}
	}
	if f.view.coversAll() {
		if err := f.view.timeCallbacks.CheckCall(number, f.view.begunCount); err != nil {
			return x.rejectCall(f, number, err)
		}
	}
	switch {
	case !wire.IsUnanswered(number):
		return x.runCallWithReply(f, number, dispatchCall)
	case f.Acknowledged:
		err = x.runAcknowledgedCall(f, number, body)
	default:
		err = x.sendOrAdvance(f, number, body)
	}
	if err != nil {
		return x.rejectCall(f, number, err)
	}
	return nil
}

func (x *Execution) sendOrAdvance(f *Federate, number wire.Number, body []byte) error {
	if wire.IsSend(number) {
		return x.sendMessage(f, number, body)
	}
	mode, t := wire.ParseAdvance(number, body, x.timeKind)
	return x.requestAdvance(f, mode, t)
}

func (x *Execution) rejectCall(f *Federate, number wire.Number, err error) error {
	if errors.Is(err, ErrBlocked) || errors.Is(err, wire.ErrMalformed) {
		return err
	}
	if f.mustWaitFor(f) {
		return f.blockOn(f)
	}
	if wire.IsTimedSend(number) {
		f.timedSendCount++
	}
	if wire.IsSend(number) {
		f.rejectedSendCount++
	}
	x.setOutput(f, wire.AppendFailure(f.outbox.Bytes, number, err))
	return nil
}

// runCallWithReply runs a call that has a reply, and inserts the reply before the callbacks that the call caused.
func (x *Execution) runCallWithReply(f *Federate, number wire.Number, encoded []byte) error {
	var call pb.Call
	if err := wire.ParseCall(encoded, &call); err != nil {
		return err
	}
	if f.mustWaitFor(f) {
		return f.blockOn(f)
	}
	replyOffset := len(f.outbox.Bytes)
	result, err := x.dispatchToServiceGroup(f, &call)
	if errors.Is(err, ErrUnhandledCall) || errors.Is(err, ErrBlocked) {
		return err
	}
	x.setOutput(f, slices.Insert(f.outbox.Bytes, replyOffset, wire.AppendReply(nil, number, result, err)...))
	return nil
}

// dispatchToServiceGroup passes a call to each service group's handler in turn. A handler returns [ErrUnhandledCall] for the calls
// of other groups, and may return [ErrBlocked] if it has changed nothing. A nil result is an empty reply.
func (x *Execution) dispatchToServiceGroup(f *Federate, call *pb.Call) (proto.Message, error) {
	for _, group := range [...]func(*Execution, *Federate, *pb.Call) (proto.Message, error){
		(*Execution).handleMOMCall,
		(*Execution).handleObjectCall,
		(*Execution).handleTimeCall,
		(*Execution).handleResignCall,
		(*Execution).handleSyncPointCall,
		(*Execution).handleSaveCall,
		(*Execution).handleRestoreCall,
		(*Execution).handleInteractionDeclarationCall,
		(*Execution).handleObjectDeclarationCall,
		(*Execution).handleOwnershipCall,
		(*Execution).handleDirectedDeclarationCall,
		(*Execution).handleUpdateRequestCall,
		(*Execution).handleDeliveryModeCall,
		(*Execution).handleAdvisoryCall,
		(*Execution).handleRegionCall,
		(*Execution).handleAssociationCall,
		(*Execution).handleRegionSubscriptionCall,
		(*Execution).handleDimensionCall,
		(*Execution).handleLookupCall,
		(*Execution).handleSwitchCall,
		(*Execution).handleNormalizeCall,
		(*Execution).handleExtensionCall,
	} {
		if result, err := group(x, f, call); !errors.Is(err, ErrUnhandledCall) {
			return result, err
		}
	}
	return nil, ErrUnhandledCall
}

// handleExtensionCall runs rtid's own calls that belong to no other group.
func (x *Execution) handleExtensionCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_GetStatus:
		return x.buildStatus(), nil
	case *pb.Call_SetEcho:
		f.echo = c.SetEcho.Flag
	case *pb.Call_SetSpeculative:
		f.speculative, f.excludedFromDigest = c.SetSpeculative.Flag, f.excludedFromDigest || c.SetSpeculative.Flag
	case *pb.Call_SetActivity:
		f.setActivity(c.SetActivity.Name)
	case *pb.Call_ReportView:
		f.view.update(c.ReportView)
	case *pb.Call_WatchLosses:
		f.watchesLosses = true
	case *pb.Call_AcknowledgeCheckpoints:
		x.acknowledgeCheckpoints(f, c.AcknowledgeCheckpoints.Number)
	case *pb.Call_StartDigest:
		x.digest, x.deliveredCount = newDigest(), 0
	default:
		return nil, ErrUnhandledCall
	}
	return nil, nil
}
