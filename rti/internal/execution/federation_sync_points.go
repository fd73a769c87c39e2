package execution

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// syncPoint is a synchronization point that has not been reached yet.
type syncPoint struct {
	label     string
	tag       []byte
	open      bool // to late joiners
	federates []*Federate
	awaited   map[*Federate]bool
	failed    []*pb.Handle
}

// handleSyncPointCall runs the calls on synchronization points.
func (x *Execution) handleSyncPointCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_RegisterPoint:
		return nil, x.registerPoint(f, c.RegisterPoint)
	case *pb.Call_RegisterPointWithSet:
		return nil, x.registerPoint(f, c.RegisterPointWithSet)
	case *pb.Call_AchievePoint:
		return nil, x.achievePoint(f, c.AchievePoint)
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) registerPoint(f *Federate, request *pb.RegisterPoint) error {
	if err := x.checkPoint(request); err != nil {
		return err
	}
	federates, allJoined := x.resolveSyncSet(request.Federates.GetHandles())
	switch {
	case x.findPoint(request.Label) != nil:
		x.rejectPoint(f, request.Label, pb.PointRefused_REASON_LABEL_NOT_UNIQUE)
	case !allJoined:
		x.rejectPoint(f, request.Label, pb.PointRefused_REASON_MEMBER_NOT_JOINED)
	default:
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_PointRegistered{PointRegistered: &pb.OfName{Name: request.Label}}})
		p := &syncPoint{label: request.Label, tag: request.Tag, open: len(request.Federates.GetHandles()) == 0, awaited: map[*Federate]bool{}}
		x.syncPoints = append(x.syncPoints, p)
		for _, federate := range federates {
			x.announcePoint(p, federate)
		}
	}
	return nil
}

func (x *Execution) checkPoint(request *pb.RegisterPoint) error {
	if len(x.syncPoints) >= MaxPoints {
		return exception.LimitExceeded.Errorf("the limit of %d open synchronization points is reached", MaxPoints)
	}
	if len(request.Tag) > validate.MaxPointTagBytes {
		return exception.LimitExceeded.Errorf("a tag of %d bytes is over the limit of %d", len(request.Tag), validate.MaxPointTagBytes)
	}
	return validate.Text("label", request.Label)
}

func (x *Execution) resolveSyncSet(handles []*pb.Handle) (federates []*Federate, allJoined bool) {
	named := map[uint32]bool{}
	for _, h := range handles {
		named[wire.ParseHandle(h.GetData())] = true
	}
	for _, f := range x.federates {
		if len(named) == 0 || named[f.Handle] {
			federates = append(federates, f)
		}
	}
	return federates, len(federates) >= len(named)
}

func (x *Execution) rejectPoint(f *Federate, label string, reason pb.PointRefused_Reason) {
	x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_PointRefused{PointRefused: &pb.PointRefused{Label: label, Reason: reason}}})
}

func (x *Execution) announcePoint(p *syncPoint, f *Federate) {
	p.federates, p.awaited[f] = append(p.federates, f), true
	x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_PointAnnounced{PointAnnounced: &pb.PointAnnounced{Label: p.label, Tag: p.tag}}})
}

func (x *Execution) announceOpenPoints(f *Federate) {
	for _, p := range x.syncPoints {
		if p.open {
			x.announcePoint(p, f)
		}
	}
}

func (x *Execution) achievePoint(f *Federate, request *pb.AchievePoint) error {
	p := x.findPoint(request.Label)
	if p == nil || !p.awaited[f] {
		return exception.SynchronizationPointLabelNotAnnounced.Errorf("no point %.256q waits for this federate", request.Label)
	}
	delete(p.awaited, f)
	if !request.Successfully {
		p.failed = append(p.failed, wire.EncodeHandle(f.Handle))
	}
	x.completePoints()
	return nil
}

func (x *Execution) removeFromPoints(f *Federate) {
	for _, p := range x.syncPoints {
		delete(p.awaited, f)
		p.federates = slices.DeleteFunc(p.federates, func(federate *Federate) bool { return federate == f })
	}
	x.completePoints()
}

func (x *Execution) completePoints() {
	for _, p := range x.syncPoints {
		if !p.isSynchronized() {
			continue
		}
		reached := &pb.PointReached{Label: p.label, Failed: &pb.Handles{Handles: p.failed}}
		for _, federate := range p.federates {
			x.sendCallback(federate, &pb.Callback{Callback: &pb.Callback_PointReached{PointReached: reached}})
		}
	}
	x.syncPoints = slices.DeleteFunc(x.syncPoints, (*syncPoint).isSynchronized)
}

func (p *syncPoint) isSynchronized() bool { return len(p.awaited) == 0 }

func (x *Execution) findPoint(label string) *syncPoint {
	if i := slices.IndexFunc(x.syncPoints, func(p *syncPoint) bool { return p.label == label }); i >= 0 {
		return x.syncPoints[i]
	}
	return nil
}
