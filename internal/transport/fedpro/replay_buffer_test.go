package fedpro

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// With disconnects at any byte, and across sequence number wraparound, each frame arrives once and in order, or the resume is rejected.
func TestFramesSurviveDrops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sender, receiver := newReplayBuffer(1), newReplayBuffer(1)
		sender.lastSent = rapid.SampledFrom([]uint32{0, None - 5}).Draw(t, "last")
		sender.retainBytes = rapid.SampledFrom([]int{maxReplayBytes, 60}).Draw(t, "keep")
		var sent, got []uint32
		var in wire.Queue
		transfer := func(n int) {
			in.Bytes = append(in.Bytes, sender.unsent()[:n]...)
			sender.markWritten(n)
			for f, complete, _ := receiver.consumeFrame(&in, maxFrameBytes); complete; f, complete, _ = receiver.consumeFrame(&in, maxFrameBytes) {
				if f.Kind == Call {
					got = append(got, f.Word(0))
				}
			}
		}
		drawByteCount := func() int { return rapid.IntRange(0, len(sender.unsent())).Draw(t, "bytes") }
		for _, action := range rapid.SliceOfN(rapid.IntRange(0, 6), 20, 80).Draw(t, "actions") {
			switch action {
			case 0:
				sender.addFrame(Heartbeat, nil)
			case 1:
				transfer(drawByteCount())
			case 2:
				sender.evictFrames(receiver.lastReceived)
			case 3:
				sender.markWritten(drawByteCount())
				in = (wire.Queue{})
				if !sender.rewind(receiver.lastReceived) {
					if sender.retainBytes == maxReplayBytes {
						t.Fatal("rewind failed with all frames retained")
					}
					return
				}
			default:
				sent = append(sent, uint32(len(sent)))
				sender.addFrame(Call, nil, sent[len(sent)-1])
			}
		}
		transfer(len(sender.unsent()))
		if !slices.Equal(got, sent) {
			t.Fatalf("got %v, expected %v", got, sent)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add(Frame{Kind: Call, Session: 1, Payload: []byte{1<<3 | 2, 0}}.Append(Frame{Kind: Heartbeat, Session: 1}.Append(nil)))
	f.Fuzz(func(t *testing.T, frames []byte) {
		r := serverCodec{replayBuffer: new(newReplayBuffer(1)), connected: true}
		calls, _ := r.decodeCalls(nil, &wire.Queue{Bytes: frames})
		for len(calls) > 0 {
			_, size, _ := wire.NextItem(calls)
			if _, isPending := r.pendingCalls.pop(); size == 0 || !isPending {
				t.Fatalf("%x is not a complete call that awaits a reply", calls)
			}
			calls = calls[size:]
		}
	})
}
