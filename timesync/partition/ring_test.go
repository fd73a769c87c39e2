package partition

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// buildRadarGroups is the published case at any size: missile, radar, decision and jamming, linked in a cycle.
func buildRadarGroups(groups int) Graph {
	g := Graph{Loads: slices.Repeat([]float64{0.53, 0.29, 0.11, 0.08}, groups)}
	for group := range int32(groups) {
		for i, weight := range []float64{26 - float64(group%5/3), 16, 12, 10} {
			g.Links = append(g.Links, Link{4*group + int32(i), 4*group + int32(i+1)%4, weight})
		}
	}
	return g
}

// buildRandomGraph has links of random weights, most of them inside groups of ten.
func buildRandomGraph(models int) Graph {
	g, r := Graph{Loads: Equal(models)}, new(random)
	for v := range models {
		for range 3 {
			g.Links = append(g.Links, Link{int32(v), int32(v/10*10 + r.intN(10)), float64(10 + r.intN(20))})
		}
		g.Links = append(g.Links, Link{int32(v), int32(r.intN(models)), float64(1 + r.intN(5))})
	}
	return g
}

func TestRingClustersRadarGroups(t *testing.T) {
	for seed := range uint64(30) {
		g := buildRadarGroups(5).compile()
		segments := g.cutRing(g.findRing(fullSearch, new(random(seed))), 12)
		for _, segment := range segments {
			if first := slices.Min(segment); len(segment) != 4 || first%4 != 0 || slices.Max(segment) != first+3 {
				t.Fatalf("seed %d: %v is not a group, in %v", seed, segment, segments)
			}
		}
	}
}

func TestThresholdCutsWeakerLinksOnly(t *testing.T) {
	graph := buildRadarGroups(5)
	for i := range graph.Links {
		graph.Links[i].Weight /= 10
	}
	for threshold, expected := range map[float64]int{0: 5, 1.2: 5, 1.21: 10, 1.6: 10, 2: 15, 2.55: 17, 1e50: 20} {
		if result, err := Map(graph, Options{Capacities: Equal(1), Threshold: threshold}); err != nil || len(result.Clusters) != expected {
			t.Errorf("threshold %v: got %d clusters, %v; expected %d", threshold, len(result.Clusters), err, expected)
		}
	}
}

func TestEveryStageProducesPermutations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t, 30).compile()
		s := g.newRingSearch(searchConfig{population: 6, ants: 3, iterations: 3, maxStagnantIterations: 3}, new(random))
		first := s.buildFirstGeneration()
		rings := slices.Concat(first, s.breedGeneration(first))
		s.best = tour{}
		s.runAntColony(nil)
		for _, ring := range append(rings, s.best) {
			if !slices.Equal(slices.Sorted(slices.Values(ring.order)), newIdentityPermutation(g.size())) {
				t.Fatalf("%v does not visit each vertex once", ring.order)
			}
		}
	})
}

func TestEliteSeedingAndIterationsShortenTours(t *testing.T) {
	g := buildRandomGraph(100).compile()
	length := func(e searchConfig, seeded bool) (sum float64) {
		for seed := range 5 {
			s := g.newRingSearch(e, new(random(seed)))
			var elite []tour
			if seeded {
				elite = s.runGeneticSearch(s.buildFirstGeneration())
			}
			c := s.newColony(elite)
			for range e.iterations {
				c.iterate()
			}
			for range 20 {
				sum += s.evaluateTour(c.constructTour()).length
			}
		}
		return sum
	}
	untrained, trained := fullSearch, fullSearch
	untrained.iterations, trained.iterations = 0, 40
	if plain, seeded, converged := length(untrained, false), length(untrained, true), length(trained, false); seeded > 0.9*plain || converged > 0.9*plain {
		t.Errorf("tour lengths sum to %v initially, %v when seeded and %v after the iterations", plain, seeded, converged)
	}
}

// measureTimeToGoal runs a search, and returns when it first had a ring as short as goal, or as its own last if goal is 0.
func measureTimeToGoal(goal float64, s *ringSearch, run func()) (_ time.Duration, reached bool) {
	start, elapsed := time.Now(), time.Duration(0)
	s.onImprovement = func(length float64) {
		if goal == 0 || !reached && length <= goal*(1+1e-12) {
			elapsed, reached = time.Since(start), true
		}
	}
	run()
	if !reached {
		return time.Since(start), false
	}
	return elapsed, true
}

// BenchmarkSeeding measures, over 30 seeds, how much sooner a seeded colony has a ring as short as the plain colony's last.
// The random first generation shows how much of that is owed to the greedy one.
func BenchmarkSeeding(b *testing.B) {
	cases := []Graph{buildRadarGroups(5), buildRadarGroups(50), buildRandomGraph(200)}
	for i, name := range []string{"radar20", "radar200", "random200"} {
		for _, greedy := range []bool{true, false} {
			b.Run(fmt.Sprintf("%s/greedy=%t", name, greedy), func(b *testing.B) { benchmarkSeeding(b, cases[i].compile(), greedy) })
		}
	}
}

func benchmarkSeeding(b *testing.B, g *graph, greedy bool) {
	const seeds = 30
	var plainTime, seededTime time.Duration
	var misses float64
	for b.Loop() {
		for seed := range seeds {
			plain, seeded := g.newRingSearch(fullSearch, new(random(seed))), g.newRingSearch(fullSearch, new(random(seed)))
			elapsed, _ := measureTimeToGoal(0, plain, func() { plain.runAntColony(nil) })
			plainTime += elapsed
			generation := seeded.buildFirstGeneration
			if !greedy {
				generation = seeded.buildRandomGeneration
			}
			elapsed, reached := measureTimeToGoal(plain.best.length, seeded, func() { seeded.runAntColony(seeded.runGeneticSearch(generation())) })
			seededTime += elapsed
			if !reached {
				misses++
			}
		}
	}
	b.ReportMetric(plainTime.Seconds()*1e3/seeds/float64(b.N), "plain-ms")
	b.ReportMetric(seededTime.Seconds()*1e3/seeds/float64(b.N), "seeded-ms")
	b.ReportMetric(misses/float64(b.N), "misses")
}

func (s *ringSearch) buildRandomGeneration() (generation []tour) {
	for range s.population {
		order := newIdentityPermutation(s.size())
		s.shuffle(order)
		generation = append(generation, s.evaluateTour(order))
	}
	return generation
}
