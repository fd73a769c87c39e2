package pdes

import "sync/atomic"

// gvtReport is a worker's contribution to a GVT round, or the reduction of all contributions.
type gvtReport struct {
	// earliest is the minimum instant of the unprocessed and in-transit events. In the reduction it is GVT.
	earliest instant
	// inputBound is the earliest time at which external input may still arrive.
	inputBound float64
	// latestExecuted is the instant of the latest executed event, or maxInstant while any event could be rolled back.
	latestExecuted instant
	inTransitCount int64
	// bytes is the memory in use, and events is the number of pending events if none is rolled back.
	bytes, events int64
}

var emptyReport = gvtReport{earliest: maxInstant, inputBound: infinity, latestExecuted: minInstant}

func (r gvtReport) combine(other gvtReport) gvtReport {
	return gvtReport{
		selectEarlier(r.earliest, other.earliest), min(r.inputBound, other.inputBound), selectLater(r.latestExecuted, other.latestExecuted),
		r.inTransitCount + other.inTransitCount, r.bytes + other.bytes, r.events + other.events,
	}
}

// sharedGVT computes GVT in shared memory, after Fujimoto and Hybinette. Any worker can start a round, each worker reports
// after draining its inbox, and no worker blocks. A worker reads state after it sends. So either a message was sent before
// the round began, and its receiver finds it, or its sender reports it.
type sharedGVT struct {
	_ [128]byte
	// state is twice the number of finished rounds, plus one during a round.
	state         atomic.Uint64
	sum           gvtReport
	_             [128]byte
	reportCount   atomic.Int64
	workerReports []paddedReport
}

type paddedReport struct {
	gvtReport
	_ [64]byte
}

// stepSharedGVT advances the shared-memory GVT protocol between two batches. It reports whether the worker made progress.
func (w *worker[M]) stepSharedGVT(requested bool) bool {
	c := &w.kernel.sharedGVT
	w.flushOutboxes()
	state := c.state.Load()
	started := state%2 == 0 && requested && c.state.CompareAndSwap(state, state+1)
	if started {
		state++
		w.kernel.wakeAllWorkers()
	}
	finished, due := state/2 > w.seenState/2, state%2 == 1 && state != w.seenState
	w.seenState = state
	if !due {
		w.minSendInstant = maxInstant
	}
	received := w.drainInbox()
	if finished {
		w.applyGVT(c.sum)
	}
	if due && !w.finished {
		w.flushOutboxes()
		w.submitReport(w.makeReport())
	}
	return received || finished || due
}

func (w *worker[M]) submitReport(r gvtReport) {
	c := &w.kernel.sharedGVT
	c.workerReports[w.id].gvtReport = r
	if c.reportCount.Add(1)%int64(len(c.workerReports)) != 0 {
		return
	}
	sum := emptyReport
	for i := range c.workerReports {
		sum = sum.combine(c.workerReports[i].gvtReport)
	}
	c.sum = sum
	c.state.Add(1)
	w.kernel.wakeAllWorkers()
}
