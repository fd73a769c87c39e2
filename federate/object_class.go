package federate

import (
	"context"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// ObjectClass is a class of objects, as one federate uses it.
type ObjectClass struct {
	federate *Federate // federate.conn.mu guards the mutable fields
	handle   uint32
	name     string

	attributes []*pb.HandleAndName
	observer   Observer
}

// Attribute identifies an attribute, in the class that declares it and in its subclasses.
type Attribute = Parameter

// Observer describes a subscription to an object class, and its handlers. Every field is optional.
type Observer struct {
	// Attributes names the attributes to reflect. An empty list means all attributes.
	Attributes []string
	// Rate names an update rate of the object model, to which best-effort updates are limited.
	Rate string
	// Passive prevents the subscription from triggering the publishers' [Advisories].
	Passive bool
	// Regions limits the subscription to updates in these regions. Each attribute must have the regions' dimensions.
	Regions []*Region

	OnDiscover func(*Object)
	OnReflect  func(*Change)
	OnRemove   func(*Change)
}

// ObjectClass looks up an object class by its dotted name, such as "Craft.Tug".
func (f *Federate) ObjectClass(ctx context.Context, name string) (*ObjectClass, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	var description pb.ObjectClass
	if err := f.conn.call(ctx, &pb.Call{Call: &pb.Call_DescribeObjectClass{DescribeObjectClass: &pb.OfName{Name: name}}}, &description, nil); err != nil {
		return nil, err
	}
	return f.cacheObjectClass(&description), nil
}

func (f *Federate) cacheObjectClass(description *pb.ObjectClass) *ObjectClass {
	handle := decodeHandle(description.Handle)
	if f.objects.classes[handle] == nil {
		f.objects.classes[handle] = &ObjectClass{federate: f, handle: handle, name: description.Name}
	}
	f.objects.classes[handle].attributes = description.Attributes
	return f.objects.classes[handle]
}

// Name returns the class's fully qualified name, starting with HLAobjectRoot.
func (c *ObjectClass) Name() string { return c.name }

// Attribute looks up one of the class's own or inherited attributes.
func (c *ObjectClass) Attribute(name string) (Attribute, error) {
	c.federate.conn.mu.Lock()
	defer c.federate.conn.mu.Unlock()
	if i := slices.IndexFunc(c.attributes, func(a *pb.HandleAndName) bool { return a.Name == name }); i >= 0 {
		return Attribute(decodeHandle(c.attributes[i].Handle)), nil
	}
	return 0, exception.NameNotFound.Errorf("%s has no attribute %q", c.name, name)
}

// toHandleSet returns the handles of attributes, or of all the class's attributes if attributes is empty.
func (c *ObjectClass) toHandleSet(attributes []Attribute) *pb.Handles {
	c.federate.conn.mu.Lock()
	defer c.federate.conn.mu.Unlock()
	set := wire.EncodeHandles(attributes)
	if len(attributes) == 0 {
		for _, a := range c.attributes {
			set.Handles = append(set.Handles, a.Handle)
		}
	}
	return set
}

func (c *ObjectClass) toAttributeSet(attributes []Attribute) *pb.HandleAndSet {
	return &pb.HandleAndSet{Handle: wire.EncodeHandle(c.handle), Set: c.toHandleSet(attributes)}
}

// lookUpAttributes looks up a class and its named attributes.
func (f *Federate) lookUpAttributes(ctx context.Context, class string, names []string) (*ObjectClass, []Attribute, error) {
	c, err := f.ObjectClass(ctx, class)
	attributes := make([]Attribute, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		attributes[i], err = c.Attribute(names[i])
	}
	return c, attributes, err
}

// PublishObjects publishes the named attributes of an object class, or all its attributes if none is named.
func (f *Federate) PublishObjects(ctx context.Context, class string, attributes ...string) (*ObjectClass, error) {
	c, attributeHandles, err := f.lookUpAttributes(ctx, class, attributes)
	if err != nil {
		return nil, err
	}
	return c, f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_PublishAttributes{PublishAttributes: c.toAttributeSet(attributeHandles)}}, nil, nil)
}

// UnpublishObjects unpublishes the given attributes, or all if none is given. The federate loses ownership of them.
func (f *Federate) UnpublishObjects(ctx context.Context, c *ObjectClass, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_UnpublishAttributes{UnpublishAttributes: c.toAttributeSet(attributes)}}, nil, nil)
}

// SubscribeObjects subscribes to the objects of a class, and of each subclass that has no subscription of its own.
// A later call adds attributes, and replaces the handlers that are non-nil in its observer.
func (f *Federate) SubscribeObjects(ctx context.Context, class string, observer Observer) (*ObjectClass, error) {
	c, attributeHandles, err := f.lookUpAttributes(ctx, class, observer.Attributes)
	if err != nil {
		return nil, err
	}
	request := &pb.SetAndName{Handle: wire.EncodeHandle(c.handle), Set: c.toHandleSet(attributeHandles), Name: observer.Rate}
	call := &pb.Call{Call: &pb.Call_SubscribeAttributesWithRate{SubscribeAttributesWithRate: request}}
	if len(observer.Regions) > 0 {
		call = c.buildRegionSubscription(observer, request.Set)
	} else if observer.Passive {
		call.Call = &pb.Call_SubscribeAttributesPassivelyWithRate{SubscribeAttributesPassivelyWithRate: request}
	}
	return c, f.conn.lockAndCall(ctx, call, nil, func() { c.mergeHandlers(observer) })
}

func (c *ObjectClass) mergeHandlers(o Observer) {
	if o.OnDiscover != nil {
		c.observer.OnDiscover = o.OnDiscover
	}
	if o.OnReflect != nil {
		c.observer.OnReflect = o.OnReflect
	}
	if o.OnRemove != nil {
		c.observer.OnRemove = o.OnRemove
	}
}

// UnsubscribeObjects unsubscribes from the given attributes, or from all if none is given.
// The handlers remain, for in-flight updates and for the removal of known objects.
func (f *Federate) UnsubscribeObjects(ctx context.Context, c *ObjectClass, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_UnsubscribeAttributes{UnsubscribeAttributes: c.toAttributeSet(attributes)}}, nil, nil)
}
