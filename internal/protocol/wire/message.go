package wire

import (
	"encoding/binary"

	"github.com/rtid/rtid/timesync"
)

// Kind is the type of a message, which federates send to each other with or without a timestamp.
type Kind uint8

// The kinds of message.
const (
	Interaction Kind = iota
	Update
	Directed
	Deletion
	Regional // an interaction that is sent in regions, and received as a plain one
)

// The numbers of the calls and callbacks that carry plain interactions.
const (
	Send            Number = 64
	SendWithTime    Number = 65
	Receive         Number = 33
	ReceiveWithTime Number = 34
)

// layout holds a kind's call and callback, whose timed forms come next, and the numbers of its fields, 0 for none.
// Each starts with a class or an object in field 1. Only a directed interaction has both.
type layout struct {
	call, callback                  Number
	values, tag                     Number // in both; a call's time comes next
	transportation, sender, time    Number // in the callback; two orders and a retraction come next
	fixedBytes, receiverHandleBytes int    // bytes: of the handles and an empty list of values in both, and of the handles in the callback alone
}

var layouts = [...]layout{
	Interaction: {Send, Receive, 2, 3, 4, 5, 7, handleSize + 2, 2 * handleSize},
	Update:      {firstSend, firstReceive, 2, 3, 4, 5, 7, handleSize + 2, 2 * handleSize},
	Directed:    {66, 35, 3, 4, 5, 6, 7, 2*handleSize + 2, 2 * handleSize},
	Deletion:    {68, 37, 0, 2, 0, 3, 4, handleSize, handleSize},
	Regional:    {call: sendInRegions, values: 2, tag: 4, fixedBytes: handleSize + 2},
}

// The fields that hold regions, in a send and in a delivery.
const sentRegions, conveyedRegions Number = 3, 6

const firstSend, firstReceive, sendInRegions Number = 62, 31, 121

// kindsByNumber lists the kinds in the order of their call and callback numbers.
var kindsByNumber = [...]Kind{Update, Interaction, Directed, Deletion}

// IsSend reports whether call sends a message.
func IsSend(call Number) bool {
	return isInRange(call, firstSend, len(kindsByNumber)) || isInRange(call, sendInRegions, 1)
}

func isInRange(n, first Number, kindCount int) bool { return uint32(n-first) < uint32(2*kindCount) }

// IsTimedSend reports whether call sends a message with a timestamp, and so uses up a retraction number.
func IsTimedSend(call Number) bool {
	return call == sendInRegions+1 || isInRange(call, firstSend, len(kindsByNumber)) && (call-firstSend)%2 == 1
}

// IsReceive reports whether callback delivers a message.
func IsReceive(callback Number) bool { return isInRange(callback, firstReceive, len(kindsByNumber)) }

// Message is a message as sent or as received. Its slices point into the batch.
type Message struct {
	Values  Values
	Tag     []byte
	Regions Regions
	Time    timesync.Time
	Class   uint32 // of an interaction, directed or not
	Object  uint32
	Kind    Kind
	Timed   bool

	// The rest is for receivers.

	BestEffort    bool
	SentInOrder   bool // with timestamp order, which gives it a retraction handle
	ArrivedInTime bool // delivered in timestamp order
	Retraction    Retraction
}

// contentSize is the length of the fields that a send and a delivery have in common, excluding the time.
func (l *layout) contentSize(m *Message, valueBytes int) int {
	if valueBytes < 0x80 && len(m.Tag)+len(m.Regions) == 0 {
		return l.fixedBytes + valueBytes
	}
	return l.longContentSize(m, valueBytes)
}

func (l *layout) longContentSize(m *Message, valueBytes int) int {
	return l.fixedBytes + fieldSize(1, valueBytes) - 2 + optionalSize(1, m.Tag) + optionalSize(1, m.Regions)
}

// appendContentPrefix appends the fields that precede the values.
func (m *Message) appendContentPrefix(b []byte, valueBytes int) []byte {
	switch m.Kind {
	case Update:
		return appendShortFieldHeader(appendHandle(b, 1, m.Object), 2, valueBytes)
	case Directed:
		return appendShortFieldHeader(appendHandle(appendHandle(b, 1, m.Class), 2, m.Object), 3, valueBytes)
	case Deletion:
		return appendHandle(b, 1, m.Object)
	}
	return appendShortFieldHeader(appendHandle(b, 1, m.Class), 2, valueBytes)
}

