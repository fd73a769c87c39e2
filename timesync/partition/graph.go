package partition

import (
	"fmt"
	"math"
)

// Graph describes models, numbered from 0, and how much they exchange.
type Graph struct {
	// Loads holds the work of each model, in any unit.
	Loads []float64
	Links []Link
}

// Link is an interaction between two models, in either direction. Links of the
// same pair add up, and a model's link to itself is ignored.
type Link struct {
	A, B   int32
	Weight float64
}

// The limits of a graph.
const (
	MaxModels = 1 << 27
	MaxLinks  = 1 << 28
	// MaxAmount bounds a load, weight or capacity, so that their sums are finite.
	MaxAmount = 1e100
)

func isAmount(x float64) bool { return x >= 0 && x <= MaxAmount }

func (g Graph) validate() error {
	n := len(g.Loads)
	if n < 1 || n > MaxModels || len(g.Links) > MaxLinks {
		return fmt.Errorf("the graph has %d models and %d links, not 1 to %d and at most %d", n, len(g.Links), MaxModels, MaxLinks)
	}
	for v, load := range g.Loads {
		if !isAmount(load) {
			return fmt.Errorf("the load of model %d is %v, not from 0 to %v", v, load, MaxAmount)
		}
	}
	for i, l := range g.Links {
		if uint(l.A) >= uint(n) || uint(l.B) >= uint(n) {
			return fmt.Errorf("link %d joins models %d and %d, but the models are 0 to %d", i, l.A, l.B, n-1)
		}
		if !isAmount(l.Weight) {
			return fmt.Errorf("the weight of link %d is %v, not from 0 to %v", i, l.Weight, MaxAmount)
		}
	}
	return nil
}

// graph is the form that the search works on. Its amounts are integers, so sums are exact in any order.
type graph struct {
	loads []int64
	first []int32 // of each vertex's arcs, and one more for the end
	arcs  []arc   // each edge from both ends, with a positive weight
	total int64   // of the loads
	unit  float64 // the weight that stands for an interaction of 1
}

type arc struct{ to, weight int32 }

func (g *graph) size() int { return len(g.loads) }

func (g *graph) getArcs(v int32) []arc { return g.arcs[g.first[v]:g.first[v+1]] }

// The sums to which amounts are scaled. weightSum leaves headroom in an int32 to round each link up.
const (
	loadSum   = 1 << 44
	weightSum = 1 << 30
)

// scaler finds the factor that turns numbers into integers of a bounded sum.
type scaler struct {
	sum        float64
	fractional bool
}

func (a *scaler) add(x float64) {
	a.sum += x
	a.fractional = a.fractional || x != math.Trunc(x)
}

func (a scaler) getScale(bound float64) float64 {
	if a.fractional || a.sum > bound {
		return min(bound/a.sum, math.MaxFloat64)
	}
	return 1
}

func (g Graph) compile() *graph {
	c := &graph{}
	c.setLoads(g.Loads)
	c.setArcs(g.Links)
	c.mergeArcs()
	return c
}

// setLoads gives all models equal loads if the total load is zero.
func (g *graph) setLoads(loads []float64) {
	var all scaler
	for _, load := range loads {
		all.add(load)
	}
	scale := all.getScale(loadSum)
	g.loads = make([]int64, len(loads))
	for v, load := range loads {
		g.loads[v] = int64(math.Round(load * scale))
		if all.sum == 0 {
			g.loads[v] = 1
		}
		g.total += g.loads[v]
	}
}

func (l Link) isEffective() bool { return l.A != l.B && l.Weight > 0 }

func (g *graph) setArcs(links []Link) {
	var all scaler
	next := make([]int32, g.size()+2)
	for _, l := range links {
		if l.isEffective() {
			all.add(l.Weight)
			next[l.A+2]++
			next[l.B+2]++
		}
	}
	for v := range g.size() {
		next[v+2] += next[v+1]
	}
	g.unit, g.arcs = all.getScale(weightSum), make([]arc, next[g.size()+1])
	for _, l := range links {
		if l.isEffective() {
			weight := max(1, int32(l.Weight*g.unit))
			g.arcs[next[l.A+1]], g.arcs[next[l.B+1]] = arc{l.B, weight}, arc{l.A, weight}
			next[l.A+1]++
			next[l.B+1]++
		}
	}
	g.first = next[:g.size()+1]
}

// mergeArcs adds up the arcs that join the same pair, in place.
func (g *graph) mergeArcs() {
	m := arcMerger{arcs: g.arcs[:0], after: make([]int32, g.size())}
	for v := range int32(g.size()) {
		arcs := g.getArcs(v)
		g.first[v] = m.startNextVertex()
		for _, a := range arcs {
			m.add(a)
		}
	}
	g.first[g.size()], g.arcs = m.startNextVertex(), m.arcs
}

// arcMerger lists the arcs of one vertex after another, with one arc for each neighbour.
type arcMerger struct {
	arcs  []arc
	after []int32 // by neighbour: the position after the last arc to it
	start int32
}

func (m *arcMerger) startNextVertex() int32 {
	m.start = int32(len(m.arcs))
	return m.start
}

func (m *arcMerger) add(a arc) {
	if after := m.after[a.to]; after > m.start {
		m.arcs[after-1].weight += a.weight
		return
	}
	m.arcs = append(m.arcs, a)
	m.after[a.to] = int32(len(m.arcs))
}

// extractSubgraph returns one part as a graph, and the vertices that it was made from.
func (g *graph) extractSubgraph(parts []int32, part int32) (sub *graph, members []int32) {
	index, arcs := make([]int32, g.size()), 0
	for v := range int32(g.size()) {
		if parts[v] == part {
			index[v], members, arcs = int32(len(members)), append(members, v), arcs+len(g.getArcs(v))
		}
	}
	sub = &graph{loads: make([]int64, len(members)), first: make([]int32, len(members)+1), arcs: make([]arc, 0, arcs), unit: g.unit}
	for i, v := range members {
		for _, a := range g.getArcs(v) {
			if parts[a.to] == part {
				sub.arcs = append(sub.arcs, arc{index[a.to], a.weight})
			}
		}
		sub.loads[i], sub.first[i+1], sub.total = g.loads[v], int32(len(sub.arcs)), sub.total+g.loads[v]
	}
	return sub, members
}
