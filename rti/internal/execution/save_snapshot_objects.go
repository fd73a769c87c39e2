package execution

import (
	"maps"
	"slices"
	"time"

	sv "github.com/rtid/rtid/proto/rtid/save/v1"
)

func (x *Execution) saveObjects(snapshot *Snapshot) {
	s, now := snapshot.state, x.Clock()
	s.LastObject = x.objects.lastHandle
	for o := range x.objects.all {
		if o.handle < firstMOMHandle {
			snapshot.objects = append(snapshot.objects, snapshot.encodeItem(saveObject(o, now)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(x.reservedNames)) {
		s.Reserved = append(s.Reserved, &sv.Name{Handle: x.reservedNames[name].Handle, Name: name})
	}
}

func (l *loader) loadObjects(s *sv.Federation, objects [][]byte) {
	requireValid(len(objects) <= MaxObjects && len(s.Reserved) <= MaxObjects && s.LastObject < firstMOMHandle, "the number of objects")
	now, saved := l.Clock(), new(sv.Object)
	for _, item := range objects {
		decodeItem(item, saved)
		requireValid(saved.Handle > l.objects.lastHandle && saved.Handle <= s.LastObject && l.objects.findByName(saved.Name) == nil, "an object's handle or name")
		requireValid(l.objects.attributeCount < MaxAttributes, "the number of attributes")
		l.objects.lastHandle = saved.Handle
		l.objects.add(l.loadObject(saved, now))
	}
	l.objects.lastHandle = s.LastObject
	for _, name := range s.Reserved {
		l.reservedNames[name.Name] = l.requireFederate(name.Handle)
	}
}

func saveObject(o *object, now time.Time) *sv.Object {
	return &sv.Object{
		Handle: o.handle, Class: uint32(o.class), Name: o.name, Registrar: o.registrar, Key: o.digestKey, Forgotten: o.locallyDeleted, Deleted: o.deleted,
		Attributes: mapSlice(o.attributes, saveAttribute), KnownInstances: mapSlice(o.knownInstances, func(k knownInstance) *sv.KnownInstance { return saveKnownInstance(k, now) }),
		Transfers: mapSlice(o.transfers, saveTransfer), Ties: mapSlice(o.associations, saveObjectAssociation),
	}
}

func (l *loader) loadObject(s *sv.Object, now time.Time) *object {
	o := &object{handle: s.Handle, class: l.objectClasses.translate(s.Class), name: s.Name, registrar: s.Registrar, digestKey: s.Key, locallyDeleted: s.Forgotten, deleted: s.Deleted}
	o.attributes = slices.Clone(l.getAttributeTemplate(o.class))
	o.knownInstances = slices.Grow(o.knownInstances, len(s.KnownInstances))
	for i, saved := range s.KnownInstances {
		k := l.loadKnownInstance(saved, now)
		requireValid(isSameOrSubclass(l.model.ObjectClassAt(o.class), k.class) && (i == 0 || s.KnownInstances[i-1].Federate < saved.Federate), "who knows an object")
		requireValid(o.deleted || !k.removed, "an object's removal")
		o.knownInstances = append(o.knownInstances, k)
	}
	for _, saved := range s.Attributes {
		l.loadAttribute(o, saved)
	}
	l.loadTransfers(o, s.Transfers)
	l.loadObjectAssociations(o, s.Ties)
	return o
}

func saveAttribute(a attribute) *sv.Attribute {
	return &sv.Attribute{Handle: uint32(a.handle), DeliveryMode: saveDeliveryMode(a.deliveryMode), Owner: getFederateHandle(a.owner), Advised: a.advisedRate}
}

func (l *loader) loadAttribute(o *object, s *sv.Attribute) {
	a := l.requireAttribute(o, s.Handle)
	a.deliveryMode, a.advisedRate = loadDeliveryMode(s.DeliveryMode), s.Advised
	if s.Owner != 0 {
		a.owner = l.requireKnowingFederate(o, s.Owner)
	}
}

func (l *loader) requireAttribute(o *object, saved uint32) *attribute {
	a := o.findAttribute(l.attributes.translate(saved))
	requireValid(a != nil, "an object's attribute")
	return a
}

func (l *loader) requireKnowingFederate(o *object, handle uint32) *Federate {
	_, known := o.findKnownIndex(l.requireFederate(handle))
	requireValid(known, "who owns or bids for an attribute")
	return l.requireFederate(handle)
}

func saveTransfer(t transfer) *sv.Transfer {
	s := &sv.Transfer{Attribute: uint32(t.attribute)}
	if t.offer != nil {
		s.Offer = &sv.Offer{Tag: []byte(t.offer.tag), Notified: slices.Clone(t.offer.notifiedHandles), Confirming: t.offer.confirming}
	}
	for _, b := range t.acquisitions {
		s.Bids = append(s.Bids, &sv.Bid{Federate: b.federate.Handle, Tag: []byte(b.tag), Firm: b.requestsRelease, Relayed: b.releaseRequested})
	}
	return s
}

func (l *loader) loadTransfers(o *object, saved []*sv.Transfer) {
	for _, s := range saved {
		t := o.ensureTransfer(l.requireAttribute(o, s.Attribute))
		if s.Offer != nil {
			t.offer = &offer{tag: string(s.Offer.Tag), notifiedHandles: slices.Clone(s.Offer.Notified), confirming: s.Offer.Confirming}
		}
		for _, b := range s.Bids {
			t.acquisitions = append(t.acquisitions, acquisition{federate: l.requireKnowingFederate(o, b.Federate), tag: string(b.Tag), requestsRelease: b.Firm, releaseRequested: b.Relayed})
		}
	}
	l.objects.updateTagBytes(o)
}

// saveKnownInstance stores ages instead of times, because wall-clock times are not comparable across runs or hosts.
func saveKnownInstance(k knownInstance, now time.Time) *sv.KnownInstance {
	return &sv.KnownInstance{
		Federate: k.federate.Handle, Class: uint32(k.class), Removed: k.removed, InScope: mapSlice(k.inScope, saveHandle),
		Reflected:  saveMap(k.lastReflected, func(at time.Time) int64 { return int64(now.Sub(at)) }),
		HasUpdated: k.counted[outbound], HasReflected: k.counted[inbound],
	}
}

func (l *loader) loadKnownInstance(s *sv.KnownInstance, now time.Time) knownInstance {
	k := knownInstance{federate: l.requireFederate(s.Federate), class: l.objectClasses.translate(s.Class), removed: s.Removed, inScope: l.attributes.translateAll(s.InScope)}
	k.counted[outbound], k.counted[inbound] = s.HasUpdated, s.HasReflected
	if len(s.Reflected) > 0 {
		k.lastReflected = loadMap(s.Reflected, l.attributes, func(age int64) time.Time { return now.Add(-time.Duration(age)) })
	}
	return k
}
