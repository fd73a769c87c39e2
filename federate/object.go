package federate

import (
	"cmp"
	"context"
	"errors"

	"github.com/rtid/rtid/internal/base/densemap"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Object is an object instance that the federate has registered or discovered. A known instance has exactly one *Object.
type Object struct {
	// Data is for the program's own use.
	Data any

	class  *ObjectClass
	handle uint32
	name   string
}

// Name returns the instance name, which is unique in the federation.
func (o *Object) Name() string { return o.name }

// Class returns the object's known class at this federate.
func (o *Object) Class() *ObjectClass { return o.class }

// Change is an update or a removal of an object. The value and its byte slices are valid only until the handler returns.
type Change struct {
	message
	object *Object
}

// Object returns the object that changed.
func (c *Change) Object() *Object { return c.object }

// minRetractableRemovals is the minimum number of recent removals that can be retracted.
const minRetractableRemovals = 1 << 16

// objectTable holds a federate's object classes, known instances and object handlers.
type objectTable struct {
	classes map[uint32]*ObjectClass
	known   densemap.Map[Object]
	change  Change // reused for every handler call

	removed, previousRemoved map[wire.Retraction]*Object
	removalCount             uint64 // the number of dispatched removal callbacks

	onUpdateRequest func(*Object, []Attribute, []byte)
	directed        map[directedKey]*directedSubscription
	advisories      Advisories
	transfers       Transfers
}

func newObjectTable() objectTable {
	return objectTable{
		classes: map[uint32]*ObjectClass{},
		removed: map[wire.Retraction]*Object{}, directed: map[directedKey]*directedSubscription{},
	}
}

func (s *objectTable) add(class *ObjectClass, handle uint32, name string) *Object {
	o := &Object{class: class, handle: handle, name: name}
	s.known.Put(handle, o)
	return o
}

// remove deletes o from the known objects, but retains o if the deletion can be retracted.
func (s *objectTable) remove(o *Object, deletion *wire.Message) {
	s.known.Delete(o.handle)
	if !deletion.SentInOrder {
		return
	}
	if len(s.removed) == minRetractableRemovals {
		s.removed, s.previousRemoved = map[wire.Retraction]*Object{}, s.removed
	}
	s.removed[deletion.Retraction] = o
}

// undoRemoval reinstates the object that the retracted message removed, if any.
func (s *objectTable) undoRemoval(message wire.Retraction) {
	if o := cmp.Or(s.removed[message], s.previousRemoved[message]); o != nil {
		s.known.Put(o.handle, o)
	}
}

// Object returns the known object of that name.
func (f *Federate) Object(ctx context.Context, name string) (*Object, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	var result pb.OfHandle
	if err := f.conn.call(ctx, &pb.Call{Call: &pb.Call_GetObjectHandle{GetObjectHandle: &pb.OfName{Name: name}}}, &result, nil); err != nil {
		return nil, err
	}
	if o := f.objects.known.Get(decodeHandle(result.Handle)); o != nil {
		return o, nil
	}
	return nil, exception.ObjectInstanceNotKnown.Errorf("the discovery of %q has not been received yet", name)
}

// Update sends new values of attributes that the federate owns, in receive order.
// Update blocks only under backpressure from a slow receiver.
func (f *Federate) Update(ctx context.Context, o *Object, values ...Value) error {
	_, err := f.sendValues(ctx, nil, &wire.Message{Kind: wire.Update, Object: o.handle}, values)
	return err
}

// UpdateAt sends values with timestamp t. Attributes with timestamp order are delivered as by [Federate.SendAt].
func (f *Federate) UpdateAt(ctx context.Context, o *Object, t Time, values ...Value) (Retraction, error) {
	return f.sendValues(ctx, nil, &wire.Message{Kind: wire.Update, Object: o.handle, Timed: true, Time: f.normalizeTime(t)}, values)
}

// Delete removes an object from the federation, in receive order. The tag may be nil.
func (f *Federate) Delete(ctx context.Context, o *Object, tag []byte) error {
	_, err := f.deleteObject(ctx, o, &wire.Message{Kind: wire.Deletion, Object: o.handle, Tag: tag})
	return err
}

// DeleteAt removes an object at time t, so that constrained federates first receive its updates up to t.
func (f *Federate) DeleteAt(ctx context.Context, o *Object, t Time, tag []byte) (Retraction, error) {
	return f.deleteObject(ctx, o, &wire.Message{Kind: wire.Deletion, Object: o.handle, Tag: tag, Timed: true, Time: f.normalizeTime(t)})
}

// deleteObject queries the object after the deletion, because a deletion has no reply and may be rejected.
func (f *Federate) deleteObject(ctx context.Context, o *Object, m *wire.Message) (Retraction, error) {
	r, err := f.sendValues(ctx, nil, m, nil)
	if err != nil {
		return r, err
	}
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	probe := &pendingCall{}
	err = f.conn.callPipelined(ctx, []*pb.Call{{Call: &pb.Call_GetKnownClass{GetKnownClass: o.toHandleMessage()}}}, []*pendingCall{probe})
	if errors.Is(probe.err, exception.ObjectInstanceNotKnown) {
		f.objects.remove(o, &wire.Message{SentInOrder: m.Timed, Retraction: r.handle})
	}
	return r, err
}

// Forget is the standard's local delete of an object of which the federate owns no attribute.
// The federate rediscovers the object with the next update.
func (f *Federate) Forget(ctx context.Context, o *Object) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DeleteObjectLocally{DeleteObjectLocally: o.toHandleMessage()}}, nil, func() { f.objects.known.Delete(o.handle) })
}

