package pdes

import (
	"math"
	"slices"
)

// resizeWorkers migrates the LPs of the stopped workers to workerCount new workers. It reports whether it succeeded.
func (k *kernel[M]) resizeWorkers(workerCount int) bool {
	// A definite failure has left a partially executed event in its LP's state.
	if slices.ContainsFunc(k.workers, func(w *worker[M]) bool { return w.finished || w.failure != nil && w.failure.definite }) {
		return false
	}
	k.quiesce()
	if k.ctx.Err() != nil {
		return false
	}
	old := k.workers
	k.retiredTotals, k.retiredRounds = k.sumTotals(), k.retiredRounds+old[0].rounds
	if k.originalStores == nil {
		for _, w := range old {
			k.originalStores = append(k.originalStores, w.stores)
		}
	}
	k.createWorkers(workerCount)
	for _, w := range old {
		w.migrateLPs()
	}
	for _, w := range k.workers {
		w.markStarted()
	}
	return true
}

// quiesce leaves no message in transit, and no executed event that could still be rolled back.
func (k *kernel[M]) quiesce() {
	safe := minInstant
	for _, w := range k.workers {
		safe = selectLater(safe, w.safe)
	}
	k.deliverAll()
	for _, w := range k.workers {
		w.runRecovering(func(w *worker[M]) { w.undoSpeculativeEvents(safe) })
	}
	k.deliverAll()
}

func (k *kernel[M]) deliverAll() {
	for busy := true; busy && k.ctx.Err() == nil; {
		busy = false
		for _, w := range k.workers {
			w.flushOutboxes()
		}
		for _, w := range k.workers {
			w.runRecovering(func(w *worker[M]) { busy = w.drainInbox() || busy })
		}
	}
}

// undoSpeculativeEvents rolls back the events that are not safe, and those that a queued straggler could roll back.
func (w *worker[M]) undoSpeculativeEvents(safe instant) {
	from := eventKey{time: safe.time, depth: safe.depth, eventID: eventID{sender: math.MinInt32}}
	if e := w.peekEvent(); e != nil && e.isBefore(&from) {
		from = e.eventKey
	}
	w.undoAll(func(s *eventKey) bool { return !s.isBefore(&from) })
}

// migrateLPs transfers the LPs, events and actions of a quiesced worker to the kernel's new workers.
func (w *worker[M]) migrateLPs() {
	k := w.kernel
	for slot, p := range w.processes {
		newWorker, to := k.locateLP(p.lp)
		newWorker.processes[to].counter = p.counter
		store, index := newWorker.getStore(to)
		from, fromIndex := w.getStore(uint32(slot))
		store.adoptState(index, from, fromIndex)
	}
	for _, events := range w.queue.listEventSlices() {
		w.migrateEvents(events)
	}
	first := k.workers[0]
	first.committed = selectLater(first.committed, w.committed)
	for _, a := range w.actions {
		a.historyHead = 0
		first.actions = append(first.actions, a)
	}
}

func (w *worker[M]) migrateEvents(events []event[M]) {
	for i := range events {
		if e := &events[i]; !w.consumeTombstone(e) {
			var newWorker *worker[M]
			newWorker, e.slot = w.kernel.locateLP(w.processes[e.slot].lp)
			newWorker.enqueue(e)
		}
	}
}

func (k *kernel[M]) locateLP(lp LP) (w *worker[M], slot uint32) {
	return k.getLocalWorker(int(k.locations[lp].worker)), k.locations[lp].slot
}
