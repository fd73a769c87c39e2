package historycheck

import (
	"cmp"
	"fmt"
	"slices"
)

// federateHistory is a log with lookup tables. Every index is an index into Entries.
type federateHistory struct {
	Log
	clock             clock // the final state, once checkTime has run
	sent              []message
	subscriptions     map[string]spans
	constraints       spans
	achieved          map[string]int
	regulatingSince   int     // the index of the last Regulating entry, or 0
	regulatorsKnownAt int     // the index by which this federate knew the regulatingSince of every other
	grants            []grant // the grants received while constrained
}

// message is a send and its outcome.
type message struct {
	Entry
	index           int
	regulatingSince int  // the index from which the sender was regulating
	interruptible   bool // the sender had made a request that a message could end early
	arrived         bool // at the RTI
	maybeRejected   bool // the sender got an error that may refer to this message
	retraction      Kind // the latest of Retract, Retracted and RetractRejected
	receipts        []receipt
}

type receipt struct {
	receiver        *federateHistory
	index           int
	retractionIndex int // the index of the retraction, or 0
}

// span is a half-open range of indexes. A span that was never closed ends at the length of the log.
type span struct{ from, until int }

type spans []span

func (s spans) findSpan(index int) (span, bool) {
	i := slices.IndexFunc(s, func(s span) bool { return s.from <= index && index < s.until })
	if i < 0 {
		return span{}, false
	}
	return s[i], true
}

func (s spans) closeAt(index int) {
	for i := range s {
		s[i].until = min(s[i].until, index)
	}
}

func newFederateHistory(log Log) *federateHistory {
	l := &federateHistory{Log: log, subscriptions: map[string]spans{}, achieved: map[string]int{}}
	for index, e := range l.Entries {
		switch e.Kind {
		case Subscribe:
			l.subscriptions[e.Name] = append(l.subscriptions[e.Name], span{index, len(l.Entries)})
		case Unsubscribe:
			l.subscriptions[e.Name].closeAt(index)
		case Constrained:
			l.constraints = append(l.constraints, span{index, len(l.Entries)})
		case Unconstrain:
			l.constraints.closeAt(index)
		case Achieve:
			l.achieved[e.Name] = index
		}
	}
	l.indexSends()
	if !l.endsIdle() && slices.ContainsFunc(l.Entries, func(e Entry) bool { return e.Kind == Speculate }) {
		l.markAllMaybeRetracted()
	}
	return l
}

func (l *federateHistory) indexSends() {
	var sentAtRequest, confirmedCount int // counts of messages
	var interruptible bool
	confirmSends := func(count int) {
		for ; confirmedCount < count; confirmedCount++ {
			l.sent[confirmedCount].arrived = true
		}
	}
	for index, e := range l.Entries {
		switch e.Kind {
		case Regulating:
			l.regulatingSince = index
		case Send:
			l.sent = append(l.sent, message{Entry: e, index: index, regulatingSince: l.regulatingSince, interruptible: interruptible})
		case Request:
			sentAtRequest, interruptible = len(l.sent), interruptible || e.ServiceMode.isInterruptible()
		case Grant:
			confirmSends(sentAtRequest)
		case Confirmed:
			confirmSends(len(l.sent))
		case Failed:
			for i := confirmedCount; i < len(l.sent); i++ {
				l.sent[i].maybeRejected = true
			}
		case Retract, Retracted, RetractRejected:
			if m := l.findMessage(e.Seq); m != nil && m.retraction != Retracted {
				m.retraction = e.Kind
			}
		}
	}
}

// markAllMaybeRetracted allows for retractions that the RTI makes on l's behalf.
func (l *federateHistory) markAllMaybeRetracted() {
	for i := range l.sent {
		if m := &l.sent[i]; m.ServiceMode == Ordered && m.retraction != Retracted {
			m.retraction = Retract
		}
	}
}

func (l *federateHistory) findMessage(seq uint64) *message {
	if l == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(l.sent, seq, func(m message, seq uint64) int { return cmp.Compare(m.Seq, seq) }); found {
		return &l.sent[i]
	}
	return nil
}

func (m *message) findReceipt(l *federateHistory) *receipt {
	if i := slices.IndexFunc(m.receipts, func(r receipt) bool { return r.receiver == l }); i >= 0 {
		return &m.receipts[i]
	}
	return nil
}

// isMaybeRetracted is true also while the outcome is unknown.
func (m *message) isMaybeRetracted() bool {
	return m.retraction == Retract || m.retraction == Retracted
}

func (l *federateHistory) endsIdle() bool {
	return len(l.Entries) > 0 && l.Entries[len(l.Entries)-1].Kind == Idle
}

func (l *federateHistory) newViolation(guarantee error, index int, format string, args ...any) error {
	return fmt.Errorf("%w: %s, line %d (%v): %s", guarantee, l.Name, index+1, l.Entries[index], fmt.Sprintf(format, args...))
}
