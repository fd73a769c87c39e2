package resume

import (
	"bytes"
	"encoding/binary"
	"testing"
)

// Each byte of the peer's stream is the low byte of its offset, so that a lost or duplicated byte is detected.
func FuzzArbitraryFramesPreserveOrderAndWindow(f *testing.F) {
	f.Add([]byte{0, 0, 9, 3, 4, 5, 9, 0, 13, 9, 40, 1, 200, 0, 0, 0})
	f.Fuzz(func(t *testing.T, steps []byte) {
		buffer, consumed := replayBuffer{window: 32}, []byte(nil)
		for ; len(steps) >= 4; steps = steps[4:] {
			start, ack := uint64(int8(steps[0])), uint64(int8(steps[1]))
			frame := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, start), ack)
			buffer.write([]byte("own"))
			_ = buffer.acceptFrame(append(frame, makeSequence(start, int(steps[2]))...))
			if buffer.received.Len() > buffer.window || len(buffer.appendFrame(nil)) > frameHeaderBytes+buffer.window {
				t.Fatalf("%+v exceeds its window", buffer)
			}
			consumed = buffer.consume(consumed, int(steps[3]))
		}
		if !bytes.Equal(consumed, makeSequence(0, len(consumed))) {
			t.Errorf("consumed bytes are out of sequence: %v", consumed)
		}
	})
}

func makeSequence(from uint64, count int) (b []byte) {
	for i := range count {
		b = append(b, byte(from)+byte(i))
	}
	return b
}
