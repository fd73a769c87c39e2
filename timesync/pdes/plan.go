package pdes

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/rtid/rtid/timesync/partition"
)

// Plan is a mapping that was made from a pilot run.
type Plan struct {
	Mapping Mapping `json:"-"`
	// Seconds is the wall-clock time of the pilot and the mapping.
	Seconds float64 `json:"seconds"`
	// Crossing is the share of the pilot's events that would have come from another worker.
	Crossing float64 `json:"crossing"`
	// Imbalance is the fraction by which the busiest worker's load exceeds its share: 0.03 is 3%.
	Imbalance float64 `json:"imbalance"`
	// Unbalanced gives the reason if Imbalance exceeds [partition.DefaultTolerance].
	Unbalanced string `json:"unbalanced,omitempty"`

	signature mappingSignature
}

// gcThresholdLPs is the LP count from which a pilot is long enough to justify a garbage collection.
const gcThresholdLPs = 1 << 16

// NewPlan runs a [Pilot], and places the LPs on federates, then on their workers, and then in KPs.
// Every federate that is given the same arguments gets the same mapping.
func NewPlan[M any](ctx context.Context, model *Model[M], options Options, federates int) (*Plan, error) {
	start := time.Now()
	signature, err := computeSignature(model, options, federates)
	if err != nil {
		return nil, err
	}
	graph, err := Pilot(ctx, model, options)
	if err != nil {
		return nil, err
	}
	if len(graph.Loads) >= gcThresholdLPs {
		runtime.GC() // otherwise the pilot's events would stay in memory during the run
	}
	p := &planner{ctx: ctx, Plan: Plan{Mapping: Mapping{make([]int32, model.count), make([]int32, model.count)}, signature: signature}}
	if err := p.computeMapping(graph, model.listPinnedLPs()); err != nil {
		return nil, err
	}
	p.Seconds = time.Since(start).Seconds()
	return &p.Plan, nil
}

// runWithAutoMap implements Options.AutoMap. The sequential mode needs no plan.
func runWithAutoMap[M any](ctx context.Context, model *Model[M], o Options, federates int, run func(Options) (Result, error)) (Result, error) {
	o.AutoMap = false
	if o.withDefaults(federates).Mode == Sequential {
		return run(o)
	}
	if o.Mapping.Workers != nil || o.Mapping.KPs != nil {
		return Result{}, errors.New("the options have both a Mapping and AutoMap")
	}
	plan, err := NewPlan(ctx, model, o, federates)
	if err != nil {
		return Result{}, err
	}
	o.Mapping = plan.Mapping
	result, err := run(o)
	if err == nil {
		result.Plan = plan
	}
	return result, err
}

func (m *Model[M]) listPinnedLPs() (lps []LP) {
	for _, t := range m.types {
		for i := 0; t.isPinned() && i < t.getGroup().Count; i++ {
			lps = append(lps, t.getGroup().At(i))
		}
	}
	return lps
}

type planner struct {
	Plan
	ctx             context.Context
	pinnedLP        int32 // the LP that represents all pinned LPs, or -1
	imbalanceReason string
}

// idleLoad is the load assumed for an LP that had no event in the pilot, but may have some later.
const idleLoad = 0.25

func (p *planner) computeMapping(graph partition.Graph, pinned []LP) error {
	all, events := partition.Subgraph{Graph: graph, Models: make([]int32, len(graph.Loads))}, 0.0
	for lp, load := range graph.Loads {
		all.Models[lp], graph.Loads[lp], events = int32(lp), max(load, idleLoad), events+load
	}
	all.Links = addAdjacencyLinks(graph)
	graph.Links = all.Links[:len(graph.Links)]
	p.mergePinnedLPs(all.Graph, pinned)
	levels := slices.DeleteFunc([]int{p.signature.federates, p.signature.workers}, func(parts int) bool { return parts == 1 })
	if err := p.partitionLPs(all, levels, 0, partition.DefaultTolerance/float64(len(levels))/1.01); err != nil {
		return err
	}
	for i, lp := range pinned {
		p.Mapping.Workers[lp], p.Mapping.KPs[lp] = 0, int32(maxKPs+i%maxKPs)
	}
	p.evaluateMapping(graph, events)
	return nil
}

