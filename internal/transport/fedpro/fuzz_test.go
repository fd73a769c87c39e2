package fedpro

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
)

type decodeFunc func(batch []byte, in *wire.Queue) ([]byte, error)

// decodeInChunks passes stream to read in chunks, up to the first error.
func decodeInChunks(read decodeFunc, stream []byte, chunkSize int) (batch []byte, err error) {
	var in wire.Queue
	for chunk := range slices.Chunk(stream, chunkSize) {
		in.Bytes = append(in.Bytes, chunk...)
		if batch, err = read(batch, &in); err != nil {
			break
		}
	}
	return batch, err
}

func newDecoders() []decodeFunc {
	rti, client := &serverCodec{replayBuffer: new(newReplayBuffer(1)), connected: true}, &clientCodec{replayBuffer: new(newReplayBuffer(1)), onGrace: func(time.Duration) {}}
	client.encodeCalls(wire.AppendAdvance(wire.AppendItem(nil, []byte{1<<3 | 2, 0}), 0, 5))
	return []decodeFunc{rti.decodeCalls, client.decodeEvents}
}

func FuzzDecodingIsIndependentOfChunkSize(f *testing.F) {
	for _, kind := range []Kind{Call, Callback, Heartbeat, HeartbeatReply, CallbackReply, Terminate} {
		frame := Frame{Kind: kind, Session: 1, Payload: []byte{2<<3 | 2, 0}}
		f.Add(frame.Append(frame.Append(nil)), uint8(6))
	}
	reply := Frame{Kind: Reply, Session: 1, Payload: []byte("\x0a\x06\x0a\x01E\x12\x01d")}
	f.Add(reply.Append(reply.Append(nil, 1), 2), uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, chunkSize uint8) {
		if frame, size, _ := ParseFrame(stream, maxFrameBytes); size > 0 && !bytes.Equal(frame.Append(nil), stream[:size]) {
			t.Errorf("%+v is re-encoded differently", frame)
		}
		for index, read := range newDecoders() {
			expected, err := decodeInChunks(read, stream, len(stream)+1)
			if got, gotErr := decodeInChunks(newDecoders()[index], stream, int(chunkSize)+1); !bytes.Equal(got, expected) || fmt.Sprint(gotErr) != fmt.Sprint(err) {
				t.Errorf("chunked decoding returned %x and %v, expected %x and %v", got, gotErr, expected, err)
			}
			for len(expected) > 0 {
				_, size, _ := wire.NextItem(expected)
				if size == 0 {
					t.Fatalf("%x is not a complete item", expected)
				}
				expected = expected[size:]
			}
		}
	})
}
