package pdes

import "math"

// tombstones is the set of cancelled events that are still queued or in transit. They are dropped when they reach the head
// of the queue, so cancellation never searches the queue.
type tombstones struct {
	set map[eventID]struct{}
	len int
	// filter counts the tombstones by a hash of their time, so that most events need no map lookup.
	filter [1 << 12]uint32
}

func (t *tombstones) getFilterCounter(s *eventKey) *uint32 {
	return &t.filter[(math.Float64bits(s.time)+s.serial)*wyrandIncrement>>52]
}

func (t *tombstones) mayContain(s *eventKey) bool { return t.len > 0 && *t.getFilterCounter(s) != 0 }

func (t *tombstones) add(s *eventKey) {
	t.len++
	t.set[s.eventID] = struct{}{}
	*t.getFilterCounter(s)++
}

// remove deletes the tombstone of s, and reports whether there was one.
func (t *tombstones) remove(s *eventKey) bool {
	count := t.getFilterCounter(s)
	if *count == 0 {
		return false
	}
	if _, cancelled := t.set[s.eventID]; !cancelled {
		return false
	}
	delete(t.set, s.eventID)
	*count--
	t.len--
	return true
}

// rollBack undoes a KP's events from s on, and the events that they caused on this worker.
func (w *worker[M]) rollBack(s *eventKey) {
	w.undoFrom(s)
	w.processCancellations()
}

func (w *worker[M]) undoFrom(s *eventKey) {
	kp := w.processes[s.slot].kp
	for r := w.history.getLastRecord(kp); r != nil && !r.isBefore(s); r = w.history.getLastRecord(kp) {
		w.undoEvent(r, w.history.latest[kp])
	}
}

// cancelEvent annihilates one of this worker's events, whether it has run or not.
func (w *worker[M]) cancelEvent(s *eventKey) {
	w.pendingCancellations = append(w.pendingCancellations, *s)
	w.processCancellations()
}

// processCancellations uses a work list, because a causal chain may be too long for recursion.
func (w *worker[M]) processCancellations() {
	for len(w.pendingCancellations) > 0 {
		s := w.pendingCancellations[len(w.pendingCancellations)-1]
		w.pendingCancellations = w.pendingCancellations[:len(w.pendingCancellations)-1]
		if w.hasRun(&s) {
			w.undoFrom(&s)
		}
		w.tombstones.add(&s)
	}
}

// hasRun reports whether s was executed. It scans only the events that would be rolled back in that case.
func (w *worker[M]) hasRun(s *eventKey) bool {
	h := &w.history
	for position := h.latest[w.processes[s.slot].kp]; position >= h.tail && !h.getRecord(position).isBefore(s); position = h.getRecord(position).previous {
		if h.getRecord(position).eventID == s.eventID {
			return true
		}
	}
	return false
}

// undoEvent rolls back the last event of a KP.
func (w *worker[M]) undoEvent(r *historyRecord[M], position uint64) {
	c, outerAccess := w.context, w.context.access
	c.event, c.process, c.Bits = r.event, &w.processes[r.slot], r.bits
	c.setAccess(accessReverse)
	c.counter = r.counter + 1 // as at the start of Handle
	store, index := w.getStore(r.slot)
	store.undo(c, index, w.history.getIndex(position))
	c.setAccess(outerAccess)
	w.discardRecord(r)
	w.rolledBack++
}

// discardRecord reverts all effects of a recorded event except those on the LP's state, and queues the event again.
func (w *worker[M]) discardRecord(r *historyRecord[M]) {
	p := &w.processes[r.slot]
	w.removeActions(&r.eventKey, w.history.latest[p.kp]+1)
	p.counter, w.history.latest[p.kp], r.undone = r.counter, r.previous, true
	w.digest -= r.hash
	w.processed--
	w.generation++
	for i := range uint64(r.childCount) {
		c := w.history.getChild(r.firstChild + i)
		w.cancelSend(&c.eventKey, c.worker)
	}
	w.enqueue(&r.event)
	if w.failure != nil && !w.failure.definite {
		w.failure = nil
	}
}

// cancelSend cancels a sent event: directly if it is on this worker, and otherwise by an anti-message.
func (w *worker[M]) cancelSend(s *eventKey, owner int) {
	w.created--
	if owner == w.id {
		w.pendingCancellations = append(w.pendingCancellations, *s)
		return
	}
	out := w.getOutbox(owner, s.getInstant())
	out.antiMessages = append(out.antiMessages, *s)
}

// rollBackToGVT rolls back all events that are not known to be safe, to free their memory. It must directly follow a round,
// because a report in progress would not account for the rollback. It stops at GVT, up to which the federation may request a
// time advance while input is still open.
func (w *worker[M]) rollBackToGVT() {
	bound := selectLater(w.safe, w.gvt)
	w.undoAll(func(s *eventKey) bool { return !s.getInstant().isBefore(bound) })
	if w.tombstones.len > w.queue.len/4 {
		w.queue.rebuild(w.consumeTombstone)
	}
}

// undoAll rolls back the events for which shouldUndo is true, which must form a suffix of each KP's history.
func (w *worker[M]) undoAll(shouldUndo func(*eventKey) bool) {
	h := &w.history
	for position := h.head - 1; position >= h.tail; position-- {
		if r := h.getRecord(position); !r.undone && shouldUndo(&r.eventKey) {
			w.undoEvent(r, position)
		}
	}
	w.processCancellations()
}
