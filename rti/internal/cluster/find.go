package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/syncutil"
	nodepb "github.com/rtid/rtid/proto/rtid/node/v1"
)

// ErrNoFederation means that no reachable node has a federation of that name.
var ErrNoFederation = errors.New("no node has that federation")

// ErrSilent is the [ErrNoFederation] of a search that some nodes did not answer.
var ErrSilent = fmt.Errorf("%w, of those within reach", ErrNoFederation)

// The timeouts are those for a negligible round-trip time.
const (
	// requestTimeout bounds the request for a node's federation names.
	requestTimeout = 2 * time.Second
	// secondLeaderTimeout bounds the wait for the other nodes once a leader is found, so that a failing node delays a join little.
	secondLeaderTimeout = 250 * time.Millisecond
	// splitBrainThreshold is how many consecutive searches must find two leaders. Nodes answer at different
	// moments, so one search may see both an execution that has since ended and its successor of the same name.
	splitBrainThreshold = 8
)

// Find returns the name of a federation's leader. It queries every live node instead of the name
// registry, so it works without the bootstrap node, and detects two leaders after a partition.
func (n *Node) Find(ctx context.Context, federation string) (leader string, err error) {
	for splitBrainCount := 0; ; {
		startTime := time.Now()
		leaders, unreachable, pending := n.searchLeaders(ctx, federation)
		splitBrainCount++
		if len(leaders) < 2 {
			splitBrainCount = 0
		}
		switch {
		case len(leaders) == 1:
			return leaders[0], nil
		case len(leaders) > 1 && splitBrainCount < splitBrainThreshold && syncutil.Sleep(ctx, retryDelay):
		case len(leaders) > 1:
			return "", fmt.Errorf("after a split of the cluster, %q names an execution on each of the nodes %q: end all but one", federation, leaders)
		case pending && syncutil.Sleep(ctx, retryDelay): // a client whose claim was just rejected must find the winner
		case ctx.Err() != nil:
			return "", ctx.Err()
		case time.Since(startTime) >= requestTimeout && slices.ContainsFunc(unreachable, n.isAlive): // a busy node may be the leader
		case len(unreachable) > 0:
			return "", fmt.Errorf("%w: %q did not answer", ErrSilent, unreachable)
		default:
			return "", ErrNoFederation
		}
	}
}

// getRequestTimeout bounds one call to another node.
func (n *Node) getRequestTimeout() time.Duration {
	return n.ExtendTimeout(requestTimeout, connectRoundTrips)
}

// isAlive reports whether a node counts as alive.
func (n *Node) isAlive(name string) bool {
	m, _ := n.members.findByName(name)
	return m.isAlive()
}

func (n *Node) searchLeaders(ctx context.Context, federation string) (leaders, unreachable []string, pending bool) {
	nodes := n.members.listNodes()
	for i, list := range n.queryNodes(ctx, nodes, func(list *nodepb.NameList) bool { return slices.Contains(list.LedFederations, federation) }) {
		switch {
		case list == nil:
			unreachable = append(unreachable, nodes[i].Name)
		case slices.Contains(list.LedFederations, federation):
			leaders = append(leaders, nodes[i].Name)
		case isPending(list, federation):
			pending = true
		}
	}
	return leaders, unreachable, pending
}

// Federations returns the leader of each federation on the nodes that answer.
func (n *Node) Federations(ctx context.Context) map[string]string {
	leaders, nodes := map[string]string{}, n.members.listAlive()
	for i, list := range n.queryNodes(ctx, nodes, func(*nodepb.NameList) bool { return false }) {
		for _, federation := range list.GetLedFederations() {
			leaders[federation] = nodes[i].Name
		}
	}
	return leaders
}

// queryNodes returns each node's name list, or nil for a node that does not respond.
func (n *Node) queryNodes(ctx context.Context, nodes []nodeState, isSufficient func(*nodepb.NameList) bool) []*nodepb.NameList {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lists := make([]*nodepb.NameList, len(nodes))
	forEachParallel(nodes, func(i int, m nodeState) {
		lists[i], _ = n.queryNode(ctx, m)
		if lists[i] != nil && isSufficient(lists[i]) {
			time.AfterFunc(n.ExtendTimeout(secondLeaderTimeout, connectRoundTrips), cancel)
		}
	})
	return lists
}

func (n *Node) queryNode(ctx context.Context, m nodeState) (*nodepb.NameList, error) {
	if m.Incarnation == n.incarnation {
		return n.listLocalNames(), nil
	}
	names, err := n.getNamesClient(m)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, n.getRequestTimeout())
	defer cancel()
	list, err := names.List(ctx, &nodepb.NameQuery{}, grpc.WaitForReady(true))
	if err != nil {
		return nil, errors.New(status.Convert(err).Message())
	}
	if list.Run != m.Incarnation {
		return nil, fmt.Errorf("another node answers at %s", m.Address)
	}
	return list, nil
}

func (n *Node) getNamesClient(m nodeState) (nodepb.NamesClient, error) {
	if m.Left {
		return nil, errors.New("it has left the cluster")
	}
	if !m.isAlive() {
		return nil, errors.New("it has stopped answering")
	}
	conn, err := n.Conn(m.Name)
	return nodepb.NewNamesClient(conn), err
}

func isPending(list *nodepb.NameList, federation string) bool {
	return slices.ContainsFunc(list.Pending, func(claim *nodepb.NameClaim) bool { return claim.Federation == federation })
}
