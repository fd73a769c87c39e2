package federate

import (
	"context"
	"slices"
	"strings"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Class is an interaction class, as one federate uses it.
type Class struct {
	federate *Federate // federate.conn.mu guards the mutable fields
	handle   uint32
	name     string

	description            *pb.InteractionClass
	isPublished            bool
	isTimestampOrder       bool
	hasDefaultSubscription bool      // subscribed without regions
	regions                []*Region // the subscription regions
	handlers               []func(*Interaction) error
	previousHandlers       []func(*Interaction) error // kept because a restore may reinstate the subscription
	codec                  *wire.BaseMsgCodec         // created on first use
}

// Parameter identifies a parameter, in the class that declares it and in its subclasses.
type Parameter uint32

// Order is the order in which a class is delivered.
type Order = pb.Order

// The order types.
const (
	ReceiveOrder   = pb.Order_ORDER_RECEIVE
	TimestampOrder = pb.Order_ORDER_TIMESTAMP
)

// Transport is a transportation type: the delivery guarantee of a class or attribute.
type Transport uint32

// The transportation types. A slow receiver blocks a Reliable sender. BestEffort messages to a slow receiver are
// dropped and counted.
const (
	Reliable   = Transport(wire.Reliable)
	BestEffort = Transport(wire.BestEffort)
)

// Class looks up an interaction class by its dotted name, such as "BaseMsg.A_Inter".
func (f *Federate) Class(ctx context.Context, name string) (*Class, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.lookUpClass(ctx, name)
}

// lookUpClass always queries the RTI, because a later module can add parameters.
func (f *Federate) lookUpClass(ctx context.Context, name string) (*Class, error) {
	var description pb.InteractionClass
	if err := f.conn.call(ctx, &pb.Call{Call: &pb.Call_DescribeInteraction{DescribeInteraction: &pb.OfName{Name: name}}}, &description, nil); err != nil {
		return nil, err
	}
	f.classesByName[name] = f.cacheClass(&description)
	return f.classesByName[name], nil
}

func (f *Federate) cacheClass(description *pb.InteractionClass) *Class {
	handle := decodeHandle(description.Handle)
	class := f.classesByHandle[handle]
	if class == nil {
		class = &Class{federate: f, handle: handle, name: description.Name, isTimestampOrder: description.Order == TimestampOrder}
	}
	class.description, f.classesByHandle[handle] = description, class
	return class
}

// Name returns the class's fully qualified name, starting with HLAinteractionRoot.
func (c *Class) Name() string { return c.name }

// Order returns the order in which this federate sends the class: the object model's, unless [Federate.SetOrder] has changed it.
func (c *Class) Order() Order {
	c.federate.conn.mu.Lock()
	defer c.federate.conn.mu.Unlock()
	if c.isTimestampOrder {
		return TimestampOrder
	}
	return ReceiveOrder
}

// Parameter looks up one of the class's own or inherited parameters.
func (c *Class) Parameter(name string) (Parameter, error) {
	c.federate.conn.mu.Lock()
	defer c.federate.conn.mu.Unlock()
	for _, p := range c.description.Parameters {
		if p.Name == name {
			return Parameter(decodeHandle(p.Handle)), nil
		}
	}
	return 0, exception.NameNotFound.Errorf("%s has no parameter %q", c.name, name)
}

// Publish declares that the federate will send a class.
func (f *Federate) Publish(ctx context.Context, name string) (*Class, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.publish(ctx, name)
}

func (f *Federate) publish(ctx context.Context, name string) (*Class, error) {
	c, err := f.lookUpClass(ctx, name)
	if err != nil {
		return nil, err
	}
	return c, f.conn.call(ctx, &pb.Call{Call: &pb.Call_PublishInteraction{PublishInteraction: c.toHandleMessage()}}, nil, func() { c.isPublished = true })
}

// Unpublish undoes Publish.
func (f *Federate) Unpublish(ctx context.Context, c *Class) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_UnpublishInteraction{UnpublishInteraction: c.toHandleMessage()}}, nil, func() { c.isPublished = false })
}

// Subscribe adds a handler for a class, and for each of its subclasses that has no handler.
func (f *Federate) Subscribe(ctx context.Context, name string, handler func(*Interaction)) (*Class, error) {
	c, err := f.Class(ctx, name)
	if err != nil {
		return nil, err
	}
	return c, f.subscribe(ctx, c, wrapHandler(handler))
}

// SubscribePassively is like Subscribe, but the subscription does not trigger the publishers' [Advisories].
func (f *Federate) SubscribePassively(ctx context.Context, name string, handler func(*Interaction)) (*Class, error) {
	c, err := f.Class(ctx, name)
	if err != nil {
		return nil, err
	}
	return c, f.subscribeWithCall(ctx, &pb.Call{Call: &pb.Call_SubscribeInteractionPassively{SubscribeInteractionPassively: c.toHandleMessage()}}, c, wrapHandler(handler))
}

func wrapHandler(handler func(*Interaction)) func(*Interaction) error {
	return func(in *Interaction) error {
		handler(in)
		return nil
	}
}

func (f *Federate) subscribe(ctx context.Context, c *Class, handler func(*Interaction) error) error {
	return f.subscribeWithCall(ctx, &pb.Call{Call: &pb.Call_SubscribeInteraction{SubscribeInteraction: c.toHandleMessage()}}, c, handler)
}

func (f *Federate) subscribeWithCall(ctx context.Context, call *pb.Call, c *Class, handler func(*Interaction) error) error {
	return f.conn.lockAndCall(ctx, call, nil, func() {
		c.handlers, c.hasDefaultSubscription = append(slices.Clip(c.handlers), handler), true
	})
}

// Unsubscribe undoes Subscribe. The class's handlers are removed, unless a subscription with regions remains.
func (f *Federate) Unsubscribe(ctx context.Context, c *Class) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_UnsubscribeInteraction{UnsubscribeInteraction: c.toHandleMessage()}}, nil, func() {
		c.hasDefaultSubscription = false
		c.dropUnusedHandlers()
	})
}

// SetOrder overrides the object model's order for this federate's sends of a published class.
func (f *Federate) SetOrder(ctx context.Context, c *Class, order Order) error {
	change := &pb.HandleAndOrder{Handle: wire.EncodeHandle(c.handle), Order: order}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ChangeInteractionOrder{ChangeInteractionOrder: change}}, nil, func() {
		c.isTimestampOrder = order == TimestampOrder
	})
}

// SetTransport overrides the object model's transportation for this federate's sends of a published class.
func (f *Federate) SetTransport(ctx context.Context, c *Class, transport Transport) error {
	change := toHandlePair(c.handle, transport)
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ChangeInteractionTransportation{ChangeInteractionTransportation: change}}, nil, nil)
}

func (c *Class) toHandleMessage() *pb.OfHandle {
	return &pb.OfHandle{Handle: wire.EncodeHandle(c.handle)}
}

// findSubscribedSuperclass returns the class that handles a message which was in flight when its own class was unsubscribed.
func (f *Federate) findSubscribedSuperclass(class *Class) *Class {
	nearest := class
	for _, c := range f.classesByHandle {
		if len(c.handlers) > 0 && strings.HasPrefix(class.name, c.name+".") && (nearest == class || len(c.name) > len(nearest.name)) {
			nearest = c
		}
	}
	return nearest
}
