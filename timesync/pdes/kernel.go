package pdes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// kernel is one process's share of a run.
type kernel[M any] struct {
	model   *Model[M]
	options Options
	ctx     context.Context
	fail    context.CancelCauseFunc

	locations      []lpLocation
	workers        []*worker[M]
	firstWorker    int
	kernelCount    int
	lookahead      float64 // events less than this far past GVT are safe
	recordBytes    int
	oversubscribed bool // there are more workers than processors

	// retiredTotals sums the totals of the workers that [kernel.resizeWorkers] has replaced.
	retiredTotals totals
	retiredRounds uint64
	intervalTimer intervalTimer
	// originalStores holds, by worker, the stores from before the first resizeWorkers.
	originalStores [][]storeRange[M]
	// shallowClone describes the first reference that a clone shared with its state, if any.
	shallowClone atomic.Value

	sharedGVT sharedGVT
	output    commitQueue[M]
	kernelLink[M]
}

// Run runs a model to its end. If ctx ends first, it returns the cause.
func Run[M any](ctx context.Context, model *Model[M], options Options) (Result, error) {
	if options.AutoMap {
		return runWithAutoMap(ctx, model, options, 1, func(o Options) (Result, error) { return Run(ctx, model, o) })
	}
	k, err := newKernel(model, options, nil)
	if err != nil {
		return Result{}, err
	}
	result, err := k.run(ctx)
	if !errors.Is(err, errIrreversible) {
		return result, err
	}
	// The sequential run repeats the same actions in the same order, and never speculates.
	done := k.output.executedCount
	options.Mode = Sequential
	if k, err = newKernel(model, options, nil); err != nil {
		return Result{}, err
	}
	k.output.skipCount = done
	return k.run(ctx)
}

func newKernel[M any](model *Model[M], options Options, federation Federation[M]) (*kernel[M], error) {
	rank, kernelCount := 0, 1
	if federation != nil {
		rank, kernelCount = federation.Rank()
	}
	if rank < 0 || rank >= kernelCount {
		return nil, fmt.Errorf("there is no kernel %d among %d", rank, kernelCount)
	}
	options = options.withDefaults(kernelCount)
	if err := validate(model, options, kernelCount); err != nil {
		return nil, err
	}
	k := &kernel[M]{
		model: model, options: options, kernelCount: kernelCount, firstWorker: rank * options.Workers,
		recordBytes: int(unsafe.Sizeof(historyRecord[M]{})),
	}
	for _, t := range model.types {
		k.recordBytes += t.getSavedBytes()
	}
	k.createWorkers(options.Workers)
	k.connect(federation)
	return k, nil
}

func (k *kernel[M]) getLocalWorker(id int) *worker[M] {
	if i := id - k.firstWorker; i >= 0 && i < len(k.workers) {
		return k.workers[i]
	}
	return nil
}

func (k *kernel[M]) wakeAllWorkers() {
	for _, w := range k.workers {
		w.wake()
	}
}

func (k *kernel[M]) run(ctx context.Context) (Result, error) {
	k.ctx, k.fail = context.WithCancelCause(ctx)
	defer k.fail(nil)
	k.runOnEachWorker((*worker[M]).initializeLPs)
	start := time.Now()
	if k.canUseSingleWorker() {
		k.runAdaptively()
	} else {
		k.runOnEachWorker((*worker[M]).run)
	}
	seconds := time.Since(start).Seconds()
	k.releaseOutput()
	var sum totals
	err := context.Cause(k.ctx)
	if err == nil {
		sum, err = k.finalizeLPs()
	}
	if sum, err = k.exchangeResults(sum, err); err != nil {
		return Result{}, err
	}
	shallowClone, _ := k.shallowClone.Load().(string)
	return Result{
		Committed: sum.processed, RolledBack: sum.rolledBack, Seconds: seconds, Digest: fmt.Sprintf("%016x", sum.digest),
		Exhausted: sum.created == sum.processed, Rounds: k.retiredRounds + k.workers[0].rounds, PeakBytes: sum.peakBytes, Alone: sum.singleWorkerEvents,
		ShallowClone: shallowClone,
	}, nil
}

func (k *kernel[M]) runOnEachWorker(work func(*worker[M])) {
	var waitGroup sync.WaitGroup
	for _, w := range k.workers {
		waitGroup.Go(func() { w.runRecovering(work) })
	}
	waitGroup.Wait()
}

// runRecovering calls work, and fails the run if work panics or exits its goroutine.
func (w *worker[M]) runRecovering(work func(*worker[M])) {
	returned := false
	defer func() {
		if cause := recover(); cause != nil {
			w.kernel.fail(w.describePanic(cause))
		} else if !returned {
			w.kernel.fail(errGoexit)
		}
	}()
	work(w)
	returned = true
}

// releaseOutput runs the remaining committed actions, however the run ended.
func (k *kernel[M]) releaseOutput() {
	committed := minInstant
	for _, w := range k.workers {
		if w.hook == inAction {
			return
		}
		committed = selectLater(committed, w.committed)
	}
	for _, w := range k.workers {
		w.committed = committed
		w.runRecovering((*worker[M]).publishCommitted)
	}
}

func (k *kernel[M]) finalizeLPs() (sum totals, err error) {
	var w *worker[M]
	sum = k.sumTotals()
	defer func() {
		if cause := recover(); cause != nil {
			err = w.describePanic(cause)
		}
	}()
	for lp, location := range k.locations {
		w = k.getLocalWorker(int(location.worker))
		if w != nil {
			w.hook, w.context.process = inFinal, &w.processes[location.slot]
			store, index := w.getStore(location.slot)
			sum.digest += store.hashState(LP(lp), index)
			store.callFinal(LP(lp), index)
		}
	}
	return sum, nil
}

func (k *kernel[M]) sumTotals() (sum totals) {
	for _, w := range k.workers {
		sum.add(w.totals)
	}
	if len(k.workers) < k.options.Workers {
		sum.singleWorkerEvents = sum.processed
	}
	peak := max(sum.peakBytes, k.retiredTotals.peakBytes)
	sum.add(k.retiredTotals)
	sum.peakBytes = peak
	return sum
}

func (t *totals) add(o totals) {
	*t = totals{
		t.processed + o.processed, t.created + o.created, t.rolledBack + o.rolledBack,
		t.digest + o.digest, t.peakBytes + o.peakBytes, t.iterations + o.iterations, t.singleWorkerEvents + o.singleWorkerEvents,
	}
}
