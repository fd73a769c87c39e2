package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/rtid/rtid/internal/transport/tcp"
)

const (
	probeInterval = 300 * time.Millisecond
	// probeTimeout leaves the rest of the interval to the probe over TCP.
	probeTimeout   = probeInterval / 2
	gossipInterval = 100 * time.Millisecond
	// These bound getExchangeTimeout.
	minExchangeTimeout = time.Second
	maxExchangeTimeout = 5 * time.Second
	// MaxDatagramBytes leaves room for headers and encryption in a packet of 1400 bytes.
	MaxDatagramBytes = 1300
)

// getExchangeTimeout bounds each half of a state exchange: the dial, and the transfer.
// The first exchange precedes any measurement, so the timeout follows the grace period alone.
func (n *Node) getExchangeTimeout() time.Duration {
	return min(max(n.config.FailureTimeout/4, minExchangeTimeout), maxExchangeTimeout)
}

func (n *Node) startGossip() error {
	settings, err := n.buildGossipConfig()
	if err != nil {
		return err
	}
	gossipTransport, err := n.openTransport(settings.Logger)
	if err != nil {
		return err
	}
	local, err := n.buildLocalRecord(gossipTransport)
	if err == nil {
		n.members, settings.Transport = newMemberList(local, n.config.Logger), gossipTransport
		host, _, _ := net.SplitHostPort(local.Gossip)
		settings.AdvertiseAddr, settings.AdvertisePort = host, gossipTransport.GetAutoBindPort()
		err = n.registry.openStore(settings.SecretKey)
	}
	if err == nil {
		n.gossip, err = memberlist.Create(settings)
	}
	if err != nil {
		_ = gossipTransport.Shutdown()
	}
	return err
}

func (n *Node) buildGossipConfig() (settings *memberlist.Config, err error) {
	settings = memberlist.DefaultLANConfig()
	settings.Name = n.incarnation
	settings.Delegate, settings.Events = delegate{n}, delegate{n}
	settings.Logger = log.New(delegate{n}, "", 0)
	settings.ProbeInterval, settings.ProbeTimeout = probeInterval, probeTimeout
	settings.GossipInterval, settings.TCPTimeout = gossipInterval, n.getExchangeTimeout()
	// Suspicion lasts a fixed time, which starts about two probes into the silence.
	// A node whose round trip exceeds probeInterval stays alive by refuting each suspicion within that time.
	settings.SuspicionMult = max(2, int(n.config.FailureTimeout/probeInterval)-2)
	settings.SuspicionMaxTimeoutMult, settings.AwarenessMaxMultiplier = 1, 1
	// Compressing costs each datagram more than sending it does.
	settings.EnableCompression = false
	if n.config.Credentials != nil {
		settings.SecretKey, err = n.config.Credentials.LoadGossipKey()
	}
	return settings, err
}

// buildLocalRecord returns this node's record, with the addresses at which other nodes reach it.
func (n *Node) buildLocalRecord(gossipTransport *transport) (nodeRecord, error) {
	served, err := net.ResolveTCPAddr("tcp", n.config.Address)
	if err != nil {
		return nodeRecord{}, fmt.Errorf("this node's address: %w", err)
	}
	host := gossipTransport.host
	if isUnspecified(host) && !served.IP.IsLoopback() {
		host = served.IP
	}
	if isUnspecified(host) {
		host = findSourceAddress(n.config.Join)
	}
	if isUnspecified(host) {
		if host, _, err = gossipTransport.FinalAdvertiseAddr("", 0); err != nil {
			return nodeRecord{}, fmt.Errorf("give gossip one of this host's addresses: %w", err)
		}
	}
	if isUnspecified(served.IP) {
		served.IP = host
	}
	if served.IP.IsLoopback() && !host.IsLoopback() {
		return nodeRecord{}, fmt.Errorf("other hosts could gossip with this node at %v, but not call it at %v: listen on an address that they reach", host, served)
	}
	local := nodeRecord{
		Incarnation: n.incarnation, Name: n.config.Name, StartTime: time.Now().UnixNano(), Bootstrap: n.config.Bootstrap,
		Gossip: net.JoinHostPort(host.String(), strconv.Itoa(gossipTransport.GetAutoBindPort())), Address: served.String(),
	}
	if len(encodeJSON(local)) > memberlist.MetaMaxSize {
		return local, fmt.Errorf("the name %q is too long for gossip", local.Name)
	}
	return local, nil
}

