package partition

// greedyNoise is by how much of its weight a link may be overrated in the first generation.
const greedyNoise = 0.5

// buildFirstGeneration is greedy, with more noise and more rotations for each successive ring. Random rings would consist
// mostly of penalty edges, and the search would end before it found useful seeds for the colony.
func (s *ringSearch) buildFirstGeneration() []tour {
	generation := make([]tour, s.population)
	for i := range generation {
		generation[i] = s.evaluateTour(s.improveTour(s.buildGreedyRing(greedyNoise*float64(i)/float64(s.population)), 4*i))
	}
	return generation
}

// buildGreedyRing joins paths end to end by the strongest links first, and then concatenates them.
func (s *ringSearch) buildGreedyRing(noise float64) []int32 {
	var links gainQueue
	for v := range int32(s.size()) {
		for _, a := range s.getArcs(v) {
			if v < a.to {
				links.push(int32(s.getPairIndex(v, a.to)), convertToGain(float64(a.weight)*(1+float64(noise*s.nextFloat()))))
			}
		}
	}
	p := newPaths(s.size())
	for !links.isEmpty() {
		pair, _ := links.pop()
		p.join(pair/int32(s.size()), pair%int32(s.size()))
	}
	starts := newIdentityPermutation(s.size())
	s.shuffle(starts)
	return p.concatenate(starts)
}

// paths holds disjoint paths that cover the vertices.
type paths []struct {
	degree   int
	next     [2]int32
	otherEnd int32 // if it is an end
}

func newPaths(n int) paths {
	p := make(paths, n)
	for v := range p {
		p[v].otherEnd, p[v].next = int32(v), [2]int32{-1, -1}
	}
	return p
}

func (p paths) join(a, b int32) {
	if p[a].degree == 2 || p[b].degree == 2 || p[a].otherEnd == b {
		return
	}
	first, last := p[a].otherEnd, p[b].otherEnd
	p[first].otherEnd, p[last].otherEnd = last, first
	p[a].next[p[a].degree], p[b].next[p[b].degree] = b, a
	p[a].degree++
	p[b].degree++
}

// concatenate lists the paths in the order in which starts has one of their ends.
func (p paths) concatenate(starts []int32) []int32 {
	order := make([]int32, 0, len(p))
	for _, start := range starts {
		if p[start].degree == 2 {
			continue
		}
		for previous, v := int32(-1), start; v >= 0; {
			order, p[v].degree = append(order, v), 2
			previous, v = v, p[v].next[0]+p[v].next[1]-previous
		}
	}
	return order
}
