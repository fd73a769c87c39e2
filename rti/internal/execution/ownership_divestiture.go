package execution

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// findUnofferedAttribute returns an attribute that k owns and is not divesting.
func (x *Execution) findUnofferedAttribute(o *object, k *knownInstance, h fom.Handle) (*attribute, error) {
	a, err := x.findOwnedAttribute(o, k, h)
	if err == nil && o.getTransfer(a).offer != nil {
		return nil, exception.AttributeAlreadyBeingDivested.Errorf("%s already offers %s", k.federate.Name, x.describeAttribute(o, a))
	}
	return a, err
}

// findOfferedAttribute returns an attribute that k owns and is divesting by negotiation.
func (x *Execution) findOfferedAttribute(o *object, k *knownInstance, h fom.Handle) (*attribute, error) {
	a, err := x.findOwnedAttribute(o, k, h)
	if err == nil && o.getTransfer(a).offer == nil {
		return nil, exception.AttributeDivestitureWasNotRequested.Errorf("%s does not offer %s", k.federate.Name, x.describeAttribute(o, a))
	}
	return a, err
}

func (x *Execution) divestUnconditionally(request ownershipRequest) error {
	if err := x.checkTagCapacity(request); err != nil {
		return err
	}
	for _, a := range request.attributes {
		x.divestAttribute(request.object, a, request.tag)
	}
	return nil
}

func (x *Execution) divestByNegotiation(request ownershipRequest) error {
	if err := x.checkTagCapacity(request); err != nil {
		return err
	}
	for _, a := range request.attributes {
		request.object.ensureTransfer(a).offer = &offer{tag: request.tag, notifiedHandles: []uint32{request.federate.Handle}}
	}
	return nil
}

// confirmDivestiture fails if an attribute no longer has a pending acquisition. The owner then
// gets a new confirmation request for the attributes that still have one.
func (x *Execution) confirmDivestiture(request ownershipRequest) error {
	i := slices.IndexFunc(request.attributes, func(a *attribute) bool { return len(request.object.getTransfer(a).acquisitions) == 0 })
	if i < 0 {
		return x.divestUnconditionally(request)
	}
	request.clearConfirmationRequests()
	return exception.NoAcquisitionPending.Errorf("nobody wants %s", x.describeAttribute(request.object, request.attributes[i]))
}

// clearConfirmationRequests records that the owner has responded to any request to confirm the divestiture.
func (request ownershipRequest) clearConfirmationRequests() {
	for _, a := range request.attributes {
		if offer := request.object.getTransfer(a).offer; offer != nil {
			offer.confirming = false
		}
	}
}

func (x *Execution) divestIfWanted(request ownershipRequest, divested *pb.Handles) error {
	request.clearConfirmationRequests()
	request.attributes = slices.DeleteFunc(request.attributes, func(a *attribute) bool { return len(request.object.getTransfer(a).acquisitions) == 0 })
	for _, a := range request.attributes {
		divested.Handles = append(divested.Handles, wire.EncodeHandle(a.handle))
	}
	return x.divestUnconditionally(request)
}

func cancelDivestiture(request ownershipRequest) error {
	for _, a := range request.attributes {
		request.object.ensureTransfer(a).offer = nil
	}
	return nil
}

// denyRelease ends every pending acquisition. A federate that has received the object's removal is not notified.
func (x *Execution) denyRelease(request ownershipRequest) error {
	var notifications ownershipNotifications
	for _, a := range request.attributes {
		t := request.object.ensureTransfer(a)
		for _, pending := range t.acquisitions {
			if request.object.findKnownInstance(pending.federate) != nil {
				notifications.add(ownershipNotification{kindUnavailable, pending.federate, request.tag}, a.handle)
			}
		}
		t.acquisitions = nil
	}
	request.clearConfirmationRequests()
	x.sendOwnershipNotifications(request.object, notifications)
	return nil
}
