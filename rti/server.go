// Package rti is the run-time infrastructure as a library. A [Server] holds any
// number of federations, and serves their federates over gRPC, shared memory
// and the standard's Federate Protocol.
//
// Lock order: a federation's lock, then the server's, a link's or a writer's.
package rti

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/internal/transport/grpcstream"
	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/internal/transport/simplex"
	"github.com/rtid/rtid/internal/transport/tcp"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	recordv1 "github.com/rtid/rtid/proto/rtid/record/v1"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/blobstore"
	"github.com/rtid/rtid/rti/internal/cluster"
)

const (
	// closeTimeout is how long Close lets federates read the reason for their disconnection.
	closeTimeout = time.Second
	// maxConnections bounds the connections of one listener, and maxStreams the concurrent calls of one connection. Any excess waits.
	maxConnections   = 16384
	maxStreams       = 1024
	handshakeTimeout = 10 * time.Second
	// minPingInterval is how often a gRPC client may send keep-alive pings.
	minPingInterval = 100 * time.Millisecond
)

var errShuttingDown = status.Error(codes.Unavailable, "the RTI is shutting down")

// Config holds a server's settings. The zero value is valid.
type Config struct {
	// Logger receives records about federations, federates and faults. Nil discards them.
	Logger *slog.Logger
	// Credentials let federates on other hosts connect, by mutual TLS.
	Credentials *Credentials
	// PlainFrom names other hosts that may connect without TLS.
	PlainFrom []netip.Prefix
	// Password is required of every client of the Federate Protocol that has no certificate.
	// With Credentials, it also lets such a client connect from another host, by TLS.
	Password Password
	// RingGroup lets federates of other users have rings.
	RingGroup RingGroup
	// Grace is the timeout after which a silent node or remote federate is disconnected. Zero means 8 s.
	Grace time.Duration
	// Saves is the directory for saved federations, created on first use. If
	// Saves is empty, they are kept in memory for the lifetime of the server.
	Saves string
	// Modules is the only directory in which the server opens the modules that clients name by
	// file name or URL. If it is nil, clients must send the content. The server does not close it.
	Modules *os.Root
}

// Server is an RTI.
type Server struct {
	config Config
	log    *slog.Logger
	grpc   *grpc.Server
	ctx    context.Context
	cancel context.CancelCauseFunc
	// relayContext outlives ctx, while relays forward the last calls of their federates.
	relayContext context.Context
	cancelRelays context.CancelCauseFunc
	// inboundLinkCount counts the links from relays.
	inboundLinkCount atomic.Int32
	goroutines       sync.WaitGroup
	health           *health.Server
	shutdownOnce     sync.Once
	draining         atomic.Bool
	// resumable holds the sessions that outlive a dropped link.
	resumable      *resume.Table
	saves          blobstore.Store
	fedProSessions *fedpro.Table
	grpcConns      grpcstream.Registry
	pairs          simplex.Acceptor

	node *cluster.Node // nil unless the server has joined a cluster
	// datagramHandlers holds, by token, the function that takes each link's datagrams.
	datagramHandlers sync.Map

	creationGroup    singleflight.Group // by federation name, from the existence check until registration
	mu               sync.Mutex
	federations      map[string]*federation
	relays           map[string]*relayFederation
	pendingRecorders []*recorder // each waits for its federation to be created
}

// New returns a server with no federations.
func New(config Config) *Server {
	s := &Server{config: config, federations: map[string]*federation{}, relays: map[string]*relayFederation{}}
	s.log = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.relayContext, s.cancelRelays = context.WithCancelCause(context.Background())
	s.config.Grace = cmp.Or(max(config.Grace, 0), resume.DefaultGrace)
	s.resumable, s.fedProSessions = resume.NewTable(s.config.Grace), fedpro.NewTable(s.config.Grace)
	s.resumable.OnResume = s.logResume
	s.saves = blobstore.New(config.Saves, saveLimits)
	s.grpc = grpc.NewServer(
		grpc.ForceServerCodecV2(wire.NewCodec()),
		grpc.MaxRecvMsgSize(wire.MaxBatchBytes),
		grpc.StaticStreamWindowSize(wire.WindowBytes),
		grpc.StaticConnWindowSize(wire.WindowBytes),
		grpc.WaitForHandlers(true),
		grpc.ReadBufferSize(0), // the connections of grpcConns have buffers
		grpc.Creds(newProtocolMultiplexer(s)),
		grpc.InTapHandle(config.authorizeCall),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		// The server sends no pings: by default gRPC does after 2 h, and disconnects a stopped federate.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: math.MaxInt64}),
	)
	pb.RegisterRTIServer(s.grpc, sessionService{server: s})
	pb.RegisterBaseMsgsServer(s.grpc, baseMsgService{server: s})
	adminpb.RegisterAdminServer(s.grpc, newAdminService(s))
	recordv1.RegisterRecorderServer(s.grpc, recorderService{server: s})
	s.health = health.NewServer()
	grpc_health_v1.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
	return s
}

func (s *Server) logResume(from net.Addr) {
	s.log.Warn("session resumed on a new connection", "from", from)
}

// Serve accepts federates until Close, and then returns nil. It closes listener.
// Every listener serves every transport, and a server may have several.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.config.checkAddress(listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	listener = tcp.Listen(listener, tcp.ListenConfig{MaxConnections: maxConnections, PeerTimeout: s.config.Grace, Logger: s.log})
	if err := s.grpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Close ends every federation and waits until all resources are released.
// Federates are notified that the connection is lost, and get no further grant.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	s.Shutdown(ctx)
}

// Shutdown is Close, which lets a relay forward the calls that it has accepted for a second, with
// ctx as that limit. It returns earlier once each federation's node has confirmed them or is lost.
// Only the first call's ctx applies; a concurrent Close or Shutdown waits for that call.
func (s *Server) Shutdown(ctx context.Context) { s.shutdownOnce.Do(func() { s.stopServing(ctx) }) }

func (s *Server) stopServing(ctx context.Context) {
	s.cancel(errShuttingDown)
	defer s.cancelRelays(errShuttingDown)
	defer context.AfterFunc(ctx, func() { s.cancelRelays(errShuttingDown) })()
	deadline := time.AfterFunc(closeTimeout, s.grpc.Stop)
	defer deadline.Stop()
	s.grpc.GracefulStop()
	s.resumable.Close()
	s.goroutines.Wait()
	if s.node != nil {
		s.node.Close()
	}
}
