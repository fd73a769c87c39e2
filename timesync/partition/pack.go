package partition

import (
	"cmp"
	"fmt"
	"slices"
)

// maxPackingSteps bounds a search for a packing, in parts examined.
const maxPackingSteps = 1 << 21

// packing is an exhaustive bin-packing search for the heavy vertices. The other vertices are light enough that they always fit.
type packing struct {
	*placement
	heavy        []int32 // the heaviest first
	chosen       []int32
	freeCapacity []int64 // by part
	steps        int
	maxDepth     int // the maximum number of heavy vertices that were assigned at once
}

// packVertices brings the placement within its limits, with few moves, or returns the reason why it cannot.
func (p *placement) packVertices() (failureReason string) {
	slack := sumValues(p.limits) - p.total
	if slack < 0 {
		return fmt.Sprintf("whole models cannot be dealt out that evenly to %d parts", len(p.limits))
	}
	s := packing{placement: p, freeCapacity: slices.Clone(p.limits)}
	for v, load := range p.loads {
		if load-1 > slack/int64(len(p.limits)) {
			s.heavy = append(s.heavy, int32(v))
		}
	}
	slices.SortStableFunc(s.heavy, func(a, b int32) int { return cmp.Compare(p.loads[b], p.loads[a]) })
	s.chosen = make([]int32, len(s.heavy))
	if !s.placeHeavyVertices(0) {
		return s.describeFailure()
	}
	for i, v := range s.heavy {
		if p.nodes[v].part != s.chosen[i] {
			p.moveVertex(v, s.chosen[i])
		}
	}
	p.offloadVertices(slices.DeleteFunc(newIdentityPermutation(p.size()), func(v int32) bool { return p.loads[v]-1 > slack/int64(len(p.limits)) }), p.findPartWithCapacity)
	return ""
}

func (s *packing) describeFailure() string {
	switch {
	case s.steps > maxPackingSteps:
		return "a bounded search found no way to share out the heavy models, though there may be one"
	case s.maxDepth == 0:
		return "the heaviest model alone is too much for any part"
	}
	return fmt.Sprintf("every way to put the %d heaviest models on %d parts overloads one", s.maxDepth+1, len(s.limits))
}

// placeHeavyVertices places the heavy vertices from number i on, each in its own part if it can.
func (s *packing) placeHeavyVertices(i int) bool {
	s.maxDepth = max(s.maxDepth, i)
	if i == len(s.heavy) {
		return true
	}
	var tried []int64 // parts with the same free capacity are equivalent
	load, own := s.loads[s.heavy[i]], int(s.nodes[s.heavy[i]].part)
	for offset := range s.freeCapacity {
		part := (own + offset) % len(s.freeCapacity)
		s.steps += 1 + len(tried)/8
		if s.steps > maxPackingSteps {
			return false
		}
		if s.freeCapacity[part] < load || slices.Contains(tried, s.freeCapacity[part]) {
			continue
		}
		tried, s.chosen[i] = append(tried, s.freeCapacity[part]), int32(part)
		s.freeCapacity[part] -= load
		if s.placeHeavyVertices(i + 1) {
			return true
		}
		s.freeCapacity[part] += load
	}
	return false
}

// findMinTolerance finds, by binary search above infeasible, approximately the minimum tolerance that a packing meets. It modifies p.
func (p *placement) findMinTolerance(capacities []float64, infeasible float64) float64 {
	feasible := computeImbalance(p.partLoads, capacities)
	for step := 0; step < 16 && feasible-infeasible > 1e-4; step++ {
		middle := (infeasible + feasible) / 2
		p.balanceConstraint = newBalanceConstraint(p.total, capacities, middle)
		if p.packVertices() == "" {
			feasible = min(middle, computeImbalance(p.partLoads, capacities))
		} else {
			infeasible = middle
		}
	}
	return feasible
}

// fillEmptyParts gives each part without a vertex the vertex that is cheapest to move, if one fits.
func (p *placement) fillEmptyParts() {
	counts := make([]int, len(p.limits))
	for _, n := range p.nodes {
		counts[n.part]++
	}
	for part := range int32(len(counts)) {
		if counts[part] > 0 {
			continue
		}
		best := -1
		for v, n := range p.nodes {
			if counts[n.part] > 1 && p.loads[v] <= p.limits[part] && (best < 0 || n.internalDegree < p.nodes[best].internalDegree) {
				best = v
			}
		}
		if best >= 0 {
			counts[p.nodes[best].part]--
			p.moveVertex(int32(best), part)
		}
	}
}
