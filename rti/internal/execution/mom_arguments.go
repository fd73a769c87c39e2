package execution

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// argument is a field of a call, reply or callback, as text.
type argument struct {
	kind        int // an HLAargumentType
	name, value string
}

const (
	nullArgument, textArgument = 34, 53
	// An argument is truncated to these numbers of bytes per value and items per list.
	maxArgumentBytes, maxArgumentItems = 256, 64
)

func (a argument) String() string { return a.name + "=" + a.value }

func (a argument) encode2010() []byte { return encodeText(a.String()) }

func (a argument) encode2025() []byte {
	return encodeRecord(encodeCount(a.kind), encodeText(a.name), encodeText(a.value))
}

// getBody returns the oneof field that is set in a call, reply or callback.
func getBody(event proto.Message) protoreflect.Message {
	m := event.ProtoReflect()
	return m.Get(m.WhichOneof(m.Descriptor().Oneofs().Get(0))).Message()
}

func (x *Execution) listArguments(event proto.Message) []argument {
	return x.formatFields(getBody(event))
}

func (x *Execution) formatFields(m protoreflect.Message) (arguments []argument) {
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len(); i++ {
		if field := fields.Get(i); m.Has(field) || !field.HasPresence() {
			arguments = append(arguments, argument{textArgument, string(field.Name()), x.formatValue(field, m.Get(field))})
		}
	}
	return arguments
}

func (x *Execution) formatValue(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	switch v := value.Interface().(type) {
	case protoreflect.List:
		return x.formatList(field, v)
	case protoreflect.Message:
		return x.formatMessage(v)
	case protoreflect.EnumNumber:
		if known := field.Enum().Values().ByNumber(v); known != nil {
			return string(known.Name())
		}
	case []byte:
		return fmt.Sprintf("%.*x", maxArgumentBytes, v)
	case string:
		return fmt.Sprintf("%.*q", maxArgumentBytes, v)
	}
	return value.String()
}

func (x *Execution) formatList(field protoreflect.FieldDescriptor, list protoreflect.List) string {
	var items []string
	for i := range min(list.Len(), maxArgumentItems) {
		items = append(items, x.formatValue(field, list.Get(i)))
	}
	if list.Len() > maxArgumentItems {
		items = append(items, "...")
	}
	return "[" + strings.Join(items, " ") + "]"
}

func (x *Execution) formatMessage(message protoreflect.Message) string {
	switch m := message.Interface().(type) {
	case *pb.Time:
		return wire.ParseTime(m.Data, x.timeKind).String()
	case *pb.Handle:
		if h := decodeHandle(m); h != 0 {
			return fmt.Sprint(h)
		}
	}
	fields := x.formatFields(message)
	if len(fields) == 1 {
		return fields[0].value
	}
	return "{" + joinArguments(fields) + "}"
}
