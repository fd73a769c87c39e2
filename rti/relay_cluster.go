package rti

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/cluster"
)

// peerTimeout bounds a request to other nodes, excluding network round trips.
const peerTimeout = 10 * time.Second

// Membership holds a server's cluster settings.
type Membership struct {
	// Node is this server's name, by default the host's.
	Node string
	// Address is the server's gRPC address, and Gossip is its gossip address.
	Address, Gossip string
	// Join holds the gossip addresses of other nodes.
	Join []string
	// Founder names the bootstrap node, which grants federation names. The default is the node with an empty Join.
	Founder string
	// State is the directory in which the bootstrap node persists the
	// names that it has granted. If State is empty, a restart loses them.
	State string
}

// JoinCluster makes the server a node, and returns its gossip address. Call it once, before Serve.
func (s *Server) JoinCluster(ctx context.Context, m Membership) (gossip string, err error) {
	node, err := cluster.Start(ctx, cluster.Config{
		Name: m.Node, Address: m.Address, Gossip: m.Gossip, Join: m.Join, Bootstrap: m.Founder, StateDirectory: m.State,
		Credentials: s.config.Credentials, FailureTimeout: s.config.Grace, ListFederations: s.listFederationNames, OnDatagram: s.onDatagram, Logger: s.log,
	})
	if err != nil {
		return "", err
	}
	s.node = node
	node.Register(s.grpc)
	s.registerRelayService()
	return node.GossipAddress(), nil
}

// newPeerContext bounds a request to other nodes, of which a claim is the longest.
func (s *Server) newPeerContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.ctx, s.node.ExtendTimeout(peerTimeout, cluster.ClaimRoundTrips))
}

// claimName reserves name in the cluster's name registry, for a federation on this node.
func (s *Server) claimName(name string) error {
	if s.node == nil {
		return nil
	}
	ctx, cancel := s.newPeerContext()
	defer cancel()
	switch err := s.node.Claim(ctx, name); {
	case errors.Is(err, cluster.ErrTaken):
		return newAlreadyExistsError(name)
	case err != nil:
		return exception.RTIinternalError.Errorf("%q cannot be created now: %v", name, err)
	}
	return nil
}

// releaseName needs the server's lock, so that it cannot undo a later claim.
func (s *Server) releaseName(name string) {
	if s.node != nil {
		s.node.Release(name)
	}
}

// findRemoteLeader returns the leader node of a federation, or "" if this node is the leader or there is none.
// If an unreachable node may be the leader, the error is FederationExecutionDoesNotExist and names that node.
func (s *Server) findRemoteLeader(name string) (string, error) {
	s.mu.Lock()
	fed, o := s.federations[name], s.relays[name]
	s.mu.Unlock()
	if s.node == nil || fed != nil {
		return "", nil
	}
	if o != nil && o.hasJoinedFederates() {
		return o.leader, nil
	}
	ctx, cancel := s.newPeerContext()
	defer cancel()
	switch leader, err := s.node.Find(ctx, name); {
	case errors.Is(err, cluster.ErrSilent):
		return "", exception.FederationExecutionDoesNotExist.Errorf("%.256q was not found: %v", name, err)
	case errors.Is(err, cluster.ErrNoFederation) || leader == s.node.Name():
		return "", nil
	case err != nil:
		return "", exception.RTIinternalError.Errorf("%.256q cannot be reached: %v", name, err)
	default:
		return leader, nil
	}
}

// findReachableLeader is findRemoteLeader for the calls that proceed if the federation does not exist.
func (s *Server) findReachableLeader(name string) (string, error) {
	leader, err := s.findRemoteLeader(name)
	if errors.Is(err, exception.FederationExecutionDoesNotExist) {
		return "", nil
	}
	return leader, err
}

// handleManagementCall handles the calls that need no joined federate, and returns nil
// for others. It may block for long, so the caller must hold no federation's lock.
func (s *Server) handleManagementCall(number wire.Number, call *pb.Call) (events []byte) {
	var leader string
	var err error
	switch {
	case call.GetDestroy() != nil:
		leader, err = s.findRemoteLeader(call.GetDestroy().Name)
	case call.GetListMembers() != nil:
		leader, err = s.findReachableLeader(call.GetListMembers().Name)
	case call.GetListFederations() != nil && s.node != nil:
		return wire.AppendCallback(wire.AppendReply(nil, number, nil, nil), newFederationReport(s.listClusterFederations(call)))
	}
	if leader != "" {
		events, err = s.callPeer(leader, call)
	} else if err == nil {
		events = s.handleLocalManagementCall(number, call)
	}
	if err != nil {
		return wire.AppendFailure(nil, number, err)
	}
	return events
}

// listClusterFederations leaves out the federations of nodes that do not answer.
func (s *Server) listClusterFederations(call *pb.Call) *pb.Listing {
	ctx, cancel := s.newPeerContext()
	defer cancel()
	listing := s.listFederations()
	for _, leader := range slices.Compact(slices.Sorted(maps.Values(s.node.Federations(ctx)))) {
		if leader == s.node.Name() {
			continue
		}
		var answer pb.Events
		if events, err := s.callPeer(leader, call); err == nil && proto.Unmarshal(events, &answer) == nil {
			for _, event := range answer.Events {
				listing.Entries = append(listing.Entries, event.GetCallback().GetReportFederations().GetFederations().GetEntries()...)
			}
		}
	}
	slices.SortFunc(listing.Entries, func(a, b *pb.Listing_Entry) int { return strings.Compare(a.Name, b.Name) })
	return listing
}

// callPeer runs a management call on another node.
func (s *Server) callPeer(node string, call *pb.Call) (events wire.Batch, err error) {
	ctx, cancel := s.newPeerContext()
	defer cancel()
	conn, err := s.node.Conn(node)
	if err == nil {
		err = conn.Invoke(ctx, "/"+relayService+"/Ask", call, &events)
	}
	if err != nil {
		return nil, exception.RTIinternalError.Errorf("node %q does not answer: %s", node, status.Convert(err).Message())
	}
	return events, nil
}

func (s *Server) handlePeerCall(receive func(any) error) (*wire.Batch, error) {
	var encoded wire.Batch
	if err := receive(&encoded); err != nil {
		return nil, err
	}
	var call pb.Call
	number, _ := wire.ParseOneof(encoded)
	if err := wire.ParseCall(encoded, &call); err != nil {
		return nil, newInvalidArgumentError(err)
	}
	events := wire.Batch(s.handleLocalManagementCall(number, &call))
	return &events, nil
}

// copyStream copies another node's stream to a client, up to its end.
func copyStream[M any](receive func() (M, error), send func(M) error) error {
	for {
		message, err := receive()
		if err == nil {
			err = send(message)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
