package pdes

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rtid/rtid/internal/base/syncutil"
)

// messageBatch holds the messages that one worker sends another at once. Batches between two workers are delivered in FIFO order.
type messageBatch[M any] struct {
	events       []event[M]
	antiMessages []eventKey
	markers      []marker
	// phaseMessageCount is the number of events and anti-messages whose times are in the sender's current phase.
	phaseMessageCount int64
}

func (p *messageBatch[M]) isEmpty() bool {
	return len(p.events)+len(p.antiMessages)+len(p.markers) == 0
}

func (p *messageBatch[M]) clear() {
	*p = messageBatch[M]{events: p.events[:0], antiMessages: p.antiMessages[:0], markers: p.markers[:0]}
}

func (p *messageBatch[M]) addEvent() *event[M] {
	if len(p.events) == cap(p.events) {
		p.events = slices.Grow(p.events, 1)
	}
	p.events = p.events[:len(p.events)+1]
	return &p.events[len(p.events)-1]
}

// inbox is the part of a worker that other workers write to.
type inbox[M any] struct {
	_           [128]byte
	mu          sync.Mutex
	nonEmpty    atomic.Bool
	sleeping    atomic.Bool
	batch       messageBatch[M]
	wakeChannel chan struct{}
	_           [128]byte
}

// mailbox holds a worker's incoming and outgoing messages.
type mailbox[M any] struct {
	inbox          inbox[M]
	drained        messageBatch[M]
	outboxes       []messageBatch[M] // by worker
	activeOutboxes []int             // the outboxes that are not empty
	// minSendInstant is the minimum instant of the uncounted sends that may still be in transit.
	minSendInstant instant
	// inTransitCount is the number of counted messages sent, minus those received.
	inTransitCount           int64
	countedPhaseEnd          float64
	bodyBuffer, packetBuffer []byte
}

// getOutbox returns the batch to which a message for the given instant is about to be added.
func (w *worker[M]) getOutbox(owner int, at instant) *messageBatch[M] {
	out := w.activateOutbox(owner)
	if at.time < w.countedPhaseEnd {
		out.phaseMessageCount++
		w.inTransitCount++
	} else {
		w.minSendInstant = selectEarlier(w.minSendInstant, at)
	}
	return out
}

func (w *worker[M]) activateOutbox(owner int) *messageBatch[M] {
	out := &w.outboxes[owner]
	if out.isEmpty() {
		w.activeOutboxes = append(w.activeOutboxes, owner)
	}
	return out
}

func (w *worker[M]) flushOutboxes() {
	for _, owner := range w.activeOutboxes {
		if peer := w.kernel.getLocalWorker(owner); peer != nil {
			peer.receiveBatch(&w.outboxes[owner])
		} else {
			w.sendRemote(owner, &w.outboxes[owner])
		}
		w.outboxes[owner].clear()
	}
	w.activeOutboxes = w.activeOutboxes[:0]
}

// receiveBatch is called by other workers.
func (w *worker[M]) receiveBatch(p *messageBatch[M]) {
	in := &w.inbox
	in.mu.Lock()
	if in.batch.isEmpty() {
		in.batch, *p = *p, in.batch
	} else {
		in.batch.events = append(in.batch.events, p.events...)
		in.batch.antiMessages = append(in.batch.antiMessages, p.antiMessages...)
		in.batch.markers = append(in.batch.markers, p.markers...)
		in.batch.phaseMessageCount += p.phaseMessageCount
	}
	in.nonEmpty.Store(true)
	in.mu.Unlock()
	w.wake()
}

// drainInbox processes the received messages, and reports whether there were any.
func (w *worker[M]) drainInbox() bool {
	in := &w.inbox
	if !in.nonEmpty.Load() {
		return false
	}
	in.mu.Lock()
	in.batch, w.drained = w.drained, in.batch
	in.nonEmpty.Store(false)
	in.mu.Unlock()
	for i := range w.drained.events {
		w.enqueue(&w.drained.events[i])
	}
	for i := range w.drained.antiMessages {
		w.cancelEvent(&w.drained.antiMessages[i])
	}
	for _, m := range w.drained.markers {
		w.markerGVT.add(m)
	}
	w.inTransitCount -= w.drained.phaseMessageCount
	w.drained.clear()
	return true
}

// wake wakes a worker that sleeps.
func (w *worker[M]) wake() {
	if !w.inbox.sleeping.Load() || !w.inbox.sleeping.Swap(false) {
		return
	}
	if w.isFederationWorker() {
		w.kernel.federation.Wake()
	} else {
		syncutil.Signal(w.inbox.wakeChannel)
	}
}

// spinTimeout is how long an idle worker spins before it sleeps: several times the cost of waking it.
const spinTimeout = 200 * time.Microsecond

// waitForWork blocks until a message arrives or the GVT round state changes.
func (w *worker[M]) waitForWork() {
	hasWork := func() bool { return w.inbox.nonEmpty.Load() || w.kernel.sharedGVT.state.Load() != w.seenState }
	if w.kernel.federation == nil && w.spinBackoff.trySpin(func() bool { return w.spinUntil(hasWork) }) {
		return
	}
	w.inbox.sleeping.Store(true)
	switch {
	case hasWork():
	case w.isFederationWorker():
		w.callExchange(true)
	default:
		select {
		case <-w.inbox.wakeChannel:
		case <-w.kernel.ctx.Done():
		}
	}
	w.inbox.sleeping.Store(false)
}

func (w *worker[M]) spinUntil(hasWork func() bool) bool {
	for start := time.Now(); time.Since(start) < spinTimeout; {
		for range 64 {
			if hasWork() {
				return true
			}
		}
		if w.kernel.oversubscribed {
			runtime.Gosched()
		}
	}
	return false
}
