package wire

import (
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// WindowBytes is the HTTP/2 flow-control window of both ends. A fixed window
// avoids the ping per write with which gRPC would otherwise estimate the window.
const WindowBytes = 4 << 20

// Batch is a Calls or Events message, as its bytes.
type Batch []byte

// Codec passes a [Batch] through as it is, and leaves other messages to protobuf.
type Codec struct{ encoding.CodecV2 }

// NewCodec returns the codec for both ends of a session.
func NewCodec() Codec { return Codec{encoding.GetCodecV2(grpcproto.Name)} }

// Marshal copies a batch, because gRPC writes it after the send has returned.
func (c Codec) Marshal(v any) (mem.BufferSlice, error) {
	switch v := v.(type) {
	case *Batch:
		return mem.BufferSlice{mem.Copy(*v, &buffers)}, nil
	case proto.Message:
		if size := proto.Size(v); !mem.IsBelowBufferPoolingThreshold(size) {
			return marshalPooled(v, size)
		}
	}
	return c.CodecV2.Marshal(v)
}

func marshalPooled(m proto.Message, size int) (_ mem.BufferSlice, err error) {
	b := buffers.Get(size)
	*b, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*b)[:0], m)
	if err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(b, &buffers)}, nil
}

// Unmarshal reuses the memory of a batch.
func (c Codec) Unmarshal(data mem.BufferSlice, v any) error {
	batch, ok := v.(*Batch)
	if !ok {
		complete := data.MaterializeToBuffer(&buffers)
		defer complete.Free()
		return c.CodecV2.Unmarshal(mem.BufferSlice{complete}, v)
	}
	*batch = (*batch)[:0]
	for _, chunk := range data {
		*batch = append(*batch, chunk.ReadOnlyData()...)
	}
	return nil
}
