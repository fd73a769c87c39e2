package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	"github.com/rtid/rtid/timesync"
)

// messageSaver writes each message once, regardless of its reference count.
type messageSaver struct {
	list        []*message
	retractable map[*message]bool // has an entry for every message in list
	sequences   map[*delivery]timesync.Time
}

func (x *Execution) saveMessages(snapshot *Snapshot) {
	s := messageSaver{retractable: map[*message]bool{}, sequences: map[*delivery]timesync.Time{}}
	for _, f := range x.federates {
		for first := range f.retractable.byTime.Sorted() {
			for m := first.Value; m != nil; m = m.sibling {
				s.add(m, true)
			}
		}
	}
	for _, f := range x.federates {
		s.addQueued(f)
	}
	for _, m := range s.list {
		snapshot.messages = append(snapshot.messages, snapshot.encodeItem(s.save(m)))
	}
}

func (s *messageSaver) addQueued(f *Federate) {
	for d := range f.time.Queue.Sorted() {
		s.add(d.Value.message, false)
	}
	for d, sequence := range f.receiveOrderQueue.Sorted() {
		s.add(d.Value.message, false)
		s.sequences[d.Value] = sequence
	}
}

func (s *messageSaver) add(m *message, retractable bool) {
	if _, listed := s.retractable[m]; !listed {
		s.list, s.retractable[m] = append(s.list, m), retractable
	}
}

func (s *messageSaver) save(m *message) *sv.Message {
	saved := saveContent(&m.messageContent)
	saved.Retractable = s.retractable[m]
	for i := range m.deliveries {
		if d := s.saveDelivery(&m.deliveries[i]); d != nil {
			saved.Deliveries = append(saved.Deliveries, d)
		}
	}
	return saved
}

// saveDelivery returns nil unless d is queued, or was delivered and can still be retracted.
func (s *messageSaver) saveDelivery(d *delivery) *sv.Delivery {
	saved := &sv.Delivery{Receiver: d.receiver.Handle, Place: uint32(d.receiverIndex)}
	switch r := d.receiver; {
	case r.Resigned:
		return nil
	case d.queue == &r.time.Queue:
		saved.Stage, saved.SenderName, saved.Sequence = sv.Delivery_STAGE_AWAITS_TIME, d.Name, d.Sequence
	case d.queue != nil:
		saved.Stage, saved.Sequence = sv.Delivery_STAGE_AWAITS_TURN, uint64(s.sequences[d])
	case d.delivered && s.retractable[d.message]:
		saved.Stage = sv.Delivery_STAGE_DELIVERED
	default:
		return nil
	}
	return saved
}

func (l *loader) loadMessages(items [][]byte) {
	saved := new(sv.Message)
	for _, item := range items {
		decodeItem(item, saved)
		if c := l.checkMessage(saved); !l.isDryRun {
			l.loadMessage(saved, c)
		}
	}
}

// checkMessage performs all validation of s, so that a dry run need not retain the message.
func (l *loader) checkMessage(s *sv.Message) *messageContent {
	requireValid(s.Receivers <= MaxFederates && len(s.Deliveries) <= int(s.Receivers), "the number of a message's receivers")
	c := l.loadContent(s)
	requireValid(!s.Retractable || l.byHandle[s.Sender] != nil, "a federate's handle")
	for _, d := range s.Deliveries {
		requireValid(d.Place < s.Receivers, "a message's receiver")
		r := l.requireFederate(d.Receiver)
		requireValid(d.Stage != sv.Delivery_STAGE_AWAITS_TIME || c.SentInOrder && r.time.Constrained, "a message's order")
	}
	return c
}

func (l *loader) loadMessage(s *sv.Message, c *messageContent) {
	m := l.pool.get(c)
	m.serial = l.allocateSerial()
	if s.Retractable {
		l.byHandle[s.Sender].retractable.add(m)
	}
	for _, d := range s.Deliveries {
		l.loadDelivery(m.addDelivery(l.byHandle[d.Receiver], int(d.Place)), d)
	}
}

