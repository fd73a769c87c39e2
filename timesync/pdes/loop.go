package pdes

import (
	"fmt"
	"math"
	"time"
	"unsafe"
)

// gvtState is a worker's view of global progress.
type gvtState struct {
	started, finished bool
	// gvt covers only the model's events; committed also accounts for external input.
	gvt, committed instant
	// nextInstant is just after gvt: the events before it are also next in the sequential run.
	nextInstant    instant
	hook           hook
	latestExecuted instant
	inputBound     float64
	rounds         uint64

	seenState uint64
	markerGVT markerGVT
	reported  gvtReport
	// inputs counts the external changes. The last report reflects reportedInputs of them, and gvt reflects coveredInputs.
	inputs, reportedInputs, coveredInputs  uint64
	eventsSinceReport, historyHeadAtReport uint64
	overBudget                             bool
	spinBackoff                            spinBackoff
	lastProgressTime                       time.Time
}

// maxEventsPerRound bounds the events that a worker runs between GVT rounds, which bounds the delay of output and progress.
const maxEventsPerRound = 1 << 14

func (w *worker[M]) run() {
	for !w.finished && w.kernel.ctx.Err() == nil {
		if w.runIteration() {
			w.waitForWork()
		}
	}
	if w.kernel.federation != nil {
		w.waitForLocalWorkers()
	}
}

// runIteration runs a batch and exchanges messages and GVT state, without blocking. It reports whether the worker was idle.
func (w *worker[M]) runIteration() (idle bool) {
	executedCount, stalled := 0, true
	if !w.isAtPhaseBarrier() {
		executedCount, stalled = w.runBatch()
	}
	w.eventsSinceReport += uint64(executedCount)
	w.iterations++
	if w.isFederationWorker() {
		w.callExchange(false)
	}
	var progress bool
	if w.kernel.federation != nil || w.kernel.options.Mode == Phase {
		progress = w.stepMarkerGVT(w.needsRound(stalled), stalled)
	} else {
		progress = w.stepSharedGVT(w.needsRound(stalled))
	}
	w.runFossilCollection()
	return executedCount == 0 && !progress && !w.finished && (len(w.activeOutboxes) == 0 || w.isAtPhaseBarrier())
}

// needsRound is false for a worker whose report would be unchanged, so that a kernel that waits for input sends no markers.
func (w *worker[M]) needsRound(stalled bool) bool {
	if stalled {
		return w.eventsSinceReport > 0 || w.inputs != w.reportedInputs || w.getStatus() != w.reported
	}
	return w.eventsSinceReport >= maxEventsPerRound || int(w.history.head-w.historyHeadAtReport) > w.historyLimit/4 && !w.kernel.options.Check
}

func (w *worker[M]) getStatus() gvtReport {
	r := gvtReport{earliest: w.minSendInstant, inputBound: w.inputBound, latestExecuted: w.latestExecuted, inTransitCount: w.inTransitCount, bytes: int64(w.getMemoryBytes()), events: int64(w.created - w.processed)}
	if e := w.peekEvent(); e != nil {
		r.earliest = selectEarlier(r.earliest, e.getInstant())
	}
	if w.history.len() > 0 {
		r.latestExecuted = maxInstant
	}
	return r
}

func (w *worker[M]) makeReport() gvtReport {
	w.reported = w.getStatus()
	w.minSendInstant, w.eventsSinceReport, w.historyHeadAtReport, w.reportedInputs = maxInstant, 0, w.history.head, w.inputs
	return w.reported
}

