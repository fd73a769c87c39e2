package federate

import (
	"context"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Association pairs a region with attributes.
type Association struct {
	Region     *Region
	Attributes []Attribute
}

// For pairs the region with attributes, each of which must have its dimensions in the object model.
func (r *Region) For(attributes ...Attribute) Association { return Association{r, attributes} }

func toAssociationList(in []Association) *pb.Associations {
	list := &pb.Associations{}
	for _, a := range in {
		list.Associations = append(list.Associations, &pb.Association{Attributes: wire.EncodeHandles(a.Attributes), Regions: toRegionSet(a.Region)})
	}
	return list
}

// RegisterIn combines [Federate.Register] and Associate, so that subscribers to other regions never discover the object.
func (f *Federate) RegisterIn(ctx context.Context, c *ObjectClass, in ...Association) (*Object, error) {
	request := &pb.RegionsAndName{Class: wire.EncodeHandle(c.handle), Associations: toAssociationList(in)}
	return takeFirst(f.registerMany(ctx, c, &pb.Call{Call: &pb.Call_RegisterObjectWithRegions{RegisterObjectWithRegions: request}}, 1))
}

// RegisterNamedIn is RegisterIn with a name, as for [Federate.RegisterNamed].
func (f *Federate) RegisterNamedIn(ctx context.Context, c *ObjectClass, name string, in ...Association) (*Object, error) {
	request := &pb.RegionsAndName{Class: wire.EncodeHandle(c.handle), Associations: toAssociationList(in), Name: name}
	return f.registerNamed(ctx, c, name, &pb.Call{Call: &pb.Call_RegisterObjectWithNameAndRegions{RegisterObjectWithNameAndRegions: request}})
}

// Associate adds update regions to attributes of o. An association ends when the federate loses ownership of the attribute.
func (f *Federate) Associate(ctx context.Context, o *Object, in ...Association) error {
	return f.callByName(ctx, "associate_regions", &pb.HandleAndRegions{Handle: wire.EncodeHandle(o.handle), Associations: toAssociationList(in)}, nil)
}

// Unassociate undoes Associate. An attribute with no remaining region is updated in the default region.
func (f *Federate) Unassociate(ctx context.Context, o *Object, in ...Association) error {
	return f.callByName(ctx, "unassociate_regions", &pb.HandleAndRegions{Handle: wire.EncodeHandle(o.handle), Associations: toAssociationList(in)}, nil)
}

// buildRegionSubscription returns the subscription call for an observer with regions.
func (c *ObjectClass) buildRegionSubscription(o Observer, attributes *pb.Handles) *pb.Call {
	in := &pb.Associations{Associations: []*pb.Association{{Attributes: attributes, Regions: toRegionSet(o.Regions...)}}}
	request := &pb.SubscribeWithRegions{Class: wire.EncodeHandle(c.handle), Associations: in, Active: !o.Passive, Rate: o.Rate}
	return &pb.Call{Call: &pb.Call_SubscribeAttributesWithRegionsAndRate{SubscribeAttributesWithRegionsAndRate: request}}
}

// UnsubscribeObjectsIn undoes a subscription with [Observer.Regions], for some of its regions and attributes.
func (f *Federate) UnsubscribeObjectsIn(ctx context.Context, c *ObjectClass, in ...Association) error {
	return f.callByName(ctx, "unsubscribe_attributes_with_regions", &pb.HandleAndRegions{Handle: wire.EncodeHandle(c.handle), Associations: toAssociationList(in)}, nil)
}

// RequestUpdatesIn is [Federate.RequestUpdates] for the attributes that are updated in the regions.
func (f *Federate) RequestUpdatesIn(ctx context.Context, c *ObjectClass, tag []byte, in ...Association) error {
	return f.callByName(ctx, "request_update_with_regions", &pb.RegionsAndTag{Class: wire.EncodeHandle(c.handle), Associations: toAssociationList(in), Tag: tag}, nil)
}

// SubscribeIn is like [Federate.Subscribe], for interactions that are sent in the regions. Every handler of a
// class receives the interactions of all its subscriptions, so pass a nil handler to add only regions.
func (f *Federate) SubscribeIn(ctx context.Context, name string, handler func(*Interaction), regions ...*Region) (*Class, error) {
	c, err := f.Class(ctx, name)
	if err != nil {
		return nil, err
	}
	request := &pb.SubscribeInteractionWithRegions{Class: wire.EncodeHandle(c.handle), Active: true, Regions: toRegionSet(regions...)}
	return c, f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_SubscribeInteractionWithRegions{SubscribeInteractionWithRegions: request}}, nil, func() {
		c.regions = append(c.regions, regions...)
		if handler != nil {
			c.handlers = append(slices.Clip(c.handlers), wrapHandler(handler))
		}
	})
}

// UnsubscribeIn undoes SubscribeIn for the given regions. The class's handlers are removed with its last subscription.
func (f *Federate) UnsubscribeIn(ctx context.Context, c *Class, regions ...*Region) error {
	request := &pb.HandleAndSet{Handle: wire.EncodeHandle(c.handle), Set: toRegionSet(regions...)}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_UnsubscribeInteractionWithRegions{UnsubscribeInteractionWithRegions: request}}, nil, func() {
		c.regions = slices.DeleteFunc(c.regions, func(r *Region) bool {
			return slices.ContainsFunc(regions, func(removed *Region) bool { return *removed == *r })
		})
		c.dropUnusedHandlers()
	})
}

func (c *Class) dropUnusedHandlers() {
	if !c.hasDefaultSubscription && len(c.regions) == 0 && c.handlers != nil {
		c.handlers, c.previousHandlers = nil, c.handlers
	}
}

// SendIn is like [Federate.Send], but reaches only the federates whose subscriptions overlap one of the regions.
func (f *Federate) SendIn(ctx context.Context, class *Class, regions []*Region, values ...Value) error {
	_, err := f.sendIn(ctx, class, regions, &wire.Message{Kind: wire.Regional}, values)
	return err
}

// SendInAt is SendIn with a timestamp, as for [Federate.SendAt].
func (f *Federate) SendInAt(ctx context.Context, class *Class, regions []*Region, t Time, values ...Value) (Retraction, error) {
	return f.sendIn(ctx, class, regions, &wire.Message{Kind: wire.Regional, Timed: true, Time: f.normalizeTime(t)}, values)
}

func (f *Federate) sendIn(ctx context.Context, class *Class, regions []*Region, m *wire.Message, values []Value) (Retraction, error) {
	var buffer [64]byte
	in := *m
	in.Regions = buffer[:0]
	for _, region := range regions {
		in.Regions = in.Regions.AppendHandle(region.handle)
	}
	return f.sendValues(ctx, class, &in, values)
}
