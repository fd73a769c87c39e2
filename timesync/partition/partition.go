// Package partition maps models to processors, so that each processor's load is in
// proportion to its capacity and little is exchanged between processors.
//
// The models are ordered in a ring by a genetic search and an ant colony; the ring is cut
// and its segments are assigned. A large graph is coarsened first, and refined while uncoarsening.
// The result depends only on the graph and the options.
package partition

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	// DefaultTolerance is the usual value of [Options.Tolerance].
	DefaultTolerance = 0.03
	// MaxParts bounds the parts of a mapping.
	MaxParts = 1 << 14
	// MaxRing is the maximum number of models that are ordered in one ring without coarsening.
	MaxRing = 256
)

// Options describes the parts to map a graph to.
type Options struct {
	// Capacities holds the speed of each part's processor, in any unit. See [Equal].
	Capacities []float64
	// Tolerance is how far a part's load may lie above its share: 0.03 is 3%.
	Tolerance float64
	// Threshold is the weakest interaction at which the ring of up to [MaxRing] models is not cut at once.
	Threshold float64
	Seed      uint64
}

// Equal returns the capacities of equal processors.
func Equal(parts int) []float64 { return slices.Repeat([]float64{1}, parts) }

// Result is a mapping.
type Result struct {
	// Parts holds each model's part.
	Parts []int32
	// Cut is the weight of the links between parts.
	Cut float64
	// Loads holds each part's load.
	Loads []float64
	// Imbalance is how far the fullest part lies above its share: 0.03 is 3%.
	Imbalance float64
	// Clusters holds the segments of the ring, in order, before any was cut for its load. It is nil above [MaxRing] models.
	Clusters [][]int32
}

// BalanceError reports why a mapping is not within the tolerance.
type BalanceError struct {
	Tolerance, Imbalance float64
	Reason               string
}

func (e *BalanceError) Error() string {
	return fmt.Sprintf("the imbalance is %.4g%%, above the tolerance of %.4g%%: %s", 100*e.Imbalance, 100*e.Tolerance, e.Reason)
}

// Map gives each model a part. With a [*BalanceError] it still returns the most even mapping that it found.
func Map(graph Graph, options Options) (Result, error) {
	if err := graph.validate(); err != nil {
		return Result{}, err
	}
	if err := options.validate(len(graph.Loads)); err != nil {
		return Result{}, err
	}
	m := mapper{graph: graph.compile(), Options: options, random: random(options.Seed)}
	p, failureReason := m.run()
	result := graph.Measure(p.listParts(), options.Capacities)
	result.Clusters = m.clusters
	if result.Imbalance > options.Tolerance+roundingTolerance {
		return result, &BalanceError{options.Tolerance, result.Imbalance, cmp.Or(failureReason, "the loads are too far apart to be weighed exactly")}
	}
	return result, nil
}

func (o Options) validate(models int) error {
	switch parts := len(o.Capacities); {
	case parts < 1 || parts > MaxParts:
		return fmt.Errorf("%d parts is not from 1 to %d", parts, MaxParts)
	case parts > models:
		return fmt.Errorf("%d parts are more than the %d models", parts, models)
	case !isAmount(o.Tolerance):
		return fmt.Errorf("the tolerance is %v, not zero or more", o.Tolerance)
	case !isAmount(o.Threshold):
		return fmt.Errorf("the threshold is %v, not zero or more", o.Threshold)
	}
	for part, capacity := range o.Capacities {
		if !isAmount(capacity) || capacity < 1/MaxAmount {
			return fmt.Errorf("the capacity of part %d is %v, not a positive number", part, capacity)
		}
	}
	return nil
}

type mapper struct {
	*graph
	Options
	random   random
	ring     []int32
	clusters [][]int32
}

func (m *mapper) run() (p *placement, failureReason string) {
	if m.size() <= MaxRing {
		m.ring = m.findRing(fullSearch, &m.random)
		m.clusters = m.cutRing(m.ring, m.getScaledThreshold())
	}
	p = m.mapWithTolerance(m.Tolerance)
	if p.getExcessLoad() > 0 {
		failureReason = p.packVertices()
		tolerance := m.Tolerance
		if failureReason != "" {
			tolerance = p.findMinTolerance(m.Capacities, m.Tolerance)
			p.balanceConstraint = newBalanceConstraint(m.total, m.Capacities, tolerance)
		}
		p.refine(&m.random)
		if again := m.mapWithTolerance(tolerance); again.isBetterThan(p) {
			p = again
		}
	}
	p.fillEmptyParts()
	return p, failureReason
}

// getScaledThreshold is a little low, so that rounding cannot put a link of exactly that weight below it.
func (m *mapper) getScaledThreshold() int32 {
	return int32(min(math.Ceil(m.Threshold*m.unit*(1-1e-5)), math.MaxInt32))
}

// smallGraphTries is how many more mappings are tried where all the models fit in one ring.
const smallGraphTries = 8

func (m *mapper) mapWithTolerance(tolerance float64) *placement {
	t := newBalanceConstraint(m.total, m.Capacities, tolerance)
	if len(t.shares) == 1 {
		return m.newPlacement(make([]int32, m.size()), nil, t)
	}
	if m.ring == nil {
		return m.selectBest(m.countPartitionTries(len(t.shares)), &m.random, func(r *random) *placement { return m.partitionKWay(t, r) })
	}
	fromRing := m.partitionRing(m.ring, m.getScaledThreshold(), t, &m.random).packAndRefine(&m.random)
	if other := m.selectBest(smallGraphTries, &m.random, func(r *random) *placement { return m.partitionKWay(t, r).packAndRefine(r) }); other.isBetterThan(fromRing) {
		return other.runIteratedLocalSearch(&m.random)
	}
	return fromRing.runIteratedLocalSearch(&m.random)
}

func (p *placement) packAndRefine(r *random) *placement {
	if p.getExcessLoad() > 0 && p.packVertices() == "" {
		p.refine(r)
	}
	return p
}

// Measure returns the cut, loads and imbalance of any mapping: for each model, an index of capacities.
func (g Graph) Measure(parts []int32, capacities []float64) Result {
	r := Result{Parts: parts, Loads: make([]float64, len(capacities))}
	for v, part := range parts {
		r.Loads[part] += g.Loads[v]
	}
	for _, l := range g.Links {
		if parts[l.A] != parts[l.B] {
			r.Cut += l.Weight
		}
	}
	r.Imbalance = computeImbalance(r.Loads, capacities)
	return r
}

func computeImbalance[T int64 | float64](loads []T, capacities []float64) (worst float64) {
	total, capacity := float64(sumValues(loads)), sumValues(capacities)
	for part, load := range loads {
		if load > 0 {
			worst = max(worst, float64(load)/(total*(capacities[part]/capacity))-1)
		}
	}
	return worst
}
