package execution

import (
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// handleOwnershipCall runs the calls that move attributes between owners, and the queries about them.
func (x *Execution) handleOwnershipCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_DivestUnconditionally:
		return nil, x.runOwnershipRequest(f, c.DivestUnconditionally, x.findOwnedAttribute, x.divestUnconditionally)
	case *pb.Call_DivestByNegotiation:
		return nil, x.runOwnershipRequest(f, c.DivestByNegotiation, x.findUnofferedAttribute, x.divestByNegotiation)
	case *pb.Call_ConfirmDivestiture:
		return nil, x.runOwnershipRequest(f, c.ConfirmDivestiture, x.findOfferedAttribute, x.confirmDivestiture)
	case *pb.Call_CancelDivestiture:
		return nil, x.runOwnershipRequest(f, withEmptyTag(c.CancelDivestiture), x.findOfferedAttribute, cancelDivestiture)
	case *pb.Call_DivestIfWanted:
		divested := &pb.OfHandles{Handles: &pb.Handles{}}
		return divested, x.runOwnershipRequest(f, c.DivestIfWanted, x.findOwnedAttribute, func(d ownershipRequest) error { return x.divestIfWanted(d, divested.Handles) })
	case *pb.Call_DenyRelease:
		return nil, x.runOwnershipRequest(f, c.DenyRelease, x.findOwnedAttribute, x.denyRelease)
	case *pb.Call_Acquire:
		return nil, x.runOwnershipRequest(f, c.Acquire, x.findKnownAttribute, func(d ownershipRequest) error { return x.requestAcquisition(d, true) })
	case *pb.Call_AcquireIfAvailable:
		return nil, x.runOwnershipRequest(f, c.AcquireIfAvailable, x.findKnownAttribute, func(d ownershipRequest) error { return x.requestAcquisition(d, false) })
	case *pb.Call_CancelAcquisition:
		return nil, x.runOwnershipRequest(f, withEmptyTag(c.CancelAcquisition), x.findRequestedAttribute, x.cancelAcquisition)
	case *pb.Call_QueryOwnership:
		return nil, x.queryOwnership(f, c.QueryOwnership)
	case *pb.Call_IsOwned:
		return x.isOwned(f, c.IsOwned)
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) isOwned(f *Federate, query *pb.HandlePair) (proto.Message, error) {
	o, k, err := x.findKnownObject(f, uint32(decodeHandle(query.First)))
	if err != nil {
		return nil, err
	}
	a, err := x.findKnownAttribute(o, k, decodeHandle(query.Second))
	return &pb.OfFlag{Flag: err == nil && f.ownsInView(o, a)}, err
}

// ownershipRequest is an ownership call with its handles resolved.
type ownershipRequest struct {
	federate   *Federate
	object     *object
	attributes []*attribute
	tag        string
}

func withEmptyTag(request *pb.HandleAndSet) *pb.SetAndTag {
	return &pb.SetAndTag{Handle: request.Handle, Set: request.Set}
}

// runOwnershipRequest acts on all of a request's attributes or on none. It blocks while a federate that knows the object is behind.
func (x *Execution) runOwnershipRequest(f *Federate, request *pb.SetAndTag, find attributeFinder, apply func(ownershipRequest) error) error {
	o, attributes, err := x.resolveAttributes(f, request.Handle, request.Set, find)
	for i := 0; err == nil && i < len(o.knownInstances); i++ {
		err = f.checkReceiverCapacity(o.knownInstances[i].federate)
	}
	if err != nil {
		return err
	}
	if len(request.Tag) > MaxOwnershipTagBytes {
		return exception.LimitExceeded.Errorf("a tag of %d bytes is over the limit of %d", len(request.Tag), MaxOwnershipTagBytes)
	}
	if o.dropped {
		request.Tag = nil // no federate receives the tag, and no limit would count it
	}
	defer x.refreshObject(o)
	return apply(ownershipRequest{f, o, attributes, string(request.Tag)})
}

// checkTagCapacity must precede a request whose tag is retained.
func (x *Execution) checkTagCapacity(request ownershipRequest) error {
	if request.tag != "" && x.objects.tagBytes+len(request.tag)*len(request.attributes) > HeldBytes {
		return exception.LimitExceeded.Errorf("the tags of pending transfers of ownership would come to more than %d bytes", HeldBytes)
	}
	return nil
}

func (x *Execution) queryOwnership(f *Federate, request *pb.HandleAndSet) error {
	o, attributes, err := x.resolveAttributes(f, request.Handle, request.Set, x.findKnownAttribute)
	var owners handleGroups[*Federate]
	for _, a := range attributes {
		owners.add(a.owner, a.handle)
	}
	for _, owned := range owners {
		x.sendCallback(f, newOwnershipCallback(owned.key, o.newHandleAndSet(owned.handles)))
	}
	return err
}

func newOwnershipCallback(owner *Federate, attributes *pb.HandleAndSet) *pb.Callback {
	switch {
	case owner == nil:
		return &pb.Callback{Callback: &pb.Callback_NotOwned{NotOwned: attributes}}
	case owner.isRTI():
		return &pb.Callback{Callback: &pb.Callback_OwnedByRti{OwnedByRti: attributes}}
	}
	return &pb.Callback{Callback: &pb.Callback_OwnedBy{OwnedBy: &pb.SetAndHandle{Handle: attributes.Handle, Set: attributes.Set, Other: wire.EncodeHandle(owner.Handle)}}}
}

// isRTI distinguishes the RTI's internal federate from joined federates, whose handles start at 1.
func (f *Federate) isRTI() bool { return f.Handle == 0 }

// describeAttribute names an attribute of o for error messages.
func (x *Execution) describeAttribute(o *object, a *attribute) string {
	return x.model.AttributeAt(a.handle).Name + " of " + o.name
}
