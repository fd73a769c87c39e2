package pdes

import (
	"unsafe"
)

// worker is a processing element: one thread with its LPs, its queue and its history.
// All modes share its loop, and differ only in the bounds that they give it.
type worker[M any] struct {
	kernel        *kernel[M]
	id            int
	locations     []lpLocation // of all the model's LPs
	processes     []process
	stores        []storeRange[M]
	context       *Context[M]
	messageLayout *layout // nil if messages have no data
	fastPath      bool    // queuing a message needs no string accounting and no check

	queue                calendarQueue[M]
	history              history[M]
	tombstones           tombstones
	pendingCancellations []eventKey
	generation           uint32
	actions              []action[M]
	failure              *failure
	maxEvents            int // the number of events that fit the memory budget
	stringBytes          int // in the strings of queued events
	prefetchSink         uint64
	sendRecorder         func(event[M])     // receives each send, in the check mode
	callShapes           map[callShape]uint // occurrences, in the check mode

	// Events before safe will never be rolled back. Events before speculativeFrom run without history; later events run with
	// history, up to speculationLimit and while the history is shorter than historyLimit.
	safe, speculativeFrom instant
	speculationLimit      float64
	throttle

	totals
	mailbox[M]
	gvtState
}

type lpLocation struct{ worker, slot uint32 }

// storeRange is the store of the slots from first to just before end.
type storeRange[M any] struct {
	store[M]
	first, end uint32
}

// totals are sums over workers. Rolled-back events are subtracted.
type totals struct {
	processed, created, rolledBack uint64
	digest, peakBytes              uint64
	iterations, singleWorkerEvents uint64
}

func (w *worker[M]) getStore(slot uint32) (store[M], int) {
	if len(w.stores) == 1 {
		return w.stores[0].store, int(slot)
	}
	i := 0
	for n := len(w.stores); n > 8; n -= n >> 1 { // a scan is quicker for a few types
		if slot >= w.stores[i+n>>1].first {
			i += n >> 1
		}
	}
	for slot >= w.stores[i].end {
		i++
	}
	return w.stores[i].store, int(slot - w.stores[i].first)
}

// peekEvent returns the earliest event that is not cancelled, or nil.
func (w *worker[M]) peekEvent() *event[M] {
	for {
		e := w.queue.peek()
		if e == nil || !w.tombstones.mayContain(&e.eventKey) || !w.consumeTombstone(e) {
			return e
		}
		w.queue.pop()
	}
}

// consumeTombstone reports whether a queued event was cancelled, in which case it must be removed.
func (w *worker[M]) consumeTombstone(e *event[M]) bool {
	cancelled := w.tombstones.remove(&e.eventKey)
	if cancelled {
		w.accountStringBytes(e, -1)
	}
	return cancelled
}

func (w *worker[M]) enqueue(e *event[M]) {
	if !w.fastPath {
		w.accountStringBytes(e, +1)
	}
	w.queue.push(e)
}

func (w *worker[M]) accountStringBytes(e *event[M], sign int) {
	if w.messageLayout != nil {
		w.stringBytes += sign * w.messageLayout.countStringBytes(unsafe.Pointer(&e.message))
	}
}

// enqueueOrRecord handles a local send that cannot use the insert buffer.
func (w *worker[M]) enqueueOrRecord(e *event[M]) {
	if w.sendRecorder != nil {
		w.sendRecorder(*e)
	} else {
		w.enqueue(e)
	}
}

// minPrefetchLPs is the LP count from which a worker's LP records no longer fit in its cache.
const minPrefetchLPs = 1 << 13

// prefetchLPs reads the LPs of a bucket that has become current, so that their cache misses overlap.
func (w *worker[M]) prefetchLPs(events []event[M]) {
	if len(w.processes) < minPrefetchLPs {
		return
	}
	var sum uint64
	for i := range events {
		sum += w.processes[events[i].slot].counter
	}
	w.prefetchSink = sum
}
