package cluster_test

import (
	"cmp"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/rtid/rtid/internal/transport/tlsconfig"
	"github.com/rtid/rtid/rti/internal/cluster"
	. "github.com/rtid/rtid/test/testutil"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testNode is a node with its gRPC server.
type testNode struct {
	*cluster.Node
	server *grpc.Server
}

func (h testNode) crashNode() {
	h.Crash()
	h.server.Stop()
}

func tryStartNode(t *testing.T, config cluster.Config) (testNode, error) {
	return tryStartNodeOn(t, ListenLoopback(), config)
}

func tryStartNodeOn(t *testing.T, listener net.Listener, config cluster.Config) (testNode, error) {
	config.Address, config.FailureTimeout = listener.Addr().String(), cmp.Or(config.FailureTimeout, 2*time.Second)
	if config.Gossip == "" {
		config.Gossip = NewLoopbackAddress()
	}
	node, err := cluster.Start(t.Context(), config)
	if err != nil {
		return testNode{}, errors.Join(err, listener.Close())
	}
	var options []grpc.ServerOption
	if config.Credentials != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config.Credentials.ServerConfig())))
	}
	h := testNode{node, grpc.NewServer(options...)}
	node.Register(h.server)
	go func() { _ = h.server.Serve(listener) }()
	t.Cleanup(h.crashNode)
	return h, nil
}

func startTestNode(t *testing.T, name string, join ...string) testNode {
	return Must(tryStartNode(t, cluster.Config{Name: name, Join: join}))
}

// startThreeNodes starts the bootstrap node a, and b and c.
func startThreeNodes(t *testing.T) (a, b, c testNode) {
	t.Parallel()
	a = startTestNode(t, "a")
	return a, startTestNode(t, "b", a.GossipAddress()), startTestNode(t, "c", a.GossipAddress())
}

func newCredentials(t *testing.T) *cluster.Credentials {
	dir := filepath.Join(t.TempDir(), "credentials")
	return Must(tlsconfig.LoadNode(Must(dir, tlsconfig.Create(dir))))
}

func expectError(t *testing.T, got, expected error) {
	t.Helper()
	if !errors.Is(got, expected) {
		t.Fatalf("got %v, expected %v", got, expected)
	}
}

func expectErrorText(t *testing.T, got error, reason string) {
	t.Helper()
	if got == nil || errors.Is(got, cluster.ErrTaken) || !strings.Contains(got.Error(), reason) {
		t.Fatalf("got %v, expected the reason %q", got, reason)
	}
}

func expectLeader(t *testing.T, client testNode, federation, leader string) {
	t.Helper()
	if got, err := client.Find(t.Context(), federation); got != leader {
		t.Fatalf("%s finds %s on %q (%v), expected %q", client.Name(), federation, got, err, leader)
	}
}
