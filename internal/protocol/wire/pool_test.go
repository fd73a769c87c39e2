package wire

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/grpc/mem"
	"pgregory.net/rapid"

	pb "github.com/rtid/rtid/proto/rtid/v1"
)

func TestCodecDoesNotLeakPooledBufferContents(t *testing.T) {
	codec := NewCodec()
	rapid.Check(t, func(t *rapid.T) {
		size := max(0, 1<<rapid.IntRange(0, 17).Draw(t, "power")+rapid.IntRange(-5, 1).Draw(t, "offset"))
		content := bytes.Repeat([]byte{rapid.Byte().Draw(t, "filler")}, size)
		var batch Batch
		var message pb.BaseMsg
		for _, pair := range [][2]any{{new(Batch(content)), &batch}, {&pb.BaseMsg{MsgContent: content}, &message}} {
			data, err := codec.Marshal(pair[0])
			var frames mem.BufferSlice
			for frame := range slices.Chunk(data.Materialize(), 16<<10) {
				frames = append(frames, mem.SliceBuffer(frame))
			}
			data.Free()
			if err != nil || codec.Unmarshal(frames, pair[1]) != nil {
				t.Fatalf("the round trip of %d bytes failed: %v", size, err)
			}
		}
		if !bytes.Equal(batch, content) || !bytes.Equal(message.MsgContent, content) {
			t.Fatalf("%d bytes were decoded as %d and %d bytes, or with different content", size, len(batch), len(message.MsgContent))
		}
	})
}
