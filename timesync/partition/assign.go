package partition

import "slices"

func (g *graph) getWeight(a, b int32) int32 {
	for _, arc := range g.getArcs(a) {
		if arc.to == b {
			return arc.weight
		}
	}
	return 0
}

// findWeakestLink returns the position of the vertex, from first on, with the weakest link to the one before it.
func (g *graph) findWeakestLink(order []int32, first int) int {
	at, minimum := first, int32(-1)
	for i := first; i < len(order); i++ {
		if weight := g.getWeight(order[(i+len(order)-1)%len(order)], order[i]); minimum < 0 || weight < minimum {
			at, minimum = i, weight
		}
	}
	return at
}

// cutRing opens the ring at its longest edge, and cuts it wherever there is no link or one below the threshold.
func (g *graph) cutRing(ring []int32, threshold int32) (segments [][]int32) {
	startIndex := g.findWeakestLink(ring, 0)
	path, start := slices.Concat(ring[startIndex:], ring[:startIndex]), 0
	for i := 1; i <= len(path); i++ {
		if i == len(path) || g.getWeight(path[i-1], path[i]) < max(1, threshold) {
			segments, start = append(segments, path[start:i:i]), i
		}
	}
	return segments
}

// assignment assigns segments of a ring to parts.
type assignment struct {
	*graph
	parts        []int32 // -1 for unassigned vertices
	freeCapacity []int64 // up to the limit
	connectivity []int64
}

// partitionRing cuts a ring and assigns the segments, the heaviest first. A segment that fits no part is cut again at its longest edge.
func (g *graph) partitionRing(ring []int32, threshold int32, t balanceConstraint, r *random) *placement {
	a := assignment{g, slices.Repeat([]int32{-1}, g.size()), slices.Clone(t.limits), make([]int64, len(t.limits))}
	var segments [][]int32
	var heaviest gainQueue
	add := func(segment []int32) {
		heaviest.push(int32(len(segments)), convertToGain(float64(g.sumLoads(segment))))
		segments = append(segments, segment)
	}
	for _, segment := range g.cutRing(ring, threshold) {
		add(segment)
	}
	for !heaviest.isEmpty() {
		if i, _ := heaviest.pop(); !a.assignSegment(segments[i]) {
			at := g.findWeakestLink(segments[i], 1)
			add(segments[i][:at])
			add(segments[i][at:])
		}
	}
	p := g.newPlacement(a.parts, nil, t)
	p.refine(r)
	return p
}

func (g *graph) sumLoads(segment []int32) (load int64) {
	for _, v := range segment {
		load += g.loads[v]
	}
	return load
}

// assignSegment reports whether it assigned the segment. A single vertex is assigned even if it does not fit.
func (a *assignment) assignSegment(segment []int32) bool {
	load := a.sumLoads(segment)
	best := slices.Index(a.freeCapacity, slices.Max(a.freeCapacity))
	if a.freeCapacity[best] < load && len(segment) > 1 {
		return false
	}
	a.computeConnectivity(segment)
	for part, connectivity := range a.connectivity {
		if a.freeCapacity[part] >= load && connectivity > a.connectivity[best] {
			best = part
		}
	}
	for _, v := range segment {
		a.parts[v] = int32(best)
	}
	a.freeCapacity[best] -= load
	return true
}

func (a *assignment) computeConnectivity(segment []int32) {
	clear(a.connectivity)
	for _, v := range segment {
		for _, arc := range a.getArcs(v) {
			if part := a.parts[arc.to]; part >= 0 {
				a.connectivity[part] += int64(arc.weight)
			}
		}
	}
}
