package execution

import (
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// handleTimeCall runs the time services that get a reply.
func (x *Execution) handleTimeCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_EnableRegulation:
		return nil, x.enableRegulation(f, x.decodeTime(c.EnableRegulation))
	case *pb.Call_DisableRegulation:
		return nil, x.disableRegulation(f)
	case *pb.Call_EnableConstrained:
		return nil, x.enableConstrained(f)
	case *pb.Call_DisableConstrained:
		return nil, x.disableConstrained(f)
	case *pb.Call_EnableAsynchronousDelivery:
		return nil, x.enableAsynchronous(f)
	case *pb.Call_DisableAsynchronousDelivery:
		return nil, x.disableAsynchronous(f)
	case *pb.Call_ModifyLookahead:
		return nil, x.modifyLookahead(f, x.decodeTime(c.ModifyLookahead))
	case *pb.Call_Retract:
		return nil, x.retractByHandle(f, wire.ParseRetraction(c.Retract.Handle.GetData()))
	case *pb.Call_QueryGalt:
		return wrapOptionalTime(x.time.GALT(f.time)), nil
	case *pb.Call_QueryLits:
		return wrapOptionalTime(min(x.getLITS(f), f.view.getEarliestMessage())), nil
	case *pb.Call_QueryTime:
		return wrapTime(f.getViewedClock().Now), nil
	case *pb.Call_QueryLookahead:
		return wrapTime(f.getViewedClock().ActualLookahead()), f.checkRegulating()
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) requestAdvance(f *Federate, mode timesync.Mode, t timesync.Time) error {
	switch {
	case f.enablingRegulation:
		return errRegulationPending
	case f.time.Constraining:
		return errConstrainedPending
	}
	if err := validate.Advance(&f.time.Clock, t); err != nil {
		return err
	}
	f.time.Request(mode, t)
	x.processFederate(f)
	return nil
}

var (
	errRegulationPending  = exception.RequestForTimeRegulationPending.Errorf("regulation is still being enabled")
	errConstrainedPending = exception.RequestForTimeConstrainedPending.Errorf("the constraint is still being enabled")
)

// isRegulating is false until the RegulationEnabled callback has been sent.
func (f *Federate) isRegulating() bool { return f.time.Regulating && !f.enablingRegulation }

func (f *Federate) checkRegulating() error {
	if !f.isRegulating() {
		return exception.TimeRegulationIsNotEnabled.Errorf("%s is not regulating", f.Name)
	}
	return nil
}

func (x *Execution) enableRegulation(f *Federate, lookahead timesync.Time) error {
	switch {
	case f.enablingRegulation:
		return errRegulationPending
	case f.time.Regulating:
		return exception.TimeRegulationAlreadyEnabled.Errorf("%s is already regulating", f.Name)
	}
	if err := f.checkLookahead(lookahead); err != nil {
		return err
	}
	f.enablingRegulation = true
	x.time.Regulate(f.time, lookahead)
	x.recheckUnregulatedRequests()
	x.processFederate(f)
	return nil
}

func (f *Federate) checkLookahead(lookahead timesync.Time) error {
	if err := validate.Lookahead(&f.time.Clock, lookahead); err != nil {
		return err
	}
	return validate.Granted(&f.time.Clock)
}

func (x *Execution) disableRegulation(f *Federate) error {
	if err := f.checkRegulating(); err != nil {
		return err
	}
	f.time.Regulating = false
	x.expireRetractable(f, timesync.Never)
	x.processFederate(f)
	return nil
}

func (x *Execution) modifyLookahead(f *Federate, lookahead timesync.Time) error {
	if err := f.checkRegulating(); err != nil {
		return err
	}
	if err := f.checkLookahead(lookahead); err != nil {
		return err
	}
	f.time.SetLookahead(lookahead)
	x.processFederate(f)
	return nil
}

func (x *Execution) enableConstrained(f *Federate) error {
	switch {
	case f.time.Constraining:
		return errConstrainedPending
	case f.time.Constrained:
		return exception.TimeConstrainedAlreadyEnabled.Errorf("%s is already constrained", f.Name)
	}
	if err := validate.Granted(&f.time.Clock); err != nil {
		return err
	}
	f.time.Constraining = true
	x.processFederate(f)
	return nil
}

// disableConstrained turns the messages that wait for a time into receive-order ones.
func (x *Execution) disableConstrained(f *Federate) error {
	if !f.time.Constrained {
		return exception.TimeConstrainedIsNotEnabled.Errorf("%s is not constrained", f.Name)
	}
	f.time.Constrained = false
	x.recheckUnregulatedRequests()
	for f.time.Queue.Len() > 0 {
		first, _ := f.time.Queue.First()
		f.time.Queue.Remove(first)
		x.sequence++
		first.Value.enqueue(&f.receiveOrderQueue, x.sequence)
	}
	x.processFederate(f)
	return nil
}

func (x *Execution) enableAsynchronous(f *Federate) error {
	if f.asynchronous {
		return exception.AsynchronousDeliveryAlreadyEnabled.Errorf("%s already takes messages at any time", f.Name)
	}
	f.asynchronous = true
	x.processFederate(f)
	return nil
}

func (x *Execution) disableAsynchronous(f *Federate) error {
	if !f.asynchronous {
		return exception.AsynchronousDeliveryAlreadyDisabled.Errorf("%s does not take messages at any time", f.Name)
	}
	f.asynchronous = false
	return nil
}

// getLITS returns the least incoming timestamp: the earliest that f may still receive in timestamp order.
func (x *Execution) getLITS(f *Federate) timesync.Time {
	_, first := f.time.Queue.First()
	return min(first, x.time.GALT(f.time))
}

func (x *Execution) decodeTime(message *pb.OfTime) timesync.Time {
	return wire.ParseTime(message.Time.GetData(), x.timeKind)
}

func wrapTime(t timesync.Time) *pb.OfTime { return &pb.OfTime{Time: wire.EncodeTime(t)} }

func wrapOptionalTime(t timesync.Time) *pb.OptionalTime {
	if t == timesync.Never {
		return &pb.OptionalTime{Result: &pb.OptionalTime_Result{}}
	}
	return &pb.OptionalTime{Result: &pb.OptionalTime_Result{Valid: true, Time: wire.EncodeTime(t)}}
}
