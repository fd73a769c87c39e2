package federate

import (
	"context"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// SetAttributeOrder overrides the order of attributes that the federate owns.
func (f *Federate) SetAttributeOrder(ctx context.Context, o *Object, order Order, attributes ...Attribute) error {
	change := &pb.SetAndOrder{Handle: wire.EncodeHandle(o.handle), Set: o.class.toHandleSet(attributes), Order: order}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ChangeAttributeOrder{ChangeAttributeOrder: change}}, nil, nil)
}

// SetAttributeTransport overrides the transportation of attributes that the federate owns.
func (f *Federate) SetAttributeTransport(ctx context.Context, o *Object, transport Transport, attributes ...Attribute) error {
	change := &pb.SetAndHandle{Handle: wire.EncodeHandle(o.handle), Set: o.class.toHandleSet(attributes), Other: wire.EncodeHandle(transport)}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ChangeAttributeTransportation{ChangeAttributeTransportation: change}}, nil, nil)
}

// SetDefaultOrder overrides the order of attributes of class c that the federate registers or acquires from now on.
func (f *Federate) SetDefaultOrder(ctx context.Context, c *ObjectClass, order Order, attributes ...Attribute) error {
	change := &pb.SetAndOrder{Handle: wire.EncodeHandle(c.handle), Set: c.toHandleSet(attributes), Order: order}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ChangeDefaultOrder{ChangeDefaultOrder: change}}, nil, nil)
}

// SetDefaultTransport overrides the transportation of attributes of class c that the federate registers or acquires from now on.
func (f *Federate) SetDefaultTransport(ctx context.Context, c *ObjectClass, transport Transport, attributes ...Attribute) error {
	change := &pb.SetAndHandle{Handle: wire.EncodeHandle(c.handle), Set: c.toHandleSet(attributes), Other: wire.EncodeHandle(transport)}
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ChangeDefaultTransportation{ChangeDefaultTransportation: change}}, nil, nil)
}

// AttributeTransport queries the transportation type of attribute a of o. The call runs handlers while it waits.
func (f *Federate) AttributeTransport(ctx context.Context, o *Object, a Attribute) (Transport, error) {
	query := toHandlePair(o.handle, a)
	result, err := f.callAndAwaitResult(ctx, &pb.Call{Call: &pb.Call_QueryAttributeTransportation{QueryAttributeTransportation: query}})
	return Transport(decodeHandle(result.GetReportAttributeTransportation().GetThird())), err
}

// InteractionTransport queries the transportation type with which sender sends class c. The call runs handlers while it waits.
func (f *Federate) InteractionTransport(ctx context.Context, sender Handle, c *Class) (Transport, error) {
	query := toHandlePair(sender, c.handle)
	result, err := f.callAndAwaitResult(ctx, &pb.Call{Call: &pb.Call_QueryInteractionTransportation{QueryInteractionTransportation: query}})
	return Transport(decodeHandle(result.GetReportInteractionTransportation().GetThird())), err
}

// UpdateRate queries the named update rate of the object model, in updates per second. 0 means unlimited.
func (f *Federate) UpdateRate(ctx context.Context, name string) (float64, error) {
	var result pb.OfRate
	if err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_GetUpdateRate{GetUpdateRate: &pb.OfName{Name: name}}}, &result, nil); err != nil {
		return 0, err
	}
	return result.Hertz, nil
}
