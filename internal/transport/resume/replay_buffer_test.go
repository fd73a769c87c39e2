package resume

import (
	"bytes"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"
)

// endpoint is a replay buffer, its frames in flight, and the bytes that its application wrote and read.
type endpoint struct {
	replayBuffer
	inFlight      [][]byte
	written, read []byte
}

func (e *endpoint) deliver(t *rapid.T, to *endpoint) {
	if len(e.inFlight) == 0 {
		return
	}
	if err := to.acceptFrame(e.inFlight[0]); err != nil {
		t.Fatal(err)
	}
	e.inFlight = e.inFlight[1:]
}

func TestReplayBufferDeliversExactlyOnce(t *testing.T) {
	const window = 32
	rapid.Check(t, func(t *rapid.T) {
		a, b := &endpoint{replayBuffer: replayBuffer{window: window}}, &endpoint{replayBuffer: replayBuffer{window: window}}
		t.Repeat(map[string]func(*rapid.T){
			"swap": func(*rapid.T) { a, b = b, a },
			"write": func(t *rapid.T) {
				p := rapid.SliceOfN(rapid.Byte(), 1, window).Draw(t, "bytes")
				a.written = append(a.written, p[:a.write(p)]...)
			},
			"frame":   func(*rapid.T) { a.inFlight = append(a.inFlight, a.appendFrame(nil)) },
			"deliver": func(t *rapid.T) { a.deliver(t, b) },
			"consume": func(t *rapid.T) { b.read = b.consume(b.read, rapid.IntRange(1, window).Draw(t, "n")) },
			"drop": func(*rapid.T) {
				a.inFlight, b.inFlight = nil, nil
				a.rewind()
				b.rewind()
			},
			"": func(t *rapid.T) {
				if !bytes.HasPrefix(a.written, b.read) || a.unacked.Len() > window || a.received.Len() > window {
					t.Fatalf("wrote %v, read %v, buffer lengths %d and %d", a.written, b.read, a.unacked.Len(), a.received.Len())
				}
			},
		})
		for a.inFlight = append(a.inFlight, a.appendFrame(nil)); len(a.inFlight) > 0; {
			a.deliver(t, b)
		}
		if read := b.consume(b.read, window); !bytes.Equal(a.written, read) {
			t.Fatalf("wrote %v, read %v", a.written, read)
		}
	})
}

func TestReplayBufferRejectsInvalidFrames(t *testing.T) {
	frame := func(start, ack uint64, data int) []byte {
		header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, start), ack)
		return append(header, make([]byte, data)...)
	}
	for name, frame := range map[string][]byte{
		"short": {1}, "gap": frame(1, 0, 1), "acknowledges too much": frame(0, 1, 0), "over the window": frame(0, 0, 9),
	} {
		if buffer := (replayBuffer{window: 8}); buffer.acceptFrame(frame) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
