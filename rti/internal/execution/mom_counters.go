package execution

import (
	"maps"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
)

// messageTotals counts a federate's messages by kind, since its join.
type messageTotals struct {
	sent, received [wire.Deletion + 1]uint64
	discovered     uint64
}

// direction distinguishes sent messages from received ones.
type direction uint8

const (
	outbound direction = iota
	inbound
)

// counterKey identifies a per-class counter that is kept while the MOM is active.
type counterKey struct {
	direction  direction
	kind       wire.Kind
	bestEffort bool
	instances  bool // the objects that had any update, whatever its transportation
}

// classCounts are by object class or by interaction class.
type classCounts map[fom.Handle]uint64

func (c classCounts) sum() (sum uint64) {
	for _, n := range c {
		sum += n
	}
	return sum
}

func (c classCounts) encode() []byte {
	return encodeList(slices.Sorted(maps.Keys(c)), func(class fom.Handle) []byte { return encodeRecord(encodeHandle(class), encodeCount(c[class])) })
}

func (w *momFederate) incrementCounter(t counterKey, class fom.Handle) {
	if w.counters[t] == nil {
		w.counters[t] = classCounts{}
	}
	w.counters[t][class]++
}

// countMessage requires f.mom to be non-nil.
func (f *Federate) countMessage(direction direction, c *messageContent) {
	t := counterKey{direction: direction, kind: c.Kind, bestEffort: c.BestEffort}
	switch c.Kind {
	case wire.Interaction, wire.Directed:
		f.mom.incrementCounter(t, c.class.Handle)
	case wire.Update:
		f.mom.incrementCounter(t, c.object.class)
		if k := c.object.findKnownInstance(f); !k.counted[direction] {
			k.counted[direction] = true
			f.mom.incrementCounter(counterKey{direction: direction, instances: true}, c.object.class)
		}
	}
}

func (x *Execution) countDeletableObjects(f *Federate) classCounts {
	m := x.mom
	if m.deletable == nil {
		m.deletable = map[*Federate]classCounts{}
		for o := range x.objects.all {
			if owner := o.findAttribute(privilegeToDelete).owner; !o.deleted {
				if m.deletable[owner] == nil {
					m.deletable[owner] = classCounts{}
				}
				m.deletable[owner][o.class]++
			}
		}
	}
	return m.deletable[f]
}
