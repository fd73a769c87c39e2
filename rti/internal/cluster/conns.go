package cluster

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tcp"
)

// connectRoundTrips counts the round trips of a call on a new connection: TCP, TLS, HTTP/2 and the call.
const connectRoundTrips = 4

// conns holds one connection for each node that has been called.
type conns struct {
	mu     sync.Mutex
	byNode map[string]*grpc.ClientConn
	closed bool
}

// Conn returns the connection to a node, which reconnects if the node's address changes. The connection is shared: do not close it.
func (n *Node) Conn(node string) (*grpc.ClientConn, error) {
	c := &n.conns
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	if conn := c.byNode[node]; conn != nil {
		return conn, nil
	}
	conn, err := n.Dial(node)
	if err != nil {
		return nil, err
	}
	if c.byNode == nil {
		c.byNode = map[string]*grpc.ClientConn{}
	}
	c.byNode[node] = conn
	return conn, nil
}

// Dial returns a new connection to a node. The caller must close it.
func (n *Node) Dial(node string) (*grpc.ClientConn, error) {
	if _, known := n.members.findByName(node); !known {
		return nil, fmt.Errorf("the cluster has no node named %q", node)
	}
	return grpc.NewClient("passthrough:///node", n.buildDialOptions(node)...)
}

func (n *Node) buildDialOptions(node string) []grpc.DialOption {
	security := insecure.NewCredentials()
	if n.config.Credentials != nil {
		security = credentials.NewTLS(n.config.Credentials.ClientConfig())
	}
	return []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return n.dialNode(ctx, node) }),
		// gRPC's own backoff grows to minutes, which would outlast any grace time.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 200 * time.Millisecond},
			MinConnectTimeout: n.ExtendTimeout(2*n.getExchangeTimeout(), connectRoundTrips),
		}),
		grpc.WithStaticStreamWindowSize(wire.WindowBytes),
		grpc.WithStaticConnWindowSize(wire.WindowBytes),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wire.NewCodec()), grpc.MaxCallRecvMsgSize(2*wire.MaxBatchBytes)),
		grpc.WithIdleTimeout(0),
	}
}

func (n *Node) dialNode(ctx context.Context, node string) (net.Conn, error) {
	m, _ := n.members.findByName(node)
	if err := n.checkDialAddress(m.Address); err != nil {
		return nil, err
	}
	return tcp.DialNode(ctx, m.Address)
}

func (c *conns) closeAll() {
	c.mu.Lock()
	open := c.byNode
	c.byNode, c.closed = nil, true
	c.mu.Unlock()
	for _, conn := range open {
		_ = conn.Close()
	}
}
