package wire_test

import (
	"bytes"
	"reflect"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// Sizes cluster where a length needs another byte.
var payloads = rapid.Custom(func(t *rapid.T) []byte {
	size := rapid.SampledFrom([]int{0, 70, 16320}).Draw(t, "near") + rapid.IntRange(0, 70).Draw(t, "beyond")
	return bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, size)
})

func drawInteraction(t *rapid.T) (in wire.Message, values []wire.Value, generated *pb.Values) {
	in = wire.Message{Class: rapid.Uint32Min(1).Draw(t, "class"), Tag: payloads.Draw(t, "tag"), Timed: rapid.Bool().Draw(t, "timed")}
	if in.Timed {
		in.Time = timesync.Time(rapid.Int64Min(0).Draw(t, "time"))
	}
	generated = &pb.Values{}
	for range rapid.IntRange(0, 3).Draw(t, "values") {
		v := wire.Value{Handle: rapid.Uint32Min(1).Draw(t, "handle"), Bytes: payloads.Draw(t, "value")}
		values, in.Values = append(values, v), in.Values.Append(v)
		generated.Values = append(generated.Values, &pb.Value{Handle: wire.EncodeHandle(v.Handle), Value: v.Bytes})
	}
	return in, values, generated
}

// checkEncoding checks that batch decodes to expected, and returns the first item of the generated code's own encoding.
func checkEncoding(t *rapid.T, batch []byte, expected proto.Message) []byte {
	got := expected.ProtoReflect().New().Interface()
	if err := proto.Unmarshal(batch, got); err != nil || !proto.Equal(got, expected) {
		t.Fatalf("%v:\n     got %v\nexpected %v", err, got, expected)
	}
	encoded, _ := proto.Marshal(expected)
	if _, size, err := wire.NextItem(encoded[:rapid.IntRange(0, len(encoded)-1).Draw(t, "cut")]); size != 0 || err != nil {
		t.Fatalf("a partial item returned size %d, error %v", size, err)
	}
	item, size, _ := wire.NextItem(encoded)
	if size != len(encoded) {
		t.Fatalf("an item of %d bytes has size %d", len(encoded), size)
	}
	return item
}

func checkSameMessage(t *rapid.T, got, expected wire.Message) {
	var values wire.Values
	for list := got.Values; len(list) > 0; {
		var v wire.Value
		v, list = list.Cut()
		values = values.Append(v)
	}
	got.Values = values
	if !bytes.Equal(wire.AppendReceive(nil, &got), wire.AppendReceive(nil, &expected)) {
		t.Fatalf("got %+v, expected %+v", got, expected)
	}
}

func TestSendsMatchGeneratedCode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in, values, parameters := drawInteraction(t)
		send := &pb.SendInteraction{Class: wire.EncodeHandle(in.Class), Parameters: parameters, Tag: in.Tag}
		call := &pb.Call{Call: &pb.Call_SendInteraction{SendInteraction: send}}
		if in.Timed {
			send.Time, call.Call = wire.EncodeTime(in.Time), &pb.Call_SendInteractionWithTime{SendInteractionWithTime: send}
		}
		number, body := wire.ParseOneof(checkEncoding(t, wire.AppendSend(nil, &in, values, wire.ValuesSize(values)), &pb.Calls{Calls: []*pb.Call{call}}))
		var got wire.Message
		if err := got.ParseSend(number, body, timesync.IntegerTime); err != nil {
			t.Fatal(err)
		}
		checkSameMessage(t, got, in)
	})
}

