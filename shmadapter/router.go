package shmadapter

import (
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
)

const (
	// All programs combined may send networkSendBudget bytes in each interval of one latency. Two intervals can be in
	// flight, which stays well within the RTI's quota of messages held for one federate.
	networkSendBudget = 16 << 20
	// maxRejectReplies bounds the MsgRefuse and MsgReset replies to unmatched messages at one simulated time. A
	// connecting peer that gets no reply retries.
	maxRejectReplies = 4096
)

// owner is the kind of participant that owns an address.
type owner int

const (
	ownerNone owner = iota
	ownerEquipment
	ownerExternal
)

// router is the simulated network as one group sees it. It has no clock or
// connection of its own, and belongs to the goroutine that runs the adapter.
type router struct {
	network        Network
	class          string // the group's
	sendBudget     int64
	owners         map[netip.Addr]owner
	hosts          []*host // the group's
	hostsByAddress map[netip.Addr]*host

	now            time.Duration
	sendMsg        func(class string, m *federate.BaseMsg)
	pendingReplies []federate.BaseMsg // sent at the time of the next grant
	connecting     []*socket
	delayQueue     delayQueue

	outgoing federate.BaseMsg
	scratch  [4]byte
	counts   struct{ sent, dropped, unreachable, rejected, lost atomic.Uint64 }
}

func newRouter(n Network, group string) *router {
	r := &router{
		network: n, class: "BaseMsg." + group + "_Inter", owners: map[netip.Addr]owner{}, hostsByAddress: map[netip.Addr]*host{},
		sendBudget: min(simnet.SendQuotaBytes, networkSendBudget/max(int64(len(n.Programs)), 1)),
		delayQueue: newDelayQueue(n, group),
	}
	for _, p := range n.Programs {
		r.owners[p.Address] = ownerEquipment
	}
	for _, address := range n.Outside {
		r.owners[address] = ownerExternal
	}
	return r
}

// getOrAddHost returns the group's host with that address, adding it if need be.
func (r *router) getOrAddHost(address netip.Addr) *host {
	if r.hostsByAddress[address] == nil {
		r.hostsByAddress[address] = newHost(r, address)
		r.hosts = append(r.hosts, r.hostsByAddress[address])
	}
	return r.hostsByAddress[address]
}

func (r *router) hasEnded() bool { return r.now >= r.network.Until }

func (r *router) selectClass(to netip.Addr) string {
	if r.hostsByAddress[to] != nil {
		return r.class
	}
	return federate.Outer
}

func (r *router) route(m federate.BaseMsg) { r.send(r.selectClass(m.RecvSockAddr.Addr()), m) }

func (r *router) send(class string, m federate.BaseMsg) {
	m.CurrentTime = r.now
	if !r.applyLink(r.getOutboundPath(&m), &m, r.now, false) {
		r.transmit(class, m)
	}
}

// transmit drops messages that programs send after the end of the run, which no federate could receive.
func (r *router) transmit(class string, m federate.BaseMsg) {
	if r.hasEnded() {
		return
	}
	m.EventTime = r.now + r.network.Latency
	r.outgoing = m
	r.sendMsg(class, &r.outgoing)
	r.counts.sent.Add(1)
}

func (r *router) queueReply(m federate.BaseMsg) { r.pendingReplies = append(r.pendingReplies, m) }

// queueReject queues a reply to a message that matches no socket.
func (r *router) queueReject(m *federate.BaseMsg, kind federate.MsgType) {
	if len(r.pendingReplies) < maxRejectReplies {
		r.queueReply(simnet.NewRejection(m, kind))
	}
}

// advance moves to a granted time, and sends the messages that are due.
func (r *router) advance(now time.Duration) {
	r.now = now
	r.releaseDueMessages()
	for _, m := range r.pendingReplies {
		r.route(m)
	}
	r.pendingReplies = r.pendingReplies[:0]
	r.retryConnects()
}

// getNextEventTime returns the time of the next delayed message or connect retry.
func (r *router) getNextEventTime() time.Duration {
	due := r.delayQueue.getNextDueTime()
	for _, s := range r.connecting {
		due = min(due, s.retryTime)
	}
	return due
}

// submitRecvMsg converts an untrusted interaction into socket data. The interaction arrived on the group's class
// if inGroup, and otherwise on _Outer.
func (r *router) submitRecvMsg(m *federate.BaseMsg, inGroup bool) {
	if !m.SendSockAddr.IsValid() && m.CommType != federate.TCP {
		anonymous := *m
		anonymous.SendSockAddr, m = wildcard, &anonymous
	}
	h := r.hostsByAddress[m.RecvSockAddr.Addr()]
	switch {
	case h != nil && h.replayed:
	case !r.isValidMessage(m):
		r.counts.rejected.Add(1)
	case m.CommType != federate.TCP && m.MsgType == federate.MsgData:
		if !r.applyLink(r.getInboundPath(m), m, m.EventTime, inGroup) {
			r.submitDatagram(m, inGroup)
		}
	case h != nil && m.CommType == federate.TCP:
		h.submitSegment(m)
	case h != nil:
		h.handlePortUnreachable(m)
	case m.MsgType == federate.MsgConnect && r.hostsByAddress[m.SendSockAddr.Addr()] != nil && r.owners[m.RecvSockAddr.Addr()] == ownerNone:
		r.queueReject(m, federate.MsgRefuse)
	}
}

func (r *router) isValidMessage(m *federate.BaseMsg) bool {
	from := m.SendSockAddr.Addr()
	if !from.Is4() || !m.RecvSockAddr.Addr().Is4() {
		return false
	}
	switch m.CommType {
	case federate.TCP:
		// A connection's endpoint cannot be the wildcard address or the localhost alias.
		isRoutable := !from.IsUnspecified() && (from != localhost || r.owners[from] != ownerNone)
		return isRoutable && m.MsgType >= federate.MsgData && m.MsgType <= federate.MsgWindow
	case federate.UDP, federate.Multicast, federate.Broadcast:
		return len(m.MsgContent) <= datagramLimit && (m.MsgType == federate.MsgData || m.MsgType == federate.MsgRefuse)
	}
	return false
}
