package historycheck

import (
	"math"
	"sort"
)

// checkReceipts finds the send of each message that l received, and records the receipt there.
func (h history) checkReceipts(l *federateHistory) error {
	latest := map[fifoKey]uint64{}
	for index, e := range l.Entries {
		if e.Kind != Receive && e.Kind != Retraction {
			continue
		}
		m := h.findFederate(e.Name).findMessage(e.Seq)
		if m == nil {
			return l.newViolation(ErrIntegrity, index, "no federate sent the message")
		}
		check := l.checkRetraction
		if e.Kind == Receive {
			check = l.checkReceipt
		}
		if err := check(index, m); err != nil {
			return err
		}
		if key, ok := l.getFIFOKey(e, m); ok {
			if latest[key] > e.Seq {
				return l.newViolation(ErrIntegrity, index, "the message was overtaken by message %d", latest[key])
			}
			latest[key] = e.Seq
		}
	}
	return nil
}

// fifoKey identifies messages that must keep their sender's order: those of one timestamp, or those in receive order.
type fifoKey struct {
	sender string
	time   int64
}

func (l *federateHistory) getFIFOKey(e Entry, m *message) (fifoKey, bool) {
	if e.ServiceMode == Ordered {
		return fifoKey{e.Name, e.Time}, true
	}
	return fifoKey{e.Name, -1}, e.Kind == Receive && l.receivesInSendOrder(m)
}

func (l *federateHistory) receivesInSendOrder(m *message) bool {
	return m.ServiceMode == Unordered || m.ServiceMode == Ordered && len(l.constraints) == 0
}

func (l *federateHistory) checkReceipt(index int, m *message) error {
	switch e := l.Entries[index]; {
	case m.findReceipt(l) != nil:
		return l.newViolation(ErrIntegrity, index, "the message was delivered twice")
	case m.Name != "" && l.subscriptions[m.Name] == nil:
		return l.newViolation(ErrIntegrity, index, "the federate never subscribed to %q", m.Name)
	case e.Time != m.Time || e.ServiceMode == Ordered && m.ServiceMode != Ordered:
		return l.newViolation(ErrIntegrity, index, "the message was sent as %v", m.Entry)
	}
	m.receipts = append(m.receipts, receipt{receiver: l, index: index})
	return nil
}

func (l *federateHistory) checkRetraction(index int, m *message) error {
	r := m.findReceipt(l)
	switch {
	case !m.isMaybeRetracted():
		return l.newViolation(ErrIntegrity, index, "the sender did not retract the message")
	case r == nil || r.retractionIndex != 0:
		return l.newViolation(ErrIntegrity, index, "the federate had not received the message, or had already received its retraction")
	}
	r.retractionIndex = index
	if l.Entries[r.index].ServiceMode == Ordered && l.wasGrantedPast(m.Time, r.index, index) {
		return l.newViolation(ErrCausal, index, "the federate had been granted a time past the message's timestamp")
	}
	return nil
}

// wasGrantedPast reports whether l, being constrained, was granted a time past t between the indexes from and until.
func (l *federateHistory) wasGrantedPast(t int64, from, until int) bool {
	i := sort.Search(len(l.grants), func(i int) bool { return l.grants[i].index >= until })
	return i > 0 && l.grants[i-1].index > from && l.grants[i-1].open > toInstant(t)
}

// computeRegulatorsKnownAt sets l.regulatorsKnownAt.
func (h history) computeRegulatorsKnownAt(l *federateHistory) error {
	for _, other := range h {
		if other != l && other.regulatingSince > 0 {
			l.regulatorsKnownAt = max(l.regulatorsKnownAt, l.buildHappensBefore(other).getLocalIndexSince(other.regulatingSince))
		}
	}
	return nil
}

// checkMissingDeliveries finds messages of sender that a subscriber did not receive.
func (h history) checkMissingDeliveries(sender *federateHistory) error {
	laterWasReceived := false
	for i := len(sender.sent) - 1; i >= 0; i-- {
		m := &sender.sent[i]
		laterWasReceived = laterWasReceived || m.ServiceMode != BestEffort && len(m.receipts) > 0
		m.arrived = m.arrived || laterWasReceived || sender.endsIdle()
	}
	for _, receiver := range h {
		if receiver != sender {
			if err := newPair(sender, receiver).checkDeliveries(); err != nil {
				return err
			}
		}
	}
	return nil
}

// pair is a sender and a receiver, with what each knew of the other.
type pair struct {
	sender, receiver                   *federateHistory
	senderKnowledge, receiverKnowledge happensBefore // the sender's, and the receiver's
	fifoDeliveries                     happensBefore // the sender's messages that were delivered in send order
}

// happensBefore records that remoteIndex in another log preceded localIndex in this one. Both indexes increase.
type happensBefore []struct{ localIndex, remoteIndex int }