func TestDeliveriesMatchGeneratedCode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in, _, parameters := drawInteraction(t)
		in.Retraction.Sender = rapid.Uint32Min(1).Draw(t, "sender")
		receive := &pb.ReceiveInteraction{
			Class: wire.EncodeHandle(in.Class), Parameters: parameters, Tag: in.Tag, Sender: wire.EncodeHandle(in.Retraction.Sender), Transportation: wire.EncodeHandle(wire.Reliable),
		}
		callback := &pb.Callback{Callback: &pb.Callback_ReceiveInteraction{ReceiveInteraction: receive}}
		in.BestEffort = rapid.Bool().Draw(t, "best effort")
		if in.BestEffort {
			receive.Transportation = wire.EncodeHandle(wire.BestEffort)
		}
		if in.Timed {
			receive.Time, callback.Callback = wire.EncodeTime(in.Time), &pb.Callback_ReceiveInteractionWithTime{ReceiveInteractionWithTime: receive}
		}
		in.SentInOrder = in.Timed && rapid.Bool().Draw(t, "sent in order")
		if in.SentInOrder {
			in.Retraction.Number = rapid.Uint64().Draw(t, "number")
			receive.SentOrder, receive.Retraction = pb.Order_ORDER_TIMESTAMP, in.Retraction.Handle()
		}
		in.ArrivedInTime = in.SentInOrder && rapid.Bool().Draw(t, "arrived in time")
		if in.ArrivedInTime {
			receive.ReceivedOrder = pb.Order_ORDER_TIMESTAMP
		}
		_, event := wire.ParseOneof(checkEncoding(t, wire.AppendReceive(nil, &in), &pb.Events{Events: []*pb.Event{{Event: &pb.Event_Callback{Callback: callback}}}}))
		number, body := wire.ParseOneof(event)
		var got wire.Message
		if err := got.ParseReceive(number, body, timesync.IntegerTime); err != nil {
			t.Fatal(err)
		}
		checkSameMessage(t, got, in)
	})
}

func TestAdvancesMatchGeneratedCode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		time := timesync.Float(rapid.Float64Range(0, 1e300).Draw(t, "time"))
		request := &pb.OfTime{Time: wire.EncodeTime(time)}
		for mode, call := range map[timesync.Mode]*pb.Call{
			timesync.TimeAdvance:          {Call: &pb.Call_TimeAdvance{TimeAdvance: request}},
			timesync.TimeAdvanceAvailable: {Call: &pb.Call_TimeAdvanceAvailable{TimeAdvanceAvailable: request}},
			timesync.NextMessage:          {Call: &pb.Call_NextMessage{NextMessage: request}},
			timesync.NextMessageAvailable: {Call: &pb.Call_NextMessageAvailable{NextMessageAvailable: request}},
			timesync.FlushQueue:           {Call: &pb.Call_FlushQueue{FlushQueue: request}},
		} {
			number, body := wire.ParseOneof(checkEncoding(t, wire.AppendAdvance(nil, mode, time), &pb.Calls{Calls: []*pb.Call{call}}))
			if gotMode, got := wire.ParseAdvance(number, body, timesync.FloatTime); gotMode != mode || got != time {
				t.Fatalf("got mode %d to %v, expected %d to %v", gotMode, got, mode, time)
			}
		}
	})
}

func TestReplyNumberIsCallNumberPlusOne(t *testing.T) {
	calls, replies := new(pb.Call).ProtoReflect().Descriptor().Fields(), new(pb.Reply).ProtoReflect().Descriptor().Fields()
	for i := range calls.Len() {
		call := calls.Get(i)
		if got := replies.ByName(call.Name()); got == nil || got.Number() != call.Number()+1 {
			t.Errorf("%s has the reply %v", call.Name(), got)
		}
	}
}

func TestParseSendAcceptsAnyFieldOrder(t *testing.T) {
	var body []byte
	for _, chunk := range []*pb.SendInteraction{
		{Time: wire.EncodeTime(9)},
		{Parameters: &pb.Values{Values: []*pb.Value{{Handle: wire.EncodeHandle(uint32(1)), Value: []byte("a")}}}},
		{Class: wire.EncodeHandle(uint32(7))},
		{Parameters: &pb.Values{Values: []*pb.Value{{Handle: wire.EncodeHandle(uint32(2)), Value: []byte("b")}}}},
	} {
		body, _ = proto.MarshalOptions{}.MarshalAppend(body, chunk)
	}
	var in wire.Message
	err := in.ParseSend(wire.SendWithTime, body, timesync.IntegerTime)
	if err != nil || in.Class != 7 || in.Time != 9 || string(in.Values.Find(1))+string(in.Values.Find(2)) != "ab" {
		t.Errorf("got %+v, %v", in, err)
	}
}