// consumeContent replaces m with the fields up to the tag.
func (m *Message) consumeContent(kind Kind, timed bool, b []byte) (rest []byte) {
	*m = Message{} // cleared in place, whereas a literal with fields would be copied
	m.Kind, m.Timed = kind, timed
	switch kind {
	case Update, Deletion:
		m.Object, b = consumeHandle(b, 1)
	case Directed:
		m.Class, b = consumeHandle(b, 1)
		m.Object, b = consumeHandle(b, 2)
	default:
		m.Class, b = consumeHandle(b, 1)
	}
	l := &layouts[kind]
	if l.values != 0 {
		m.Values, b = consumeBytes(b, l.values)
	}
	if kind == Regional {
		m.Regions, b = consumeBytes(b, sentRegions)
	}
	if isNextField(b, l.tag) {
		m.Tag, b = consumeBytes(b, l.tag)
	}
	return b
}

// AppendSend adds a send call for m to a batch, with values instead of m.Values. size is ValuesSize(values).
func AppendSend(b []byte, m *Message, values []Value, size int) []byte {
	l := &layouts[m.Kind]
	call, length := l.call, l.contentSize(m, size)
	if m.Timed {
		call, length = call+1, length+timeSize
	}
	b = m.appendContentPrefix(appendCallHeader(b, call, length), size)
	for _, v := range values {
		b = Values(b).Append(v)
	}
	b = appendOptional(appendOptional(b, sentRegions, m.Regions), l.tag, m.Tag)
	if m.Timed {
		b = appendTime(b, l.tag+1, m.Time)
	}
	return b
}

// ParseSend reads a send call into m. It does not look inside the values.
func (m *Message) ParseSend(call Number, body []byte, kind timesync.Kind) error {
	sent, timed := Regional, call > sendInRegions
	if call < sendInRegions {
		sent, timed = decodeKind(call - firstSend)
	}
	rest := m.consumeContent(sent, timed, body)
	m.Time = timesync.Never
	if len(rest) == 0 {
		return nil
	}
	m.Time, rest = consumeTime(rest, layouts[sent].tag+1, kind)
	if len(rest) > 0 {
		return m.parseNonCanonicalSend(body, kind)
	}
	return nil
}

// decodeKind returns the kind of the nth send call or receive callback, and whether it has a timestamp.
func decodeKind(n Number) (kind Kind, timed bool) { return kindsByNumber[n>>1], n&1 == 1 }

// AppendReceive adds the delivery of m to a batch. Its sender is that of m.Retraction.
func AppendReceive(b []byte, m *Message) []byte {
	l := &layouts[m.Kind]
	callback, length := l.callback, l.contentSize(m, len(m.Values))+l.receiverHandleBytes
	if m.Timed {
		callback, length = callback+1, length+timeSize+2*orderSize
	}
	if m.SentInOrder {
		length += retractionSize
	}
	b = m.appendContentPrefix(appendEventHeader(b, Callback, callback, length), len(m.Values))
	b = appendOptional(append(b, m.Values...), l.tag, m.Tag)
	if l.transportation != 0 {
		b = appendHandle(b, l.transportation, GetTransportationHandle(m.BestEffort))
	}
	b = appendOptional(appendHandle(b, l.sender, m.Retraction.Sender), conveyedRegions, m.Regions)
	if m.Timed {
		b = append(appendTime(b, l.time, m.Time), byte(varintTag(l.time+1)), boolToByte(m.SentInOrder), byte(varintTag(l.time+2)), boolToByte(m.ArrivedInTime))
	}
	if m.SentInOrder {
		b = m.Retraction.append(binary.BigEndian.AppendUint32(b, wrapperHeader(l.time+3, 12)))
	}
	return b
}

// ParseReceive reads into m what AppendReceive wrote.
func (m *Message) ParseReceive(callback Number, body []byte, kind timesync.Kind) error {
	sent, timed := decodeKind(callback - firstReceive)
	l := &layouts[sent]
	transportation, b := consumeHandle(m.consumeContent(sent, timed, body), l.transportation)
	m.BestEffort = transportation == BestEffort
	m.Retraction.Sender, b = consumeHandle(b, l.sender)
	if isNextField(b, conveyedRegions) {
		m.Regions, b = consumeBytes(b, conveyedRegions)
	}
	if m.Timed {
		m.Time, b = consumeTime(b, l.time, kind)
		m.SentInOrder, b = consumeOrder(b, l.time+1)
		m.ArrivedInTime, b = consumeOrder(b, l.time+2)
	}
	if m.SentInOrder && len(b) == retractionSize {
		m.Retraction, b = ParseRetraction(b[4:]), nil
	}
	if len(b) > 0 {
		return ErrMalformed
	}
	return nil
}
