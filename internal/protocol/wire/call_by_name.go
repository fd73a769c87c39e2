package wire

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// NewCallByName returns the call with that name in the schema, or nil if there is none. request must have the call's type.
func NewCallByName(name string, request proto.Message) *pb.Call {
	call := new(pb.Call)
	field := call.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name))
	if field == nil {
		return nil
	}
	call.ProtoReflect().Set(field, protoreflect.ValueOfMessage(request.ProtoReflect()))
	return call
}
