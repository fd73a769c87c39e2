package partition

import "slices"

const (
	// maxRounds bounds the rounds at one level. Refinement ends earlier when a round gains at most cut/minGainDivisor.
	maxRounds      = 5
	minGainDivisor = 500
	// overBudgetGainDivisor replaces minGainDivisor once the budget is spent.
	overBudgetGainDivisor = 50
	// maxNonImprovingMoves is how many moves a search makes without finding a better cut.
	maxNonImprovingMoves = 30
	// hubDegree is the degree from which a vertex is too costly to try more than once a round.
	hubDegree = 48
	// minBudget is the hill-climbing budget of a level of any size. If all vertices are on the boundary, hill climbing costs
	// much and gains little.
	minBudget = 1 << 18
	maxBudget = 1 << 20
)

// refine lowers the cut by many small Fiduccia-Mattheyses searches, each from one vertex on the boundary.
// A round keeps at most one move of a vertex, and the next looks only near the moves that were kept.
func (p *placement) refine(r *random) {
	p.rebalance()
	seeds := slices.Clone(p.boundary)
	p.budget = min(minBudget+len(p.arcs)/2, maxBudget)
	for range maxRounds {
		before := p.cut
		p.round, p.moves = p.round+1, p.moves[:0]
		for block := range slices.Chunk(seeds, visitBlockSize) {
			r.shuffle(block)
		}
		p.searchFrom(seeds, func(gain, _ int64) bool { return gain > 0 })
		p.searchFrom(seeds, func(gain, internalDegree int64) bool { return -2*gain <= internalDegree && p.budget > 0 })
		if gain := before - p.cut; gain <= p.cut/minGainDivisor || p.budget <= 0 && gain <= p.cut/overBudgetGainDivisor {
			return
		}
		seeds = p.listMovedNeighbours(seeds[:0])
	}
}

func (p *placement) searchFrom(seeds []int32, isPromising func(gain, internalDegree int64) bool) {
	for _, v := range seeds {
		if n := &p.nodes[v]; n.externalCount > 0 && n.movedRound != p.round && n.movedRound != -p.round {
			if to, gain := p.findBestMove(v); to >= 0 && isPromising(int64(gain), int64(n.internalDegree)) {
				p.queue.clear()
				p.queue.push(v, gain)
				p.runLocalSearch((int64(n.internalDegree)*2 + int64(gain)) * 2 / 5)
			}
		}
	}
}

func (p *placement) listMovedNeighbours(list []int32) []int32 {
	for _, m := range p.moves {
		for _, a := range p.getArcs(m.vertex) {
			if n := &p.nodes[a.to]; n.listedRound != p.round {
				n.listedRound, list = p.round, append(list, a.to)
			}
		}
	}
	return list
}

// findBestMove returns the adjacent part with free capacity to which v has the highest degree, or -1. No part may fall much
// further below its share than it may exceed it, although the limits alone would allow that.
func (p *placement) findBestMove(v int32) (to, gain int32) {
	n, load, best := &p.nodes[v], p.loads[v], arc{to: -1}
	if share := p.shares[n.part]; p.partLoads[n.part]-load < max(share/2, share-2*(p.limits[n.part]-share)) {
		return -1, 0
	}
	for _, degree := range p.getExternalDegrees(n) {
		if degree.weight >= best.weight && p.getFreeCapacity(degree.to) >= load && (degree.weight > best.weight || p.getFreeCapacity(degree.to) > p.getFreeCapacity(best.to)) {
			best = degree
		}
	}
	return best.to, best.weight - n.internalDegree
}

// runLocalSearch makes the best queued move repeatedly, even at a loss of up to depth, and then reverts to the best cut found.
func (p *placement) runLocalSearch(depth int64) {
	best, kept := p.cut, len(p.moves)
	for !p.queue.isEmpty() && len(p.moves)-kept < maxNonImprovingMoves {
		v, expected := p.queue.pop()
		if p.nodes[v].movedRound == p.round {
			continue
		}
		to, gain := p.findBestMove(v)
		if to < 0 || gain < expected {
			p.enqueueBestMove(v)
			continue
		}
		if p.cut-int64(gain) > best+depth || gain <= 0 && p.budget <= 0 {
			break
		}
		p.applyMove(v, to)
		if gain <= 0 {
			p.budget -= len(p.getArcs(v))
		}
		if p.cut <= best {
			best, kept = p.cut, len(p.moves)
		}
	}
	for _, m := range slices.Backward(p.moves[kept:]) {
		p.moveVertex(m.vertex, m.part)
		if len(p.getArcs(m.vertex)) < hubDegree {
			p.nodes[m.vertex].movedRound = -p.round
		}
	}
	p.moves = p.moves[:kept]
}

func (p *placement) applyMove(v, to int32) {
	p.moves, p.nodes[v].movedRound = append(p.moves, move{v, p.nodes[v].part}), p.round
	p.moveVertex(v, to)
	for _, a := range p.getArcs(v) {
		if n := &p.nodes[a.to]; n.part != to && n.movedRound != p.round {
			p.enqueueBestMove(a.to)
		}
	}
}

func (p *placement) enqueueBestMove(v int32) {
	if to, gain := p.findBestMove(v); to >= 0 {
		p.queue.push(v, gain)
	}
}
