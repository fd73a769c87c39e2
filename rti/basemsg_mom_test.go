package rti_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/encoding"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	. "github.com/rtid/rtid/test/testutil"
)

func TestBaseMsgListenerFailsOnClassThatManagerSubscribed(t *testing.T) {
	b := newFixture(t)
	stream := Must(pb.NewBaseMsgsClient(b.client).Listen(b.ctx, parseText[pb.Membership](`federation: "f" name: "script" subscribe: "BaseMsg.A_Inter"`)))
	b.expectEvents(stream, `joined: 0`)
	manager := Must(federate.Join(b.ctx, "f", "manager", federate.WithRTI(b.address)))
	defer manager.Close()
	encodeHandle := func(handle uint32) []byte { return Must(encoding.Marshal(binary.BigEndian.AppendUint32(nil, handle))) }
	subscribe := Must(manager.Publish(b.ctx, "HLAmanager.HLAfederate.HLAservice.HLAsubscribeInteractionClass"))
	OK(manager.Send(b.ctx, subscribe,
		Must(subscribe.Parameter("HLAfederate")).With(encodeHandle(uint32(Must(manager.HandleOf(b.ctx, "script"))))),
		Must(subscribe.Parameter("HLAinteractionClass")).With(encodeHandle(uint32(Must(fom.New()).InteractionClass(federate.Outer).Handle))),
		Must(subscribe.Parameter("HLAactive")).With(Must(encoding.Marshal(int32(1))))))
	OK(manager.SendMsg(b.ctx, federate.Outer, &federate.BaseMsg{}))
	if _, err := stream.Recv(); err == nil || !strings.Contains(err.Error(), "did not request") {
		t.Errorf("the stream ended with %v", err)
	}
}
