package pdes

const (
	// maxHistoryLen bounds the events that a worker may have to roll back, which keeps them in its cache.
	maxHistoryLen = 1 << 11
	minHistoryLen = 32
	// A worker polls its inbox after a batch of events.
	minBatchSize, maxBatchSize = 8, 256
	// The throttle is adjusted after this many events, by the fraction of them that was rolled back.
	adjustmentIntervalEvents                                   = 4096
	lowRollbackRatio, moderateRollbackRatio, highRollbackRatio = 0.015, 0.04, 0.2
)

// throttle limits optimism adaptively. It reduces the batch size first, because smaller batches prevent stragglers without
// making any worker wait for GVT.
type throttle struct {
	historyLimit, batchSize    int
	capacity                   int
	executedCount, undoneCount uint64 // at the last adjustment
}

// adjust takes the total counts of executed and rolled-back events. It reduces historyLimit only if mayLimitHistory is set.
func (t *throttle) adjust(executedCount, undoneCount uint64, mayLimitHistory bool) {
	if executedCount-t.executedCount < adjustmentIntervalEvents {
		return
	}
	rollbackRatio := float64(undoneCount-t.undoneCount) / float64(executedCount-t.executedCount)
	t.executedCount, t.undoneCount = executedCount, undoneCount
	switch {
	case rollbackRatio > highRollbackRatio && t.batchSize == minBatchSize && mayLimitHistory:
		t.historyLimit = min(max(t.historyLimit/2, minHistoryLen), t.capacity)
	case rollbackRatio > highRollbackRatio:
		t.batchSize = max(t.batchSize/4, minBatchSize)
	case rollbackRatio < moderateRollbackRatio && t.historyLimit < t.capacity:
		t.historyLimit = min(t.historyLimit*3/2, t.capacity)
	case rollbackRatio > moderateRollbackRatio:
		t.batchSize = max(t.batchSize*3/4, minBatchSize)
	case rollbackRatio < lowRollbackRatio:
		t.batchSize = min(t.batchSize*5/4, maxBatchSize)
	}
}