func TestParseSendAcceptsUnknownFields(t *testing.T) {
	values := []wire.Value{{Handle: 4, Bytes: []byte("v")}}
	for _, sent := range []wire.Message{
		{Kind: wire.Interaction, Class: 2, Values: wire.Values{}.Append(values[0])},
		{Kind: wire.Update, Object: 3, Values: wire.Values{}.Append(values[0])},
		{Kind: wire.Directed, Class: 2, Object: 3, Values: wire.Values{}.Append(values[0])},
		{Kind: wire.Deletion, Object: 3},
		{Kind: wire.Regional, Class: 2, Values: wire.Values{}.Append(values[0]), Regions: wire.Regions{}.AppendHandle(5).AppendHandle(6)},
	} {
		sent.Tag, sent.Timed, sent.Time = []byte("t"), true, 9
		call, _, _ := wire.NextItem(wire.AppendSend(nil, &sent, values[:min(1, len(sent.Values))], len(sent.Values)))
		number, body := wire.ParseOneof(call)
		var got wire.Message
		if err := got.ParseSend(number, append(body, 15<<3, 1), timesync.IntegerTime); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v, %v, expected %+v", got, err, sent)
		}
	}
}

func BenchmarkRelay(b *testing.B) {
	values := []wire.Value{{Handle: 9, Bytes: make([]byte, 64)}}
	var calls, events []byte
	for b.Loop() {
		in := wire.Message{Class: 1, Timed: true, Time: 5}
		calls = wire.AppendSend(calls[:0], &in, values, wire.ValuesSize(values))
		call, _, _ := wire.NextItem(calls)
		number, body := wire.ParseOneof(call)
		_ = in.ParseSend(number, body, timesync.IntegerTime)
		events = wire.AppendReceive(events[:0], &in)
		event, _, _ := wire.NextItem(events)
		_, callback := wire.ParseOneof(event)
		number, body = wire.ParseOneof(callback)
		if in.ParseReceive(number, body, timesync.IntegerTime) != nil || len(in.Values.Find(9)) != 64 {
			b.Fatal("the message was corrupted")
		}
	}
}

// Short messages take other paths than long ones, so this crosses every boundary between them.
func TestBoundaryLengthsMatchGeneratedCode(t *testing.T) {
	for _, base := range []int{0, 1<<14 - 100} {
		for length := base; length < base+140; length++ {
			for kind := range wire.Regional {
				checkCanonical(t, &wire.Message{Kind: kind, Class: 1, Object: 2, Retraction: wire.Retraction{Sender: 3}}, wire.Value{Handle: 4, Bytes: bytes.Repeat([]byte{0x80}, length+1)})
			}
		}
	}
}

func checkCanonical(t *testing.T, m *wire.Message, v wire.Value) {
	values := []wire.Value{v}
	if m.Kind == wire.Deletion {
		m.Tag, values = v.Bytes, nil
	} else if m.Values = m.Values.Append(v); !bytes.Equal(m.Values.Find(v.Handle), v.Bytes) {
		t.Fatalf("a value of %d bytes was corrupted", len(v.Bytes))
	}
	for generated, batch := range map[proto.Message][]byte{&pb.Calls{}: wire.AppendSend(nil, m, values, len(m.Values)), &pb.Events{}: wire.AppendReceive(nil, m)} {
		err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(batch, generated)
		item, _, _ := wire.NextItem(batch)
		number, _ := wire.ParseOneof(item)
		if reparsed, _ := proto.Marshal(generated); err != nil || number == 0 || !bytes.Equal(reparsed, batch) {
			t.Fatalf("kind %d with %d bytes: %v", m.Kind, len(v.Bytes), err)
		}
	}
}
