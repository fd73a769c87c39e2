package federate_test

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

func TestInteractionArrivesWithAllFields(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		sender, receiver := fx.joinPublisher("sender"), fx.joinPublisher("receiver")
		loud := Must(sender.Publish(fx.ctx, "Note.Loud"))
		OK(sender.SetTransport(fx.ctx, loud, federate.BestEffort))
		var actual []any
		Must(receiver.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) {
			timestamp, timed := in.Time()
			actual = []any{in.Class().Name(), in.Sender(), timestamp, timed, in.Order(), in.Transport(), string(in.Value(federate.Tag)), slices.Collect(maps.Keys(maps.Collect(in.Values())))}
		}))
		Must(sender.SendAt(fx.ctx, loud, 7, sender.newTextValue("hi"), federate.Value{Parameter: Must(loud.Parameter("Volume"))}, federate.Value{Parameter: federate.Tag, Bytes: []byte("tag")}))
		OK(receiver.Receive(fx.ctx))
		expected := []any{"HLAinteractionRoot.Note", sender.Handle(), federate.Time(7), true, federate.ReceiveOrder, federate.BestEffort, "tag", []federate.Parameter{sender.text}}
		if !reflect.DeepEqual(actual, expected) {
			fx.Errorf("got %v, expected %v", actual, expected)
		}
	})
}

func TestPayloadsOfAnySizeCrossTransports(t *testing.T) {
	runOnEachTransportSerially(t, func(fx *fixture) {
		sizes := []int{0, 1, 100, 127, 128, 16383, 16384, 65536, 262144, 4 << 20, 3, wire.MaxPayloadBytes - 64, 5}
		content := make([]byte, wire.MaxPayloadBytes)
		Must(rand.NewChaCha8([32]byte{}).Read(content))
		var waitForResult []func() error
		for _, receiver := range []*peer{fx.joinPublisher("same"), fx.joinPublisher("grpc", federate.WithoutRings())} {
			remainingSizes := sizes
			Must(receiver.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) {
				if !bytes.Equal(in.Value(receiver.text), content[:remainingSizes[0]]) {
					fx.Errorf("the message of %d bytes is corrupt", remainingSizes[0])
				}
				remainingSizes = remainingSizes[1:]
			}))
			waitForResult = append(waitForResult, runInBackground(func() (err error) {
				for err == nil && len(remainingSizes) > 0 {
					err = receiver.Receive(fx.ctx)
				}
				return err
			}))
		}
		sender := fx.joinPublisher("sender")
		fx.expectError(sender.Send(fx.ctx, sender.note, federate.Value{Parameter: sender.text, Bytes: content}), exception.LimitExceeded)
		for _, size := range sizes {
			OK(sender.Send(fx.ctx, sender.note, federate.Value{Parameter: sender.text, Bytes: content[:size]}))
		}
		OK(errors.Join(sender.Resign(fx.ctx), waitForResult[0](), waitForResult[1]()))
	})
}

func TestClientSideValidationFailsImmediately(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a := fx.joinSubscriber("A", federate.WithLookahead(5))
		fx.expectError(getError(a.SendAt(fx.ctx, a.note, 4)), exception.InvalidLogicalTime)
		fx.expectError(getError(a.SendAt(fx.ctx, a.note, federate.Float(9))), exception.InvalidLogicalTime)
		fx.expectError(a.Send(fx.ctx, Must(a.Class(fx.ctx, "Note.Loud"))), exception.InteractionClassNotPublished)
		fx.expectError(a.SendMsg(fx.ctx, "Note", &federate.BaseMsg{}), exception.InteractionParameterNotDefined)
		fx.expectError(a.SendMsg(fx.ctx, federate.Outer, &federate.BaseMsg{EventTime: -time.Second}), exception.InvalidLogicalTime)
		OK(a.SetOrder(fx.ctx, a.note, federate.ReceiveOrder))
		Must(a.SendAt(fx.ctx, a.note, 4))
		OK(a.Unpublish(fx.ctx, a.note))
		fx.expectError(a.Send(fx.ctx, a.note), exception.InteractionClassNotPublished)
		OK(a.Resign(fx.ctx))
	})
}

