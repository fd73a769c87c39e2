package execution

import (
	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
)

// maxParts counts a message, and those into which it may be split.
const maxParts = 1 + len(allDeliveryModes)

// messagePart is an outgoing message and its receivers. Only an update has several parts: one for each delivery mode.
type messagePart struct {
	messageContent
	receivers []*Federate
}

// sendMessage sends a message to all its receivers, or to none.
func (x *Execution) sendMessage(f *Federate, number wire.Number, body []byte) error {
	m := &x.parts[0].Message // parsed in place; copied only if the message is split
	if err := m.ParseSend(number, body, x.timeKind); err != nil {
		return err
	}
	parts, err := x.planSend(f, m)
	if err != nil {
		return err
	}
	return x.transmitParts(f, m, parts)
}

// planSend validates m, finds its receivers and sets m.SentInOrder. The parts are valid until the next call.
func (x *Execution) planSend(f *Federate, m *wire.Message) ([]messagePart, error) {
	switch m.Kind {
	case wire.Update:
		return x.planUpdate(f, m)
	case wire.Directed:
		return x.planDirected(f, m)
	case wire.Regional:
		return x.planInteractionWithRegions(f, m)
	case wire.Deletion:
		return x.planDeletion(f, m)
	}
	return x.planInteraction(f, m)
}

// newPart starts the ith part of m, with no receivers.
func (x *Execution) newPart(i int, m *wire.Message) *messagePart {
	p := &x.parts[i]
	if m != &p.Message {
		p.Message = *m
	}
	p.class, p.object, p.valueMask, p.associations, p.receivers = nil, nil, p.valueMask[:0], p.associations[:0], p.receivers[:0]
	return p
}

func (f *Federate) sendsInOrder(m *wire.Message, mode deliveryMode) bool {
	return m.Timed && mode.timestampOrder && f.isRegulating() && !f.isSentBeforeRegulation(m.Time)
}

// transmitParts sends the parts of m, if its timestamp is valid and every receiver has capacity.
func (x *Execution) transmitParts(f *Federate, m *wire.Message, parts []messagePart) error {
	if err := validate.Send(&f.time.Clock, m, len(m.Values)); err != nil {
		return err
	}
	for i := range parts {
		if err := x.checkCapacity(f, &parts[i]); err != nil {
			return err
		}
	}
	if m.Timed {
		f.timedSendCount, f.sentInOrder = f.timedSendCount+1, m.SentInOrder
	} else if f.Datagrams != nil && parts[0].isDatagramEligible() {
		f.Datagrams.Class = m.Class
	}
	if x.distributeParts(f, parts) {
		x.processDueFederates()
	}
	return nil
}

func (f *Federate) canRetract(c *messageContent) bool {
	return c.SentInOrder && f.time.MayRetract(c.Time)
}

// mustQueue reports whether c must be queued until f requests an advance, or behind messages that are already queued.
func (f *Federate) mustQueue(c *messageContent) bool {
	return f.time.Constrained && c.SentInOrder || !f.acceptsReceiveOrder() || f.receiveOrderQueue.Len() > 0
}

func (f *Federate) acceptsReceiveOrder() bool {
	return (!f.time.Constrained || f.time.Advancing || f.asynchronous) && !f.frozen
}

func (f *Federate) isOverQuota(c *messageContent, limit int) bool {
	return f.mustQueue(c) && f.queuedBytes+c.getSize() > limit
}

// distributeParts delivers or queues the parts regardless of capacity, and reports whether it retained any.
func (x *Execution) distributeParts(f *Federate, parts []messagePart) (isRetained bool) {
	for i := range parts {
		p := &parts[i]
		x.sequence++
		p.serial = x.allocateSerial()
		p.Retraction, p.receiverCount = wire.Retraction{Sender: f.Handle, Number: f.timedSendCount}, len(p.receivers)
		if x.digest != nil {
			p.hash = x.digest.hashMessage(x.model, f.Name, &p.messageContent)
		}
		f.totals.sent[p.Kind]++
		if f.mom != nil {
			f.countMessage(outbound, &p.messageContent)
		}
		if p.Kind == wire.Deletion {
			p.object.deleted, p.object.findKnownInstance(f).removed = true, true
		}
		if x.fanOut(f, p) != nil {
			isRetained = true
		} else if p.Kind == wire.Deletion {
			x.finalizeDeletion(&p.messageContent)
		}
	}
	return isRetained
}

// fanOut copies p only if it has to outlive the call.
func (x *Execution) fanOut(f *Federate, p *messagePart) (retained *message) {
	c, retractable := &p.messageContent, f.canRetract(&p.messageContent)
	if retractable {
		retained = x.pool.get(c)
		f.retractable.add(retained)
	}
	for i, r := range p.receivers {
		switch {
		case c.BestEffort && (r.isBehind() || r.isOverQuota(c, HeldBytes)), f.isRTI() && r.exceedsMOMBacklog(c):
			r.droppedCount++
		case r.mustQueue(c):
			if retained == nil {
				retained = x.pool.get(c)
			}
			x.enqueueDelivery(retained.addDelivery(r, i), f)
		case !retractable && (r.needsNoFiltering(c) || c.hasAllValuesSelected(i)):
			x.writeDelivery(r, c, &c.Message)
		case x.deliverMessage(r, c, i, false) && retractable:
			retained.addDelivery(r, i).delivered = true
		}
	}
	return retained
}
