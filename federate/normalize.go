package federate

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// ServiceGroup is one of the standard's seven service groups, numbered from 0 in the standard's order.
type ServiceGroup = pb.ServiceGroup

// Normalizable is a [Handle], [ServiceGroup], [*Class], [*ObjectClass] or [*Object].
type Normalizable interface {
	Handle | ServiceGroup | *Class | *ObjectClass | *Object
}

// Normalize returns the coordinate of value on the standard's dimension for its type, such as HLAfederate.
func Normalize[T Normalizable](ctx context.Context, f *Federate, value T) (uint32, error) {
	var result pb.OfNumber
	kind, request := buildNormalizeRequest(value)
	if err := f.callByName(ctx, "normalize_"+kind, request, &result); err != nil {
		return 0, err
	}
	return result.Number, nil
}

func buildNormalizeRequest(value any) (kind string, request proto.Message) {
	switch v := value.(type) {
	case ServiceGroup:
		return "service_group", &pb.OfServiceGroup{Group: v}
	case *Class:
		return "interaction_class", v.toHandleMessage()
	case *ObjectClass:
		return "object_class", &pb.OfHandle{Handle: wire.EncodeHandle(v.handle)}
	case *Object:
		return "object", v.toHandleMessage()
	}
	return "federate", &pb.OfHandle{Handle: wire.EncodeHandle(value.(Handle))}
}
