package execution

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rtid/rtid/internal/base/densemap"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// objectTable holds the objects, deleted ones too until they are dropped.
type objectTable struct {
	list           []*object // by handle, with some that were dropped
	byHandle       densemap.Map[object]
	byName         map[string]*object // excludes objects whose names are derived from their handles
	lastHandle     uint32
	attributeCount int // of all objects
	tagBytes       int // of all their transfers
}

func (t *objectTable) add(o *object) {
	if t.byName == nil {
		t.byName = map[string]*object{}
	}
	if wire.ParseObjectName(o.name) != o.handle {
		t.byName[o.name] = o
	}
	t.byHandle.Put(o.handle, o)
	t.list, t.attributeCount = append(t.list, o), t.attributeCount+len(o.attributes)
}

// findByName returns nil if no object has the name.
func (t *objectTable) findByName(name string) *object {
	if o := t.byHandle.Get(wire.ParseObjectName(name)); o != nil && o.name == name {
		return o
	}
	return t.byName[name]
}

func (t *objectTable) drop(o *object) {
	t.byHandle.Delete(o.handle)
	delete(t.byName, o.name)
	t.attributeCount -= len(o.attributes)
	o.transfers = nil
	t.updateTagBytes(o)
	o.dropped, o.knownInstances = true, nil
	if len(t.list) > 2*t.byHandle.Len() {
		t.list = slices.Collect(t.all)
	}
}

// all yields the objects in the order of registration. They may be dropped meanwhile.
func (t *objectTable) all(yield func(*object) bool) {
	for _, o := range t.list {
		if !o.dropped && !yield(o) {
			return
		}
	}
}

// iterateInstances yields the objects of a class and of its subclasses.
func (x *Execution) iterateInstances(class fom.Handle) iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for o := range x.objects.all {
			if isSameOrSubclass(x.model.ObjectClassAt(o.class), class) && !yield(o) {
				return
			}
		}
	}
}

// iterateKnownAs yields the objects that f knows as class, including those whose removal f has received.
func (x *Execution) iterateKnownAs(f *Federate, class fom.Handle) iter.Seq2[*object, *knownInstance] {
	return func(yield func(*object, *knownInstance) bool) {
		for o := range x.objects.all {
			if i, known := o.findKnownIndex(f); known && o.knownInstances[i].class == class && !yield(o, &o.knownInstances[i]) {
				return
			}
		}
	}
}

func isSameOrSubclass(class *fom.ObjectClass, ancestor fom.Handle) bool {
	return class != nil && (class.Handle == ancestor || isSameOrSubclass(class.Parent, ancestor))
}

// getAttributeTemplate returns the unowned attributes of a new instance. The caller must not modify them.
func (x *Execution) getAttributeTemplate(class fom.Handle) []attribute {
	template := x.attributeTemplates[class]
	if template == nil {
		for _, field := range x.model.ObjectClassAt(class).Attributes() {
			template = append(template, attribute{handle: field.Handle, deliveryMode: newDeliveryMode(field.Delivery)})
		}
		slices.SortFunc(template, func(a, b attribute) int { return cmp.Compare(a.handle, b.handle) })
		x.attributeTemplates[class] = template
	}
	return template
}

// extendObjects adds a new module's attributes to the existing objects. An added handle may be below
// existing ones, if the module declares a subclass's attribute in a superclass.
func (x *Execution) extendObjects() {
	clear(x.attributeTemplates)
	for o := range x.objects.all {
		template := x.getAttributeTemplate(o.class)
		x.objects.attributeCount += len(template) - len(o.attributes)
		for i, a := range template {
			if i == len(o.attributes) || o.attributes[i].handle != a.handle {
				o.attributes = slices.Insert(o.attributes, i, a)
			}
		}
	}
}

// handleGroups groups handles by key, in the order of each key's first occurrence.
type handleGroups[K comparable] []handleGroup[K]

type handleGroup[K comparable] struct {
	key     K
	handles []fom.Handle
}

func (g *handleGroups[K]) add(key K, h fom.Handle) {
	i := slices.IndexFunc(*g, func(other handleGroup[K]) bool { return other.key == key })
	if i < 0 {
		i, *g = len(*g), append(*g, handleGroup[K]{key: key})
	}
	(*g)[i].handles = append((*g)[i].handles, h)
}

// decodeHandleSet returns the handles of set, sorted and deduplicated.
func decodeHandleSet(set *pb.Handles) (handles []fom.Handle) {
	for _, h := range set.GetHandles() {
		handles = append(handles, decodeHandle(h))
	}
	slices.Sort(handles)
	return slices.Compact(handles)
}

func (o *object) newHandleAndSet(handles []fom.Handle) *pb.HandleAndSet {
	return &pb.HandleAndSet{Handle: wire.EncodeHandle(o.handle), Set: wire.EncodeHandles(handles)}
}
