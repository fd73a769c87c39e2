package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// A deleted object stays in the table while its deletion is queued for a receiver or can be retracted.

func (x *Execution) planDeletion(f *Federate, m *wire.Message) ([]messagePart, error) {
	o, _, err := x.findKnownObject(f, m.Object)
	if err != nil {
		return nil, err
	}
	if !o.isDeletableBy(f) {
		return nil, exception.DeletePrivilegeNotHeld.Errorf("%s does not own the privilege to delete %s", f.Name, o.name)
	}
	m.SentInOrder = f.sendsInOrder(m, o.findAttribute(privilegeToDelete).deliveryMode)
	return x.buildDeletionParts(f, o, m), nil
}

func (o *object) isDeletableBy(f *Federate) bool {
	return !o.deleted && o.findAttribute(privilegeToDelete).owner == f
}

func (x *Execution) buildDeletionParts(f *Federate, o *object, m *wire.Message) []messagePart {
	p := x.newPart(0, m)
	p.object = o
	for _, k := range o.knownInstances {
		if k.federate != f {
			p.receivers = append(p.receivers, k.federate)
		}
	}
	return x.parts[:1]
}

// finalizeDeletion is called for every message that is no longer referenced. If c is a deletion, it drops the object.
func (x *Execution) finalizeDeletion(c *messageContent) {
	if c.Kind == wire.Deletion && c.object.deleted {
		x.removeAssociations(c.object, func(regionAssociation) bool { return true })
		x.objects.drop(c.object)
	}
}

// undoDeletion restores o after its deletion has been retracted.
func (x *Execution) undoDeletion(o *object) {
	o.deleted = false
	for i := range o.knownInstances {
		o.knownInstances[i].removed = false
	}
	x.refreshObject(o)
}

func (x *Execution) deleteObjectLocally(f *Federate, h *pb.Handle) error {
	o, _, err := x.findKnownObject(f, uint32(decodeHandle(h)))
	if err != nil {
		return err
	}
	if err := x.checkNoPendingAcquisition(f, o, matchAnyAttribute); err != nil {
		return err
	}
	if o.hasAttributeOwnedBy(f) {
		return exception.FederateOwnsAttributes.Errorf("%s owns attributes of %s", f.Name, o.name)
	}
	o.removeKnownInstance(f)
	x.removeFederateAssociations(o, f)
	o.locallyDeleted = true
	x.adviseOwners(o)
	return nil
}

// deleteObjectsOf deletes, in receive order, every object that f has the privilege to delete. It ignores backpressure.
func (x *Execution) deleteObjectsOf(f *Federate) {
	for o := range x.objects.all {
		if o.isDeletableBy(f) {
			x.distributeParts(f, x.buildDeletionParts(f, o, &wire.Message{Kind: wire.Deletion, Object: o.handle}))
		}
	}
}
