package partition

import "slices"

// An ant takes a link with a probability in proportion to pheromone^alpha / distance^beta, where alpha is 1 and beta 2.
// Products are converted before they are added, since some processors would fuse the two and round differently.
const (
	evaporation   = 0.1 // rho
	basePheromone = 1.0
	// elitePheromone is what the genetic search's best rings deposit in total, for each ant of the colony.
	elitePheromone = 1.0
)

type colony struct {
	*ringSearch
	pheromone []float64 // on each pair
	// An ant has yet to visit a prefix of unvisited; positions holds each vertex's index in unvisited.
	unvisited, positions []int32
	choices              []int32
	cumulativeWeights    []float64
}

func (s *ringSearch) newColony(elite []tour) *colony {
	c := &colony{ringSearch: s, pheromone: slices.Repeat([]float64{basePheromone}, len(s.distances)), unvisited: newIdentityPermutation(s.size()), positions: newIdentityPermutation(s.size())}
	for _, t := range elite {
		c.depositPheromone(t, elitePheromone*float64(s.ants)/float64(len(elite)))
	}
	return c
}

// runAntColony runs the ant colony.
func (s *ringSearch) runAntColony(elite []tour) {
	c := s.newColony(elite)
	for iteration, stagnantCount := 0, 0; iteration < s.iterations && stagnantCount < s.maxStagnantIterations; iteration++ {
		before := s.best.length
		c.iterate()
		stagnantCount++
		if s.best.length != before {
			stagnantCount = 0
		}
	}
}

func (c *colony) iterate() {
	tours := make([]tour, c.ants)
	for i := range tours {
		tours[i] = c.evaluateTour(c.constructTour())
	}
	for i := range c.pheromone {
		c.pheromone[i] *= 1 - evaporation
	}
	for _, t := range tours {
		c.depositPheromone(t, evaporation)
	}
}

// depositPheromone deposits Q/length on a ring, where Q is amount times the best length, so that the unit of distance does not matter.
func (c *colony) depositPheromone(t tour, amount float64) {
	deposit, previous := amount*c.best.length/t.length, t.order[len(t.order)-1]
	for _, v := range t.order {
		c.pheromone[c.getPairIndex(previous, v)] += deposit
		c.pheromone[c.getPairIndex(v, previous)] += deposit
		previous = v
	}
}

func (c *colony) constructTour() []int32 {
	v := int32(c.intN(c.size()))
	for left := int32(c.size() - 1); left > 0; left-- {
		last := c.unvisited[left]
		c.unvisited[c.positions[v]], c.unvisited[left] = last, v
		c.positions[last], c.positions[v] = c.positions[v], left
		v = c.chooseNextVertex(v, left)
	}
	return slices.Clone(c.unvisited)
}

// chooseNextVertex considers unlinked vertices only if no linked one is left, because the penalty makes such a step very unlikely.
func (c *colony) chooseNextVertex(from, left int32) int32 {
	c.choices = c.choices[:0]
	for _, a := range c.getArcs(from) {
		if c.positions[a.to] < left {
			c.choices = append(c.choices, a.to)
		}
	}
	choices, sum := c.choices, 0.0
	if len(choices) == 0 {
		choices = c.unvisited[:left]
	}
	c.cumulativeWeights = c.cumulativeWeights[:0]
	for _, to := range choices {
		pair := c.getPairIndex(from, to)
		sum += c.pheromone[pair] / (c.distances[pair] * c.distances[pair])
		c.cumulativeWeights = append(c.cumulativeWeights, sum)
	}
	return choices[c.selectByRoulette(c.cumulativeWeights)]
}
