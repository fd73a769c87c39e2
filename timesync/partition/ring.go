package partition

import (
	"cmp"
	"slices"
)

// searchConfig sets the size and duration of a ring search.
type searchConfig struct {
	population int // of the genetic search
	ants       int
	// The colony ends after this many iterations, or after maxStagnantIterations without a shorter ring.
	iterations, maxStagnantIterations int
}

var (
	fullSearch = searchConfig{population: 20, ants: 20, iterations: 200, maxStagnantIterations: 30}
	// briefSearch is for the coarsest level of a large graph, where there are many rings and refinement follows.
	briefSearch = searchConfig{population: 3, ants: 2, iterations: 2, maxStagnantIterations: 1}
)

// tour is a ring through all vertices.
type tour struct {
	order  []int32
	length float64
}

func compareLengths(a, b tour) int { return cmp.Compare(a.length, b.length) }

// ringSearch looks for the shortest ring. The distance of two vertices is the reciprocal of their weight.
type ringSearch struct {
	*graph
	searchConfig
	*random
	distances     []float64 // of each pair
	penalty       float64   // the distance without a link: longer than any ring of links
	best          tour
	onImprovement func(length float64) // if set, is called with the length of each better ring
}

func (g *graph) findRing(e searchConfig, r *random) []int32 {
	if g.size() <= 3 {
		return newIdentityPermutation(g.size())
	}
	s := g.newRingSearch(e, r)
	s.runAntColony(s.runGeneticSearch(s.buildFirstGeneration()))
	return s.best.order
}

func (g *graph) newRingSearch(e searchConfig, r *random) *ringSearch {
	s, n, minWeight := &ringSearch{graph: g, searchConfig: e, random: r}, g.size(), int32(weightSum)
	for _, a := range g.arcs {
		minWeight = min(minWeight, a.weight)
	}
	s.penalty = float64(n) / float64(minWeight)
	s.distances = slices.Repeat([]float64{s.penalty}, n*n)
	for v := range int32(n) {
		for _, a := range g.getArcs(v) {
			s.distances[s.getPairIndex(v, a.to)] = 1 / float64(a.weight)
		}
	}
	return s
}

func (s *ringSearch) getPairIndex(a, b int32) int { return int(a)*s.size() + int(b) }

// evaluateTour computes the length of a ring, and records the best ring.
func (s *ringSearch) evaluateTour(order []int32) tour {
	t, previous := tour{order: order}, order[len(order)-1]
	for _, v := range order {
		t.length, previous = t.length+s.distances[s.getPairIndex(previous, v)], v
	}
	if s.best.order == nil || t.length < s.best.length*(1-1e-13) {
		s.best = t
		if s.onImprovement != nil {
			s.onImprovement(t.length)
		}
	}
	return t
}
