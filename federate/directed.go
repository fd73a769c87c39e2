package federate

import (
	"context"
	"strings"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Reach selects the objects for which a federate receives directed interactions.
type Reach int

// OwnedObjects selects the objects of which the federate owns an attribute. KnownObjects selects all objects that it knows.
const (
	OwnedObjects Reach = iota
	KnownObjects
)

// PublishDirected declares that the federate will direct an interaction class at the objects of a class.
func (f *Federate) PublishDirected(ctx context.Context, objectClass *ObjectClass, name string) (*Class, error) {
	c, err := f.Class(ctx, name)
	if err != nil {
		return nil, err
	}
	return c, f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_PublishDirected{PublishDirected: objectClass.toDirectedMessage(c)}}, nil, nil)
}

// UnpublishDirected undoes PublishDirected.
func (f *Federate) UnpublishDirected(ctx context.Context, objectClass *ObjectClass, c *Class) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_UnpublishDirected{UnpublishDirected: objectClass.toDirectedMessage(c)}}, nil, nil)
}

// SubscribeDirected sets the handler for an interaction class that is directed at the objects of a class or of its subclasses.
func (f *Federate) SubscribeDirected(ctx context.Context, objectClass *ObjectClass, name string, reach Reach, handler func(*Object, *Interaction)) (*Class, error) {
	c, err := f.Class(ctx, name)
	if err != nil {
		return nil, err
	}
	call := &pb.Call{Call: &pb.Call_SubscribeDirected{SubscribeDirected: objectClass.toDirectedMessage(c)}}
	if reach == KnownObjects {
		call.Call = &pb.Call_SubscribeDirectedUniversally{SubscribeDirectedUniversally: objectClass.toDirectedMessage(c)}
	}
	return c, f.conn.lockAndCall(ctx, call, nil, func() {
		f.objects.directed[directedKey{c.handle, objectClass.name}] = &directedSubscription{handler, true}
	})
}

// UnsubscribeDirected undoes SubscribeDirected.
func (f *Federate) UnsubscribeDirected(ctx context.Context, objectClass *ObjectClass, c *Class) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_UnsubscribeDirected{UnsubscribeDirected: objectClass.toDirectedMessage(c)}}, nil, func() {
		f.objects.setDirectedSubscribed(directedKey{c.handle, objectClass.name}, false)
	})
}

func (c *ObjectClass) toDirectedMessage(interaction *Class) *pb.HandleAndSet {
	return &pb.HandleAndSet{Handle: wire.EncodeHandle(c.handle), Set: wire.EncodeHandles([]uint32{interaction.handle})}
}

// Direct is [Federate.Send] for an interaction that is directed at an object.
func (f *Federate) Direct(ctx context.Context, o *Object, class *Class, values ...Value) error {
	_, err := f.sendValues(ctx, class, &wire.Message{Kind: wire.Directed, Object: o.handle}, values)
	return err
}

// DirectAt is [Federate.SendAt] for an interaction that is directed at an object.
func (f *Federate) DirectAt(ctx context.Context, o *Object, class *Class, t Time, values ...Value) (Retraction, error) {
	return f.sendValues(ctx, class, &wire.Message{Kind: wire.Directed, Object: o.handle, Timed: true, Time: f.normalizeTime(t)}, values)
}

// directedKey is an interaction class, and the name of the object class at which it is directed.
type directedKey struct {
	interaction     uint32
	objectClassName string
}

// directedSubscription keeps its handler after the subscription ends, because a restore may reinstate the subscription.
type directedSubscription struct {
	handler      func(*Object, *Interaction)
	isSubscribed bool
}

func (s *objectTable) setDirectedSubscribed(t directedKey, isSubscribed bool) {
	if h := s.directed[t]; h != nil {
		h.isSubscribed = isSubscribed
	}
}

// receiveDirected runs the handler of the object's class, or of the nearest superclass that has one.
func (f *Federate) receiveDirected(in *Interaction) {
	o := f.objects.known.Get(in.wire.Object)
	if o == nil {
		return
	}
	for className := o.class.name; className != ""; className = className[:max(0, strings.LastIndexByte(className, '.'))] {
		if h := f.objects.directed[directedKey{in.wire.Class, className}]; h != nil && h.isSubscribed && h.handler != nil {
			in.class = f.classesByHandle[in.wire.Class]
			f.runHandler(func() { h.handler(o, in) })
			return
		}
	}
}
