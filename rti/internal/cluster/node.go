// Package cluster joins the daemons of several hosts. Gossip provides only node discovery and
// failure detection. One node, the bootstrap node, decides which node leads each federation.
//
// No lock here but the registry store's is held while another is taken, or during a call to [Config]'s functions.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/grpc"

	"github.com/rtid/rtid/internal/transport/tlsconfig"
	nodepb "github.com/rtid/rtid/proto/rtid/node/v1"
)

const (
	defaultFailureTimeout = 5 * time.Second
	// maxNameBytes keeps a node's record within the 512 bytes that gossip carries.
	maxNameBytes = 100
	// leaveTimeout bounds how long Close tries to notify the other nodes, excluding network round trips.
	leaveTimeout = 500 * time.Millisecond
)

// Credentials are a node's credentials, from a directory that `rtid credentials` created. rti.LoadCredentials reads them.
type Credentials = tlsconfig.Node

// Config holds a node's settings.
type Config struct {
	// Name is unique in the cluster, and lasts across restarts. The default is the host's name.
	Name string
	// Gossip is the host:port to bind, for TCP and UDP. Port 0 picks a free one.
	Gossip string
	// Join holds gossip addresses of other nodes.
	Join []string
	// Bootstrap names the node that grants federation names. If empty, that is the node without Join.
	Bootstrap string
	// Address is where this node serves gRPC. If it has no host, peers use that of gossip.
	Address string
	// Credentials encrypt all traffic. Without them, a cluster stays on loopback.
	Credentials *Credentials
	// StateDirectory is where the bootstrap node persists the names that it has granted. If empty, a restart loses them.
	StateDirectory string
	// FailureTimeout is the approximate time after which a silent node is declared dead.
	FailureTimeout time.Duration
	// ListFederations returns the federations that this node currently leads.
	ListFederations func() []string
	// OnDatagram is called with each datagram from a peer, and may retain it. OnDatagram must not block.
	OnDatagram func([]byte)
	// Logger receives records about nodes that join, leave or fail. Nil discards them.
	Logger *slog.Logger
}

func (c Config) applyDefaults() (Config, error) {
	if c.Name == "" {
		name, err := os.Hostname()
		if err != nil {
			return c, fmt.Errorf("this node needs a name: %w", err)
		}
		c.Name = name
	}
	if c.Bootstrap == "" && len(c.Join) == 0 {
		c.Bootstrap = c.Name
	}
	if max(len(c.Name), len(c.Bootstrap)) > maxNameBytes {
		return c, fmt.Errorf("a node's name may have at most %d bytes", maxNameBytes)
	}
	c.FailureTimeout = cmp.Or(c.FailureTimeout, defaultFailureTimeout)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c, nil
}

// Node is this daemon's membership in a cluster.
type Node struct {
	config      Config
	incarnation string
	gossip      *memberlist.Memberlist
	members     *memberList
	tasks       *tasks
	conns       conns
	claims      claims
	seeds       seeds
	registry    *nameRegistry
	closeOnce   sync.Once
}

// Start returns a node that has joined its cluster. It retries until ctx
// ends, except on the bootstrap node, which may be the first to start.
func Start(ctx context.Context, config Config) (*Node, error) {
	config, err := config.applyDefaults()
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, incarnation: rand.Text(), tasks: newTasks()}
	n.registry = newNameRegistry(n)
	if err := n.startGossip(); err != nil {
		n.tasks.stopAll()
		return nil, err
	}
	if err := n.joinCluster(ctx); err != nil {
		n.Close()
		return nil, err
	}
	n.tasks.startTask("upkeep", n.runMaintenance)
	return n, nil
}

// Register adds the services that nodes call on each other.
func (n *Node) Register(server grpc.ServiceRegistrar) {
	nodepb.RegisterNamesServer(server, namesService{node: n})
}

// Name returns this node's name.
func (n *Node) Name() string { return n.config.Name }

// GossipAddress returns the address at which other nodes join this one.
func (n *Node) GossipAddress() string { return n.members.getLocal().Gossip }

// Close leaves the cluster, which releases the names of the federations that this node led.
func (n *Node) Close() {
	n.closeOnce.Do(func() {
		n.members.updateLocal(func(local *nodeRecord) { local.Left = true })
		deadline := time.AfterFunc(n.ExtendTimeout(leaveTimeout, connectRoundTrips), n.tasks.cancel)
		defer deadline.Stop()
		n.exchangeWithAll(slices.DeleteFunc(n.members.listIncarnations(), func(m nodeState) bool { return !m.isAlive() }))
		n.stopServices()
		n.registry.writeStore()
	})
}

// stopServices stops the node without notifying the others.
func (n *Node) stopServices() {
	n.tasks.stopAll()
	_ = n.gossip.Shutdown()
	n.conns.closeAll()
}

var errClosed = errors.New("this node has left the cluster")

// Peer is a node that has not left the cluster.
type Peer struct {
	Name, Address string
	// Silent means that the node has stopped responding.
	Silent bool
}

// Peers lists all nodes, this one too, by name.
func (n *Node) Peers() (peers []Peer) {
	for _, m := range n.members.listNodes() {
		peers = append(peers, Peer{m.Name, m.Address, !m.isAlive()})
	}
	return peers
}
