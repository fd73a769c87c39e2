package wire_test

import (
	"bytes"
	"fmt"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

func addSeedsForEachKind(f *testing.F, encode func(*wire.Message, []wire.Value) []byte) {
	for kind := range wire.Regional + 1 {
		for _, timed := range []bool{false, true} {
			m := wire.Message{Kind: kind, Class: 2, Object: 3, Tag: []byte("t"), Timed: timed, SentInOrder: timed, Time: 9, Retraction: wire.Retraction{Sender: 1}}
			values := []wire.Value{{Handle: 4, Bytes: []byte("v")}, {Handle: 5, Bytes: make([]byte, 130)}}
			m.Values = m.Values.Append(values[0]).Append(values[1])
			switch kind {
			case wire.Deletion:
				m.Values, values = nil, nil
			case wire.Regional:
				m.Regions = m.Regions.AppendHandle(6)
			}
			item, _, _ := wire.NextItem(encode(&m, values))
			f.Add(item)
		}
	}
}

func FuzzEnvelopesMatchProtowire(f *testing.F) {
	f.Add(wire.AppendGrant(nil, 5))
	f.Add(wire.AppendItem(nil, make([]byte, 200)))
	f.Add([]byte("\xfa\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00")) // a number that is negative in 32 bits
	f.Fuzz(func(t *testing.T, b []byte) {
		number, kind, tagSize := protowire.ConsumeTag(b)
		body, size := protowire.ConsumeBytes(b[max(tagSize, 0):])
		complete := tagSize > 0 && kind == protowire.BytesType && size > 0
		if item, got, _ := wire.NextItem(b); (got > 0) != (complete && b[0] == 0x0a) || got > 0 && (got != tagSize+size || !bytes.Equal(item, body)) {
			t.Errorf("NextItem returned %x of size %d", item, got)
		}
		if !complete || tagSize+size != len(b) {
			number = 0
		}
		if got, field := wire.ParseOneof(b); got != number || got != 0 && !bytes.Equal(field, body) {
			t.Errorf("ParseOneof returned %d and %x, expected %d", got, field, number)
		}
	})
}

// decodeValues returns a message's values, and whether the RTI would accept the encoding of its values and regions.
func decodeValues(m *wire.Message) (values []wire.Value, valid bool) {
	for rest := m.Values; len(rest) > 0; {
		var v wire.Value
		v, rest = rest.Cut()
		if v.Handle == 0 {
			return nil, false
		}
		values = append(values, v)
	}
	for rest := m.Regions; len(rest) > 0; {
		var region uint32
		region, rest = rest.CutHandle()
		if region == 0 {
			return nil, false
		}
	}
	return values, true
}

func formatContent(m *wire.Message) string {
	values, _ := decodeValues(m)
	return fmt.Sprint(m.Kind, m.Class, m.Object, string(m.Tag), values, string(m.Regions), m.Timed, getTimestamp(m))
}

func getTimestamp(m *wire.Message) timesync.Time {
	if !m.Timed {
		return 0
	}
	return m.Time
}

func parseSend(call []byte) (m *wire.Message, valid bool) {
	number, body := wire.ParseOneof(call)
	m = new(wire.Message)
	if !wire.IsSend(number) || m.ParseSend(number, body, timesync.IntegerTime) != nil {
		return m, false
	}
	_, valid = decodeValues(m)
	return m, valid
}

// Values pass from sender to receivers as they are, so what the RTI accepts must mean the same to generated code.
func FuzzSendParsingMatchesGeneratedCode(f *testing.F) {
	addSeedsForEachKind(f, func(m *wire.Message, values []wire.Value) []byte {
		return wire.AppendSend(nil, m, values, len(m.Values))
	})
	f.Fuzz(func(t *testing.T, call []byte) {
		m, valid := parseSend(call)
		if !valid {
			return
		}
		var generated pb.Call
		if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(call, &generated); err != nil {
			t.Fatalf("generated code rejects %+v: %v", m, err)
		}
		canonical, _ := proto.Marshal(&generated)
		if reparsed, valid := parseSend(canonical); !valid || formatContent(reparsed) != formatContent(m) {
			t.Fatalf("got %+v, but by generated code %+v", m, reparsed)
		}
		if m.Kind == wire.Regional {
			m.Kind, m.Regions = wire.Interaction, nil
		}
		if err := proto.Unmarshal(wire.AppendReceive(nil, m), new(pb.Events)); err != nil {
			t.Fatalf("a receiver cannot read %+v: %v", m, err)
		}
	})
}

func parseReceive(event []byte) (m wire.Message, valid bool) {
	_, callback := wire.ParseOneof(event)
	number, body := wire.ParseOneof(callback)
	valid = wire.IsReceive(number) && m.ParseReceive(number, body, timesync.IntegerTime) == nil
	return m, valid
}

func FuzzDeliveryRoundTrip(f *testing.F) {
	addSeedsForEachKind(f, func(m *wire.Message, _ []wire.Value) []byte {
		m.Kind %= wire.Regional
		return wire.AppendReceive(nil, m)
	})
	f.Fuzz(func(t *testing.T, event []byte) {
		m, valid := parseReceive(event)
		if !valid || m.Time == timesync.Never || m.Kind == wire.Deletion && m.BestEffort {
			return // the RTI never sends such a delivery
		}
		batch := wire.AppendReceive(nil, &m)
		item, size, _ := wire.NextItem(batch)
		if reparsed, valid := parseReceive(item); size != len(batch) || !valid || fmt.Sprint(reparsed) != fmt.Sprint(m) {
			t.Fatalf("%+v became %+v", m, reparsed)
		}
	})
}
