package partition

const (
	// Perturbation stops after maxPerturbations, or after visiting about perturbationBudget arcs and vertices.
	maxPerturbations   = 4000
	perturbationBudget = 1 << 20
)

// runIteratedLocalSearch is for small graphs, whose parts are often too full for any single move. Each iteration moves a few
// linked vertices to another part, rebalances and refines, and keeps the result unless it is worse.
func (p *placement) runIteratedLocalSearch(r *random) *placement {
	for remaining := min(maxPerturbations, perturbationBudget/(len(p.arcs)+p.size())); remaining > 0 && p.cut > 0; remaining-- {
		parts := p.listParts()
		for range 1 + r.intN(2) {
			p.perturb(parts, r)
		}
		next := p.newPlacement(parts, nil, p.balanceConstraint)
		next.refine(r)
		if !p.isBetterThan(next) {
			p = next
		}
	}
	return p
}

// perturb swaps the parts of two short random walks.
func (p *placement) perturb(parts []int32, r *random) {
	ends := [2]int32{int32(r.intN(p.size())), int32(r.intN(p.size()))}
	to := [2]int32{parts[ends[1]], parts[ends[0]]}
	for i, v := range ends {
		for range 1 + r.intN(4) {
			parts[v] = to[i]
			if arcs := p.getArcs(v); len(arcs) > 0 {
				v = arcs[r.intN(len(arcs))].to
			}
		}
	}
}