// addAdjacencyLinks links each LP that had no partner in the pilot to the LPs with adjacent numbers, since models tend to
// number related LPs consecutively.
func addAdjacencyLinks(graph partition.Graph) []partition.Link {
	links, seen := graph.Links, make([]bool, len(graph.Loads))
	for _, l := range links {
		seen[l.A], seen[l.B] = true, true
	}
	for lp := int32(1); int(lp) < len(seen); lp++ {
		if !seen[lp-1] || !seen[lp] {
			links = append(links, partition.Link{A: lp - 1, B: lp, Weight: 1})
		}
	}
	return links
}

// mergePinnedLPs transfers the loads and links of all pinned LPs to the first, so that they are assigned as one vertex.
func (p *planner) mergePinnedLPs(graph partition.Graph, pinned []LP) {
	p.pinnedLP = -1
	if len(pinned) == 0 {
		return
	}
	p.pinnedLP = int32(pinned[0])
	merged := make([]bool, len(graph.Loads))
	for _, lp := range pinned[1:] {
		graph.Loads[p.pinnedLP] += graph.Loads[lp]
		graph.Loads[lp], merged[lp] = 0, true
	}
	for i := range graph.Links {
		for _, end := range []*int32{&graph.Links[i].A, &graph.Links[i].B} {
			if merged[*end] {
				*end = p.pinnedLP
			}
		}
	}
}

// partitionLPs partitions lps recursively, by each level in turn. partIndex is first a federate's number, and finally a worker's.
func (p *planner) partitionLPs(lps partition.Subgraph, levels []int, partIndex int, tolerance float64) error {
	if err := context.Cause(p.ctx); err != nil || len(lps.Models) == 0 {
		return err
	}
	if len(levels) == 0 {
		return p.assignWorker(lps, partIndex)
	}
	mapping, err := partition.Map(lps.Graph, partition.Options{Capacities: partition.Equal(min(levels[0], len(lps.Models))), Tolerance: tolerance})
	if unbalanced, ok := errors.AsType[*partition.BalanceError](err); ok {
		p.imbalanceReason = unbalanced.Reason
	} else if err != nil {
		return err
	}
	parts := lps.Split(mapping)
	if i, found := slices.BinarySearch(lps.Models, p.pinnedLP); found {
		parts[0], parts[mapping.Parts[i]] = parts[mapping.Parts[i]], parts[0]
	}
	for i, part := range parts {
		for j, model := range part.Models {
			part.Models[j] = lps.Models[model]
		}
		if err := p.partitionLPs(part, levels[1:], partIndex*levels[0]+i, tolerance); err != nil {
			return err
		}
	}
	return nil
}

// assignWorker assigns lps to a worker. LPs share a KP only if they would without a mapping, and are then grouped by their communication.
func (p *planner) assignWorker(lps partition.Subgraph, worker int) error {
	kps, err := partition.Group(lps.Graph, maxKPs)
	for i, kp := range kps {
		p.Mapping.Workers[lps.Models[i]], p.Mapping.KPs[lps.Models[i]] = int32(worker), kp
	}
	return err
}

func (p *planner) evaluateMapping(graph partition.Graph, events float64) {
	workers := p.signature.federates * p.signature.workers
	result := graph.Measure(p.Mapping.Workers, partition.Equal(workers))
	p.Crossing, p.Imbalance = result.Cut/max(events, 1), result.Imbalance
	switch {
	case p.Imbalance <= partition.DefaultTolerance:
	case p.imbalanceReason != "":
		p.Unbalanced = p.imbalanceReason
	default:
		p.Unbalanced = fmt.Sprintf("there are too few LPs for %d workers", workers)
	}
}
