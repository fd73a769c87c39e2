package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/syncutil"
	nodepb "github.com/rtid/rtid/proto/rtid/node/v1"
)

// startupDelay is how long a new bootstrap node grants nothing. The node cannot distinguish a first start
// from a restart, after which the others need a maintenance period, a probe and a state exchange to find it.
const startupDelay = 3 * maintenancePeriod

// nameRegistry is the bootstrap node's record of each federation's possible leaders. It may
// hold stale leaders, so it queries a leader before it rejects a claim because of that leader.
type nameRegistry struct {
	node      *Node
	readyTime time.Time
	store     *registryStore // nil if nothing is kept on disk

	mu                    sync.Mutex
	leaders               map[string][]nodeRecord  // by federation; several only after a partition
	recoveredIncarnations map[string]bool          // the incarnations whose names are in leaders
	nameLocks             map[string]chan struct{} // the federations with a decision in progress
}

func newNameRegistry(n *Node) *nameRegistry {
	return &nameRegistry{node: n, readyTime: time.Now().Add(startupDelay), leaders: map[string][]nodeRecord{}, recoveredIncarnations: map[string]bool{}, nameLocks: map[string]chan struct{}{}}
}

func (l *nameRegistry) grantName(ctx context.Context, claim *nodepb.NameClaim) error {
	if wait := time.Until(l.readyTime); wait > 0 && !syncutil.Sleep(ctx, wait) {
		return status.FromContextError(ctx.Err()).Err()
	}
	claimant, err := l.validateClaimant(claim)
	if err != nil {
		return err
	}
	if err := l.recoverNames(ctx, l.node.members.listNodes()); err != nil {
		return err
	}
	return l.withNameLock(ctx, claim.Federation, func() error {
		if err := l.removeStaleLeaders(ctx, claim.Federation, claimant.Incarnation); err != nil {
			return err
		}
		l.addLeader(claim.Federation, claimant.nodeRecord)
		l.writeStore()
		return nil
	})
}

func (l *nameRegistry) validateClaimant(claim *nodepb.NameClaim) (nodeState, error) {
	n := l.node
	bootstrap, err := n.members.findBootstrapNode()
	if err != nil {
		return nodeState{}, status.Error(codes.FailedPrecondition, err.Error())
	}
	if bootstrap.Incarnation != n.incarnation || claim.FounderRun != n.incarnation {
		return nodeState{}, status.Errorf(codes.Aborted, "the founder %q has restarted, and has not been joined again", bootstrap.Name)
	}
	claimant, known := n.members.findByIncarnation(claim.ClaimantRun)
	if current, _ := n.members.findByName(claimant.Name); !known || current.Incarnation != claimant.Incarnation {
		return nodeState{}, status.Errorf(codes.Aborted, "the founder %q does not know this node, or knows another of its name", bootstrap.Name)
	}
	return claimant, nil
}

// recoverNames queries the nodes to which an earlier incarnation of the bootstrap node may have granted names.
func (l *nameRegistry) recoverNames(ctx context.Context, nodes []nodeState) error {
	l.mu.Lock()
	nodes = slices.DeleteFunc(nodes, func(m nodeState) bool {
		return l.recoveredIncarnations[m.Incarnation] || m.BootstrapIncarnation == l.node.incarnation
	})
	l.mu.Unlock()
	failures := make([]error, len(nodes))
	forEachParallel(nodes, func(i int, m nodeState) {
		if list, err := l.node.queryNode(ctx, m); err == nil {
			l.recordNames(m, list)
		} else {
			failures[i] = status.Errorf(getRetryCode(m), "the founder has yet to learn which federations live on the node %q, which is out of reach: %v", m.Name, err)
		}
	})
	return cmp.Or(failures...)
}

// getRetryCode returns Aborted, which the claimant retries, while gossip reports
// m alive, because m may be a duplicate-name node whose join is being rejected.
func getRetryCode(m nodeState) codes.Code {
	if m.isAlive() {
		return codes.Aborted
	}
	return codes.FailedPrecondition
}

func (l *nameRegistry) recordNames(m nodeState, list *nodepb.NameList) {
	for _, federation := range list.LedFederations {
		l.addLeader(federation, m.nodeRecord)
	}
	for _, claim := range list.Pending {
		if claim.FounderRun != l.node.incarnation { // the previous bootstrap incarnation's grant may be in flight
			l.addLeader(claim.Federation, m.nodeRecord)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recoveredIncarnations[m.Incarnation] = true
}

// pruneName removes a federation that has ended, so that its name stays free if its leader is lost.
func (l *nameRegistry) pruneName(ctx context.Context, federation string) {
	_ = l.withNameLock(ctx, federation, func() error { return l.removeStaleLeaders(ctx, federation, "") })
}

// removeStaleLeaders removes the leaders that no longer have federation, and fails if any but the claimant may still have it.
func (l *nameRegistry) removeStaleLeaders(ctx context.Context, federation, claimantIncarnation string) error {
	l.mu.Lock()
	leaders := slices.Clone(l.leaders[federation])
	l.mu.Unlock()
	for _, leader := range leaders {
		if leader.Incarnation == claimantIncarnation {
			continue
		}
		if err := l.checkEnded(ctx, federation, leader); err != nil {
			return err
		}
		l.removeLeader(federation, leader)
	}
	return nil
}

// checkEnded queries the current incarnation of leader's name, since a restart ends a node's federations.
func (l *nameRegistry) checkEnded(ctx context.Context, federation string, leader nodeRecord) error {
	current, _ := l.node.members.findByName(leader.Name)
	if current.Left {
		return nil
	}
	if old, _ := l.node.members.findByIncarnation(leader.Incarnation); old.Incarnation != current.Incarnation && old.isAlive() && l.node.isRunning(old) {
		return status.Errorf(getRetryCode(current), "%q may live on one of two nodes named %q", federation, leader.Name)
	}
	list, err := l.node.queryNode(ctx, current)
	if err != nil {
		return status.Errorf(getRetryCode(current), "%q may still run on the node %q, which is out of reach: %v", federation, leader.Name, err)
	}
	if current.Incarnation == leader.Incarnation && (slices.Contains(list.LedFederations, federation) || isPending(list, federation)) {
		return status.Errorf(codes.AlreadyExists, "%q is on %q", federation, leader.Name)
	}
	return nil
}

func (l *nameRegistry) addLeader(federation string, leader nodeRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.leaders[federation], leader.isSameIncarnation) {
		l.leaders[federation] = append(l.leaders[federation], leader)
	}
}

func (l *nameRegistry) removeLeader(federation string, leader nodeRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaders[federation] = slices.DeleteFunc(l.leaders[federation], leader.isSameIncarnation)
	if len(l.leaders[federation]) == 0 {
		delete(l.leaders, federation)
	}
}

func (r nodeRecord) isSameIncarnation(other nodeRecord) bool {
	return r.Incarnation == other.Incarnation
}

// withNameLock serializes the decisions for each name, so that an unreachable leader delays only its own names.
func (l *nameRegistry) withNameLock(ctx context.Context, federation string, decide func() error) error {
	done := make(chan struct{})
	for other := l.tryLockName(federation, done); other != nil; other = l.tryLockName(federation, done) {
		select {
		case <-other:
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
	}
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.nameLocks, federation)
		close(done)
	}()
	return decide()
}

// tryLockName returns nil if it acquired the lock, and otherwise a channel that is closed when the lock is released.
func (l *nameRegistry) tryLockName(federation string, done chan struct{}) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	other := l.nameLocks[federation]
	if other == nil {
		l.nameLocks[federation] = done
	}
	return other
}
