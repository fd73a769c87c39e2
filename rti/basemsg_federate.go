package rti

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/basemsg"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// typedFederate turns the typed service's names and nanoseconds into calls, and callbacks back.
type typedFederate struct {
	*inProcessSession
	emit        func(*pb.BaseMsgEvent) error
	kind        timesync.Kind
	clock       timesync.Clock
	classes     map[string]*typedClass
	subscribed  []*typedClass
	sendBuffers doubleBuffer

	constrained, atStartBarrier bool
}

type typedClass struct {
	name      string
	handle    uint32
	codec     *wire.BaseMsgCodec
	published bool
}

func (f *typedFederate) joinFederation(membership *pb.Membership) error {
	var joined pb.Joined
	join := &pb.Join{Name: membership.Name, Type: "BaseMsgs", Federation: membership.Federation}
	if err := f.invokeCall(&pb.Call{Call: &pb.Call_Enter{Enter: &pb.Enter{Join: join}}}, &joined); err != nil {
		return err
	}
	f.kind, _ = timesync.KindNamed(joined.Result.TimeKind)
	f.clock = timesync.NewClock(f.kind)
	if membership.Lookahead != nil {
		if err := f.enableTime(f.kind.FromDuration(time.Duration(*membership.Lookahead))); err != nil {
			return err
		}
	}
	for _, name := range membership.Subscribe {
		if err := f.subscribeClass(name); err != nil {
			return err
		}
	}
	return f.awaitStart()
}

func (f *typedFederate) enableTime(lookahead timesync.Time) error {
	if err := validate.Lookahead(&f.clock, lookahead); err != nil {
		return err
	}
	f.clock.Lookahead = lookahead
	if err := f.invokeCall(&pb.Call{Call: &pb.Call_EnableRegulation{EnableRegulation: &pb.OfTime{Time: wire.EncodeTime(lookahead)}}}, nil); err != nil {
		return err
	}
	if err := f.invokeCall(&pb.Call{Call: &pb.Call_EnableConstrained{EnableConstrained: &pb.Empty{}}}, nil); err != nil {
		return err
	}
	return f.waitUntil(func() bool { return f.constrained })
}

// awaitStart waits at the launcher's start barrier, if there is one, and emits the joined event.
func (f *typedFederate) awaitStart() error {
	// Any reply comes after the announcements that the join caused.
	err := f.invokeCall(&pb.Call{Call: &pb.Call_QueryTime{QueryTime: &pb.Empty{}}}, nil)
	if err == nil && f.atStartBarrier {
		err = f.invokeCall(&pb.Call{Call: &pb.Call_AchievePoint{AchievePoint: &pb.AchievePoint{Label: wire.StartPoint, Successfully: true}}}, nil)
	}
	if err == nil {
		err = f.waitUntil(func() bool { return !f.atStartBarrier })
	}
	if err != nil {
		return err
	}
	return f.emit(&pb.BaseMsgEvent{Event: &pb.BaseMsgEvent_Joined{Joined: int64(f.clock.Now.Duration())}})
}

func (f *typedFederate) resolveClass(name string) (*typedClass, error) {
	if class := f.classes[name]; class != nil {
		return class, nil
	}
	var description pb.InteractionClass
	if err := f.invokeCall(&pb.Call{Call: &pb.Call_DescribeInteraction{DescribeInteraction: &pb.OfName{Name: name}}}, &description); err != nil {
		return nil, err
	}
	codec, err := wire.NewBaseMsgCodec(&description)
	if err != nil {
		return nil, err
	}
	_, short, _ := strings.Cut(description.Name, ".")
	f.classes[name] = &typedClass{name: short, handle: wire.ParseHandle(description.Handle.Data), codec: codec}
	return f.classes[name], nil
}

func (f *typedFederate) subscribeClass(name string) error {
	class, err := f.resolveClass(name)
	if err != nil {
		return err
	}
	f.subscribed = append(f.subscribed, class)
	return f.invokeCall(&pb.Call{Call: &pb.Call_SubscribeInteraction{SubscribeInteraction: &pb.OfHandle{Handle: wire.EncodeHandle(class.handle)}}}, nil)
}

