package execution

import (
	"slices"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// requestAcquisition records an acquisition of each attribute. One that requests release replaces an earlier "if available" acquisition.
func (x *Execution) requestAcquisition(request ownershipRequest, requestsRelease bool) error {
	if err := x.checkAcquisition(request, requestsRelease); err != nil {
		return err
	}
	for _, a := range request.attributes {
		if a.owner == request.federate { // the notification is pending
			continue
		}
		t, next := request.object.ensureTransfer(a), acquisition{federate: request.federate, tag: request.tag, requestsRelease: requestsRelease}
		if pending := t.findAcquisition(request.federate); pending == nil {
			t.acquisitions = append(t.acquisitions, next)
		} else if !pending.requestsRelease {
			*pending = next
		}
	}
	return nil
}

func (x *Execution) checkAcquisition(request ownershipRequest, requestsRelease bool) error {
	f, o := request.federate, request.object
	k := o.findKnownInstance(f)
	if len(k.getDeclaration().published) == 0 {
		return exception.ObjectClassNotPublished.Errorf("publish %s before acquiring any of %s", x.model.ObjectClassAt(k.class).Name, o.name)
	}
	for _, a := range request.attributes {
		switch pending := o.getTransfer(a).findAcquisition(f); {
		case !k.getDeclaration().published[a.handle]:
			return exception.AttributeNotPublished.Errorf("%s must publish %s to acquire it", f.Name, x.describeAttribute(o, a))
		case f.ownsInView(o, a):
			return exception.FederateOwnsAttributes.Errorf("%s already owns %s", f.Name, x.describeAttribute(o, a))
		case pending != nil && pending.requestsRelease && !requestsRelease:
			return exception.AttributeAlreadyBeingAcquired.Errorf("%s has already asked for %s", f.Name, x.describeAttribute(o, a))
		}
	}
	return x.checkTagCapacity(request)
}

// findRequestedAttribute returns an attribute whose release k has requested, if the
// acquisition is pending or k has not yet received its outcome.
func (x *Execution) findRequestedAttribute(o *object, k *knownInstance, h fom.Handle) (*attribute, error) {
	a, err := x.findKnownAttribute(o, k, h)
	if err != nil || k.federate.awaitsOutcome(o, a) {
		return a, err
	}
	if a.owner == k.federate {
		return nil, exception.AttributeAlreadyOwned.Errorf("%s already owns %s", k.federate.Name, x.describeAttribute(o, a))
	}
	if pending := o.getTransfer(a).findAcquisition(k.federate); pending == nil || !pending.requestsRelease {
		return nil, exception.AttributeAcquisitionWasNotRequested.Errorf("%s has not asked the owner for %s", k.federate.Name, x.describeAttribute(o, a))
	}
	return a, nil
}

func (x *Execution) cancelAcquisition(request ownershipRequest) error {
	var cancelled []fom.Handle
	for _, a := range request.attributes {
		if request.object.getTransfer(a).findAcquisition(request.federate) != nil { // otherwise the pending outcome is the answer
			request.object.ensureTransfer(a).removeAcquisition(request.federate)
			cancelled = append(cancelled, a.handle)
		}
	}
	if len(cancelled) > 0 {
		x.sendCallback(request.federate, &pb.Callback{Callback: &pb.Callback_AcquisitionCancelled{AcquisitionCancelled: request.object.newHandleAndSet(cancelled)}})
	}
	return nil
}

// checkNoPendingAcquisition fails if f knows o and is acquiring one of the selected attributes.
func (x *Execution) checkNoPendingAcquisition(f *Federate, o *object, isSelected func(fom.Handle) bool) error {
	i := slices.IndexFunc(o.transfers, func(t transfer) bool { return t.findAcquisition(f) != nil && isSelected(t.attribute) })
	if i < 0 || o.findKnownInstance(f) == nil {
		return nil
	}
	return exception.OwnershipAcquisitionPending.Errorf("%s is acquiring %s", f.Name, x.describeAttribute(o, o.findAttribute(o.transfers[i].attribute)))
}

func matchAnyAttribute(fom.Handle) bool { return true }