// Send tries to send a datagram, which may be lost or reordered. It returns false
// if the datagram is too large, or if the last UDP probe of the node failed.
func (n *Node) Send(node string, datagram []byte) bool {
	m, _ := n.members.findByName(node)
	return len(datagram) <= MaxDatagramBytes && m.isAlive() && m.udpReachable && n.tasks.ctx.Err() == nil &&
		n.gossip.SendToAddress(memberlist.Address{Addr: m.Gossip, Name: m.Incarnation}, datagram) == nil
}

// encodeJSON ignores the error, because node records can always be encoded.
func encodeJSON(records any) []byte {
	text, _ := json.Marshal(records)
	return text
}

// delegate implements memberlist's callbacks. Some run under memberlist's lock, so none may call memberlist.
type delegate struct{ *Node }

func (d delegate) NodeMeta(int) []byte { return encodeJSON(d.members.getLocal().nodeRecord) }

func (d delegate) NotifyMsg(datagram []byte) {
	if d.config.OnDatagram != nil {
		tcp.RecordExternalRead()
		d.config.OnDatagram(bytes.Clone(datagram))
	}
}

func (delegate) GetBroadcasts(int, int) [][]byte { return nil }

// stateEntry is one incarnation in a state exchange. Sender marks that of the node which sent the state.
type stateEntry struct {
	nodeRecord
	Sender bool `json:"sender,omitempty"`
}

func (d delegate) LocalState(bool) []byte {
	var records []stateEntry
	for _, m := range d.members.listIncarnations() {
		records = append(records, stateEntry{m.nodeRecord, m.Incarnation == d.incarnation})
	}
	return encodeJSON(records)
}

func (d delegate) MergeRemoteState(state []byte, _ bool) {
	var records []stateEntry
	if json.Unmarshal(state, &records) != nil || d.tasks.ctx.Err() != nil {
		return
	}
	for _, entry := range records {
		d.members.mergeRecord(entry.nodeRecord)
		if entry.Sender {
			d.members.updateNode(entry.nodeRecord, func(m *nodeState) { m.respondedAt = time.Now() })
		}
	}
}

func (d delegate) NotifyJoin(node *memberlist.Node)   { d.updateLiveness(node, true) }
func (d delegate) NotifyUpdate(node *memberlist.Node) { d.updateLiveness(node, true) }
func (d delegate) NotifyLeave(node *memberlist.Node)  { d.updateLiveness(node, false) }

func (d delegate) updateLiveness(node *memberlist.Node, gossipAlive bool) {
	var announced nodeRecord
	if json.Unmarshal(node.Meta, &announced) == nil && d.tasks.ctx.Err() == nil {
		d.members.updateNode(announced, func(m *nodeState) { m.gossipAlive = gossipAlive })
	}
}

// Write receives memberlist's log, most of which repeats for as long as a node is unreachable.
func (d delegate) Write(line []byte) (int, error) {
	d.logLine(strings.TrimSpace(string(line)))
	return len(line), nil
}

func (d delegate) logLine(text string) {
	switch {
	case d.tasks.ctx.Err() != nil:
	case strings.Contains(text, "failed to receive") && isEncryptionError(text):
		d.config.Logger.Warn("refused a node that does not have this cluster's gossip key", "detail", text)
	case strings.Contains(text, "Error accepting TCP connection"):
		d.config.Logger.Warn("cannot accept gossip connections", "detail", text)
	default:
		d.config.Logger.Debug(text)
	}
}

// isEncryptionError detects a failure to decrypt, for which memberlist has no error value.
func isEncryptionError(text string) bool {
	return strings.Contains(text, "decrypt") || strings.Contains(text, "encrypt")
}
