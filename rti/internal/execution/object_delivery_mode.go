package execution

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// deliveryMode is an order type and a transportation type.
type deliveryMode struct{ timestampOrder, bestEffort bool }

func newDeliveryMode(d fom.Delivery) deliveryMode {
	return deliveryMode{d.TimestampOrder, d.BestEffort}
}

func (declared *objectDeclaration) getDeliveryMode(attribute *fom.Member) deliveryMode {
	if changed, ok := declared.defaults[attribute.Handle]; ok {
		return changed
	}
	return newDeliveryMode(attribute.Delivery)
}

func (m deliveryMode) getTransportation() *pb.Handle {
	return wire.EncodeHandle(wire.GetTransportationHandle(m.bestEffort))
}

// deliveryModeChange sets an order or transportation type. err is non-nil if the requested type is invalid.
type deliveryModeChange struct {
	apply func(*deliveryMode)
	err   error
}

func newOrderChange(order pb.Order) deliveryModeChange {
	_, err := getOrderName(order)
	return deliveryModeChange{func(m *deliveryMode) { m.timestampOrder = order == pb.Order_ORDER_TIMESTAMP }, err}
}

func newTransportationChange(h *pb.Handle) deliveryModeChange {
	_, err := getTransportationName(h)
	return deliveryModeChange{func(m *deliveryMode) { m.bestEffort = decodeHandle(h) == fom.BestEffort }, err}
}

// handleDeliveryModeCall changes and queries orders and transportations.
func (x *Execution) handleDeliveryModeCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_ChangeInteractionOrder:
		return nil, x.changeInteractionMode(f, c.ChangeInteractionOrder.Handle, newOrderChange(c.ChangeInteractionOrder.Order))
	case *pb.Call_ChangeAttributeOrder:
		return nil, x.changeAttributeModes(f, c.ChangeAttributeOrder, newOrderChange(c.ChangeAttributeOrder.Order))
	case *pb.Call_ChangeDefaultOrder:
		return nil, x.changeDefaultModes(f, c.ChangeDefaultOrder, newOrderChange(c.ChangeDefaultOrder.Order))
	case *pb.Call_ChangeInteractionTransportation:
		request := c.ChangeInteractionTransportation
		return nil, x.sendCallbackOnSuccess(f, x.changeInteractionMode(f, request.First, newTransportationChange(request.Second)),
			&pb.Callback{Callback: &pb.Callback_InteractionTransportationChanged{InteractionTransportationChanged: request}})
	case *pb.Call_ChangeAttributeTransportation:
		request := c.ChangeAttributeTransportation
		return nil, x.sendCallbackOnSuccess(f, x.changeAttributeModes(f, request, newTransportationChange(request.Other)),
			&pb.Callback{Callback: &pb.Callback_AttributeTransportationChanged{AttributeTransportationChanged: request}})
	case *pb.Call_ChangeDefaultTransportation:
		return nil, x.changeDefaultModes(f, c.ChangeDefaultTransportation, newTransportationChange(c.ChangeDefaultTransportation.Other))
	case *pb.Call_QueryAttributeTransportation:
		return nil, x.reportAttributeTransportation(f, c.QueryAttributeTransportation)
	case *pb.Call_QueryInteractionTransportation:
		return nil, x.reportInteractionTransportation(f, c.QueryInteractionTransportation)
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) sendCallbackOnSuccess(f *Federate, err error, callback *pb.Callback) error {
	if err == nil {
		x.sendCallback(f, callback)
	}
	return err
}

func (x *Execution) changeInteractionMode(f *Federate, h *pb.Handle, change deliveryModeChange) error {
	_, declared, err := x.findPublishedClass(f, decodeHandle(h))
	if f.publishesDirectedForAnyClass(decodeHandle(h)) {
		err = nil
	}
	if err = cmp.Or(err, change.err); err == nil {
		change.apply(&declared.deliveryMode)
	}
	return err
}

func (x *Execution) changeAttributeModes(f *Federate, request handleAndSet, change deliveryModeChange) error {
	_, attributes, err := x.resolveAttributes(f, request.GetHandle(), request.GetSet(), x.findOwnedAttribute)
	if err := cmp.Or(err, change.err); err != nil {
		return err
	}
	for _, a := range attributes {
		change.apply(&a.deliveryMode)
	}
	return nil
}

// changeDefaultModes applies to the attributes that f acquires or registers from now on.
func (x *Execution) changeDefaultModes(f *Federate, request handleAndSet, change deliveryModeChange) error {
	return x.applyDeclaration(f, request, func(f *Federate, class fom.Handle, attributes []fom.Handle) error {
		if change.err != nil {
			return change.err
		}
		declared := f.getObjectDeclaration(class)
		for _, h := range attributes {
			m := declared.getDeliveryMode(x.model.AttributeAt(h))
			change.apply(&m)
			declared.defaults[h] = m
		}
		return nil
	})
}

func (x *Execution) reportAttributeTransportation(f *Federate, query *pb.HandlePair) error {
	_, a, err := x.resolveAttribute(f, query)
	if err != nil {
		return err
	}
	report := &pb.HandleTriple{First: query.First, Second: query.Second, Third: a.getTransportation()}
	x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_ReportAttributeTransportation{ReportAttributeTransportation: report}})
	return nil
}

// reportInteractionTransportation reports the model's transportation type if the queried federate is not joined.
func (x *Execution) reportInteractionTransportation(f *Federate, query *pb.HandlePair) error {
	class, err := x.findInteractionClass(decodeHandle(query.Second))
	if err != nil {
		return err
	}
	m := newDeliveryMode(class.Delivery)
	if sender := x.findFederateByHandle(uint32(decodeHandle(query.First))); sender != nil {
		m = sender.getInteractionDeclaration(class).deliveryMode
	}
	report := &pb.HandleTriple{First: query.First, Second: query.Second, Third: m.getTransportation()}
	x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_ReportInteractionTransportation{ReportInteractionTransportation: report}})
	return nil
}
