package execution_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// A transcript may make any call by its name in the schema, with a word for each field in turn:
// names for handles, A,B for a set, A=1,B=2 for values and - for nothing. #tag and @time
// may come anywhere. Callbacks, and replies that are not empty, are shown in the same way.
// An object without a name is HLAobject1 and so on. Regions go by their numbers: A+B:1+2
// pairs attributes with them, and 0..10 is a range.

// handleKinds says what each handle field of an event names, if not "oa": an object, a
// class, an attribute, an interaction, a parameter, a federate, a dimension or a transportation. "-" hides one.
var handleKinds = map[protoreflect.Name]string{
	"start_registration": "c", "stop_registration": "c", "get_known_class": "c",
	"turn_interactions_on": "i", "turn_interactions_off": "i",
	"initiate_restore": "-", "save_status": "-", "restore_status": "-",
	"owned_by": "oaf", "divest_if_wanted": "a",
	"create_region": "-", "get_region_dimensions": "d", "get_object_class_dimensions": "d", "get_interaction_class_dimensions": "d",
	"get_federate_handle": "f", "discover": "oc-", "remove_object": "o--", "remove_object_with_time": "o--",
	"reflect": "oat--", "reflect_with_time": "oat--",
	"receive_directed": "iop---", "receive_directed_with_time": "iop---",
	"attribute_transportation_changed": "oat", "report_attribute_transportation": "oat", "report_interaction_transportation": "fit",
}

func (fx *fixture) buildCallByName(name string, words []string) *pb.Call {
	call := new(pb.Call).ProtoReflect()
	field := call.Descriptor().Fields().ByName(protoreflect.Name(name))
	if field == nil {
		fx.t.Fatalf("no verb %q", name)
	}
	body := call.Mutable(field).Message()
	fields, next := body.Descriptor().Fields(), 0
	for _, word := range words {
		switch word[0] {
		case '#':
			body.Set(fields.ByName("tag"), protoreflect.ValueOfBytes([]byte(word[1:])))
		case '@':
			body.Set(fields.ByName("time"), protoreflect.ValueOfMessage(fx.parseTime(word[1:]).Time.ProtoReflect()))
		case '-':
			next++
		default:
			fx.setField(body, fields.Get(next), word)
			next++
		}
	}
	return call.Interface().(*pb.Call)
}

func (fx *fixture) setField(body protoreflect.Message, field protoreflect.FieldDescriptor, word string) {
	for item := range strings.SplitSeq(word, ",") {
		switch {
		case field.Message() != nil:
			fx.setMessage(body.Mutable(field).Message().Interface(), item)
		case field.IsList():
			body.Mutable(field).List().Append(protoreflect.ValueOfString(item))
		case field.Enum() != nil:
			body.Set(field, protoreflect.ValueOfEnum(field.Enum().Values().ByName(protoreflect.Name(item)).Number()))
		case field.Kind() == protoreflect.Uint64Kind:
			var number uint64
			_, _ = fmt.Sscan(item, &number)
			body.Set(field, protoreflect.ValueOfUint64(number))
		case field.Kind() == protoreflect.BoolKind:
			body.Set(field, protoreflect.ValueOfBool(item == "true"))
		default:
			body.Set(field, protoreflect.ValueOfString(item))
		}
	}
}

func (fx *fixture) setMessage(message proto.Message, item string) {
	switch m := message.(type) {
	case *pb.Handle:
		m.Data = fx.findHandle(item).Data
	case *pb.Handles:
		m.Handles = append(m.Handles, fx.findHandle(item))
	case *pb.Values:
		name, value, _ := strings.Cut(item, "=")
		m.Values = append(m.Values, &pb.Value{Handle: fx.findHandle(name), Value: []byte(value)})
	case *pb.Range:
		_, _ = fmt.Sscanf(item, "%d..%d", &m.Lower, &m.Upper)
	case *pb.Associations:
		attributes, regions, _ := strings.Cut(item, ":")
		m.Associations = append(m.Associations, &pb.Association{Attributes: fx.parseHandleSet(attributes), Regions: fx.parseHandleSet(regions)})
	default:
		fx.t.Fatalf("a transcript cannot fill a %T", m)
	}
}

func (fx *fixture) parseHandleSet(names string) *pb.Handles {
	set := &pb.Handles{}
	for name := range strings.SplitSeq(names, "+") {
		fx.setMessage(set, name)
	}
	return set
}

func (fx *fixture) describeRegions(regions *pb.Regions) (text string) {
	for _, region := range regions.GetRegions() {
		var extents []string
		for _, e := range region.Extents {
			extents = append(extents, fmt.Sprintf("%s=%d..%d", fx.getHandleName('d', e.Dimension), e.Range.Lower, e.Range.Upper))
		}
		text += fmt.Sprint(extents)
	}
	return text
}