func (k *happensBefore) add(localIndex, remoteIndex int) {
	if remoteIndex > k.getRemoteIndexBefore(math.MaxInt) {
		*k = append(*k, struct{ localIndex, remoteIndex int }{localIndex, remoteIndex})
	}
}

func (k happensBefore) getRemoteIndexBefore(index int) int {
	if i := sort.Search(len(k), func(i int) bool { return k[i].localIndex >= index }); i > 0 {
		return k[i-1].remoteIndex
	}
	return -1
}

func (k happensBefore) getLocalIndexSince(remoteIndex int) int {
	if i := sort.Search(len(k), func(i int) bool { return k[i].remoteIndex >= remoteIndex }); i < len(k) {
		return k[i].localIndex
	}
	return math.MaxInt
}

func (l *federateHistory) buildHappensBefore(other *federateHistory) (k happensBefore) {
	for index, e := range l.Entries {
		if e.Kind == Receive && e.Name == other.Name {
			k.add(index, other.findMessage(e.Seq).index)
		} else if e.Kind == Synced {
			if achieved, ok := other.achieved[e.Name]; ok {
				k.add(index, achieved)
			}
		}
	}
	return k
}

func newPair(sender, receiver *federateHistory) *pair {
	p := &pair{sender: sender, receiver: receiver, senderKnowledge: sender.buildHappensBefore(receiver), receiverKnowledge: receiver.buildHappensBefore(sender)}
	for i := range sender.sent {
		if m := &sender.sent[i]; receiver.receivesInSendOrder(m) && m.findReceipt(receiver) != nil {
			p.fifoDeliveries.add(m.findReceipt(receiver).index, m.index)
		}
	}
	return p
}

func (p *pair) checkDeliveries() error {
	// A receipt proves that a channel's first subscription had happened, but not that the
	// earlier entries had, since an entry that a discovery causes is not ordered with the calls.
	proven := map[string]int{}
	for i := range p.sender.sent {
		m := &p.sender.sent[i]
		remoteIndex := p.senderKnowledge.getRemoteIndexBefore(m.index) // an index in the receiver's log that the RTI had seen before m
		subscriptions := p.receiver.subscriptions[m.Name]
		if r := m.findReceipt(p.receiver); r != nil {
			if err := p.checkReceived(m, r, remoteIndex); err != nil {
				return err
			}
			if len(subscriptions) > 0 && m.ServiceMode != BestEffort {
				proven[m.Name] = subscriptions[0].from + 1
			}
		} else if s, ok := subscriptions.findSpan(max(remoteIndex, proven[m.Name]-1)); ok && m.requiresDelivery() && p.isOverdue(m, s.until) {
			return p.sender.newViolation(ErrIntegrity, m.index, "%s never received the message", p.receiver.Name)
		}
	}
	return nil
}

func (m *message) requiresDelivery() bool {
	return m.ServiceMode != BestEffort && m.arrived && !m.maybeRejected && !m.isMaybeRetracted()
}

func (p *pair) checkReceived(m *message, r *receipt, remoteIndex int) error {
	l := p.receiver
	if s, ok := l.constraints.findSpan(remoteIndex); ok && r.index < s.until && m.ServiceMode == Ordered && l.Entries[r.index].ServiceMode != Ordered {
		return l.newViolation(ErrCausal, r.index, "the message was sent in timestamp order while the federate was constrained")
	}
	if m.retraction == Retracted && r.retractionIndex == 0 && (l.endsIdle() || l.wasGrantedPast(m.Time, r.index, len(l.Entries))) {
		return l.newViolation(ErrIntegrity, r.index, "the message was retracted, but the federate received no retraction")
	}
	return nil
}

// getBoundIndex returns the index from which the receiver's grants had to allow for m. A regulator
// that begins after the receiver has left may wake m's sender before that sender's earlier output bound.
func (p *pair) getBoundIndex(m *message) int {
	if m.interruptible {
		return max(p.receiverKnowledge.getLocalIndexSince(m.regulatingSince), p.receiver.regulatorsKnownAt)
	}
	return p.receiverKnowledge.getLocalIndexSince(m.regulatingSince)
}

// isOverdue reports whether m had to reach the receiver before the index until.
func (p *pair) isOverdue(m *message, until int) bool {
	l := p.receiver
	switch {
	case l.receivesInSendOrder(m) && p.fifoDeliveries.getRemoteIndexBefore(until) > m.index:
		return true
	case m.ServiceMode == Ordered && l.wasGrantedPast(m.Time, p.getBoundIndex(m), until):
		return true
	}
	return l.endsIdle() && until == len(l.Entries) && (!l.clock.constrained || m.ServiceMode == Unordered && l.clock.request != nil)
}
