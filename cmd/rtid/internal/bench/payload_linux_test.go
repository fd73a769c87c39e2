package bench_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/rtid/rtid/federate"
	. "github.com/rtid/rtid/test/testutil"
)

func forEachTransport(b *testing.B, run func(*testing.B, federate.Option)) {
	transports := []federate.Option{federate.WithOptions(), federate.WithoutRings(), federate.WithFederateProtocol()}
	for i, name := range []string{"shm", "grpc", "fedpro"} {
		b.Run(name, func(b *testing.B) { run(b, transports[i]) })
	}
}

// forEachPayloadSize runs scenario once for each payload size, with a message count that suits the size.
func forEachPayloadSize(b *testing.B, scenario func(fx *fixture, payload []byte)) {
	for _, c := range []struct{ bytes, messages int }{{0, 20_000}, {1 << 10, 20_000}, {64 << 10, 1_000}, {4_000_000, 30}} {
		b.Run(fmt.Sprint(c.bytes, "B"), func(b *testing.B) {
			forEachSize(b, func(fx *fixture) { scenario(fx, make([]byte, c.bytes)) }, c.messages)
		})
	}
}

// BenchmarkPayloads streams messages twice and reports the second run, in which the buffers no longer grow.
func BenchmarkPayloads(b *testing.B) {
	forEachTransport(b, func(b *testing.B, transport federate.Option) {
		forEachPayloadSize(b, func(fx *fixture, payload []byte) {
			sender, receiver := fx.join("sender", transport), fx.join("receiver", transport)
			receiver.subscribeInteraction("Note")
			var before, after runtime.MemStats
			for range 2 {
				runtime.ReadMemStats(&before)
				fx.measureEach("stream", func(int) { OK(sender.Send(fx.ctx, sender.noteClass, sender.textValue.Parameter.With(payload))) }, receiver.startReceiving())
				runtime.ReadMemStats(&after)
			}
			fx.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(fx.size), "allocated-B")
		})
	})
}