func (f *typedFederate) sendMessage(message *pb.BaseMsg) error {
	m, err := decodeBaseMsg(message)
	if err != nil {
		return newInvalidArgumentError(err)
	}
	class, err := f.resolveClass(cmp.Or(message.GetClass(), basemsg.Outer))
	if err == nil && !class.published {
		class.published = true
		err = f.invokeCall(&pb.Call{Call: &pb.Call_PublishInteraction{PublishInteraction: &pb.OfHandle{Handle: wire.EncodeHandle(class.handle)}}}, nil)
	}
	if err != nil {
		return err
	}
	values, stamp := class.codec.Encode(&m, &f.clock)
	in, size := wire.Message{Class: class.handle, Timed: true, Time: stamp}, wire.ValuesSize(values)
	if err := validate.Send(&f.clock, &in, size); err != nil {
		return err
	}
	return f.submitCalls(f.sendBuffers.fillNext(func(b []byte) []byte { return wire.AppendSend(b, &in, values, size) }))
}

func (f *typedFederate) advanceTime(mode timesync.Mode, nanoseconds int64) error {
	t := f.kind.FromDuration(time.Duration(nanoseconds))
	if err := validate.Advance(&f.clock, t); err != nil {
		return err
	}
	f.clock.Request(mode, t)
	if err := f.submitCalls(wire.AppendAdvance(nil, mode, t)); err != nil {
		return err
	}
	return f.waitUntil(func() bool { return !f.clock.Advancing })
}

func (f *typedFederate) handleCallback(number wire.Number, body []byte) error {
	switch number {
	case wire.Receive, wire.ReceiveWithTime:
		return f.receiveMessage(number, body)
	case wire.RegulationEnabled:
		f.clock.Regulate(wire.ParseGrant(body, f.kind), f.clock.Lookahead)
	case wire.ConstrainedEnabled:
		f.constrained = true
	case wire.PointAnnounced, wire.PointReached:
		if wire.ParseLabel(body) == wire.StartPoint {
			f.atStartBarrier = number == wire.PointAnnounced
		}
	case wire.InitiateSave, wire.InitiateSaveWithTime, wire.InitiateRestore:
		// Resigning fails the save or restore, which would otherwise wait indefinitely.
		return exception.FederateInternalError.Errorf("the federation is being saved or restored, in which a script can take no part")
	case wire.Grant:
		f.clock.Grant(wire.ParseGrant(body, f.kind))
		return f.emit(&pb.BaseMsgEvent{Event: &pb.BaseMsgEvent_Granted{Granted: int64(f.clock.Now.Duration())}})
	}
	return nil
}

func (f *typedFederate) receiveMessage(number wire.Number, body []byte) error {
	var in wire.Message
	var m basemsg.Msg
	if err := in.ParseReceive(number, body, f.kind); err != nil {
		return err
	}
	index := slices.IndexFunc(f.subscribed, func(c *typedClass) bool { return c.handle == in.Class })
	if index < 0 {
		return exception.InteractionClassNotDefined.Errorf("received class %d, which this client did not request; a management service has changed its subscriptions", in.Class)
	}
	class := f.subscribed[index]
	if err := class.codec.Decode(in.Values, &m); err != nil {
		return fmt.Errorf("federate %d sent a %w", in.Retraction.Sender, err)
	}
	return f.emit(&pb.BaseMsgEvent{Event: &pb.BaseMsgEvent_Message{Message: encodeBaseMsg(class.name, &m)}})
}

func decodeBaseMsg(message *pb.BaseMsg) (m basemsg.Msg, err error) {
	m = basemsg.Msg{
		EventTime: time.Duration(message.GetEventTime()), MsgContent: message.GetMsgContent(),
		MsgType: basemsg.MsgType(message.GetMsgType()), CommType: basemsg.CommType(message.GetCommType()),
	}
	if err := m.SendSockAddr.UnmarshalText([]byte(message.GetSendSockAddr())); err != nil {
		return m, fmt.Errorf("send_sock_addr: %w", err)
	}
	if err := m.RecvSockAddr.UnmarshalText([]byte(message.GetRecvSockAddr())); err != nil {
		return m, fmt.Errorf("recv_sock_addr: %w", err)
	}
	return m, nil
}

func encodeBaseMsg(class string, m *basemsg.Msg) *pb.BaseMsg {
	text := func(address netip.AddrPort) string { return string(address.AppendTo(nil)) }
	return &pb.BaseMsg{
		Class: class, SendSockAddr: text(m.SendSockAddr), RecvSockAddr: text(m.RecvSockAddr),
		CurrentTime: int64(m.CurrentTime), EventTime: int64(m.EventTime),
		MsgType: pb.BaseMsg_MsgType(m.MsgType), CommType: pb.BaseMsg_CommType(m.CommType), MsgContent: m.MsgContent,
	}
}
