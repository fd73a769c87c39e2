package partition

import "slices"

// twoOptSearch shortens a ring by reversing segments of it (2-opt).
type twoOptSearch struct {
	*ringSearch
	order, positions []int32
}

// improveTour first moves each gap, an edge without a link, up to the given number of times, to try to close it.
func (s *ringSearch) improveTour(order []int32, rotations int) []int32 {
	p := twoOptSearch{s, order, make([]int32, len(order))}
	p.updatePositions(0, len(order)-1)
	for v := range int32(len(order)) {
		for left := rotations; left > 0 && p.getDistance(v, p.getSuccessor(v)) == s.penalty && len(s.getArcs(v)) > 0 && !p.tryTwoOptMove(v); left-- {
			v = p.applyTwoOptMove(v, s.getArcs(v)[s.intN(len(s.getArcs(v)))].to)
		}
	}
	for stagnantCount := 0; stagnantCount < 2; stagnantCount++ {
		slices.Reverse(order) // so that both edges of a vertex are tried
		p.updatePositions(0, len(order)-1)
		for v := range int32(len(order)) {
			if p.tryTwoOptMove(v) {
				stagnantCount = -1
			}
		}
	}
	return order
}

func (p *twoOptSearch) updatePositions(first, last int) {
	for i := first; i <= last; i++ {
		p.positions[p.order[i]] = int32(i)
	}
}

func (p *twoOptSearch) getSuccessor(v int32) int32 {
	return p.order[int(p.positions[v]+1)%len(p.order)]
}

func (p *twoOptSearch) getDistance(a, b int32) float64 { return p.distances[p.getPairIndex(a, b)] }

// tryTwoOptMove links v to a neighbour, if that shortens the ring.
func (p *twoOptSearch) tryTwoOptMove(v int32) bool {
	for _, a := range p.getArcs(v) {
		u, afterV, afterU := a.to, p.getSuccessor(v), p.getSuccessor(a.to)
		if p.getDistance(v, u)+p.getDistance(afterV, afterU) < (p.getDistance(v, afterV)+p.getDistance(u, afterU))*(1-1e-12) {
			p.applyTwoOptMove(v, u)
			return true
		}
	}
	return false
}

// applyTwoOptMove replaces the edges after v and u by one between the two and one between their successors. It returns where the latter starts.
func (p *twoOptSearch) applyTwoOptMove(v, u int32) int32 {
	first, last := int(min(p.positions[v], p.positions[u])+1), int(max(p.positions[v], p.positions[u]))
	slices.Reverse(p.order[first : last+1])
	p.updatePositions(first, last)
	return p.order[last]
}
