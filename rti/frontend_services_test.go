package rti_test

import (
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// A joined federate makes each call with empty arguments. The call may fail, but only with an exception of the standard.
func TestEveryStandardCallIsServed(t *testing.T) {
	for number := range protoreflect.FieldNumber(178) {
		call := new(pb.Call)
		field := call.ProtoReflect().Descriptor().Fields().ByNumber(number + 1)
		call.ProtoReflect().Mutable(field)
		t.Run(string(field.Name()), func(t *testing.T) {
			o := connectClient(t, newFixture(t).address, "")
			o.createAndJoin()
			reply := o.invokeCall(call)
			if reply.Reply == nil || reply.GetException().GetName() == string(exception.RTIinternalError) {
				t.Errorf("got %v", reply)
			}
		})
	}
}

// The server produces these callbacks itself. The tests of package execution cover the others.
func TestReportsOnFederationsAreProduced(t *testing.T) {
	o := connectClient(t, newFixture(t).address, "")
	o.createAndJoin()
	for _, c := range [][2]string{
		{`list_federations {}`, `report_federations {federations {entries {name: "f" kind: "HLAinteger64Time"}}}`},
		{`list_members {name: "f"}`, `report_members {federation: "f" members {entries {name: "HLAfederate1"}}}`},
		{`list_members {name: "g"}`, `report_no_such_federation {name: "g"}`},
	} {
		o.invokeCall(parseText[pb.Call](c[0]))
		(&fixture{T: t}).expectMessage(o.readCallback(), parseText[pb.Callback](c[1]))
	}
}

func TestForcedResignationCallbackFollowsAPIVersionAndAllowsRejoin(t *testing.T) {
	for settings, getsCallback := range map[string]bool{"": true, "API.version=IEEE 1516-2010": false} {
		address := newFixture(t).address
		target, manager := connectClient(t, address, settings), connectClient(t, address, "")
		target.createAndJoin()
		manager.joinFederation()
		class := manager.invokeCall(parseText[pb.Call](`describe_interaction {name: "HLAmanager.HLAfederate.HLAservice.HLAresignFederationExecution"}`)).GetDescribeInteraction()
		manager.invokeCall(wire.NewCallByName("publish_interaction", &pb.OfHandle{Handle: class.Handle}))
		manager.invokeCall(wire.NewCallByName("send_interaction", &pb.SendInteraction{Class: class.Handle, Parameters: &pb.Values{Values: []*pb.Value{
			{Handle: class.Parameters[0].Handle, Value: []byte{0, 0, 0, 1}}, {Handle: class.Parameters[1].Handle, Value: []byte{0, 0, 0, 6}},
		}}}))
		if getsCallback && target.readCallback().GetFederateResigned() == nil {
			t.Error("the federate received no federate_resigned callback")
		}
		target.expectCallException(parseText[pb.Call](`query_time {}`), exception.FederateNotExecutionMember)
		target.joinFederation()
	}
}
