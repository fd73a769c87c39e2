package execution

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

var (
	orderNames          = []string{pb.Order_ORDER_RECEIVE: "Receive", pb.Order_ORDER_TIMESTAMP: "TimeStamp"}
	transportationNames = []string{wire.Reliable: "HLAreliable", wire.BestEffort: "HLAbestEffort"}
)

// handleLookupCall turns names into handles and back.
func (x *Execution) handleLookupCall(_ *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_GetFederateHandle:
		if f := x.findFederateByName(c.GetFederateHandle.Name); f != nil {
			return wrapHandle(f.Handle), nil
		}
		return nil, newNotFoundError("federate", c.GetFederateHandle.Name)
	case *pb.Call_GetFederateName:
		return x.getFederateName(uint32(decodeHandle(c.GetFederateName.Handle)))
	case *pb.Call_GetSenderName:
		return x.getSenderName(uint32(decodeHandle(c.GetSenderName.Handle)))
	case *pb.Call_GetObjectClassHandle:
		if class := x.model.ObjectClass(c.GetObjectClassHandle.Name); class != nil {
			return wrapHandle(class.Handle), nil
		}
		return nil, newNotFoundError("object class", c.GetObjectClassHandle.Name)
	case *pb.Call_GetObjectClassName:
		if class := x.model.ObjectClassAt(decodeHandle(c.GetObjectClassName.Handle)); class != nil {
			return &pb.OfName{Name: class.Name}, nil
		}
		return nil, newInvalidHandleError(exception.InvalidObjectClassHandle, c.GetObjectClassName.Handle)
	case *pb.Call_GetInteractionClassHandle:
		if class := x.model.InteractionClass(c.GetInteractionClassHandle.Name); class != nil {
			return wrapHandle(class.Handle), nil
		}
		return nil, newNotFoundError("interaction class", c.GetInteractionClassHandle.Name)
	case *pb.Call_GetInteractionClassName:
		if class := x.model.InteractionClassAt(decodeHandle(c.GetInteractionClassName.Handle)); class != nil {
			return &pb.OfName{Name: class.Name}, nil
		}
		return nil, newInvalidHandleError(exception.InvalidInteractionClassHandle, c.GetInteractionClassName.Handle)
	case *pb.Call_GetDimensionHandle:
		if dimension := x.model.Dimension(c.GetDimensionHandle.Name); dimension != nil {
			return wrapHandle(dimension.Handle), nil
		}
		return nil, newNotFoundError("dimension", c.GetDimensionHandle.Name)
	case *pb.Call_GetDimensionName:
		if dimension := x.model.DimensionAt(decodeHandle(c.GetDimensionName.Handle)); dimension != nil {
			return &pb.OfName{Name: dimension.Name}, nil
		}
		return nil, newInvalidHandleError(exception.InvalidDimensionHandle, c.GetDimensionName.Handle)
	}
	return x.lookUpAttributeOrParameter(call)
}

func (x *Execution) lookUpAttributeOrParameter(call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_GetAttributeHandle:
		if class := x.model.ObjectClassAt(decodeHandle(c.GetAttributeHandle.Handle)); class != nil {
			return getFieldHandle(class.Attribute, "attribute of "+class.Name, c.GetAttributeHandle.Name)
		}
		return nil, newInvalidHandleError(exception.InvalidObjectClassHandle, c.GetAttributeHandle.Handle)
	case *pb.Call_GetAttributeName:
		if class := x.model.ObjectClassAt(decodeHandle(c.GetAttributeName.First)); class != nil {
			return getFieldName(class.AttributeAt, c.GetAttributeName.Second, exception.InvalidAttributeHandle, exception.AttributeNotDefined)
		}
		return nil, newInvalidHandleError(exception.InvalidObjectClassHandle, c.GetAttributeName.First)
	case *pb.Call_GetParameterHandle:
		if class := x.model.InteractionClassAt(decodeHandle(c.GetParameterHandle.Handle)); class != nil {
			return getFieldHandle(class.Parameter, "parameter of "+class.Name, c.GetParameterHandle.Name)
		}
		return nil, newInvalidHandleError(exception.InvalidInteractionClassHandle, c.GetParameterHandle.Handle)
	case *pb.Call_GetParameterName:
		if class := x.model.InteractionClassAt(decodeHandle(c.GetParameterName.First)); class != nil {
			return getFieldName(class.ParameterAt, c.GetParameterName.Second, exception.InvalidParameterHandle, exception.InteractionParameterNotDefined)
		}
		return nil, newInvalidHandleError(exception.InvalidInteractionClassHandle, c.GetParameterName.First)
	}
	return lookUpOrderOrTransportation(call)
}