func TestRejectedSendIsReportedByNextBlockingCall(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a := fx.joinSubscriber("A", federate.WithLookahead(1))
		for _, wait := range []func() error{
			func() error { return getError(a.Advance(fx.ctx, 1)) },
			func() error { return getError(a.GALT(fx.ctx)) },
			func() error { return a.Resign(fx.ctx) },
		} {
			OK(a.Send(fx.ctx, a.note, federate.Value{Parameter: 999}))
			fx.expectError(wait(), exception.InteractionParameterNotDefined)
		}
	})
}

func TestHandlerMayCallServicesButNotReceive(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		requester, responder := fx.joinSubscriber("asker"), fx.joinPublisher("answerer")
		Must(responder.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) {
			name := Must(responder.NameOf(fx.ctx, in.Sender()))
			fx.expectError(responder.Receive(fx.ctx), exception.CallNotAllowedFromWithinCallback)
			fx.expectError(getError(responder.Advance(fx.ctx, 1)), exception.CallNotAllowedFromWithinCallback)
			OK(responder.Send(fx.ctx, responder.note, responder.newTextValue(string(in.Value(responder.text))+" "+name)))
			OK(responder.Unsubscribe(fx.ctx, in.Class()))
		}))
		OK(errors.Join(requester.Send(fx.ctx, requester.note, requester.newTextValue("hello")), requester.Send(fx.ctx, requester.note, requester.newTextValue("undelivered"))))
		OK(responder.Receive(fx.ctx))
		fx.expectLog(requester, "hello asker")
	})
}

func TestBaseMsgKeepsAllItsParameters(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		sender, receiver := fx.joinPublisher("sender"), fx.joinPublisher("receiver")
		var actual federate.BaseMsg
		OK(receiver.SubscribeMsg(fx.ctx, "BaseMsg", func(m *federate.BaseMsg) { actual = *m }))
		for _, expected := range []federate.BaseMsg{
			{MsgContent: []byte{}},
			{
				SendSockAddr: netip.MustParseAddrPort("127.0.1.1:65535"), RecvSockAddr: netip.MustParseAddrPort("[::1]:7"),
				CurrentTime: time.Second, EventTime: time.Hour, MsgType: federate.MsgWindow, CommType: federate.TCP, MsgContent: []byte("content"),
			},
		} {
			OK(errors.Join(sender.SendMsg(fx.ctx, "BaseMsg.A_Inter", &expected), receiver.Receive(fx.ctx)))
			if !reflect.DeepEqual(actual, expected) {
				fx.Errorf("got %v, expected %v", actual, expected)
			}
		}
		class := Must(sender.Class(fx.ctx, "BaseMsg.A_Inter"))
		OK(sender.Send(fx.ctx, class, federate.Value{Parameter: Must(class.Parameter("MsgContent")), Bytes: []byte("no count")}))
		if err := receiver.Receive(fx.ctx); err == nil || !strings.Contains(err.Error(), "MsgContent") {
			fx.Errorf("a malformed BaseMsg gave %v", err)
		}
	})
}

func TestEndpointReceivesOnlyItsAddress(t *testing.T) {
	fx := newFixture(t, "grpc")
	here, there := netip.MustParseAddrPort("127.0.9.1:1"), netip.MustParseAddrPort("127.0.9.2:2")
	sender, receiver := fx.joinPublisher("sender"), fx.joinPublisher("receiver")
	Must(receiver.ListenUDP(fx.ctx, there, func(m *federate.BaseMsg) {
		receiver.log = append(receiver.log, m.SendSockAddr.String()+" "+string(m.MsgContent))
	}))
	endpoint := Must(sender.ListenUDP(fx.ctx, here, nil))
	OK(errors.Join(endpoint.SendTo(fx.ctx, here, []byte("elsewhere")), endpoint.SendTo(fx.ctx, there, []byte("hello"))))
	fx.expectLog(receiver, "127.0.9.1:1 hello")
}

func TestInFlightMessageOfUnsubscribedClassGoesToSuperclass(t *testing.T) {
	fx := newFixture(t, "grpc")
	p := fx.joinSubscriber("A", federate.WithEcho())
	loud := Must(p.Subscribe(fx.ctx, "Note.Loud", func(*federate.Interaction) { t.Error("the unsubscribed handler ran") }))
	OK(errors.Join(p.Send(fx.ctx, Must(p.Publish(fx.ctx, "Note.Loud")), p.newTextValue("late")), p.Unsubscribe(fx.ctx, loud)))
	fx.expectLog(p, "late")
}
