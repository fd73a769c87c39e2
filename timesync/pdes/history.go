package pdes

// history is a ring buffer of the events that a worker may still roll back, in execution order. The events of each kernel
// process (KP) form a linked list in the buffer. Positions count from 1 and never wrap; those before tail have been
// fossil-collected.
type history[M any] struct {
	records    []historyRecord[M]
	tail, head uint64
	latest     []uint64  // each KP's last event
	maxTimes   []float64 // by KP: an upper bound on its events' times, so a later event is not a straggler

	children             []sentEvent
	childTail, childHead uint64
}

type historyRecord[M any] struct {
	event[M]
	counter    uint64 // the LP's counter before the event
	previous   uint64 // the position of the KP's previous event
	firstChild uint64
	hash       uint64
	childCount uint32
	bits       uint32
	undone     bool
}

// sentEvent is an event that a recorded event sent, with the destination worker.
type sentEvent struct {
	eventKey
	worker int
}

func newHistory[M any](capacity, kps int) history[M] {
	return history[M]{
		records: make([]historyRecord[M], capacity), tail: 1, head: 1,
		latest: make([]uint64, kps), maxTimes: make([]float64, kps), children: make([]sentEvent, capacity),
	}
}

func (h *history[M]) len() int { return int(h.head - h.tail) }

func (h *history[M]) getIndex(position uint64) int { return int(position) & (len(h.records) - 1) }

func (h *history[M]) getRecord(position uint64) *historyRecord[M] {
	return &h.records[h.getIndex(position)]
}

// getLastRecord returns a KP's last event, or nil if that has been fossil-collected.
func (h *history[M]) getLastRecord(kp uint32) *historyRecord[M] {
	if position := h.latest[kp]; position >= h.tail {
		return h.getRecord(position)
	}
	return nil
}

func (h *history[M]) addRecord(e *event[M], p *process) *historyRecord[M] {
	r := h.getRecord(h.head)
	r.event, r.counter, r.previous, r.firstChild, r.undone = *e, p.counter, h.latest[p.kp], h.childHead, false
	h.latest[p.kp], h.maxTimes[p.kp] = h.head, e.time
	h.head++
	return r
}

func (h *history[M]) getChild(position uint64) *sentEvent {
	return &h.children[int(position)&(len(h.children)-1)]
}

// addChild appends a child, and returns it for the caller to fill.
func (h *history[M]) addChild() *sentEvent {
	if int(h.childHead-h.childTail) == len(h.children) {
		h.children = append(h.children, h.children...) // duplicating keeps each child's position valid under the wider mask
	}
	h.childHead++
	return &h.children[int(h.childHead-1)&(len(h.children)-1)]
}

// collectFossils frees the oldest events that are rolled back or before bound.
func (h *history[M]) collectFossils(bound instant) {
	for ; h.tail < h.head; h.tail++ {
		if r := h.getRecord(h.tail); !r.undone && !r.getInstant().isBefore(bound) {
			h.childTail = r.firstChild
			return
		}
	}
	h.childTail = h.childHead
}
