package execution_test

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

func TestNameAndHandleLookups(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("-", "A", "Gone")
	fx.runCommand("Gone resign")
	handle := func(h uint32) string { return "{" + prototext.Format(wire.EncodeHandle(h)) + "}" }
	ship, loud := fx.model.ObjectClass("Ship"), fx.model.InteractionClass("Note.Loud")
	shipHandle, loudHandle := handle(uint32(ship.Handle)), handle(uint32(loud.Handle))
	privilege := handle(uint32(ship.Attribute("HLAprivilegeToDeleteObject").Handle))
	text, x := handle(uint32(loud.Parameter("Text").Handle)), fx.model.DimensionAt(1)
	for call, expected := range map[string]string{
		`get_federate_handle {name: "A"}`:                       `get_federate_handle {handle ` + handle(1) + `}`,
		`get_federate_name {handle ` + handle(1) + `}`:          `get_federate_name {name: "A"}`,
		`get_object_class_handle {name: "Ship"}`:                `get_object_class_handle {handle ` + shipHandle + `}`,
		`get_object_class_name {handle ` + shipHandle + `}`:     `get_object_class_name {name: "HLAobjectRoot.Ship"}`,
		`get_interaction_class_handle {name: "Note.Loud"}`:      `get_interaction_class_handle {handle ` + loudHandle + `}`,
		`get_interaction_class_name {handle` + loudHandle + `}`: `get_interaction_class_name {name: "HLAinteractionRoot.Note.Loud"}`,
		`get_dimension_handle {name: "` + x.Name + `"}`:         `get_dimension_handle {handle ` + handle(1) + `}`,
		`get_dimension_name {handle ` + handle(1) + `}`:         `get_dimension_name {name: "` + x.Name + `"}`,
		`get_order {name: "TimeStamp"}`:                         `get_order {order: ORDER_TIMESTAMP}`,
		`get_order_name {}`:                                     `get_order_name {name: "Receive"}`,
		`get_transportation_handle {name: "HLAbestEffort"}`:     `get_transportation_handle {handle ` + handle(2) + `}`,
		`get_transportation_name {handle ` + handle(1) + `}`:    `get_transportation_name {name: "HLAreliable"}`,

		`get_attribute_handle {handle ` + shipHandle + ` name: "HLAprivilegeToDeleteObject"}`: `get_attribute_handle {handle ` + privilege + `}`,
		`get_attribute_name {first ` + shipHandle + ` second ` + privilege + `}`:              `get_attribute_name {name: "HLAprivilegeToDeleteObject"}`,
		`get_parameter_handle {handle ` + loudHandle + ` name: "Text"}`:                       `get_parameter_handle {handle ` + text + `}`,
		`get_parameter_name {first ` + loudHandle + ` second ` + text + `}`:                   `get_parameter_name {name: "Text"}`,

		`get_federate_handle {name: "Gone"}`:                                     "NameNotFound",
		`get_federate_name {handle ` + handle(2) + `}`:                           "FederateHandleNotKnown",
		`get_federate_name {handle ` + handle(3) + `}`:                           "InvalidFederateHandle",
		`get_object_class_name {}`:                                               "InvalidObjectClassHandle",
		`get_interaction_class_handle {name: "Loud"}`:                            "NameNotFound",
		`get_parameter_handle {name: "Text"}`:                                    "InvalidInteractionClassHandle",
		`get_parameter_name {first ` + loudHandle + `}`:                          "InvalidParameterHandle",
		`get_parameter_name {first ` + loudHandle + ` second ` + handle(1) + `}`: "InteractionParameterNotDefined",
		`get_order_name {order: 7}`:                                              "InvalidOrderType",
		`get_transportation_handle {}`:                                           "InvalidTransportationName",
		`resign {action: 6}`:                                                     "InvalidResignAction",
		`set_automatic_resign {action: 6}`:                                       "InvalidResignAction",
	} {
		var request pb.Call
		var reply pb.Reply
		if err := prototext.Unmarshal([]byte(call), &request); err != nil {
			t.Fatal(err)
		}
		got := fx.requestReply("A", &request)
		if got.GetException().GetName() != expected && (prototext.Unmarshal([]byte(expected), &reply) != nil || !proto.Equal(got, &reply)) {
			t.Errorf("%s\n     got %v\nexpected %s", call, got, expected)
		}
	}
}
