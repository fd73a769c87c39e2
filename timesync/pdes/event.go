package pdes

import (
	"math"
	"math/bits"
)

var infinity = math.Inf(1)

// instant orders causes before effects. Depth counts the zero-delay sends that
// led to an event, so events at one instant cannot affect each other.
type instant struct {
	time  float64
	depth uint32
}

var (
	minInstant = instant{math.Inf(-1), 0}
	maxInstant = instant{infinity, 0}
)

func (a instant) isBefore(b instant) bool {
	return a.time < b.time || a.time == b.time && a.depth < b.depth
}

func selectEarlier(a, b instant) instant {
	if b.isBefore(a) {
		return b
	}
	return a
}

func selectLater(a, b instant) instant {
	if a.isBefore(b) {
		return b
	}
	return a
}

// eventKey is an event without its message. It also serves as the anti-message that cancels the event.
type eventKey struct {
	time  float64
	depth uint32
	slot  uint32 // the receiver's index on its worker
	eventID
}

// eventID identifies an event uniquely, and distinguishes it from the event that replaces it after a rollback.
type eventID struct {
	serial     uint64 // the sender's counter
	sender     LP
	generation uint32 // how many rollbacks the sender's worker had made
}

func (s *eventKey) set(time float64, depth, slot uint32, id eventID) {
	s.time, s.depth, s.slot, s.eventID = time, depth, slot, id
}

func (s *eventKey) getInstant() instant { return instant{s.time, s.depth} }

// isBefore defines the execution order. For one LP, the order depends only on the model.
func (s *eventKey) isBefore(other *eventKey) bool {
	return s.time < other.time || s.time == other.time && s.winsTieBreak(other)
}

func (s *eventKey) winsTieBreak(other *eventKey) bool {
	switch {
	case s.depth != other.depth:
		return s.depth < other.depth
	case s.slot != other.slot:
		return s.slot < other.slot
	case s.sender != other.sender:
		return s.sender < other.sender
	}
	return s.serial < other.serial
}

func (s *eventKey) compare(other *eventKey) int {
	switch {
	case s.isBefore(other):
		return -1
	case other.isBefore(s):
		return +1
	}
	return 0
}

// hash starts an event's term in the digest. The LP's counter makes the sum depend on the order.
func (s *eventKey) hash(p *process) uint64 {
	return p.counter*wyrandIncrement + math.Float64bits(s.time) + uint64(s.sender)<<32
}

// event is stored by value, in exactly one queue, inbox or history.
type event[M any] struct {
	message M // first, since an empty last field would be padded
	eventKey
}

// mixBits is the output function of the wyrand generator.
func mixBits(x uint64) uint64 {
	high, low := bits.Mul64(x, x^0xe7037ed1a0b428db)
	return high ^ low
}

const wyrandIncrement = 0xa0761d6478bd642f
