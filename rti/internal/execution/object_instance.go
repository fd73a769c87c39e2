package execution

import (
	"slices"
	"sort"
	"time"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// privilegeToDelete is HLAprivilegeToDeleteObject, the first attribute of every model.
const privilegeToDelete fom.Handle = 1

// object is an object instance.
type object struct {
	handle         uint32
	class          fom.Handle // as registered
	name           string
	registrar      uint32              // the registering federate's handle, which remains after it resigns
	digestKey      uint64              // identifies the object in the digest
	attributes     []attribute         // all that its class has, by handle
	knownInstances []knownInstance     // sorted by federate handle; includes every owner
	transfers      []transfer          // by attribute
	tagBytes       int                 // of the transfers; see updateTagBytes
	associations   []regionAssociation // in the order of compareAssociations
	locallyDeleted bool                // a federate has deleted the object locally, and may discover it again
	deleted        bool
	dropped        bool // from the table
}

// attribute is an instance attribute.
type attribute struct {
	handle fom.Handle
	deliveryMode
	owner       *Federate // nil if unowned; see setOwner
	advisedRate string    // the rate at which the owner was advised to turn updates on, or empty
}

// knownInstance is the state of an object at one federate that has registered or discovered it.
type knownInstance struct {
	federate      *Federate
	class         fom.Handle // the known class
	removed       bool       // the deletion has been delivered
	counted       [2]bool    // by direction: the MOM has counted the object as updated or reflected
	inScope       []fom.Handle
	lastReflected map[fom.Handle]time.Time // the last reflection of each rate-limited attribute

	discoveryIndex uint64 // of the discovery in the federate's view, or 0
}

func (k *knownInstance) getDeclaration() *objectDeclaration {
	return k.federate.getObjectDeclaration(k.class)
}

// findAttribute returns nil if the object has no such attribute.
func (o *object) findAttribute(h fom.Handle) *attribute {
	for list := o.attributes; len(list) > 0; {
		switch middle := len(list) / 2; {
		case list[middle].handle < h:
			list = list[middle+1:]
		case list[middle].handle > h:
			list = list[:middle]
		default:
			return &list[middle]
		}
	}
	return nil
}

func (o *object) hasAttributeOwnedBy(f *Federate) bool {
	return slices.ContainsFunc(o.attributes, func(a attribute) bool { return a.owner == f })
}

func (o *object) findKnownIndex(f *Federate) (int, bool) {
	index := sort.Search(len(o.knownInstances), func(i int) bool { return o.knownInstances[i].federate.Handle >= f.Handle })
	return index, index < len(o.knownInstances) && o.knownInstances[index].federate.Handle == f.Handle
}

// findKnownInstance returns nil if f does not know the object. The pointer is valid until o.knownInstances changes.
func (o *object) findKnownInstance(f *Federate) *knownInstance {
	if i, found := o.findKnownIndex(f); found && !o.knownInstances[i].removed {
		return &o.knownInstances[i]
	}
	return nil
}

func (o *object) addKnownInstance(k knownInstance) {
	i, _ := o.findKnownIndex(k.federate)
	o.knownInstances = slices.Insert(o.knownInstances, i, k)
}

func (o *object) removeKnownInstance(f *Federate) bool {
	i, found := o.findKnownIndex(f)
	if found {
		o.knownInstances = slices.Delete(o.knownInstances, i, i+1)
		o.clearOfferNotifications(f)
	}
	return found
}

// setOwner assigns a to k's federate, with that federate's default delivery mode, or
// makes a unowned if k is nil. Call refreshObject afterwards.
func (x *Execution) setOwner(a *attribute, k *knownInstance) {
	field := x.model.AttributeAt(a.handle)
	a.owner, a.deliveryMode, a.advisedRate = nil, newDeliveryMode(field.Delivery), ""
	if k != nil {
		a.owner, a.deliveryMode = k.federate, k.getDeclaration().getDeliveryMode(field)
	}
}

// releaseOwnership ends f's ownership and pending acquisitions of the selected attributes.
func (x *Execution) releaseOwnership(f *Federate, o *object, isSelected func(fom.Handle) bool) {
	changed := false
	for i := range o.attributes {
		if a := &o.attributes[i]; a.owner == f && isSelected(a.handle) {
			x.divestAttribute(o, a, "")
			changed = true
		}
	}
	for i := range o.transfers {
		if t := &o.transfers[i]; t.findAcquisition(f) != nil && isSelected(t.attribute) {
			t.removeAcquisition(f)
			changed = true
		}
	}
	if changed {
		x.refreshObject(o)
	}
}

// findKnownObject returns an object that f knows. If the removal callback has been sent but has not begun, the result is a private copy.
func (x *Execution) findKnownObject(f *Federate, handle uint32) (*object, *knownInstance, error) {
	if o := x.objects.byHandle.Get(handle); o != nil {
		if k := o.findKnownInstance(f); k != nil {
			return o, k, nil
		}
	}
	if o := f.view.removed[handle]; o != nil && o.findKnownInstance(f) != nil {
		return o, o.findKnownInstance(f), nil
	}
	return nil, nil, newUnknownObjectError(f, handle)
}

func newUnknownObjectError(f *Federate, handle uint32) error {
	return exception.ObjectInstanceNotKnown.Errorf("%s knows no object with the handle %d", f.Name, handle)
}

// findKnownAttribute finds an attribute of the class as which k knows o. A removed object lacks those that a later module has added.
func (x *Execution) findKnownAttribute(o *object, k *knownInstance, h fom.Handle) (*attribute, error) {
	if class := x.model.ObjectClassAt(k.class); class.AttributeAt(h) == nil || o.findAttribute(h) == nil {
		return nil, newUndefinedAttributeError(class, h)
	}
	return o.findAttribute(h), nil
}

func (x *Execution) findOwnedAttribute(o *object, k *knownInstance, h fom.Handle) (*attribute, error) {
	if a := o.findAttribute(h); a != nil && a.owner == k.federate {
		return a, nil
	}
	if _, err := x.findKnownAttribute(o, k, h); err != nil {
		return nil, err
	}
	return nil, exception.AttributeNotOwned.Errorf("%s does not own %s of %s", k.federate.Name, x.model.AttributeAt(h).Name, o.name)
}

// attributeFinder is findKnownAttribute, or a variant with further preconditions.
type attributeFinder func(*object, *knownInstance, fom.Handle) (*attribute, error)

// resolveAttributes resolves a call's object and set.
func (x *Execution) resolveAttributes(f *Federate, handle *pb.Handle, set *pb.Handles, find attributeFinder) (*object, []*attribute, error) {
	o, k, err := x.findKnownObject(f, uint32(decodeHandle(handle)))
	if err != nil {
		return nil, nil, err
	}
	var attributes []*attribute
	for _, h := range decodeHandleSet(set) {
		a, err := find(o, k, h)
		if err != nil {
			return nil, nil, err
		}
		attributes = append(attributes, a)
	}
	return o, attributes, nil
}
