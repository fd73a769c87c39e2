package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// messageContent is a message that passed its checks.
type messageContent struct {
	wire.Message
	class     *fom.InteractionClass // nil unless the message is an interaction, directed or not
	object    *object               // nil for a plain interaction
	valueMask []bool                // of an update: one flag per receiver and value, set if the receiver gets the value
	// associations are the regions that delivery has to match, in the order of [compareAssociations]. See ddm_delayed_subscription.go.
	associations  []regionAssociation
	hash          uint64
	receiverCount int
	serial        uint64 // from 1, and never used twice
}

func (c *messageContent) getValueMask(receiver int) []bool {
	valueCount := int(uint32(len(c.valueMask)) / uint32(c.receiverCount))
	return c.valueMask[receiver*valueCount:][:valueCount]
}

func (c *messageContent) getSize() int {
	return len(c.Values) + len(c.Tag) + len(c.Regions) + len(c.valueMask) + len(c.associations)*associationOverhead + messageOverhead
}

// describe identifies the message in an error.
func (c *messageContent) describe() string {
	var description string
	switch {
	case c.class != nil:
		description = "the interaction " + c.class.Name
	case c.Kind == wire.Deletion:
		description = "the deletion of " + c.object.name
	default:
		description = "the update of " + c.object.name
	}
	if c.Timed {
		description += " at time " + c.Time.String()
	}
	return description
}

func (c *messageContent) getRetractableSize(receiverCount int) int {
	return c.getSize() + receiverCount*deliveryOverhead
}

// message is a retained copy of a messageContent, shared by all its receivers.
type message struct {
	messageContent
	storage        []byte
	deliveries     []delivery // never grows past its capacity, as heaps point into it
	expiry         timesync.Node[*message]
	sibling        *message // the other retractable part of the same update
	referenceCount int
}

// delivery is the state of a message for one receiver.
type delivery struct {
	timesync.Node[*delivery]
	message       *message
	receiver      *Federate
	queue         *timesync.Queue[*delivery] // nil unless the delivery is queued
	receiverIndex int32                      // among the message's receivers
	delivered     bool
}

func (m *message) addDelivery(r *Federate, receiverIndex int) *delivery {
	m.deliveries = m.deliveries[:len(m.deliveries)+1]
	d := &m.deliveries[len(m.deliveries)-1]
	d.Value, d.message, d.receiver, d.receiverIndex = d, m, r, int32(receiverIndex)
	return d
}

// poolBytes bounds the memory of messages kept for reuse.
const poolBytes = 16 << 20

// messagePool recycles messages, so that a steady exchange allocates nothing.
type messagePool struct {
	free  []*message
	bytes int
}

func (p *messagePool) get(c *messageContent) *message {
	var m *message
	if last := len(p.free) - 1; last >= 0 {
		m, p.free[last], p.free = p.free[last], nil, p.free[:last]
		p.bytes -= m.getAllocatedBytes()
	} else {
		m = new(message)
	}
	// A small message must not pin a large buffer, which its quota would not count.
	if cap(m.storage) > 2*c.getSize() {
		m.storage = nil
	}
	if cap(m.valueMask) > 2*c.getSize() {
		m.valueMask = nil
	}
	if cap(m.associations) > 2*len(c.associations) {
		m.associations = nil
	}
	if cap(m.deliveries) < c.receiverCount {
		m.deliveries = make([]delivery, 0, c.receiverCount)
	}
	valueMask, associations := m.valueMask[:0], m.associations[:0]
	valueMask = append(valueMask, c.valueMask...)
	associations = append(associations, c.associations...)
	m.messageContent = *c // a separate statement, because a parallel assignment would copy *c twice
	m.associations = associations
	m.valueMask, m.storage = valueMask, append(append(append(m.storage[:0], c.Values...), c.Tag...), c.Regions...)
	m.Values, m.Tag, m.Regions = m.storage[:len(c.Values)], m.storage[len(c.Values):][:len(c.Tag)], m.storage[len(c.Values)+len(c.Tag):]
	return m
}

// releaseMessage decrements m's reference count, and recycles m at zero.
func (x *Execution) releaseMessage(m *message) {
	m.referenceCount--
	if m.referenceCount == 0 {
		x.finalizeDeletion(&m.messageContent)
		x.pool.put(m)
	}
}

func (p *messagePool) put(m *message) {
	if p.bytes+m.getAllocatedBytes() > poolBytes {
		return
	}
	m.object, m.sibling = nil, nil
	clear(m.deliveries)
	m.deliveries = m.deliveries[:0]
	p.free, p.bytes = append(p.free, m), p.bytes+m.getAllocatedBytes()
}

func (m *message) getAllocatedBytes() int {
	return cap(m.storage) + cap(m.valueMask) + cap(m.associations)*associationOverhead + messageOverhead + cap(m.deliveries)*deliveryOverhead
}
