package execution

import (
	"cmp"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// The ownership calls only record offers and acquisitions. The resulting transfers and callbacks
// are computed here whenever an object is refreshed, unless it is deleted.

// transfer is the state of an attribute that is being divested or acquired.
type transfer struct {
	attribute    fom.Handle
	offer        *offer
	acquisitions []acquisition // the first is the next owner
}

// offer lasts from a divestiture until there is a new owner. It is negotiated if the attribute is still owned.
type offer struct {
	tag             string
	notifiedHandles []uint32 // the federates that need no further RequestAssumption callback
	confirming      bool     // the owner has been asked to confirm
}

// acquisition is a pending ownership acquisition.
type acquisition struct {
	federate         *Federate
	tag              string
	requestsRelease  bool // false for an "if available" acquisition
	releaseRequested bool // the present owner has been asked to release
}

func (o *object) findTransferIndex(h fom.Handle) (int, bool) {
	return slices.BinarySearchFunc(o.transfers, h, func(t transfer, h fom.Handle) int { return cmp.Compare(t.attribute, h) })
}

// getTransfer returns a's transfer for reading, or the zero value if there is none.
func (o *object) getTransfer(a *attribute) transfer {
	if i, found := o.findTransferIndex(a.handle); found {
		return o.transfers[i]
	}
	return transfer{}
}

// ensureTransfer returns a's transfer for writing, and creates it if necessary. The pointer is valid until the next call.
func (o *object) ensureTransfer(a *attribute) *transfer {
	i, found := o.findTransferIndex(a.handle)
	if !found {
		o.transfers = slices.Insert(o.transfers, i, transfer{attribute: a.handle})
	}
	return &o.transfers[i]
}

// findAcquisition returns nil if f has none.
func (t transfer) findAcquisition(f *Federate) *acquisition {
	if i := slices.IndexFunc(t.acquisitions, func(pending acquisition) bool { return pending.federate == f }); i >= 0 {
		return &t.acquisitions[i]
	}
	return nil
}

func (t *transfer) removeAcquisition(f *Federate) {
	t.acquisitions = slices.DeleteFunc(t.acquisitions, func(pending acquisition) bool { return pending.federate == f })
}

// divestAttribute makes a unowned, and passes tag to the next owner. Call refreshObject afterwards.
func (x *Execution) divestAttribute(o *object, a *attribute, tag string) {
	t := o.ensureTransfer(a)
	t.offer = &offer{tag: tag, notifiedHandles: []uint32{a.owner.Handle}}
	if len(t.acquisitions) > 0 {
		t.acquisitions[0].tag = tag
	}
	x.setOwner(a, nil)
}

// resolveTransfers assigns each unowned attribute to its first acquirer, and notifies the owners of the other acquisitions.
func (x *Execution) resolveTransfers(o *object) {
	if len(o.transfers) == 0 {
		return
	}
	var notifications ownershipNotifications
	for i := 0; i < len(o.transfers) && !o.deleted; i++ {
		t := &o.transfers[i]
		a := o.findAttribute(t.attribute)
		if a.owner == nil && len(t.acquisitions) > 0 {
			notifications.add(ownershipNotification{kindAcquired, t.acquisitions[0].federate, t.acquisitions[0].tag}, a.handle)
			x.assignOwner(t, a, o.findKnownInstance(t.acquisitions[0].federate))
		}
		t.notifyOwner(a.owner, &notifications)
	}
	x.sendOwnershipNotifications(o, notifications)
	o.transfers = slices.DeleteFunc(o.transfers, func(t transfer) bool { return t.offer == nil && len(t.acquisitions) == 0 })
	x.objects.updateTagBytes(o)
}

// assignOwner makes k the owner of a and ends any offer. The other acquisitions stay pending, and k is notified of them later.
func (x *Execution) assignOwner(t *transfer, a *attribute, k *knownInstance) {
	t.offer = nil
	t.removeAcquisition(k.federate)
	for i := range t.acquisitions {
		t.acquisitions[i].releaseRequested = false
	}
	x.setOwner(a, k)
}

func (t *transfer) notifyOwner(owner *Federate, notifications *ownershipNotifications) {
	switch {
	case len(t.acquisitions) == 0:
	case t.offer == nil:
		t.rejectAcquisitions(notifications, func(pending acquisition) bool { return !pending.requestsRelease || owner.isRTI() })
		t.requestRelease(owner, notifications)
	case !t.offer.confirming:
		t.offer.confirming = true
		notifications.add(ownershipNotification{kindRequestConfirmation, owner, t.acquisitions[0].tag}, t.attribute)
	}
}

func (t *transfer) rejectAcquisitions(notifications *ownershipNotifications, isSelected func(acquisition) bool) {
	for _, pending := range t.acquisitions {
		if isSelected(pending) {
			notifications.add(ownershipNotification{kindUnavailable, pending.federate, pending.tag}, t.attribute)
		}
	}
	t.acquisitions = slices.DeleteFunc(t.acquisitions, isSelected)
}

func (t *transfer) requestRelease(owner *Federate, notifications *ownershipNotifications) {
	for i := range t.acquisitions {
		if pending := &t.acquisitions[i]; !pending.releaseRequested {
			pending.releaseRequested = true
			notifications.add(ownershipNotification{kindRequestRelease, owner, pending.tag}, t.attribute)
		}
	}
}

// requestAssumption notifies k, once, of each offered attribute that k publishes and no federate is acquiring.
func (x *Execution) requestAssumption(k *knownInstance, o *object) {
	if len(o.transfers) == 0 || o.deleted {
		return
	}
	var notifications ownershipNotifications
	for _, t := range o.transfers {
		if t.offer != nil && len(t.acquisitions) == 0 && k.getDeclaration().published[t.attribute] && !slices.Contains(t.offer.notifiedHandles, k.federate.Handle) {
			t.offer.notifiedHandles = append(t.offer.notifiedHandles, k.federate.Handle)
			notifications.add(ownershipNotification{kindRequestAssumption, k.federate, t.offer.tag}, t.attribute)
		}
	}
	x.sendOwnershipNotifications(o, notifications)
}

// clearOfferNotifications must be called when f no longer knows o.
func (o *object) clearOfferNotifications(f *Federate) {
	for _, t := range o.transfers {
		if t.offer != nil {
			t.offer.notifiedHandles = slices.DeleteFunc(t.offer.notifiedHandles, func(h uint32) bool { return h == f.Handle })
		}
	}
}

// updateTagBytes recomputes the total size of the tags in o's transfers.
func (t *objectTable) updateTagBytes(o *object) {
	if o.dropped {
		return
	}
	t.tagBytes, o.tagBytes = t.tagBytes-o.tagBytes, 0
	for _, transfer := range o.transfers {
		if transfer.offer != nil {
			o.tagBytes += len(transfer.offer.tag)
		}
		for _, pending := range transfer.acquisitions {
			o.tagBytes += len(pending.tag)
		}
	}
	t.tagBytes += o.tagBytes
}

// ownershipNotifications groups the attributes of one object into as few callbacks as possible.
type ownershipNotifications = handleGroups[ownershipNotification]

type ownershipNotification struct {
	kind     notificationKind
	receiver *Federate
	tag      string
}

type notificationKind int

const (
	kindAcquired notificationKind = iota
	kindUnavailable
	kindRequestConfirmation
	kindRequestRelease
	kindRequestAssumption
)

// sendOwnershipNotifications sorts by kind, so that a federate is notified of an
// acquisition before it is requested to release the attribute.
func (x *Execution) sendOwnershipNotifications(o *object, notifications ownershipNotifications) {
	slices.SortStableFunc(notifications, func(a, pending handleGroup[ownershipNotification]) int {
		return cmp.Compare(a.key.kind, pending.key.kind)
	})
	for _, n := range notifications {
		if receiver := n.key.receiver; !receiver.Resigned {
			if n.key.kind == kindAcquired || n.key.kind == kindUnavailable {
				receiver.view.recordOutcome(o, n.handles, n.key.kind == kindAcquired)
			}
			x.sendCallback(receiver, n.key.kind.newCallback(&pb.SetAndTag{Handle: wire.EncodeHandle(o.handle), Set: wire.EncodeHandles(n.handles), Tag: []byte(n.key.tag)}))
		}
	}
}

func (kind notificationKind) newCallback(attributes *pb.SetAndTag) *pb.Callback {
	switch kind {
	case kindAcquired:
		return &pb.Callback{Callback: &pb.Callback_Acquired{Acquired: attributes}}
	case kindUnavailable:
		return &pb.Callback{Callback: &pb.Callback_Unavailable{Unavailable: attributes}}
	case kindRequestConfirmation:
		return &pb.Callback{Callback: &pb.Callback_RequestDivestitureConfirmation{RequestDivestitureConfirmation: attributes}}
	case kindRequestRelease:
		return &pb.Callback{Callback: &pb.Callback_RequestRelease{RequestRelease: attributes}}
	}
	return &pb.Callback{Callback: &pb.Callback_RequestAssumption{RequestAssumption: attributes}}
}
