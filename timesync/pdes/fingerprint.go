package pdes

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A model's parameters are variables that its handlers have captured, so only running the handlers reveals them.
// These limits keep that probe's time and memory small compared with those of a run that needs several kernels.
const (
	maxProbeLPs      = 1 << 12
	maxProbeEvents   = 1 << 12
	probeBatchEvents = 1 << 6 // between checks for cancellation
)

// computeFingerprint hashes all that the kernels of a run must agree on.
func (k *kernel[M]) computeFingerprint(ctx context.Context) uint64 {
	o, digest := k.options, xxhash.New()
	fmt.Fprintln(digest, reflect.TypeFor[M](), *k.layouts.event, k.model.Lookahead, k.model.Phases, o.Mode, o.Workers, o.Seed, o.Until, o.Window, o.MemoryBytes, k.kernelCount)
	_, _ = digest.Write(unsafe.Slice((*byte)(unsafe.Pointer(&k.locations[0])), len(k.locations)*int(unsafe.Sizeof(lpLocation{}))))
	for _, t := range k.model.types {
		fmt.Fprintln(digest, t.formatDeclaration())
	}
	fmt.Fprintln(digest, k.probeModel(ctx))
	return digest.Sum64()
}

// formatDeclaration leaves out Final, which cannot change what is committed.
func (d *declaredType[S, M]) formatDeclaration() string {
	return fmt.Sprint(d.getName(), reflect.TypeFor[S](), d.Count, d.Pinned, locateFunction(d.Init), locateFunction(d.Handle), locateFunction(d.Reverse))
}

// locateFunction returns a function's file name and line. Unlike a closure's symbol, these do not depend on inlining.
func locateFunction(function any) string {
	f := runtime.FuncForPC(reflect.ValueOf(function).Pointer())
	if f == nil {
		return "nil"
	}
	file, line := f.FileLine(f.Entry())
	return fmt.Sprintf("%s:%d", path.Base(file), line)
}

// probeModel runs the first events of a sample of the LPs in order, without Commit actions or Final,
// and hashes their events, sends and states. A failure only ends the probe; the real run reports it.
func (k *kernel[M]) probeModel(ctx context.Context) (hash uint64) {
	// The sample is on worker 1. Worker 0 never runs; it has the other LPs, and the pinned ones, which may perform I/O.
	probe := &kernel[M]{model: k.model, kernelCount: 2, firstWorker: 1, options: Options{
		Mode: Conservative, Workers: 1, Seed: k.options.Seed, Until: k.options.Until, Mapping: k.model.buildSampleMapping(),
	}}
	probe.createWorkers(1)
	probe.ctx, probe.fail = context.WithCancelCause(ctx)
	defer probe.fail(nil)
	probe.runOnEachWorker(func(w *worker[M]) {
		w.initializeLPs()
		w.batchSize, w.speculativeFrom = probeBatchEvents, instant{k.options.Until, 0}
		for stalled := false; !stalled && w.processed < maxProbeEvents && probe.ctx.Err() == nil; {
			_, stalled = w.runBatch()
		}
	})
	w := probe.workers[0]
	for _, events := range append(w.queue.listEventSlices(), w.outboxes[0].events) {
		for i := range events {
			hash += mixBits(k.layouts.event.hash(0, unsafe.Pointer(&events[i])))
		}
	}
	for slot, p := range w.processes {
		store, index := w.getStore(uint32(slot))
		hash += store.hashState(p.lp, index)
	}
	return hash + w.digest
}

// buildSampleMapping puts evenly spaced LPs, including the first of each type, on worker 1.
func (m *Model[M]) buildSampleMapping() Mapping {
	workers, spacing := make([]int32, m.count), (m.count+maxProbeLPs-1)/maxProbeLPs
	for _, t := range m.types {
		for i := 0; i < t.getGroup().Count; i += spacing {
			workers[t.getGroup().At(i)] = 1
		}
	}
	return Mapping{Workers: workers}
}
