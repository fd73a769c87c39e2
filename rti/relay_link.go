package rti

import (
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/resume"
)

const (
	relayService = "rtid.node.v1.Relay"
	// relayShutdownReason is why the federates of a node that closes are lost.
	relayShutdownReason = "its daemon has shut down"
	// maxChunkBytes bounds one gRPC message of a link. Frames may span them.
	maxChunkBytes = 1 << 20
)

// A link's messages are frames, and not protobuf, so its service is declared here.
var linkStream = grpc.StreamDesc{StreamName: "Link", ServerStreams: true, ClientStreams: true}

func (s *Server) registerRelayService() {
	link := linkStream
	link.Handler = func(_ any, stream grpc.ServerStream) error { return s.resumable.Serve(stream, s.serveLink) }
	ask := grpc.MethodDesc{MethodName: "Ask", Handler: func(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return s.handlePeerCall(receive)
	}}
	s.grpc.RegisterService(&grpc.ServiceDesc{ServiceName: relayService, Streams: []grpc.StreamDesc{link}, Methods: []grpc.MethodDesc{ask}}, nil)
}

// runLink sends what writer gathers and passes what arrives to handle, until
// either fails or ctx ends.
func runLink(ctx context.Context, stream *resume.Stream, writer *wire.Writer, handle func(frames *wire.Queue) error) error {
	ctx, end := context.WithCancelCause(ctx)
	read := make(chan struct{})
	go func() {
		defer close(read)
		end(readLink(stream, handle))
	}()
	defer context.AfterFunc(ctx, stream.Close)()
	end(writer.Run(ctx, func(batch any) error {
		for chunk := range slices.Chunk(*batch.(*wire.Batch), maxChunkBytes) {
			if err := stream.Send(chunk); err != nil {
				return err
			}
		}
		return nil
	}))
	stream.Close()
	<-read
	return context.Cause(ctx)
}

// formatLossReason describes the end of a link to the federates that depended on it.
func formatLossReason(end error) string {
	if errors.Is(end, io.EOF) {
		return relayShutdownReason
	}
	return status.Convert(end).Message()
}

func readLink(stream *resume.Stream, handle func(frames *wire.Queue) error) error {
	var frames wire.Queue
	for {
		chunk, err := stream.Receive()
		if err != nil {
			return err
		}
		frames.Compact()
		frames.Bytes = append(frames.Bytes, chunk...)
		if err := handle(&frames); err != nil {
			return err
		}
	}
}

// forEachFrame consumes the complete frames in the queue, and passes each to handle.
func forEachFrame(frames *wire.Queue, handle func(relaylink.Frame) error) error {
	for {
		frame, size, err := relaylink.ParseFrame(frames.Pending())
		if size == 0 {
			return err
		}
		frames.Drop(size)
		if err := handle(frame); err != nil {
			return err
		}
	}
}
