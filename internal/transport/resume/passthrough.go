package resume

import (
	"context"

	"google.golang.org/grpc"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// passthroughStream passes batches through as they are, for a client that does not resume.
type passthroughStream struct {
	stream  grpc.ServerStream
	in, out wire.Batch
}

func servePassthrough(stream grpc.ServerStream, handler func(context.Context, *Stream) error) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	return handler(ctx, &Stream{passthrough: &passthroughStream{stream: stream}, close: cancel})
}

func (p *passthroughStream) send(batch []byte) error {
	p.out = batch
	err := p.stream.SendMsg(&p.out)
	p.out = nil
	return err
}

func (p *passthroughStream) receive() ([]byte, error) {
	err := p.stream.RecvMsg(&p.in)
	return p.in, err
}
