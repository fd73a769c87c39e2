package federate

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/transport/grpcstream"
	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// connect retries until the RTI responds or ctx ends.
func (c *conn) connect(ctx context.Context, s *settings) (err error) {
	l := &streamLink{changed: sync.Cond{L: &c.mu}, drained: sync.Cond{L: &c.mu}}
	if l.connector, err = newConnector(s, l.notify); err != nil {
		return err
	}
	sessionCtx, cancel := context.WithCancel(context.Background())
	l.cancel, c.stream, c.link = cancel, l, l
	if s.usesFedPro {
		err = c.connectFedPro(ctx, sessionCtx, s.password)
	} else {
		err = c.connectGRPC(ctx, sessionCtx)
	}
	if err != nil {
		c.close(ctx)
	}
	return err
}

// connectGRPC opens a gRPC session. ctx limits the connection attempt, and sessionCtx the session's lifetime.
func (c *conn) connectGRPC(ctx, sessionCtx context.Context) error {
	l := c.stream
	if l.connector.tlsConfig != nil {
		l.connector.tlsConfig.NextProtos = []string{"h2"}
	}
	return l.connector.connectFirst(ctx, func(_ context.Context, first *connection) error {
		stream, err := l.openSession(sessionCtx, first)
		if status.Code(err) == codes.Unauthenticated {
			return exception.Unauthorized.Errorf("%s", status.Convert(err).Message())
		} else if err != nil {
			return errors.New(status.Convert(err).Message())
		}
		l.sender = stream
		l.goroutines.Go(func() { c.readStream(stream) })
		return nil
	})
}

// session is a gRPC stream, or a resumable session that spans several streams.
type session interface {
	sender
	RecvMsg(batch any) error
}

func (l *streamLink) openSession(sessionCtx context.Context, first *connection) (session, error) {
	if !l.connector.shouldResume(first) {
		stream := l.openStream(sessionCtx, first)
		return stream, stream.AwaitSettings()
	}
	resumableStream, err := resume.Dial(sessionCtx, func(ctx context.Context) (_ grpc.ClientStream, err error) {
		next := first
		first = nil
		if next == nil {
			next, err = l.connector.reconnect(ctx)
		}
		if err != nil {
			return nil, status.Error(codes.Unavailable, err.Error())
		}
		return l.openStream(ctx, next), nil
	}, resume.DefaultGrace)
	if err != nil {
		return nil, err
	}
	resumableStream.SetOnWritable(l.notify)
	l.resumableStream = resumableStream
	return resumableStream, nil
}

func (l *streamLink) openStream(ctx context.Context, c *connection) *grpcstream.Client {
	call := grpcstream.Call{Scheme: "http", Authority: l.connector.address, Method: pb.RTI_Session_FullMethodName}
	if l.connector.tlsConfig != nil {
		call.Scheme = "https"
	}
	return grpcstream.Open(ctx, c, call, l.notify)
}
