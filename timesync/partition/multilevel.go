package partition

import (
	"math/bits"
	"slices"
)

const (
	// The coarsest graph for recursive bisection has at least verticesPerPart for each part, and up to maxCoarsestVertices if that is cheap.
	verticesPerPart     = 45
	maxCoarsestVertices = 1 << 12
	// ringVertices is the size of the graph on which a bisection starts with a ring.
	ringVertices = 24
	// bisectionTries is the number of tries of each bisection. A whole partitioning is tried smallPartCount/parts times.
	bisectionTries = 4
	smallPartCount = 8
	// maxTryArcs bounds the arcs that the tries of one step visit in total.
	maxTryArcs = 1 << 21
)

// partitionMultilevel coarsens g to goal vertices, calls start for the initial partition, and refines while uncoarsening.
func (g *graph) partitionMultilevel(t balanceConstraint, goal int, r *random, start func(*graph, balanceConstraint) *placement) *placement {
	coarse, ok := g.coarsen(goal, r)
	if !ok {
		return start(g, t)
	}
	p := coarse.partitionMultilevel(t.relaxLimits(coarse.graph), goal, r, start)
	p = g.newPlacement(project(coarse.clusterOf, p.listParts()), project(coarse.clusterOf, p.listInterior()), t)
	p.refine(r)
	return p
}

// relaxLimits gives each part spare capacity for two average vertices of g, without which no vertex could move.
func (t balanceConstraint) relaxLimits(g *graph) balanceConstraint {
	limits := slices.Clone(t.limits)
	for part, share := range t.shares {
		limits[part] = max(limits[part], share+2*g.total/int64(g.size()))
	}
	return balanceConstraint{t.shares, limits}
}

// countPartitionTries returns more than one where a few cuts decide the result, and coarsening again costs little.
func (g *graph) countPartitionTries(parts int) int {
	if parts <= smallPartCount && len(g.arcs) < maxTryArcs/16 {
		return 2
	}
	return 1
}

// partitionKWay partitions a graph of any size.
func (g *graph) partitionKWay(t balanceConstraint, r *random) *placement {
	k := len(t.shares)
	tries := smallPartCount / k / g.countPartitionTries(k)
	goal := max(verticesPerPart*k, min(g.size()/(40*bits.Len(uint(k-1))), maxCoarsestVertices))
	return g.partitionMultilevel(t, goal, r, func(g *graph, t balanceConstraint) *placement {
		return g.selectBest(tries, r, func(r *random) *placement {
			p := g.newPlacement(g.bisectRecursively(t, r), nil, t)
			p.refine(r)
			return p
		})
	})
}

// bisectRecursively bisects the graph, and each half again, until there is a subgraph for each part.
func (g *graph) bisectRecursively(t balanceConstraint, r *random) []int32 {
	k := len(t.shares)
	if k == 1 || g.size() == 0 {
		return make([]int32, g.size())
	}
	halves := [2]balanceConstraint{{t.shares[:k/2], t.limits[:k/2]}, {t.shares[k/2:], t.limits[k/2:]}}
	sides, parts := g.bisect(halves, r).listParts(), make([]int32, g.size())
	runInParallel(2, r, func(side int, r *random) {
		sub, members := g.extractSubgraph(sides, int32(side))
		for i, part := range sub.bisectRecursively(halves[side], r) {
			parts[members[i]] = part + int32(side*(k/2))
		}
	})
	return parts
}

// bisect uses only a fraction of the tolerance, because the imbalances of later bisections accumulate.
func (g *graph) bisect(halves [2]balanceConstraint, r *random) *placement {
	shares := []float64{float64(sumValues(halves[0].shares) + 1), float64(sumValues(halves[1].shares) + 1)}
	tolerance := float64(sumValues(halves[0].limits)+sumValues(halves[1].limits))/sumValues(shares) - 1
	depth := bits.Len(uint(2*len(halves[1].shares) - 1))
	t := newBalanceConstraint(g.total, shares, max(0, tolerance)/float64(depth))
	return g.selectBest(bisectionTries, r, func(r *random) *placement {
		return g.partitionMultilevel(t, ringVertices, r, func(g *graph, t balanceConstraint) *placement {
			return g.partitionRing(g.findRing(briefSearch, r), 0, t, r)
		})
	})
}

func (g *graph) selectBest(tries int, r *random, try func(*random) *placement) *placement {
	tries = max(1, min(tries, maxTryArcs/(len(g.arcs)+1)))
	results := make([]*placement, tries)
	runInParallel(tries, r, func(i int, r *random) { results[i] = try(r) })
	best := results[0]
	for _, p := range results[1:] {
		if p.isBetterThan(best) {
			best = p
		}
	}
	return best
}
