package rti_test

import (
	"strings"
	"testing"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	. "github.com/rtid/rtid/test/testutil"
)

// If the federate's stream stayed open, its calls would never be answered.
func TestForcedResignationDisconnectsRelayedFederate(t *testing.T) {
	p := newNodePair(t)
	target := Must(pb.NewRTIClient(p.relay.client).Session(p.relay.ctx))
	OK(target.Send(parseText[pb.Calls](`calls {join {name: "victim" federation: "f"}}`)))
	handle := Must(target.Recv()).Events[0].GetReply().GetJoin().Result.Federate
	manager := connectClient(t, p.leader.address, "")
	manager.joinFederation()
	class := manager.invokeCall(parseText[pb.Call](`describe_interaction {name: "HLAmanager.HLAfederate.HLAservice.HLAresignFederationExecution"}`)).GetDescribeInteraction()
	manager.invokeCall(wire.NewCallByName("publish_interaction", &pb.OfHandle{Handle: class.Handle}))
	manager.invokeCall(wire.NewCallByName("send_interaction", &pb.SendInteraction{Class: class.Handle, Parameters: &pb.Values{Values: []*pb.Value{
		{Handle: class.Parameters[0].Handle, Value: handle.Data}, {Handle: class.Parameters[1].Handle, Value: []byte{0, 0, 0, 6}},
	}}}))
	if Must(target.Recv()).Events[0].GetCallback().GetFederateResigned() == nil {
		t.Error("the federate received no federate_resigned callback")
	}
	if _, err := target.Recv(); err == nil || !strings.Contains(err.Error(), "management model") {
		t.Errorf("the federate's stream ended with %v", err)
	}
}
