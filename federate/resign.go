package federate

import (
	"context"

	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// ResignAction specifies what the RTI does with the objects and acquisitions of a federate that resigns.
type ResignAction int32

// The resign actions. Cancel applies to pending acquisitions, Delete to the objects that the federate has the
// privilege to delete, and Divest to all attributes that the federate still owns.
const (
	DivestAttributes           = ResignAction(pb.ResignAction_RESIGN_ACTION_DIVEST)
	DeleteObjects              = ResignAction(pb.ResignAction_RESIGN_ACTION_DELETE)
	CancelAcquisitions         = ResignAction(pb.ResignAction_RESIGN_ACTION_CANCEL)
	DeleteThenDivest           = ResignAction(pb.ResignAction_RESIGN_ACTION_DELETE_THEN_DIVEST)
	CancelThenDeleteThenDivest = ResignAction(pb.ResignAction_RESIGN_ACTION_CANCEL_THEN_DELETE_THEN_DIVEST)
	NoAction                   = ResignAction(pb.ResignAction_RESIGN_ACTION_NONE)
)

func (a ResignAction) toMessage() *pb.OfResignAction {
	return &pb.OfResignAction{Action: pb.ResignAction(a)}
}

// ResignWith is like [Federate.Resign], which uses CancelThenDeleteThenDivest. If action would leave the federate
// owning or acquiring attributes, the RTI rejects the call, and the federate stays joined and connected.
func (f *Federate) ResignWith(ctx context.Context, action ResignAction) error {
	resigned := make(chan struct{})
	err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_Resign{Resign: action.toMessage()}}, nil, func() { close(resigned) })
	select {
	case <-resigned:
		f.conn.close(ctx)
	default:
	}
	return err
}

// SetAutomaticResign sets the action that the RTI applies if the federate is lost. The object model specifies the default.
func (f *Federate) SetAutomaticResign(ctx context.Context, action ResignAction) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_SetAutomaticResign{SetAutomaticResign: action.toMessage()}}, nil, nil)
}

// AutomaticResign queries the action that the RTI applies if the federate is lost.
func (f *Federate) AutomaticResign(ctx context.Context) (ResignAction, error) {
	var result pb.OfResignAction
	if err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_GetAutomaticResign{GetAutomaticResign: &pb.Empty{}}}, &result, nil); err != nil {
		return 0, err
	}
	return ResignAction(result.Action), nil
}
