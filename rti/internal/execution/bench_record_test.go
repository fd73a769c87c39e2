package execution_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/internal/execution"
)

type encodingTap struct{ *recordfile.Encoder }

func (t encodingTap) Delivered(d execution.Delivery) { t.Add(new(d.ToRecord()), 0) }

func (p *benchmarkDriver) startRecording() {
	encoder, _ := recordfile.NewEncoder(io.Discard, recordfile.Header{Time: p.x.Kind()}, p.x.Model())
	p.x.AddTap(encodingTap{encoder})
}

func BenchmarkRecordedUpdate(b *testing.B) { benchmarkUpdate(b, (*benchmarkDriver).startRecording) }

// BenchmarkRecordedStream has payloads that compress to nothing, and some that do not compress.
func BenchmarkRecordedStream(b *testing.B) {
	for _, size := range []int{1 << 10, 64 << 10} {
		for _, kind := range []string{"unrecorded", "zeros", "noise"} {
			b.Run(fmt.Sprint(size, "/", kind), func(b *testing.B) {
				p, note, text := newBenchmarkDriver(b, "-", 2)
				content, at := make([]byte, 4*64<<10), 0
				if kind == "noise" {
					_, _ = rand.NewChaCha8([32]byte{}).Read(content)
				}
				if kind != "unrecorded" {
					p.startRecording()
				}
				runBenchmarkLoop(b, func() {
					text[0].Bytes, at = content[at:][:size], (at+size)%len(content)
					p.send(p.joined[0], &wire.Message{Class: note}, text)
				})
			})
		}
	}
}
