package pdes

import "unsafe"

// runBatch runs up to batchSize events. It returns their count, and whether the worker stalled.
func (w *worker[M]) runBatch() (executedCount int, stalled bool) {
	defer w.recoverHandlerPanic(&stalled)
	c, h := w.context, &w.history
	c.setAccess(accessHandle)
	for executedCount < w.batchSize && (executedCount == 0 || w.queue.len <= w.maxEvents) {
		if w.fastPath && !c.speculative && !w.queue.firstInNearHeap && w.failure == nil {
			executedCount += w.runSafeEvents(w.batchSize - executedCount - 1)
		}
		e := w.queue.peekSorted()
		if e == nil || w.tombstones.mayContain(&e.eventKey) || w.failure != nil {
			e = w.peekEvent()
			if e == nil || w.failure != nil && w.failure.blocksEvent(&e.eventKey) {
				return executedCount, true
			}
			w.failure = nil
		}
		p := &w.processes[e.slot]
		if e.time <= h.maxTimes[p.kp] {
			if last := h.getLastRecord(p.kp); last != nil && e.isBefore(&last.eventKey) {
				straggler := e.eventKey
				w.rollBack(&straggler)
				continue
			}
		}
		c.speculative = !e.getInstant().isBefore(w.speculativeFrom)
		if c.speculative && (e.time >= w.speculationLimit || h.len() >= w.historyLimit) {
			return executedCount, true
		}
		c.event, c.process = *e, p
		w.queue.pop()
		var executed bool
		if w.fastPath {
			executed = w.execute()
		} else {
			executed = w.executeSlowPath()
		}
		if !executed {
			w.enqueue(&c.event)
			return executedCount, true
		}
		executedCount++
	}
	return executedCount, false
}

// runSafeEvents is the fast path through the current bucket. It stops at the first event that needs the general path.
func (w *worker[M]) runSafeEvents(maxCount int) (executedCount int) {
	c, q := w.context, &w.queue
	for ; executedCount < maxCount && q.next < len(q.sorted); executedCount++ {
		e := &q.sorted[q.next]
		p := &w.processes[e.slot]
		if e.time >= w.speculativeFrom.time || e.time <= w.history.maxTimes[p.kp] || len(q.nearHeap) > 0 && q.nearHeap[0].time <= e.time ||
			w.tombstones.mayContain(&e.eventKey) || q.len > w.maxEvents {
			break
		}
		q.next, q.len = q.next+1, q.len-1
		c.event, c.process, w.latestExecuted = *e, p, e.getInstant()
		w.beginEvent(c, p, w.hashMessage(e.hash(p)))
		store, index := w.getStore(e.slot)
		store.handle(c, index)
		p.counter = c.counter
	}
	return executedCount
}

func (w *worker[M]) hashMessage(hash uint64) uint64 {
	if w.messageLayout != nil {
		return w.messageLayout.hash(hash, unsafe.Pointer(&w.context.event.message))
	}
	return hash
}

// beginEvent counts the context's event, and returns the event's term in the digest.
func (w *worker[M]) beginEvent(c *Context[M], p *process, hash uint64) uint64 {
	hash = mixBits(hash)
	w.digest += hash
	w.processed++
	c.Bits, c.counter = 0, p.counter+1
	return hash
}

func (w *worker[M]) executeSlowPath() (executed bool) {
	w.accountStringBytes(&w.context.event, -1)
	if !w.kernel.options.Check {
		return w.execute()
	}
	w.checkEvent()
	return true
}

// execute runs the context's event, unless the event may be undone and its LP's state cannot be saved.
// Such an event has to wait until it is safe.
func (w *worker[M]) execute() (executed bool) {
	c := w.context
	store, index := w.getStore(c.event.slot)
	h := &w.history
	if c.speculative && !store.save(index, h.getIndex(h.head)) {
		return false
	}
	hash := w.beginEvent(c, c.process, w.hashMessage(c.event.hash(c.process)))
	if !c.speculative {
		w.latestExecuted = c.event.getInstant() // safe events run in order
		store.handle(c, index)
		c.process.counter = c.counter
		return true
	}
	r := h.addRecord(&c.event, c.process)
	r.hash = hash
	store.handle(c, index)
	c.process.counter = c.counter
	r.bits, r.childCount = c.Bits, uint32(h.childHead-r.firstChild)
	return true
}
