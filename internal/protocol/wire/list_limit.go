package wire

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// maxListItems bounds the items of all lists in a call, because a 2-byte item takes about 100 bytes once decoded.
// It is twice what a federation can have of objects, names or regions.
const maxListItems = 1 << 21

// ParseCall decodes a call by generated code, in bounded memory.
func ParseCall(encoded []byte, call *pb.Call) error {
	if number, _ := ParseOneof(encoded); number == 0 {
		return ErrMalformed
	}
	return parseBounded(encoded, call)
}

func parseBounded(encoded []byte, message proto.Message) error {
	if err := checkLists(encoded, message); err != nil {
		return err
	}
	if proto.Unmarshal(encoded, message) != nil {
		return ErrMalformed
	}
	return nil
}

func checkLists(encoded []byte, message proto.Message) error {
	if len(encoded) <= 2*maxListItems {
		return nil
	}
	if countItems(encoded, message.ProtoReflect().Descriptor()) > maxListItems {
		return exception.LimitExceeded.Errorf("the lists in a call are over the limit of %d items", maxListItems)
	}
	return nil
}

// countItems stops past the limit, and at malformed input, as decoding will. No call message is recursive, so the depth is bounded.
func countItems(b []byte, message protoreflect.MessageDescriptor) (count int) {
	for {
		number, kind, size := protowire.ConsumeField(b)
		if size < 0 || count > maxListItems {
			return count
		}
		if field := message.Fields().ByNumber(number); field != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(b)
			count += int(boolToByte(field.IsList()))
			if field.Message() != nil {
				body, _ := protowire.ConsumeBytes(b[tagSize:])
				count += countItems(body, field.Message())
			}
		}
		b = b[size:]
	}
}