// findHandle returns an invalid handle for an unknown name.
func (fx *fixture) findHandle(name string) *pb.Handle {
	if n, err := strconv.Atoi(strings.TrimPrefix(name, "HLAobject")); err == nil {
		return wire.EncodeHandle(uint32(n))
	}
	for h, discovered := range fx.objectNames {
		if discovered == name && h >= 200 { // the RTI's own objects
			return wire.EncodeHandle(h)
		}
	}
	for _, kind := range "ocaipftd" {
		for h := range uint32(200) {
			if fx.getHandleName(byte(kind), wire.EncodeHandle(h)) == name {
				return wire.EncodeHandle(h)
			}
		}
	}
	return wire.EncodeHandle(uint32(9999))
}

func (fx *fixture) getHandleName(kind byte, handle *pb.Handle) string {
	n := wire.ParseHandle(handle.GetData())
	switch h := fom.Handle(n); {
	case kind == 'o':
		return cmp.Or(fx.objectNames[n], wire.FormatObjectName(n))
	case kind == 'c' && fx.model.ObjectClassAt(h) != nil:
		return strings.TrimPrefix(fx.model.ObjectClassAt(h).Name, "HLAobjectRoot.")
	case kind == 'a' && fx.model.AttributeAt(h) != nil:
		return fx.model.AttributeAt(h).Name
	case kind == 'i' && fx.model.InteractionClassAt(h) != nil:
		return strings.TrimPrefix(fx.model.InteractionClassAt(h).Name, "HLAinteractionRoot.")
	case kind == 'p' && fx.model.InteractionClass("Note.Loud").ParameterAt(h) != nil:
		return fx.model.InteractionClass("Note.Loud").ParameterAt(h).Name
	case kind == 'f' && n > 0 && int(n) <= len(fx.joined):
		return fx.joined[n-1].Name
	case kind == 'd' && fx.model.DimensionAt(h) != nil:
		return fx.model.DimensionAt(h).Name
	case kind == 't' && fx.model.TransportationAt(h) != nil:
		return fx.model.TransportationAt(h).Name
	}
	return ""
}

// describeAny shows a reply or callback.
func (fx *fixture) describeAny(event proto.Message) string {
	m := event.ProtoReflect()
	field := m.WhichOneof(m.Descriptor().Oneofs().Get(0))
	if discover, ok := m.Get(field).Message().Interface().(*pb.Discover); ok {
		fx.objectNames[wire.ParseHandle(discover.Object.Data)] = discover.Name
	}
	kinds := cmp.Or(handleKinds[field.Name()], "oa")
	return strings.Join(strings.Fields(string(field.Name())+" "+fx.describeFields(m.Get(field).Message(), &kinds)), " ")
}

func (fx *fixture) describeFields(m protoreflect.Message, kinds *string) (text string) {
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len(); i++ {
		if field := fields.Get(i); m.Has(field) && field.Name() != "sent_order" && (field.Name() != "name" || m.Descriptor().Name() != "Discover") {
			text += " " + fx.describeField(field, m.Get(field), kinds)
		}
	}
	return text
}

func (fx *fixture) describeField(field protoreflect.FieldDescriptor, value protoreflect.Value, kinds *string) string {
	switch {
	case field.IsList():
		var items []string
		for i := range value.List().Len() {
			items = append(items, fx.describeValue(field, value.List().Get(i), kinds))
		}
		return strings.Join(items, ",")
	case field.Name() == "received_order":
		return "in order"
	}
	return fx.describeValue(field, value, kinds)
}

func (fx *fixture) describeValue(field protoreflect.FieldDescriptor, value protoreflect.Value, kinds *string) string {
	switch {
	case field.Message() != nil:
		return fx.describeMessage(value.Message(), kinds)
	case field.Enum() != nil:
		return string(field.Enum().Values().ByNumber(value.Enum()).Name())
	case field.Kind() == protoreflect.BytesKind:
		return "#" + string(value.Bytes())
	}
	return value.String()
}

func (fx *fixture) describeMessage(message protoreflect.Message, kinds *string) string {
	var items []string
	switch m := message.Interface().(type) {
	case *pb.Regions:
		return fx.describeRegions(m)
	case *pb.Time:
		return "@" + fx.formatTime(m)
	case *pb.Handle:
		items = append(items, fx.getHandleName((*kinds)[0], m))
	case *pb.Handles:
		for _, h := range m.Handles {
			items = append(items, fx.getHandleName((*kinds)[0], h))
		}
	case *pb.Values:
		for _, v := range m.Values {
			items = append(items, fmt.Sprintf("%s=%.20s", fx.getHandleName((*kinds)[0], v.Handle), v.Value))
		}
	default:
		return fx.describeFields(message, kinds)
	}
	*kinds = (*kinds)[1:] + (*kinds)[:1]
	return strings.Join(items, ",")
}