// applyGVT applies the result of a round. The worker has drained its inbox since the round ended, so it holds every event
// that is now safe.
func (w *worker[M]) applyGVT(sum gvtReport) {
	k := w.kernel
	inputBound := instant{sum.inputBound, 0}
	end := selectEarlier(inputBound, instant{k.options.Until, 0})
	w.rounds++
	w.gvt, w.committed, w.coveredInputs = sum.earliest, selectLater(w.committed, selectEarlier(sum.earliest, inputBound)), w.reportedInputs
	w.finished = w.committed.time >= k.options.Until
	w.nextInstant = selectEarlier(instant{w.gvt.time, w.gvt.depth + 1}, end)
	w.safe = selectLater(w.safe, selectLater(w.nextInstant, selectEarlier(instant{w.gvt.time + k.lookahead, 0}, end)))
	w.overBudget = k.options.MemoryBytes > 0 && sum.bytes > int64(k.options.MemoryBytes)
	w.speculativeFrom, w.speculationLimit = w.safe, min(k.getSpeculationLimit(w.committed.time), k.options.Until)
	if k.options.Mode == Phase {
		w.countedPhaseEnd = w.speculationLimit
	}
	w.adjust(w.processed+w.rolledBack, w.rolledBack, k.options.Mode == Optimistic)
	if w.overBudget {
		w.rollBackToGVT()
	}
	w.publishCommitted()
	w.checkMemoryBudget(sum)
	k.intervalTimer.checkDeadline()
}

// getSpeculationLimit returns the time up to which the mode runs events speculatively.
func (k *kernel[M]) getSpeculationLimit(gvt float64) float64 {
	switch k.options.Mode {
	case Optimistic:
		return infinity
	case Window:
		return gvt + k.options.Window
	case Phase:
		return k.model.getPhaseEnd(gvt)
	}
	return minInstant.time
}

// publishCommitted releases the committed actions and reports progress.
func (w *worker[M]) publishCommitted() {
	k := w.kernel
	if w.shouldRetireContext() {
		w.retireContext()
	}
	if k.output.used.Load() {
		w.hook = inAction
		w.actions = k.output.releaseActions(w.id-k.firstWorker, w.actions, w.committed)
	}
	now := min(w.committed.time, k.options.Until)
	if k.options.Progress != nil && w.id == k.firstWorker && !math.IsInf(now, 0) && time.Since(w.lastProgressTime) > 100*time.Millisecond {
		w.lastProgressTime, w.hook = time.Now(), inProgress
		k.options.Progress(now)
	}
	w.hook = ""
}

// checkMemoryBudget fails only if the workers' state is exactly a state of the sequential run.
func (w *worker[M]) checkMemoryBudget(sum gvtReport) {
	needed := sum.events * int64(unsafe.Sizeof(event[M]{}))
	if budget := w.kernel.options.MemoryBytes; w.overBudget && sum.latestExecuted.isBefore(sum.earliest) && needed > int64(budget) && !w.finished {
		panic(fatalError{fmt.Errorf("at time %v the model has %d pending events, which need %d bytes; the memory budget is %d", sum.earliest.time, sum.events, needed, budget)})
	}
}

// runFossilCollection frees committed history, enforces the memory budget, and ends the run at a failure that would commit.
func (w *worker[M]) runFossilCollection() {
	bytes := w.getMemoryBytes()
	w.peakBytes = max(w.peakBytes, uint64(bytes))
	if budget := w.kernel.options.MemoryBytes; w.overBudget || budget > 0 && bytes > budget {
		w.speculativeFrom, w.speculationLimit = w.nextInstant, minInstant.time
	}
	if w.history.len() == 0 && w.failure == nil {
		return
	}
	first := w.peekEvent()
	if first == nil {
		w.history.collectFossils(w.safe)
		return
	}
	// A straggler that is still queued can roll back events that are otherwise safe.
	w.history.collectFossils(selectEarlier(w.safe, first.getInstant()))
	if w.failure != nil && w.failure.blocksEvent(&first.eventKey) && w.failure.getInstant().isBefore(w.nextInstant) {
		panic(fatalError{w.failure.err})
	}
}

func (w *worker[M]) getMemoryBytes() int {
	h := &w.history
	return w.queue.len*int(unsafe.Sizeof(event[M]{})) + w.stringBytes + h.len()*w.kernel.recordBytes + int(h.childHead-h.childTail)*int(unsafe.Sizeof(sentEvent{}))
}
