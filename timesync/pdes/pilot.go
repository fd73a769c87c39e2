package pdes

import (
	"context"

	"github.com/rtid/rtid/timesync/partition"
)

// A pilot runs pilotEventsPerLP for each LP, within these bounds. The upper bound limits its memory, at 16 bytes an event.
const (
	pilotEventsPerLP         = 64
	minPilotEvents           = 1 << 14
	maxPilotEvents           = 1 << 22
	pilotCancelCheckInterval = 1 << 10 // events between checks for cancellation
)

// Pilot runs the start of a model sequentially, and returns the communication graph, with each LP's count of events as its load.
// It runs no Commit action and no Final. Of the options, only Seed, Until and MemoryBytes count.
//
// If the model fails, the pilot ends without an error: the real run commits the earlier events and reports the failure.
func Pilot[M any](ctx context.Context, model *Model[M], options Options) (partition.Graph, error) {
	k, err := newKernel(model, Options{Mode: Sequential, Seed: options.Seed, Until: options.Until, MemoryBytes: options.MemoryBytes}, nil)
	if err != nil {
		return partition.Graph{}, err
	}
	k.ctx, k.fail = context.WithCancelCause(ctx)
	defer k.fail(nil)
	graph := partition.Graph{Loads: make([]float64, model.count)}
	k.workers[0].runRecovering(func(w *worker[M]) {
		w.initializeLPs()
		w.recordTraffic(&graph, min(max(pilotEventsPerLP*model.count, minPilotEvents), maxPilotEvents))
	})
	return graph, context.Cause(ctx)
}

// recordTraffic runs batches of one event, so that the worker's loop needs no special case for a pilot.
func (w *worker[M]) recordTraffic(graph *partition.Graph, events int) {
	w.batchSize, w.speculativeFrom = 1, instant{w.kernel.options.Until, 0}
	graph.Links = make([]partition.Link, 0, events)
	for i := range events {
		w.actions = w.actions[:0]
		if i%pilotCancelCheckInterval == 0 && w.kernel.ctx.Err() != nil || w.queue.len > w.maxEvents {
			return
		}
		if _, stalled := w.runBatch(); stalled {
			return
		}
		recordEvent(graph, w.context.event.sender, w.context.process.lp)
	}
	// In a model with many events at once, most of what the pilot sent is still pending.
	for _, pending := range w.queue.listEventSlices() {
		for i := range pending {
			e := &pending[i]
			if to := LP(e.slot); e.sender >= 0 && e.sender != to && e.time < w.kernel.options.Until && len(graph.Links) < events {
				recordEvent(graph, e.sender, to) // on one worker, slots are LPs
			}
		}
	}
}

func recordEvent(graph *partition.Graph, from, to LP) {
	graph.Loads[to]++
	if from >= 0 && from != to {
		graph.Links = append(graph.Links, partition.Link{A: int32(from), B: int32(to), Weight: 1})
	}
}