func (l *loader) loadDelivery(d *delivery, s *sv.Delivery) {
	m, r := d.message, d.receiver
	switch s.Stage {
	case sv.Delivery_STAGE_DELIVERED:
		d.delivered = true
		return
	case sv.Delivery_STAGE_AWAITS_TIME:
		d.Name, d.Sequence = s.SenderName, s.Sequence
		d.enqueue(&r.time.Queue, m.Time)
	default:
		d.enqueue(&r.receiveOrderQueue, timesync.Time(s.Sequence))
	}
	m.referenceCount++
	r.queuedBytes += m.getSize()
	l.time.Update(r.time)
}

func saveContent(c *messageContent) *sv.Message {
	s := &sv.Message{
		Kind: sv.Message_Kind(c.Kind), Class: c.Class, Object: c.Object, Values: c.Values, Tag: c.Tag,
		DeliveryMode: saveDeliveryMode(deliveryMode{c.SentInOrder, c.BestEffort}), Sender: c.Retraction.Sender, Number: c.Retraction.Number,
		Hash: c.hash, Receivers: uint32(c.receiverCount), Picks: c.valueMask, SentIn: saveConveyedRegions(c.Regions),
		Associations: mapSlice(c.associations, saveMessageAssociation),
	}
	if t := uint64(c.Time); c.Timed {
		s.Time = &t
	}
	return s
}

func (l *loader) loadContent(s *sv.Message) *messageContent {
	requireValid(s.Kind >= 0 && s.Kind <= sv.Message_KIND_DELETION && len(s.Values)+len(s.Tag) <= wire.MaxPayloadBytes, "a message")
	c := &l.content
	*c = messageContent{hash: s.Hash, receiverCount: int(s.Receivers), valueMask: s.Picks, Message: wire.Message{
		Values: c.Values[:0], Kind: wire.Kind(s.Kind), Object: s.Object, Tag: s.Tag, Regions: l.loadConveyedRegions(s.SentIn), Timed: s.Time != nil, Time: timesync.Time(s.GetTime()),
		SentInOrder: s.DeliveryMode.GetTimestampOrder(), BestEffort: s.DeliveryMode.GetBestEffort(), Retraction: wire.Retraction{Sender: s.Sender, Number: s.Number},
	}}
	requireValid(c.Timed && l.timeKind.Holds(c.Time) || !c.Timed && !c.SentInOrder, "a message's time")
	fields := l.attributes
	if c.Kind == wire.Interaction || c.Kind == wire.Directed {
		c.class = l.model.InteractionClassAt(l.interactions.translate(s.Class))
		c.Class, fields = uint32(c.class.Handle), l.parameters
	}
	if c.Kind != wire.Interaction {
		c.object = l.findObjectOrTombstone(s.Object)
	}
	requireValid(c.Kind != wire.Deletion || c.object.deleted, "an object's removal")
	c.associations = l.loadMessageAssociations(s.Associations, c.Kind)
	count := fields.loadValues(&c.Values, s.Values)
	requireValid(c.Kind != wire.Update || len(c.valueMask) == count*c.receiverCount, "who gets an update")
	return c
}

// findObjectOrTombstone returns a placeholder object if a message has outlived its object.
func (l *loader) findObjectOrTombstone(handle uint32) *object {
	if o := l.objects.byHandle.Get(handle); o != nil {
		return o
	}
	return &object{handle: handle, class: 1, dropped: true}
}

func (r handleMap) loadValues(list *wire.Values, saved wire.Values) (count int) {
	for ; len(saved) > 0; count++ {
		var v wire.Value
		v, saved = saved.Cut()
		*list = list.Append(wire.Value{Handle: uint32(r.translate(v.Handle)), Bytes: v.Bytes})
	}
	return count
}
