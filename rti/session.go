package rti

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"

	"github.com/rtid/rtid/internal/transport/resume"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/rtid/rtid/internal/base/syncutil"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// session is one client's connection. It lasts as long as its stream, even after a
// move to rings, so each side detects the other's exit by the end of the stream.
type session struct {
	server    *Server
	ctx       context.Context
	cancel    context.CancelCauseFunc
	writer    eventWriter
	channel   *relayChannel     // nil unless the client is at a relay
	isFedPro  bool              // the client speaks the Federate Protocol, here or at a relay
	handshake *connectHandshake // nil unless the client speaks the Federate Protocol directly to this node
	// wakeup is signalled when the writer has capacity again, or a federate's calls have all run.
	wakeup chan struct{}
	joined atomic.Pointer[joinedFederate]
	port   atomic.Pointer[fedpro.Conn] // the port being read, if handshake is set
	// disconnected ends when the client can no longer read. Its last calls may still be unread.
	disconnected    context.Context
	setDisconnected context.CancelFunc
}

var errDisconnected = errors.New("the client has disconnected")

// eventWriter takes a session's events, as a [wire.Writer] does.
type eventWriter interface {
	io.Writer
	ForceWrite(events []byte)
	IsFull() bool
}

func (s *Server) newSession(ctx context.Context) *session {
	session := &session{server: s, wakeup: make(chan struct{}, 1)}
	session.ctx, session.cancel = context.WithCancelCause(ctx)
	session.disconnected, session.setDisconnected = context.WithCancel(context.Background())
	return session
}

func (s *session) getTransportName() string {
	if s.isFedPro {
		return wire.TransportFedPro
	}
	return wire.TransportGRPC
}

func (s *session) closeSession(cause error) {
	if m := s.joined.Load(); m != nil {
		m.federation.removeFederate(m, cmp.Or(context.Cause(s.server.ctx), cause))
	}
	s.cancel(cause)
}

// runSession runs a session on batches. It returns nil once receive reports io.EOF and all
// calls are answered. When ctx ends, the session continues to run calls until receive fails.
func (s *Server) runSession(ctx context.Context, receive, send func(batch any) error) error {
	session := s.newSession(context.WithoutCancel(ctx))
	writer := wire.NewWriter(session.onWritable)
	session.writer = writer
	s.goroutines.Go(func() {
		defer context.AfterFunc(ctx, session.disconnect)()
		defer context.AfterFunc(s.ctx, func() { session.cancel(context.Cause(s.ctx)) })()
		session.closeSession(session.readCalls(receive))
	})
	if err := writer.Run(session.ctx, send); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *session) readCalls(receive func(batch any) error) error {
	var batch wire.Batch
	for {
		if err := receive(&batch); errors.Is(err, io.EOF) {
			syncErr := s.awaitLeader()
			return cmp.Or(syncErr, err)
		} else if err != nil {
			return err
		}
		if err := s.runCalls(batch); err != nil {
			return err
		}
	}
}

// runCalls returns when every call of the batch has run.
func (s *session) runCalls(calls []byte) (err error) {
	for len(calls) > 0 && err == nil {
		if m := s.joined.Load(); m != nil {
			calls, err = m.runStreamCalls(calls)
		} else {
			calls, err = s.runUnjoinedCall(calls)
		}
	}
	return err
}

// runUnjoinedCall runs the first call of a session that is in no federation.
func (s *session) runUnjoinedCall(calls []byte) (rest []byte, err error) {
	encoded, size, _ := wire.NextItem(calls)
	number, _ := wire.ParseOneof(encoded)
	var call pb.Call
	if err := wire.ParseCall(encoded, &call); err != nil {
		return nil, newInvalidArgumentError(err)
	}
	if events := s.handshake.handleCall(number, &call); events != nil {
		return calls[size:], s.writeEvents(events)
	}
	if err := decompressModules(&call); err != nil {
		return nil, newInvalidArgumentError(err)
	}
	events := s.server.handleManagementCall(number, &call)
	switch {
	case events != nil:
	case getJoinRequest(&call) != nil:
		if relayed, err := s.joinFederation(number, &call); err != nil {
			events = wire.AppendFailure(nil, number, err)
		} else if relayed {
			return s.prepareRelayedJoin(&call, calls, size)
		}
	case call.Call == nil:
		events = encodeUnsupportedReply(number)
	default:
		events = wire.AppendFailure(nil, number, exception.FederateNotExecutionMember.Errorf("join a federation first"))
	}
	return calls[size:], s.writeEvents(events)
}

// prepareRelayedJoin returns calls, whose first size bytes encode join, with the modules that join names on this node.
func (s *session) prepareRelayedJoin(join *pb.Call, calls []byte, size int) ([]byte, error) {
	encoded, err := attachNamedModules(s.server.config.Modules, join)
	switch {
	case err != nil:
		return nil, newInvalidArgumentError(err)
	case encoded == nil:
		return calls, nil
	}
	return append(encoded, calls[size:]...), nil
}

// writeEvents waits for capacity even if events is empty, because joins and resignations write their events past the limit.
func (s *session) writeEvents(events []byte) error {
	for s.writer.IsFull() {
		select {
		case <-s.wakeup:
		case <-s.disconnected.Done():
			return errDisconnected
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
	s.writer.ForceWrite(events)
	return nil
}

func (s *session) awaitWakeup() error {
	select {
	case <-s.wakeup:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

func (s *session) onWritable() {
	syncutil.Signal(s.wakeup)
	if m := s.joined.Load(); m != nil {
		m.federation.updateAndFlush(func() { m.federation.pushOutput(m) })
	}
}

func encodeUnsupportedReply(number wire.Number) []byte {
	return wire.AppendFailure(nil, number, exception.RTIinternalError.Errorf("call %d is not supported", number))
}

func newInvalidArgumentError(err error) error {
	return status.Error(codes.InvalidArgument, err.Error())
}

type sessionService struct {
	pb.UnimplementedRTIServer
	server *Server
}

// Session runs one session over as many streams as its client needs.
func (service sessionService) Session(stream grpc.BidiStreamingServer[pb.Calls, pb.Events]) error {
	return service.server.grpcConns.ServeStream(stream, func(stream grpc.ServerStream) error {
		return service.server.resumable.Serve(stream, func(ctx context.Context, s *resume.Stream) error {
			return service.server.runSession(ctx, s.RecvMsg, s.SendMsg)
		})
	})
}

// getHost returns the address of the client, or of its relay. The result is empty if the transport gives no address.
func (s *session) getHost() string {
	p, ok := peer.FromContext(s.ctx)
	if !ok {
		return ""
	}
	host, _, _ := net.SplitHostPort(p.Addr.String())
	return host
}

// getConnectionStatus returns the node that the client is connected to, and whether the connection is up.
func (s *session) getConnectionStatus() (node string, connected bool) {
	if s.channel != nil {
		return s.channel.link.relayName, s.channel.link.stream.Connected()
	}
	if fedProSession, ok := s.writer.(interface{ Connected() bool }); ok {
		return s.server.getNodeName(), fedProSession.Connected()
	}
	return s.server.getNodeName(), resume.Connected(s.ctx)
}
