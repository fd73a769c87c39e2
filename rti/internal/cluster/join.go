package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/transport/tlsconfig"
)

const (
	// maintenancePeriod is how often a node checks whether the bootstrap node has restarted.
	maintenancePeriod = 250 * time.Millisecond
	// probeTicks and rejoinTicks are the intervals of UDP probes and of attempts to rejoin lost nodes, in maintenance periods.
	probeTicks  = 2
	rejoinTicks = 4
)

func (n *Node) joinCluster(ctx context.Context) error {
	if err := n.joinSeeds(ctx); err != nil {
		return err
	}
	if err := n.checkName(); err != nil {
		return err
	}
	if bootstrap, err := n.members.findBootstrapNode(); err == nil {
		n.members.updateLocal(func(local *nodeRecord) { local.BootstrapIncarnation = bootstrap.Incarnation })
	}
	// Gossip would converge too, but a federation created here must be found at once. A suspected
	// node, as high-latency nodes often are, counts as alive only once it has responded.
	n.exchangeWithAll(n.members.listNodes())
	forEachParallel(n.members.listPeers(), func(_ int, m nodeState) { n.probeUDP(m) })
	return nil
}

func (n *Node) joinSeeds(ctx context.Context) error {
	for attempt := 0; ; attempt++ {
		var failure error
		for _, address := range n.config.Join {
			failure = errors.Join(failure, n.exchangeState(address))
		}
		switch {
		case len(n.members.listPeers()) > 0:
			return nil
		case errors.Is(failure, errWrongKey) || errors.Is(failure, errPlaintext) || errors.Is(failure, errLoopback):
			return failure
		case n.config.Bootstrap == n.config.Name || len(n.listDuplicateNodes()) > 0:
			return nil
		case attempt == 0:
			n.config.Logger.Info("waiting for a node to join", "addresses", n.config.Join, "reason", failure)
		}
		if !syncutil.Sleep(ctx, maintenancePeriod) {
			return fmt.Errorf("no other node answers at %s: %w", strings.Join(n.config.Join, ", "), errors.Join(context.Cause(ctx), failure))
		}
	}
}

var errWrongKey = errors.New("the gossip key does not match: give every node the same " + tlsconfig.GossipFile)

// exchangeState exchanges member lists with the nodes at address, which joins their cluster.
func (n *Node) exchangeState(address string) error {
	_, err := n.gossip.Join([]string{address})
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), errPlaintext.Error()): // memberlist keeps only the text
		err = errPlaintext
	case strings.Contains(err.Error(), errLoopback.Error()):
		err = errLoopback
	case isEncryptionError(err.Error()):
		err = errWrongKey
	default:
		err = errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	return fmt.Errorf("joining %s: %w", address, err)
}

func (n *Node) exchangeWithAll(nodes []nodeState) {
	forEachParallel(nodes, func(_ int, m nodeState) {
		if m.Incarnation != n.incarnation {
			n.exchangeWith(m)
		}
	})
}

func (n *Node) listDuplicateNodes() (others []nodeState) {
	for _, m := range n.members.listIncarnations() {
		if m.Name == n.config.Name && m.Incarnation != n.incarnation && !m.Left {
			others = append(others, m)
		}
	}
	return others
}

// checkName distinguishes a restart, after which the old incarnation does not respond, from a duplicate node name.
func (n *Node) checkName() error {
	for _, m := range n.listDuplicateNodes() {
		if n.isRunning(m) {
			// As the newest incarnation of the name, this node would release the other's federations by leaving.
			n.members.updateLocal(func(local *nodeRecord) { local.StartTime = 0 })
			return fmt.Errorf("a node named %q already runs at %s: give this one another name", m.Name, m.Gossip)
		}
	}
	return nil
}

// probeUDP reports whether the incarnation m responds over UDP.
func (n *Node) probeUDP(m nodeState) bool {
	address, err := netip.ParseAddrPort(m.Gossip)
	var roundTrip time.Duration
	if err == nil {
		roundTrip, err = n.gossip.Ping(m.Incarnation, net.UDPAddrFromAddrPort(address))
	}
	if err == nil {
		n.recordRoundTrip(m, roundTrip)
	}
	n.members.updateNode(m.nodeRecord, func(m *nodeState) { m.udpReachable = err == nil })
	return err == nil
}

// runMaintenance probes peers and rejoins lost nodes. memberlist stops
// contacting dead nodes, so a long partition would otherwise never heal.
func (n *Node) runMaintenance(ctx context.Context) {
	for ticks := 1; syncutil.Sleep(ctx, maintenancePeriod); ticks++ {
		n.monitorBootstrapNode()
		if ticks%probeTicks == 0 {
			for _, m := range n.members.listPeers() {
				n.startMeasurement(m, maxSampleAge)
			}
		}
		if ticks%rejoinTicks == 0 {
			n.rejoinLost()
		}
	}
}

// monitorBootstrapNode rejoins a restarted bootstrap node, which may know no peers, before that node begins to grant names.
func (n *Node) monitorBootstrapNode() {
	bootstrap, err := n.members.findBootstrapNode()
	switch {
	case err != nil:
		n.rejoinAddresses(n.config.Join...)
	case bootstrap.Incarnation == n.incarnation:
		n.tasks.startTask("relearn", func(ctx context.Context) { _ = n.registry.recoverNames(ctx, n.members.listAlive()) })
		n.tasks.startTask("diary", n.registry.pruneStore)
	default:
		n.tasks.startTask("watch", func(ctx context.Context) {
			if !bootstrap.isAlive() || !n.isResponsive(ctx, bootstrap) {
				n.rejoinAddresses(bootstrap.Gossip)
				n.rejoinAddresses(n.config.Join...)
			}
		})
	}
}

// isResponsive starts a measurement, and after probeTimeout reports whether m has responded to that or a recent one.
func (n *Node) isResponsive(ctx context.Context, m nodeState) bool {
	n.startMeasurement(m, 0)
	syncutil.Sleep(ctx, probeTimeout)
	m, _ = n.members.findByIncarnation(m.Incarnation)
	return time.Since(m.respondedAt) < maintenancePeriod+2*m.roundTrip
}

func (n *Node) rejoinLost() {
	present := map[string]bool{}
	for _, m := range n.members.listNodes() {
		present[m.Gossip] = m.isAlive()
		if !m.isAlive() {
			n.rejoinAddresses(m.Gossip)
		}
	}
	for _, address := range n.config.Join {
		if !present[address] {
			n.rejoinSeed(address)
		}
	}
}

func (n *Node) rejoinAddresses(addresses ...string) {
	for _, address := range addresses {
		n.tasks.startTask("join "+address, func(context.Context) { _ = n.exchangeState(address) })
	}
}