func lookUpOrderOrTransportation(call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_GetOrder:
		if i := slices.Index(orderNames, c.GetOrder.Name); i >= 0 {
			return &pb.OfOrder{Order: pb.Order(i)}, nil
		}
		return nil, exception.InvalidOrderName.Errorf("the orders are %q", orderNames)
	case *pb.Call_GetOrderName:
		name, err := getOrderName(c.GetOrderName.Order)
		return &pb.OfName{Name: name}, err
	case *pb.Call_GetTransportationHandle:
		if i := slices.Index(transportationNames, c.GetTransportationHandle.Name); i > 0 {
			return wrapHandle(uint32(i)), nil
		}
		return nil, exception.InvalidTransportationName.Errorf("the transportation types are %q", transportationNames[1:])
	case *pb.Call_GetTransportationName:
		name, err := getTransportationName(c.GetTransportationName.Handle)
		return &pb.OfName{Name: name}, err
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) getFederateName(handle uint32) (proto.Message, error) {
	if f := x.findFederateByHandle(handle); f != nil {
		return &pb.OfName{Name: f.Name}, nil
	}
	if handle == 0 || handle > x.lastHandle {
		return nil, newInvalidHandleError(exception.InvalidFederateHandle, wire.EncodeHandle(handle))
	}
	return nil, exception.FederateHandleNotKnown.Errorf("federate %d has left", handle)
}

func (x *Execution) getSenderName(handle uint32) (proto.Message, error) {
	if name := x.getResignedName(handle); name != "" {
		return &pb.OfName{Name: name}, nil
	}
	return x.getFederateName(handle)
}

func (x *Execution) describeInteraction(f *Federate, name string) (proto.Message, error) {
	class := x.model.InteractionClass(name)
	if class == nil {
		return nil, newNotFoundError("interaction class", name)
	}
	description := &pb.InteractionClass{Handle: wire.EncodeHandle(class.Handle), Name: class.Name, Parameters: describeFields(class.Parameters())}
	if f.getInteractionDeclaration(class).timestampOrder {
		description.Order = pb.Order_ORDER_TIMESTAMP
	}
	return description, nil
}

func describeFields(fields []*fom.Member) (described []*pb.HandleAndName) {
	for _, field := range fields {
		described = append(described, &pb.HandleAndName{Handle: wire.EncodeHandle(field.Handle), Name: field.Name})
	}
	return described
}

func getFieldHandle(findByName func(string) *fom.Member, kind, name string) (proto.Message, error) {
	if field := findByName(name); field != nil {
		return wrapHandle(field.Handle), nil
	}
	return nil, newNotFoundError(kind, name)
}

func getFieldName(findByHandle func(fom.Handle) *fom.Member, h *pb.Handle, malformed, undefined exception.Name) (proto.Message, error) {
	if decodeHandle(h) == 0 {
		return nil, newInvalidHandleError(malformed, h)
	}
	if field := findByHandle(decodeHandle(h)); field != nil {
		return &pb.OfName{Name: field.Name}, nil
	}
	return nil, undefined.Errorf("the class has no member %d", decodeHandle(h))
}

func getOrderName(order pb.Order) (string, error) {
	if order < 0 || int(order) >= len(orderNames) {
		return "", exception.InvalidOrderType.Errorf("there is no order %d", order)
	}
	return orderNames[order], nil
}

func getTransportationName(h *pb.Handle) (string, error) {
	if handle := uint32(decodeHandle(h)); handle == wire.Reliable || handle == wire.BestEffort {
		return transportationNames[handle], nil
	}
	return "", newInvalidHandleError(exception.InvalidTransportationTypeHandle, h)
}

func decodeHandle(h *pb.Handle) fom.Handle { return fom.Handle(wire.ParseHandle(h.GetData())) }

func wrapHandle[H ~uint32](h H) *pb.OfHandle { return &pb.OfHandle{Handle: wire.EncodeHandle(h)} }

func newNotFoundError(kind, name string) error {
	return exception.NameNotFound.Errorf("no %s is named %.256q", kind, name)
}

func newInvalidHandleError(name exception.Name, h *pb.Handle) error {
	return name.Errorf("nothing has the handle %d", decodeHandle(h))
}
