package partition

// balanceConstraint holds each part's target load and maximum load.
type balanceConstraint struct{ shares, limits []int64 }

func newBalanceConstraint(total int64, capacities []float64, tolerance float64) balanceConstraint {
	t, sum := balanceConstraint{make([]int64, len(capacities)), make([]int64, len(capacities))}, sumValues(capacities)
	for i, capacity := range capacities {
		share := float64(total) * (capacity / sum)
		t.shares[i], t.limits[i] = int64(share), int64(min(share*(1+tolerance)*(1+roundingTolerance/2), float64(total)))
	}
	return t
}

// roundingTolerance is the fraction by which floating-point error alone may make a load exceed a limit.
const roundingTolerance = 1e-9

func sumValues[T int64 | float64](list []T) (sum T) {
	for _, x := range list {
		sum += x
	}
	return sum
}

// placement is a graph with a part for each vertex. It maintains the gain of each move incrementally.
type placement struct {
	*graph
	balanceConstraint
	nodes           []node
	externalDegrees []arc // to parts, not to vertices
	partLoads       []int64
	cut             int64
	boundary        []int32 // the vertices whose degrees are computed, including all with an external degree
	queue           gainQueue
	round           int32
	moves           []move
	budget          int // of arcs, for moves that do not gain at once
}

type node struct {
	part           int32
	internalDegree int32 // its weight to its own part
	// The vertex's external degrees start at firstExternal, which is 0 until they are computed.
	firstExternal, externalCount int32
	movedRound, listedRound      int32 // the last round in which the vertex was moved or listed; movedRound is negated if the move was undone
}

type move struct{ vertex, part int32 }

// newPlacement starts from the given parts. The degrees of known interior vertices are computed only when they or a neighbour move.
func (g *graph) newPlacement(parts []int32, interior []bool, t balanceConstraint) *placement {
	p := &placement{graph: g, balanceConstraint: t, nodes: make([]node, g.size()), partLoads: make([]int64, len(t.limits))}
	externalDegrees := 0
	for v, part := range parts {
		p.nodes[v].part = part
		p.partLoads[part] += g.loads[v]
		if interior == nil || !interior[v] {
			externalDegrees += p.getMaxAdjacentParts(int32(v))
		}
	}
	p.externalDegrees = make([]arc, 1, 1+min(externalDegrees*3/2, len(g.arcs)))
	for v := range int32(g.size()) {
		if interior == nil || !interior[v] {
			p.computeDegrees(v)
			for _, degree := range p.getExternalDegrees(&p.nodes[v]) {
				p.cut += int64(degree.weight)
			}
		}
	}
	p.cut /= 2
	return p
}

func (p *placement) listParts() []int32 {
	parts := make([]int32, len(p.nodes))
	for v := range parts {
		parts[v] = p.nodes[v].part
	}
	return parts
}

func (p *placement) listInterior() []bool {
	interior := make([]bool, len(p.nodes))
	for v := range interior {
		interior[v] = p.nodes[v].externalCount == 0
	}
	return interior
}

func (p *placement) getExternalDegrees(n *node) []arc {
	return p.externalDegrees[n.firstExternal : n.firstExternal+n.externalCount]
}

func (p *placement) getMaxAdjacentParts(v int32) int { return min(len(p.getArcs(v)), len(p.limits)-1) }

func (p *placement) computeDegrees(v int32) {
	n, arcs := &p.nodes[v], p.getArcs(v)
	n.firstExternal, p.boundary = int32(len(p.externalDegrees)), append(p.boundary, v)
	p.externalDegrees = append(p.externalDegrees, make([]arc, p.getMaxAdjacentParts(v))...)
	for _, a := range arcs {
		p.addDegree(n, p.nodes[a.to].part, a.weight)
	}
}

// addDegree adds to a vertex's weight to a part, and returns the sum. The weight may be negative.
func (p *placement) addDegree(n *node, part, weight int32) int32 {
	if part == n.part {
		n.internalDegree += weight
		return n.internalDegree
	}
	externalDegrees := p.getExternalDegrees(n)
	for i := range externalDegrees {
		if externalDegrees[i].to == part {
			weight += externalDegrees[i].weight
			externalDegrees[i].weight = weight
			if weight == 0 {
				n.externalCount--
				externalDegrees[i] = externalDegrees[n.externalCount]
			}
			return weight
		}
	}
	if weight != 0 {
		p.externalDegrees[n.firstExternal+n.externalCount] = arc{part, weight}
		n.externalCount++
	}
	return weight
}

func (p *placement) moveVertex(v, to int32) {
	n := &p.nodes[v]
	if n.firstExternal == 0 {
		p.computeDegrees(v)
	}
	from, left, joined := n.part, n.internalDegree, p.addDegree(n, to, 0)
	p.addDegree(n, to, -joined)
	n.part, n.internalDegree = to, joined
	p.addDegree(n, from, left)
	p.cut += int64(left - joined)
	p.partLoads[from] -= p.loads[v]
	p.partLoads[to] += p.loads[v]
	for _, a := range p.getArcs(v) {
		if u := &p.nodes[a.to]; u.firstExternal == 0 {
			p.computeDegrees(a.to)
		} else {
			p.addDegree(u, from, -a.weight)
			p.addDegree(u, to, a.weight)
		}
	}
}

func (p *placement) getFreeCapacity(part int32) int64 { return p.limits[part] - p.partLoads[part] }

// getExcessLoad is the load above the limits.
func (p *placement) getExcessLoad() (sum int64) {
	for part := range int32(len(p.limits)) {
		sum += max(0, -p.getFreeCapacity(part))
	}
	return sum
}

func (p *placement) isBetterThan(other *placement) bool {
	a, b := p.getExcessLoad(), other.getExcessLoad()
	return a < b || a == b && p.cut < other.cut
}
