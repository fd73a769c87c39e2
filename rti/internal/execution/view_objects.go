package execution

import (
	"slices"

	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// copyFor returns a copy of a deleted object that only f knows. Calls on the copy are
// checked as usual and reach no other federate. It counts as dropped, because no table holds it.
func (o *object) copyFor(f *Federate) *object {
	index, _ := o.findKnownIndex(f)
	copied := *o
	copied.knownInstances = []knownInstance{{federate: f, class: o.knownInstances[index].class, discoveryIndex: o.knownInstances[index].discoveryIndex}}
	copied.attributes, copied.transfers = slices.Clone(o.attributes), slices.Clone(o.transfers)
	copied.associations, copied.locallyDeleted, copied.dropped = nil, false, true
	for i := range copied.transfers {
		t := &copied.transfers[i]
		t.acquisitions = slices.Clone(t.acquisitions)
		if t.offer != nil {
			t.offer = &offer{tag: t.offer.tag, confirming: t.offer.confirming}
		}
	}
	return &copied
}

func (v *view) recordRemoval(o *object) {
	v.sentCount++
	v.removed[o.handle], v.removedByName[o.name] = o, append(v.removedByName[o.name], o)
	v.addChange(pendingChange{index: v.sentCount, removed: o, message: timesync.Never})
}

func (v *view) applyRemoval(o *object) {
	if v.removed[o.handle] == o { // a retracted removal can be followed by another
		delete(v.removed, o.handle)
	}
	sameName := v.removedByName[o.name]
	sameName[0], v.removedByName[o.name] = nil, sameName[1:]
	if len(sameName) == 1 {
		delete(v.removedByName, o.name)
	}
}

// findViewedObject returns the object that f knows by name, or nil.
func (x *Execution) findViewedObject(f *Federate, name string) *object {
	o := x.objects.findByName(name)
	if removed := f.view.removedByName[name]; len(removed) > 0 {
		o = removed[0]
	}
	if o == nil || !o.findKnownInstance(f).hasDiscovered() {
		return nil
	}
	return o
}

// hasDiscovered reports whether k, which may be nil, has begun the callback by which it knows its object.
func (k *knownInstance) hasDiscovered() bool {
	return k != nil && (!k.federate.view.coversAll() || !k.federate.view.isPending(k.discoveryIndex))
}

// recordOutcome is called for a callback that ends the acquisition of attributes of o.
func (v *view) recordOutcome(o *object, attributes []fom.Handle, acquired bool) {
	if !v.coversAll() {
		return
	}
	index := v.countCallback()
	for _, h := range attributes {
		key := instanceAttribute{o.handle, h}
		v.outcomes[key] = acquisitionOutcome{index, acquired}
		v.addChange(pendingChange{index: index, attribute: key, message: timesync.Never})
	}
}

// awaitsOutcome reports whether an acquisition of a has ended, and f has not begun the callback that reports that.
func (f *Federate) awaitsOutcome(o *object, a *attribute) bool {
	return f.view.outcomes[instanceAttribute{o.handle, a.handle}].index != 0
}

// ownsInView reports whether f owns a and has been notified of that.
func (f *Federate) ownsInView(o *object, a *attribute) bool {
	return a.owner == f && !f.view.outcomes[instanceAttribute{o.handle, a.handle}].acquired
}
