package rti_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	. "github.com/rtid/rtid/test/testutil"
)

func (b *fixture) expectEvents(stream interface {
	Recv() (*pb.BaseMsgEvent, error)
}, events ...string) {
	b.Helper()
	for _, expected := range events {
		b.expectMessage(Must(stream.Recv()), parseText[pb.BaseMsgEvent](expected))
	}
}

func TestBaseMsgListenerReceivesFromSender(t *testing.T) {
	b := newFixture(t)
	service := pb.NewBaseMsgsClient(b.client)
	stream := Must(service.Listen(b.ctx, parseText[pb.Membership](`federation: "f" subscribe: "BaseMsg.A_Inter" subscribe: "BaseMsg._Outer"`)))
	b.expectEvents(stream, `joined: 0`)
	const full = `class: "BaseMsg.A_Inter" send_sock_addr: "127.0.1.1:1" recv_sock_addr: "127.0.1.2:2" event_time: 7 msg_type: CLOSE comm_type: TCP msg_content: "a"`
	for _, message := range []string{`class: "BaseMsg.B_Inter"`, full, `msg_content: "b"`} {
		Must(service.Send(b.ctx, parseText[pb.SendOnce](`federation: "f" message {`+message+`}`)))
	}
	b.expectEvents(stream, `message {`+full+`}`, `message {class: "BaseMsg._Outer" msg_content: "b"}`)
}

func TestBaseMsgClientAdvancesWithGoFederateAfterStartBarrier(t *testing.T) {
	b := newFixture(t)
	f := Must(federate.Join(b.ctx, "f", "go", federate.WithRTI(b.address), federate.WithLookahead(10)))
	defer f.Close()
	OK(f.RegisterPoint(b.ctx, federate.StartPoint, nil))
	OK(f.SubscribeMsg(b.ctx, "BaseMsg", func(m *federate.BaseMsg) {
		OK(f.SendMsg(b.ctx, federate.Outer, &federate.BaseMsg{MsgContent: append([]byte("re: "), m.MsgContent...)}))
	}))
	stream := Must(pb.NewBaseMsgsClient(b.client).Federate(b.ctx))
	for _, request := range []string{
		`join {federation: "f" name: "script" subscribe: "BaseMsg" lookahead: 5}`, `send {msg_content: "hi"}`, `next_message: 1000`, `advance: 50`,
	} {
		OK(stream.Send(parseText[pb.BaseMsgRequest](request)))
	}
	OK(errors.Join(stream.CloseSend(), f.AwaitMembers(b.ctx, "script"), f.Synchronize(b.ctx, federate.StartPoint)))
	OK(f.Run(b.ctx, federate.Loop{Step: 10, Until: 100, OnStep: func(time.Duration) error { return nil }}))
	b.expectEvents(stream, `joined: 0`, `message {class: "BaseMsg" event_time: 20 msg_content: "re: hi"}`, `granted: 20`, `granted: 50`)
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("the call ended with %v", err)
	}
}

func TestBaseMsgServiceReportsInvalidRequests(t *testing.T) {
	b := newFixture(t)
	const join = `join {federation: "f" lookahead: 5};`
	for requests, expected := range map[string]string{
		`advance: 1`: "first request must be a join",
		`join {}`:    "federation name is empty",
		`join {federation: "f" subscribe: "Nothing"}`:            "NameNotFound",
		`join {federation: "f" subscribe: "HLAinteractionRoot"}`: "is no BaseMsg",
		`join {federation: "f" lookahead: -1}`:                   "InvalidLookahead",
		join + `send {recv_sock_addr: "radar"}`:                  "recv_sock_addr",
		join + `send {event_time: 4}`:                            "InvalidLogicalTime",
		join + `advance: 9; advance: 8`:                          "LogicalTimeAlreadyPassed",
	} {
		stream := Must(pb.NewBaseMsgsClient(b.client).Federate(b.ctx))
		for request := range strings.SplitSeq(requests, ";") {
			OK(stream.Send(parseText[pb.BaseMsgRequest](request)))
		}
		err := stream.CloseSend()
		for err == nil {
			_, err = stream.Recv()
		}
		if !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %s", requests, err, expected)
		}
	}
}

func TestBaseMsgClientResignsInsteadOfBlockingSave(t *testing.T) {
	b := newFixture(t)
	stream := Must(pb.NewBaseMsgsClient(b.client).Listen(b.ctx, parseText[pb.Membership](`federation: "f" name: "script"`)))
	b.expectEvents(stream, `joined: 0`)
	f := Must(federate.Join(b.ctx, "f", "go", federate.WithRTI(b.address)))
	defer f.Close()
	f.OnSaves(federate.Saves{Save: func(string) error { return nil }})
	if err := f.Save(b.ctx, "s"); !errors.Is(err, federate.ErrNotSaved) || !strings.Contains(err.Error(), "script left") {
		t.Errorf("the save ended with %v", err)
	}
	if _, err := stream.Recv(); err == nil || !strings.Contains(err.Error(), "no part") {
		t.Errorf("the call ended with %v", err)
	}
}
