package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// nodeRecord is the gossiped description of an incarnation: one process lifetime of a node. Gossip identifies
// incarnations and not names, so a restarted node need not wait for its previous incarnation to be declared dead.
type nodeRecord struct {
	Incarnation string `json:"run"`
	Name        string `json:"name"`
	StartTime   int64  `json:"started"`
	Gossip      string `json:"gossip"`
	Address     string `json:"address"`
	Bootstrap   string `json:"founder,omitempty"`
	// BootstrapIncarnation is the bootstrap node's incarnation when this one started, and so has a record of all its grants.
	BootstrapIncarnation string `json:"under,omitempty"`
	Left                 bool   `json:"left,omitempty"`
}

// nodeState is this node's view of an incarnation.
type nodeState struct {
	nodeRecord
	// gossipAlive is the failure detector's result, and udpReachable is the last probe's.
	gossipAlive, udpReachable bool
	// respondedAt is when the node last responded or sent its state, and roundTrip is the latest sample.
	respondedAt time.Time
	roundTrip   time.Duration
}

func (m nodeState) isAlive() bool { return m.gossipAlive && !m.Left }

// supersedes chooses between two incarnations of one name. Clocks only break ties.
func (m nodeState) supersedes(other nodeState) bool {
	if m.isAlive() != other.isAlive() {
		return m.isAlive()
	}
	return cmp.Or(cmp.Compare(m.StartTime, other.StartTime), cmp.Compare(m.Incarnation, other.Incarnation)) > 0
}

// memberList retains every node, including those that gossip has dropped: an unreachable node may still be a leader.
type memberList struct {
	log  *slog.Logger
	self string
	// departureCount grows whenever a node leaves or is declared dead.
	departureCount atomic.Uint64

	mu           sync.RWMutex
	incarnations map[string]nodeState
	latest       map[string]string // the current incarnation of each name
}

func newMemberList(local nodeRecord, log *slog.Logger) *memberList {
	return &memberList{log: log, self: local.Incarnation, incarnations: map[string]nodeState{local.Incarnation: {nodeRecord: local, gossipAlive: true}}, latest: map[string]string{local.Name: local.Incarnation}}
}

// mergeRecord merges a record from another node. Each field changes monotonically, so order does not matter.
func (r *memberList) mergeRecord(received nodeRecord) {
	r.updateNode(received, func(m *nodeState) {
		m.Bootstrap, m.BootstrapIncarnation, m.Left = cmp.Or(m.Bootstrap, received.Bootstrap), cmp.Or(m.BootstrapIncarnation, received.BootstrapIncarnation), m.Left || received.Left
		m.StartTime = min(m.StartTime, received.StartTime)
	})
}

func (r *memberList) updateNode(target nodeRecord, change func(*nodeState)) {
	if target.Incarnation == r.self || target.Incarnation == "" {
		return
	}
	r.mu.Lock()
	before := cmp.Or(r.incarnations[target.Incarnation], nodeState{nodeRecord: target})
	after := before
	change(&after)
	r.incarnations[target.Incarnation] = after
	r.selectCurrent(target.Name)
	r.mu.Unlock()
	if before.gossipAlive && !after.gossipAlive || !before.Left && after.Left {
		r.departureCount.Add(1)
	}
	r.logTransition(before, after)
}

// selectCurrent selects the current incarnation of name, and removes the dead earlier ones.
func (r *memberList) selectCurrent(name string) {
	current, found := r.incarnations[r.latest[name]]
	for _, m := range r.incarnations {
		if m.Name == name && current.Incarnation != r.self && (!found || m.supersedes(current)) {
			current, found = m, true
		}
	}
	r.latest[name] = current.Incarnation
	if current.Incarnation == r.self {
		return // checkName must probe the other incarnations, which gossip may only suspect
	}
	maps.DeleteFunc(r.incarnations, func(_ string, m nodeState) bool {
		return m.Name == name && !m.gossipAlive && m.StartTime < current.StartTime
	})
}

func (r *memberList) logTransition(before, after nodeState) {
	switch {
	case before.isAlive() == after.isAlive():
	case after.isAlive():
		r.log.Info("node joined", "node", after.Name, "address", after.Address)
	case after.Left:
		r.log.Info("node left", "node", after.Name)
	default:
		r.log.Warn("node lost", "node", after.Name, "address", after.Address)
	}
}

func (r *memberList) updateLocal(change func(local *nodeRecord)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	local := r.incarnations[r.self]
	change(&local.nodeRecord)
	r.incarnations[r.self] = local
}

func (r *memberList) getLocal() nodeState {
	local, _ := r.findByIncarnation(r.self)
	return local
}

func (r *memberList) findByIncarnation(incarnation string) (nodeState, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	m, ok := r.incarnations[incarnation]
	return m, ok
}

func (r *memberList) findByName(name string) (nodeState, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	m, ok := r.incarnations[r.latest[name]]
	return m, ok
}

// listIncarnations includes incarnations that have left or been superseded.
func (r *memberList) listIncarnations() []nodeState {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.incarnations))
}

// listNodes returns the nodes that have not left, sorted by name, including this node and unreachable ones.
func (r *memberList) listNodes() (all []nodeState) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(r.latest)) {
		if m := r.incarnations[r.latest[name]]; !m.Left {
			all = append(all, m)
		}
	}
	return all
}

func (r *memberList) listAlive() []nodeState {
	return slices.DeleteFunc(r.listNodes(), func(m nodeState) bool { return !m.isAlive() })
}

func (r *memberList) listPeers() []nodeState {
	return slices.DeleteFunc(r.listAlive(), func(m nodeState) bool { return m.Incarnation == r.self })
}

// findBootstrapNode returns the bootstrap node's last known incarnation, if the live nodes agree on its name.
func (r *memberList) findBootstrapNode() (nodeState, error) {
	var name string
	for _, m := range r.listAlive() {
		name = cmp.Or(name, m.Bootstrap)
		if m.Bootstrap != "" && m.Bootstrap != name {
			return nodeState{}, fmt.Errorf("the cluster has two founders, %q and %q: restart the nodes of one so that they join the other", name, m.Bootstrap)
		}
	}
	if name == "" {
		return nodeState{}, errors.New("the cluster has no founder: start one node without an address to join, or name one")
	}
	r.updateLocal(func(local *nodeRecord) { local.Bootstrap = name })
	bootstrap, known := r.findByName(name)
	if !known {
		return bootstrap, fmt.Errorf("the founder %q is out of reach: it has not joined", name)
	}
	return bootstrap, nil
}
