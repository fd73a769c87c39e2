package partition

// diffusionPasses is the number of passes that move load only between adjacent parts, before load may move to any part.
const diffusionPasses = 6

// rebalance moves vertices out of the parts that are over their limits, the cheapest first.
func (p *placement) rebalance() {
	for pass := 0; pass < diffusionPasses && p.getExcessLoad() > 0; pass++ {
		p.offloadVertices(p.boundary, p.findLighterNeighbour)
	}
	if p.getExcessLoad() > 0 {
		p.offloadVertices(newIdentityPermutation(p.size()), p.findPartWithCapacity)
	}
}

// offloadVertices moves candidates, and then their neighbours, to the parts that choose returns, while their own parts are overloaded.
func (p *placement) offloadVertices(candidates []int32, choose func(v int32) (to, gain int32)) {
	p.queue.clear()
	p.round++
	evaluateMove := func(v int32) (to, gain int32) {
		if n := &p.nodes[v]; p.getFreeCapacity(n.part) >= 0 || n.movedRound == p.round || p.loads[v] == 0 {
			return -1, 0
		} else if n.firstExternal == 0 {
			p.computeDegrees(v)
		}
		return choose(v)
	}
	enqueueMove := func(v int32) {
		if to, gain := evaluateMove(v); to >= 0 {
			p.queue.push(v, gain)
		}
	}
	for _, v := range candidates {
		enqueueMove(v)
	}
	for !p.queue.isEmpty() {
		v, expected := p.queue.pop()
		if to, gain := evaluateMove(v); to < 0 || gain < expected {
			enqueueMove(v)
		} else {
			p.moveVertex(v, to)
			p.nodes[v].movedRound = p.round
			for _, a := range p.getArcs(v) {
				enqueueMove(a.to)
			}
		}
	}
}

// findLighterNeighbour may choose a part that v overloads, if by less than v's current part is overloaded.
func (p *placement) findLighterNeighbour(v int32) (to, gain int32) {
	n, best := &p.nodes[v], arc{to: -1}
	for _, degree := range p.getExternalDegrees(n) {
		if degree.weight > best.weight && p.getFreeCapacity(degree.to)-p.loads[v] > p.getFreeCapacity(n.part) {
			best = degree
		}
	}
	return best.to, best.weight - n.internalDegree
}

func (p *placement) findPartWithCapacity(v int32) (to, gain int32) {
	to, gain = p.findBestMove(v)
	if to >= 0 {
		return to, gain
	}
	to = p.findEmptiestPart()
	if p.getFreeCapacity(to) < p.loads[v] {
		return -1, 0
	}
	return to, -p.nodes[v].internalDegree
}

func (p *placement) findEmptiestPart() (best int32) {
	for part := range int32(len(p.limits)) {
		if p.getFreeCapacity(part) > p.getFreeCapacity(best) {
			best = part
		}
	}
	return best
}
