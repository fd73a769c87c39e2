package partition

import "slices"

const (
	crossoverProbability = 0.8
	mutationProbability  = 0.2
	// The search ends after maxStagnantGenerations in a row that shorten the best ring by less than the fraction minImprovement.
	maxStagnantGenerations = 3
	minImprovement         = 0.005
)

// runGeneticSearch runs the genetic search, and returns the best tenth of its last generation.
func (s *ringSearch) runGeneticSearch(generation []tour) []tour {
	for stagnantCount := 0; stagnantCount < maxStagnantGenerations; stagnantCount++ {
		before := s.best.length
		generation = s.breedGeneration(generation)
		if s.best.length < before*(1-minImprovement) {
			stagnantCount = -1
		}
	}
	slices.SortStableFunc(generation, compareLengths)
	return generation[:(len(generation)+9)/10]
}

func (s *ringSearch) breedGeneration(parents []tour) []tour {
	fitness, sum := make([]float64, len(parents)), 0.0
	for i, t := range parents {
		sum += 1 / t.length
		fitness[i] = sum
	}
	children := append(make([]tour, 0, len(parents)), s.best)
	for len(children) < len(parents) {
		child := slices.Clone(parents[s.selectByRoulette(fitness)].order)
		if s.nextFloat() < crossoverProbability {
			applyCrossover(child, parents[s.selectByRoulette(fitness)].order, s.intN(len(child)))
		}
		if s.nextFloat() < mutationProbability {
			i, j := s.intN(len(child)), s.intN(len(child))
			child[i], child[j] = child[j], child[i]
		}
		children = append(children, s.evaluateTour(child))
	}
	return children
}

// applyCrossover keeps child up to point, and continues from the same vertex in the other parent, skipping the vertices already in child.
func applyCrossover(child, other []int32, point int) {
	taken := make([]bool, len(child))
	for _, v := range child[:point+1] {
		taken[v] = true
	}
	common := slices.Index(other, child[point])
	for _, segment := range [][]int32{other[common:], other[:common]} {
		for _, v := range segment {
			if !taken[v] {
				point++
				child[point] = v
			}
		}
	}
}