// RequestUpdate requests that the owners send the given attributes of o, or all attributes if none is given.
func (f *Federate) RequestUpdate(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_RequestObjectUpdate{RequestObjectUpdate: o.toTaggedSet(attributes, tag)}}, nil, nil)
}

// RequestUpdates is like RequestUpdate, for every object of class c and of its subclasses.
func (f *Federate) RequestUpdates(ctx context.Context, c *ObjectClass, tag []byte, attributes ...Attribute) error {
	request := &pb.SetAndTag{Handle: wire.EncodeHandle(c.handle), Set: c.toHandleSet(attributes), Tag: tag}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_RequestClassUpdate{RequestClassUpdate: request}}, nil, nil)
}

// OnUpdateRequest sets the handler for other federates' requests to update attributes that this federate owns.
func (f *Federate) OnUpdateRequest(handler func(o *Object, attributes []Attribute, tag []byte)) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.objects.onUpdateRequest = handler
}

func (o *Object) toHandleMessage() *pb.OfHandle {
	return &pb.OfHandle{Handle: wire.EncodeHandle(o.handle)}
}

func (o *Object) toTaggedSet(attributes []Attribute, tag []byte) *pb.SetAndTag {
	return &pb.SetAndTag{Handle: wire.EncodeHandle(o.handle), Set: o.class.toHandleSet(attributes), Tag: tag}
}

// receiveChange ignores a message that was in flight when its object was deleted, globally or locally.
func (f *Federate) receiveChange(m *wire.Message) {
	if m.Kind == wire.Deletion {
		f.objects.removalCount++
		f.reportRemovals()
	}
	o := f.objects.known.Get(m.Object)
	if o == nil {
		return
	}
	handler := o.class.observer.OnReflect
	if m.Kind == wire.Deletion {
		handler = o.class.observer.OnRemove
		f.objects.remove(o, m)
	}
	if change := &f.objects.change; handler != nil {
		change.wire, change.object = *m, o
		f.runHandler(func() { handler(change) })
	}
}

func (f *Federate) handleDiscovery(d wire.Discovery) {
	if class := f.objects.classes[d.Class]; class != nil {
		o := f.objects.add(class, d.Object, d.Name)
		if handler := class.observer.OnDiscover; handler != nil {
			f.runHandler(func() { handler(o) })
		}
	}
}

func (f *Federate) handleObjectCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_ProvideUpdate:
		if o, handler := f.objects.known.Get(decodeHandle(c.ProvideUpdate.Handle)), f.objects.onUpdateRequest; o != nil && handler != nil {
			f.runHandler(func() { handler(o, decodeAttributes(c.ProvideUpdate.Set), c.ProvideUpdate.Tag) })
		}
	case *pb.Callback_NamesReserved, *pb.Callback_NamesRefused, *pb.Callback_ReportAttributeTransportation, *pb.Callback_ReportInteractionTransportation:
		f.results.deliver(callback)
	}
}
