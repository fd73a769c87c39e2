package federate

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// ParameterName is the inverse of [Class.Parameter].
func (f *Federate) ParameterName(ctx context.Context, c *Class, p Parameter) (string, error) {
	return f.queryName(ctx, &pb.Call{Call: &pb.Call_GetParameterName{GetParameterName: toHandlePair(c.handle, p)}})
}

// AttributeName is the inverse of [ObjectClass.Attribute].
func (f *Federate) AttributeName(ctx context.Context, c *ObjectClass, a Attribute) (string, error) {
	return f.queryName(ctx, &pb.Call{Call: &pb.Call_GetAttributeName{GetAttributeName: toHandlePair(c.handle, a)}})
}

// AttributeUpdateRate queries the federate's subscribed rate for attribute a of o, in updates per second. 0 means unlimited.
func (f *Federate) AttributeUpdateRate(ctx context.Context, o *Object, a Attribute) (float64, error) {
	var result pb.OfRate
	if err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_GetAttributeUpdateRate{GetAttributeUpdateRate: toHandlePair(o.handle, a)}}, &result, nil); err != nil {
		return 0, err
	}
	return result.Hertz, nil
}

func toHandlePair[A, B ~uint32](first A, second B) *pb.HandlePair {
	return &pb.HandlePair{First: wire.EncodeHandle(first), Second: wire.EncodeHandle(second)}
}

func decodeHandle(h *pb.Handle) uint32 { return wire.ParseHandle(h.GetData()) }

func decodeAttributes(set *pb.Handles) (attributes []Attribute) {
	for _, h := range set.GetHandles() {
		attributes = append(attributes, Attribute(decodeHandle(h)))
	}
	return attributes
}

func (f *Federate) callByName(ctx context.Context, name string, request, result proto.Message) error {
	call := wire.NewCallByName(name, request)
	if call == nil {
		return exception.NameNotFound.Errorf("there is no service %s", name)
	}
	return f.conn.lockAndCall(ctx, call, result, nil)
}
