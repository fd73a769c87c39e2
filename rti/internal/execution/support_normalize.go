package execution

import (
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// handleNormalizeCall returns the coordinate of a handle or service group on its standard dimension, which is its numeric value.
func (x *Execution) handleNormalizeCall(_ *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_NormalizeServiceGroup:
		if group := c.NormalizeServiceGroup.Group; pb.ServiceGroup_name[int32(group)] != "" {
			return &pb.OfNumber{Number: uint32(group)}, nil
		}
		return nil, exception.InvalidServiceGroup.Errorf("there is no service group %d", c.NormalizeServiceGroup.Group)
	case *pb.Call_NormalizeFederate:
		h := c.NormalizeFederate.Handle
		return normalizeHandle(h, uint32(decodeHandle(h)) <= x.lastHandle, exception.InvalidFederateHandle)
	case *pb.Call_NormalizeObjectClass:
		h := c.NormalizeObjectClass.Handle
		return normalizeHandle(h, x.model.ObjectClassAt(decodeHandle(h)) != nil, exception.InvalidObjectClassHandle)
	case *pb.Call_NormalizeInteractionClass:
		h := c.NormalizeInteractionClass.Handle
		return normalizeHandle(h, x.model.InteractionClassAt(decodeHandle(h)) != nil, exception.InvalidInteractionClassHandle)
	case *pb.Call_NormalizeObject:
		n := uint32(decodeHandle(c.NormalizeObject.Handle))
		return normalizeHandle(c.NormalizeObject.Handle, n <= x.objects.lastHandle || x.objects.byHandle.Get(n) != nil, exception.InvalidObjectInstanceHandle)
	}
	return nil, ErrUnhandledCall
}

func normalizeHandle(h *pb.Handle, issued bool, exceptionName exception.Name) (proto.Message, error) {
	if !issued || decodeHandle(h) == 0 {
		return nil, newInvalidHandleError(exceptionName, h)
	}
	return &pb.OfNumber{Number: uint32(decodeHandle(h))}, nil
}
