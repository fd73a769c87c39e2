package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/syncutil"
	nodepb "github.com/rtid/rtid/proto/rtid/node/v1"
)

// ErrTaken means that another node leads a federation of that name.
var ErrTaken = errors.New("the federation lives on another node")

const (
	// claimTimeout lets the bootstrap node wait for startupDelay, recover names and query a leader, and still reply with its reason.
	claimTimeout = startupDelay + 2*requestTimeout + time.Second
	// ClaimRoundTrips is the maximum number of round trips of a claim: its own call, and the bootstrap node's two.
	ClaimRoundTrips = 3 * connectRoundTrips
	retryDelay      = 20 * time.Millisecond
)

// claims holds the federation names that this node was granted or has requested.
type claims struct {
	mu      sync.Mutex
	granted map[string]bool
	pending []*nodepb.NameClaim
}

func (c *claims) addPending(claim *nodepb.NameClaim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, claim)
}

// resolvePending is atomic, so that the bootstrap node never sees a granted name as neither pending nor held.
func (c *claims) resolvePending(claim *nodepb.NameClaim, granted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(other *nodepb.NameClaim) bool { return other == claim })
	if c.granted == nil {
		c.granted = map[string]bool{}
	}
	if granted {
		c.granted[claim.Federation] = true
	}
}

func (c *claims) removeGranted(federation string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.granted, federation)
}

// listLocalNames lists the federations that this node leads, and its pending claims.
func (n *Node) listLocalNames() *nodepb.NameList {
	n.claims.mu.Lock()
	list := &nodepb.NameList{Run: n.incarnation, LedFederations: slices.Collect(maps.Keys(n.claims.granted)), Pending: slices.Clone(n.claims.pending)}
	n.claims.mu.Unlock()
	if n.config.ListFederations != nil {
		list.LedFederations = append(list.LedFederations, n.config.ListFederations()...)
	}
	return list
}

// Claim requests that the bootstrap node make this node the federation's leader, until Release.
// It returns ErrTaken if another node is the leader. Any other error gives the reason.
func (n *Node) Claim(ctx context.Context, federation string) error {
	ctx, cancel := context.WithTimeout(ctx, n.ExtendTimeout(claimTimeout, ClaimRoundTrips))
	defer cancel()
	// A bootstrap node that has just restarted takes a moment to be found.
	retryDeadline := time.Now().Add(n.getRequestTimeout())
	for {
		err := n.claimOnce(ctx, federation)
		reason := status.Convert(err).Message()
		switch code := status.Code(err); {
		case err == nil:
			return nil
		case code == codes.AlreadyExists:
			return fmt.Errorf("%w: %s", ErrTaken, reason)
		case code != codes.Aborted || time.Now().After(retryDeadline) || !syncutil.Sleep(ctx, retryDelay):
			return errors.New(reason)
		}
	}
}

func (n *Node) claimOnce(ctx context.Context, federation string) (err error) {
	bootstrap, err := n.members.findBootstrapNode()
	if err != nil {
		return status.Error(codes.Aborted, err.Error())
	}
	claim := &nodepb.NameClaim{Federation: federation, ClaimantRun: n.incarnation, FounderRun: bootstrap.Incarnation}
	n.claims.addPending(claim)
	defer func() { n.claims.resolvePending(claim, err == nil) }()
	if bootstrap.Incarnation == n.incarnation {
		return n.registry.grantName(ctx, claim)
	}
	names, err := n.getNamesClient(bootstrap)
	if err == nil {
		_, err = names.Claim(ctx, claim)
	}
	if code := status.Code(err); err == nil || code == codes.AlreadyExists || code == codes.FailedPrecondition || code == codes.Aborted {
		return err
	}
	return status.Errorf(codes.Aborted, "the founder %q is out of reach: %s", bootstrap.Name, status.Convert(err).Message())
}

// Release releases a name, once Config.ListFederations no longer lists it. Release does not
// block. If the request is lost, the bootstrap node detects the release at the next claim.
func (n *Node) Release(federation string) {
	n.claims.removeGranted(federation)
	n.tasks.startTask("release "+federation, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, n.getRequestTimeout())
		defer cancel()
		bootstrap, err := n.members.findBootstrapNode()
		if err != nil {
			return
		}
		if bootstrap.Incarnation == n.incarnation {
			n.registry.pruneName(ctx, federation)
		} else if names, err := n.getNamesClient(bootstrap); err == nil {
			_, _ = names.Release(ctx, &nodepb.NameRelease{Federation: federation}, grpc.WaitForReady(true))
		}
	})
}
