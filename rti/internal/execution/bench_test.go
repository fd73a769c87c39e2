package execution_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// These benchmarks follow the workloads of rtid bench, with encoding and decoding at both ends but no transport.

func marshalCall(call *pb.Call) []byte {
	encoded, _ := proto.Marshal(call)
	return encoded
}

func runBenchmarkLoop(b *testing.B, step func()) {
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
}

// benchmarkDriver makes calls and reads the messages that they cause.
type benchmarkDriver struct {
	*fixture
	batch        []byte
	received     wire.Message
	messageCount int
}

func (p *benchmarkDriver) send(f *execution.Federate, m *wire.Message, values []wire.Value) {
	p.batch = wire.AppendSend(p.batch[:0], m, values, wire.ValuesSize(values))
	p.submitCall(f)
}

func (p *benchmarkDriver) advance(f *execution.Federate, t timesync.Time) {
	p.batch = wire.AppendAdvance(p.batch[:0], timesync.TimeAdvance, t)
	p.submitCall(f)
}

func (p *benchmarkDriver) submitCall(f *execution.Federate) {
	call, _, _ := wire.NextItem(p.batch)
	if err := p.x.Call(f, call); err != nil {
		p.t.Fatalf("%v", err)
	}
	for r := p.x.PopReady(); r != nil; r = p.x.PopReady() {
		p.readEvents(r.Output())
		p.x.Take(r, len(r.Output()))
	}
}

func (p *benchmarkDriver) readEvents(events []byte) {
	for event, size, _ := wire.NextItem(events); size > 0; event, size, _ = wire.NextItem(events) {
		events = events[size:]
		kind, callback := wire.ParseOneof(event)
		if number, body := wire.ParseOneof(callback); kind == wire.Refusal {
			p.t.Fatalf("a call was rejected: %q", callback)
		} else if wire.IsReceive(number) && p.received.ParseReceive(number, body, timesync.IntegerTime) == nil {
			p.messageCount++
		}
	}
}

func (p *benchmarkDriver) assertMessageCount(expected int) {
	if p.messageCount != expected {
		p.t.Fatalf("%d messages arrived, expected %d", p.messageCount, expected)
	}
}

func newBenchmarkDriver(b *testing.B, lookahead string, federates int) (p *benchmarkDriver, note uint32, text []wire.Value) {
	p = &benchmarkDriver{fixture: newFixture(b, timesync.IntegerTime)}
	for i := range federates {
		p.joinFederates(lookahead, fmt.Sprint("federate-", i))
	}
	class := p.model.InteractionClass("Note")
	return p, uint32(class.Handle), []wire.Value{{Handle: uint32(class.Parameter("Text").Handle), Bytes: make([]byte, 64)}}
}

func BenchmarkStream(b *testing.B) {
	p, note, text := newBenchmarkDriver(b, "-", 2)
	runBenchmarkLoop(b, func() { p.send(p.joined[0], &wire.Message{Class: note}, text) })
	p.assertMessageCount(b.N)
}

func BenchmarkStep(b *testing.B) {
	p, _, _ := newBenchmarkDriver(b, "1", 4)
	now := timesync.Time(0)
	runBenchmarkLoop(b, func() {
		now++
		for _, f := range p.joined {
			p.advance(f, now)
		}
	})
}

func BenchmarkExchange(b *testing.B) {
	for _, federates := range []int{4, 32} {
		b.Run(fmt.Sprint(federates), func(b *testing.B) { benchmarkExchange(b, federates) })
	}
}

func benchmarkExchange(b *testing.B, federates int) {
	p, note, text := newBenchmarkDriver(b, "1", federates)
	now := timesync.Time(0)
	runBenchmarkLoop(b, func() {
		now++
		for i := range federates {
			f := p.joined[i*13%federates] // not in the order of their names
			p.send(f, &wire.Message{Class: note, Timed: true, Time: now}, text)
			p.advance(f, now)
		}
	})
	p.assertMessageCount(federates * (federates - 1) * b.N)
}

func BenchmarkUpdate(b *testing.B) { benchmarkUpdate(b, func(*benchmarkDriver) {}) }

func benchmarkUpdate(b *testing.B, prepare func(*benchmarkDriver)) {
	const objects = 1000
	p, next := &benchmarkDriver{fixture: newObjectFixture(b)}, uint32(0)
	prepare(p)
	p.runCommand("A publish_attributes Craft.Tug Place,Flag,Load,HLAprivilegeToDeleteObject")
	p.runCommand("B subscribe_attributes Craft.Tug Place,Flag,Load,HLAprivilegeToDeleteObject")
	for range objects {
		p.runCommand("A register_object Craft.Tug")
	}
	var values []wire.Value
	for _, name := range []string{"HLAprivilegeToDeleteObject", "Place", "Flag", "Load"} {
		values = append(values, wire.Value{Handle: uint32(p.model.ObjectClass("Craft.Tug").Attribute(name).Handle), Bytes: make([]byte, 16)})
	}
	runBenchmarkLoop(b, func() {
		next = next%objects + 1
		p.send(p.joined[0], &wire.Message{Kind: wire.Update, Object: next}, values)
	})
	p.assertMessageCount(b.N)
}
