package execution_test

import (
	"slices"
	"testing"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// addCountPrefix returns the handle as a client decodes it from a MOM value.
func addCountPrefix(handle *pb.Handle) *pb.Handle {
	return &pb.Handle{Data: append([]byte{0, 0, 0, 4}, handle.Data...)}
}

func TestServicesAcceptHandlesWithCountPrefix(t *testing.T) {
	m := newMOMFixture(t, false)
	m.joinWithSharedObject("-", "A", "B")
	federate := addCountPrefix(wire.EncodeHandle(m.federatesByName["B"].Handle))
	if reply := m.requestReply("A", wire.NewCallByName("get_federate_name", &pb.OfHandle{Handle: federate})); reply.GetGetFederateName().GetName() != "B" {
		t.Errorf("get_federate_name returned %v, expected B", reply)
	}

	m.invokeCall(m.federatesByName["A"], "send_interaction", &pb.SendInteraction{Class: addCountPrefix(m.getClassHandle("Chat").Handle)})
	object, attribute := wire.EncodeHandle(uint32(1)), wire.EncodeHandle(m.model.ObjectClass("Craft").Attribute("Flag").Handle)
	for _, object := range []*pb.Handle{object, addCountPrefix(object)} {
		values := &pb.Values{Values: []*pb.Value{{Handle: addCountPrefix(attribute), Value: []byte("1")}}}
		m.invokeCall(m.federatesByName["A"], "update", &pb.Update{Object: object, Attributes: values})
	}
	expected := []string{"B gets Chat from A", "B reflect HLAobject1 Flag=1 HLAreliable", "B reflect HLAobject1 Flag=1 HLAreliable"}
	if actual := slices.Concat(m.takeEvents(m.federatesByName["A"]), m.takeEvents(m.federatesByName["B"])); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
