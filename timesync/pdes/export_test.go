package pdes

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// maxIterations is far more than any simulated run needs.
const maxIterations = 1_000_000

// RunInterleaved is Run on one goroutine. The random source decides which worker goes next, for how many events,
// and when the kernel switches between one worker and all.
func RunInterleaved[M any](model *Model[M], options Options, r *rand.Rand) (Result, error) {
	k, err := newKernel(model, options, nil)
	if err != nil {
		return Result{}, err
	}
	k.ctx, k.fail = context.WithCancelCause(context.Background())
	defer k.fail(nil)
	for _, w := range k.workers {
		w.runRecovering((*worker[M]).initializeLPs)
	}
	k.interleaveWorkers(r)
	k.releaseOutput()
	if k.ctx.Err() != nil {
		return Result{}, context.Cause(k.ctx)
	}
	sum, err := k.finalizeLPs()
	return Result{Committed: sum.processed, RolledBack: sum.rolledBack, Digest: fmt.Sprintf("%016x", sum.digest), Exhausted: sum.created == sum.processed}, err
}

// listWeightedWorkers lists some workers several times, so that they run ahead of the others.
func (k *kernel[M]) listWeightedWorkers(r *rand.Rand) (list []*worker[M]) {
	for _, w := range k.workers {
		list = append(list, slices.Repeat([]*worker[M]{w}, 1+r.IntN(2)*r.IntN(8))...)
	}
	return list
}

func (k *kernel[M]) interleaveWorkers(r *rand.Rand) {
	running, resizes := k.listWeightedWorkers(r), k.canUseSingleWorker() && r.IntN(2) == 0
	for iterations := 0; len(running) > 0 && k.ctx.Err() == nil; iterations++ {
		if resizes && r.IntN(16) == 0 && k.resizeWorkers(k.options.Workers+1-len(k.workers)) {
			running = k.listWeightedWorkers(r)
		}
		w := running[r.IntN(len(running))]
		w.batchSize = 1 << r.IntN(6)
		w.runRecovering(func(w *worker[M]) { w.runIteration() })
		running = slices.DeleteFunc(running, func(w *worker[M]) bool { return w.finished })
		if iterations == maxIterations {
			k.fail(errors.New("the run does not end"))
		}
	}
}
