package cluster

// Crash stops a node without notifying the others.
func (n *Node) Crash() { n.closeOnce.Do(n.stopServices) }

// IsAlive reports whether another node counts as live here.
func (n *Node) IsAlive(name string) bool { return n.isAlive(name) }

// RequestTimeout bounds one request to another node.
const RequestTimeout = requestTimeout

// HasRegisteredLeader reports whether the name registry has a leader for federation.
func (n *Node) HasRegisteredLeader(federation string) bool {
	n.registry.mu.Lock()
	defer n.registry.mu.Unlock()
	return len(n.registry.leaders[federation]) > 0
}

// ReleaseWithoutNotifying is a Release whose request to the bootstrap node is lost.
func (n *Node) ReleaseWithoutNotifying(federation string) { n.claims.removeGranted(federation) }

// InjectDuplicateNode simulates gossip about a newer incarnation of name. The result simulates gossip about its rejection.
func (n *Node) InjectDuplicateNode(name string) (reject func()) {
	current, _ := n.members.findByName(name)
	duplicate := nodeRecord{Incarnation: "namesake", Name: name, StartTime: current.StartTime + 1, Address: current.Address, Bootstrap: current.Bootstrap}
	n.members.updateNode(duplicate, func(m *nodeState) { m.gossipAlive = true })
	return func() {
		duplicate.StartTime, duplicate.Left = 0, true
		n.members.mergeRecord(duplicate)
	}
}
