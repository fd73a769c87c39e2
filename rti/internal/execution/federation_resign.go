package execution

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// resignSteps is what a resign action has the RTI do for the federate.
type resignSteps struct{ cancels, deletes, divests bool }

var resignActions = map[pb.ResignAction]resignSteps{
	pb.ResignAction_RESIGN_ACTION_DIVEST:                         {divests: true},
	pb.ResignAction_RESIGN_ACTION_DELETE:                         {deletes: true},
	pb.ResignAction_RESIGN_ACTION_CANCEL:                         {cancels: true},
	pb.ResignAction_RESIGN_ACTION_DELETE_THEN_DIVEST:             {deletes: true, divests: true},
	pb.ResignAction_RESIGN_ACTION_CANCEL_THEN_DELETE_THEN_DIVEST: {cancels: true, deletes: true, divests: true},
	pb.ResignAction_RESIGN_ACTION_NONE:                           {},
}

// getResignSteps adds deletion for the last federate to resign, as the standard requires. Call it while that federate is still joined.
func (x *Execution) getResignSteps(action pb.ResignAction) resignSteps {
	steps := resignActions[action]
	steps.deletes = steps.deletes || len(x.federates) == 1
	return steps
}

// handleResignCall runs a federate's own resignation, and the calls about its automatic one.
func (x *Execution) handleResignCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_Resign:
		err := x.checkResign(f, c.Resign.Action)
		if err == nil {
			x.resign(f, c.Resign.Action)
		}
		return nil, err
	case *pb.Call_GetAutomaticResign:
		return &pb.OfResignAction{Action: pb.ResignAction(f.switches.AutomaticResignAction)}, nil
	case *pb.Call_SetAutomaticResign:
		err := checkResignAction(c.SetAutomaticResign.Action)
		if err == nil {
			f.switches.AutomaticResignAction = fom.ResignAction(c.SetAutomaticResign.Action)
		}
		return nil, err
	}
	return nil, ErrUnhandledCall
}

func checkResignAction(action pb.ResignAction) error {
	if _, known := resignActions[action]; !known {
		return exception.InvalidResignAction.Errorf("there is no action %d", action)
	}
	return nil
}

// checkResign fails if action would leave f with a pending acquisition or an owned attribute.
func (x *Execution) checkResign(f *Federate, action pb.ResignAction) error {
	if err := checkResignAction(action); err != nil {
		return err
	}
	steps := x.getResignSteps(action)
	var owns error
	for o := range x.objects.all {
		if o.deleted || steps.deletes && o.isDeletableBy(f) {
			continue
		}
		if err := x.checkNoPendingAcquisition(f, o, matchAnyAttribute); err != nil && !steps.cancels {
			return err
		}
		if owns == nil && !steps.divests && slices.ContainsFunc(o.attributes, func(a attribute) bool { return f.ownsInView(o, &a) }) {
			owns = exception.FederateOwnsAttributes.Errorf("%s owns attributes of %s, which its resign action does not divest", f.Name, o.name)
		}
	}
	return owns
}

// ResignLost resigns a federate that disconnected without resigning, and notifies the federates that called watch_losses.
func (x *Execution) ResignLost(f *Federate, reason string) {
	lost := &pb.FederateLost{Name: f.Name, Reason: strings.ToValidUTF8(reason, "?")}
	for _, other := range x.federates {
		if other.watchesLosses && other != f {
			x.sendCallback(other, &pb.Callback{Callback: &pb.Callback_FederateLost{FederateLost: lost}})
		}
	}
	x.reportLoss(f, lost.Reason)
	x.Resign(f)
}

// Resign removes f with its automatic resign action, unless it has already left.
func (x *Execution) Resign(f *Federate) {
	x.runWithMOMSync(func() { x.resign(f, pb.ResignAction(f.switches.AutomaticResignAction)) })
}

// resign removes f. The messages that f has sent are still delivered, except a speculative federate's retractable ones.
func (x *Execution) resign(f *Federate, action pb.ResignAction) {
	if f.Resigned {
		return
	}
	steps := x.getResignSteps(action)
	f.Resigned = true
	x.resignedFederates = append(x.resignedFederates[max(0, len(x.resignedFederates)+1-MaxFederates):], resignedFederate{f.Handle, f.Name})
	x.federates = slices.DeleteFunc(x.federates, func(other *Federate) bool { return other == f })
	clear(x.interactionRoutes)
	clear(x.objectRoutes)
	x.removeFromSaveOrRestore(f)
	x.discardQueued(f, func(*delivery) bool { return true })
	if f.speculative {
		x.retractAll(f)
	}
	x.expireRetractable(f, timesync.Never)
	x.removeFromObjects(f, steps)
	x.deleteRegionsOf(f)
	x.time.Remove(f.time)
	x.removeFromPoints(f)
	x.processDueFederates()
}

// removeFromObjects removes f from all objects. Whatever the action, a resigned federate can neither own nor acquire attributes.
func (x *Execution) removeFromObjects(f *Federate, steps resignSteps) {
	if steps.deletes {
		x.deleteObjectsOf(f)
	}
	for o := range x.objects.all {
		if o.removeKnownInstance(f) {
			x.releaseOwnership(f, o, matchAnyAttribute)
			x.adviseOwners(o)
		}
	}
	maps.DeleteFunc(x.reservedNames, func(_ string, holder *Federate) bool { return holder == f })
	x.adviseOnClasses()
}
