package pdes

import (
	"context"
	"slices"
	"time"
)

const (
	// Measurement intervals grow while the current worker count outperforms the trials of the other count between them.
	firstInterval, maxInterval = 5 * time.Millisecond, 2 * time.Second
	intervalGrowth             = 8
	// One worker must be faster than all workers by this factor, because a short trial tends to underestimate the speed of all.
	singleWorkerMargin = 1.15
	// Workers that run this many events per iteration have little synchronization overhead.
	efficientIterationEvents = 64
	// An interval must run this many events for each LP and event that a trial would migrate.
	minEventsPerMigration = 16
)

// canUseSingleWorker reports whether the kernel may switch from all workers to one, if one proves faster.
func (k *kernel[M]) canUseSingleWorker() bool {
	o := k.options
	return o.Mode == Optimistic && o.Workers > 1 && !o.KeepWorkers && o.MemoryBytes == 0 && k.federation == nil &&
		!slices.ContainsFunc(k.model.types, lpType[M].needsAllWorkers)
}

// runAdaptively runs on all workers or on one, whichever was faster in the last trial.
func (k *kernel[M]) runAdaptively() {
	fullWorkerCount := len(k.workers)
	k.runFor(firstInterval)
	for duration := firstInterval; !k.isFinished(); duration = min(duration*intervalGrowth, maxInterval) {
		baseline, workers := k.runFor(duration), len(k.workers)
		if !k.shouldRunTrial(baseline) || !k.resizeWorkers(fullWorkerCount+1-workers) {
			continue
		}
		if k.runTrial(max(duration/intervalGrowth/intervalGrowth, firstInterval/2)).getScore() > baseline.getScore() {
			duration = firstInterval
		} else {
			k.resizeWorkers(workers)
		}
	}
}

// runTrial excludes a warm-up period for several workers, whose threads often share a core at first.
func (k *kernel[M]) runTrial(duration time.Duration) intervalStats {
	if len(k.workers) > 1 {
		k.runFor(firstInterval)
	}
	return k.runFor(duration)
}

func (k *kernel[M]) isFinished() bool {
	return k.ctx.Err() != nil || !slices.ContainsFunc(k.workers, func(w *worker[M]) bool { return !w.finished })
}

// intervalStats describes one measurement interval. events is negative if more events were rolled back than executed.
type intervalStats struct {
	events, iterations int64
	elapsed            time.Duration
	singleWorker       bool
}

func (s intervalStats) getScore() float64 {
	rate := float64(s.events) / s.elapsed.Seconds()
	if s.singleWorker {
		return rate / singleWorkerMargin
	}
	return rate
}

// intervalTimer ends a measurement interval.
type intervalTimer struct {
	deadline time.Time
	stop     context.CancelFunc
}

// checkDeadline is called at each round, because the runtime fires timers late while all its processors are busy.
func (s *intervalTimer) checkDeadline() {
	if s.stop != nil && time.Until(s.deadline) < 0 {
		s.stop()
	}
}

func (k *kernel[M]) runFor(duration time.Duration) intervalStats {
	parent, before, start := k.ctx, k.sumTotals(), time.Now()
	ctx, cancel := context.WithTimeout(parent, duration)
	defer cancel()
	k.ctx, k.intervalTimer = ctx, intervalTimer{start.Add(duration), cancel}
	k.runOnEachWorker((*worker[M]).run)
	k.ctx = parent
	after := k.sumTotals()
	return intervalStats{int64(after.processed - before.processed), int64(after.iterations - before.iterations), time.Since(start), len(k.workers) == 1}
}

func (k *kernel[M]) shouldRunTrial(s intervalStats) bool {
	if len(k.workers) > 1 && k.shallowClone.Load() != nil {
		return true // without speculation, several workers may never run enough events for the test below
	}
	migrationCount := len(k.locations)
	for _, w := range k.workers {
		migrationCount += w.queue.len
	}
	return s.events/minEventsPerMigration > int64(migrationCount) && (len(k.workers) == 1 || s.events < efficientIterationEvents*s.iterations)
}
