package wire

import (
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// FindModules returns the object-model modules of any form of a create or join call.
func FindModules(call *pb.Call) (modules []*pb.Module) {
	_ = protorange.Range(call.ProtoReflect(), func(path protopath.Values) error { // the visitor returns no error
		if message, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			if module, ok := message.Interface().(*pb.Module); ok {
				modules = append(modules, module)
			}
		}
		return nil
	})
	return modules
}
