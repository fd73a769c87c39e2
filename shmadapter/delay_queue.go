package shmadapter

import (
	"cmp"
	"container/heap"
	"net/netip"
	"time"

	"github.com/rtid/rtid/federate"
)

// maxDelayedBytes bounds the bytes queued on a group's links, counted as for a send budget. Above the limit,
// datagrams are dropped. TCP is bounded by its windows.
const maxDelayedBytes = 64 << 20

// delayQueue holds the messages on a link for the part of their delay that exceeds the network's latency.
//
// A unicast message is queued at its sender, so its timestamp is its arrival time, and the RTI never holds more
// messages than without links. A multicast or broadcast message has an independent delay and loss in each group,
// so it is queued at its receivers.
type delayQueue struct {
	paths        map[netip.Addr]*path // by remote address
	messages     messageHeap
	freeList     []*delayedMessage
	bytes        int
	nextSequence uint64
	// lastDueByFlow is the due time of each connection's last queued segment. No later segment is sent before it.
	lastDueByFlow map[flow]time.Duration
}

type flow struct {
	from, to netip.AddrPort
	kind     federate.CommType
}

type delayedMessage struct {
	federate.BaseMsg
	due      time.Duration
	sequence uint64
	inGroup  bool
}

func newDelayQueue(n Network, group string) delayQueue {
	t := delayQueue{paths: map[netip.Addr]*path{}, lastDueByFlow: map[flow]time.Duration{}}
	byGroup := map[string]*path{}
	for _, l := range n.Links {
		for i, localGroup := range l.Between {
			if remoteGroup := l.Between[1-i]; localGroup == group {
				byGroup[remoteGroup] = newPath(l, n.Seed, localGroup, remoteGroup)
			}
		}
	}
	for _, p := range n.Programs {
		if path := byGroup[p.Group]; path != nil {
			t.paths[p.Address] = path
		}
	}
	return t
}

func isMultiDestination(m *federate.BaseMsg) bool {
	return m.CommType == federate.Multicast || m.CommType == federate.Broadcast
}

func getFlow(m *federate.BaseMsg) flow { return flow{m.SendSockAddr, m.RecvSockAddr, m.CommType} }

// getOutboundPath returns the link that a message of this group takes, or nil.
func (r *router) getOutboundPath(m *federate.BaseMsg) *path {
	if to := m.RecvSockAddr.Addr(); len(r.delayQueue.paths) > 0 && !isMultiDestination(m) && to != m.SendSockAddr.Addr() {
		return r.delayQueue.paths[to]
	}
	return nil
}

// getInboundPath returns the link by which a multicast or broadcast message reaches this group, or nil.
func (r *router) getInboundPath(m *federate.BaseMsg) *path {
	if isMultiDestination(m) && m.EventTime >= 0 && m.EventTime <= r.network.Until {
		return r.delayQueue.paths[m.SendSockAddr.Addr()]
	}
	return nil
}

// applyLink reports whether the link has queued or lost m, which would otherwise be forwarded at the given time.
func (r *router) applyLink(p *path, m *federate.BaseMsg, at time.Duration, inGroup bool) bool {
	if p == nil {
		return false
	}
	t, delay := &r.delayQueue, p.sampleDelay(m)
	switch due := max(at+(delay-r.network.Latency), t.lastDueByFlow[getFlow(m)]); {
	case delay == never:
		r.counts.lost.Add(1)
	case due == at:
		return false
	case m.CommType == federate.TCP:
		t.lastDueByFlow[getFlow(m)] = due
		t.add(m, due, inGroup)
	case t.bytes >= maxDelayedBytes:
		r.counts.dropped.Add(1)
	default:
		t.add(m, due, inGroup)
	}
	return true
}

// releaseDueMessages forwards the queued messages whose delay has elapsed.
func (r *router) releaseDueMessages() {
	for t := &r.delayQueue; t.getNextDueTime() <= r.now; {
		p := t.pop()
		if isMultiDestination(&p.BaseMsg) {
			r.submitDatagram(&p.BaseMsg, p.inGroup)
		} else {
			r.transmit(r.selectClass(p.RecvSockAddr.Addr()), p.BaseMsg)
		}
	}
}

// getReplyDeadline returns the latest time at which the reply to a just-sent connection request can arrive.
func (r *router) getReplyDeadline(connect *federate.BaseMsg) time.Duration {
	arrival := max(r.now, r.delayQueue.lastDueByFlow[getFlow(connect)]) + r.network.Latency
	if p := r.getOutboundPath(connect); p != nil {
		return min(arrival, r.network.Until) + p.Latency + p.Jitter
	}
	return arrival + r.network.Latency
}

func (t *delayQueue) getNextDueTime() time.Duration {
	if len(t.messages) == 0 {
		return never
	}
	return t.messages[0].due
}

func (t *delayQueue) add(m *federate.BaseMsg, due time.Duration, inGroup bool) {
	if len(t.freeList) == 0 {
		t.freeList = append(t.freeList, &delayedMessage{})
	}
	p := t.freeList[len(t.freeList)-1]
	t.freeList = t.freeList[:len(t.freeList)-1]
	content := p.MsgContent[:0]
	if cap(content) > 4*(len(m.MsgContent)+messageOverhead) { // or small messages in large buffers would defeat the limit
		content = nil
	}
	content = append(content, m.MsgContent...)
	*p = delayedMessage{*m, due, t.nextSequence, inGroup}
	p.MsgContent = content
	t.nextSequence++
	t.bytes += len(content) + messageOverhead
	heap.Push(&t.messages, p)
}

// pop returns the earliest message, which is valid until the next add.
func (t *delayQueue) pop() *delayedMessage {
	p := heap.Pop(&t.messages).(*delayedMessage)
	t.freeList = append(t.freeList, p)
	t.bytes -= len(p.MsgContent) + messageOverhead
	if f := getFlow(&p.BaseMsg); t.lastDueByFlow[f] == p.due {
		delete(t.lastDueByFlow, f)
	}
	return p
}

// messageHeap is a heap, by time and then in the order of sending.
type messageHeap []*delayedMessage

func (h messageHeap) Len() int      { return len(h) }
func (h messageHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *messageHeap) Push(p any)   { *h = append(*h, p.(*delayedMessage)) }

func (h messageHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].due, h[j].due), cmp.Compare(h[i].sequence, h[j].sequence)) < 0
}

func (h *messageHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
