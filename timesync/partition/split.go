package partition

import "fmt"

// Subgraph is one part of a graph, with the links inside it.
type Subgraph struct {
	Graph
	// Models holds each model's number in the whole graph.
	Models []int32
}

// Split returns the parts of a mapping of g, so that each can be mapped further.
func (g Graph) Split(mapping Result) []Subgraph {
	subs, index, parts := make([]Subgraph, len(mapping.Loads)), make([]int32, len(g.Loads)), mapping.Parts
	for v, part := range parts {
		s := &subs[part]
		index[v], s.Models, s.Loads = int32(len(s.Models)), append(s.Models, int32(v)), append(s.Loads, g.Loads[v])
	}
	counts := make([]int, len(subs))
	for _, l := range g.Links {
		counts[parts[l.A]]++
	}
	for part, count := range counts {
		subs[part].Links = make([]Link, 0, count)
	}
	for _, l := range g.Links {
		if s := &subs[parts[l.A]]; parts[l.A] == parts[l.B] {
			s.Links = append(s.Links, Link{index[l.A], index[l.B], l.Weight})
		}
	}
	return subs
}

// Group gathers closely linked models into at most the given number of groups of similar load,
// and returns each model's. It is much faster than [Map] for many groups, and guarantees no balance.
func Group(graph Graph, groups int) ([]int32, error) {
	if groups < 1 {
		return nil, fmt.Errorf("%d groups are too few", groups)
	}
	if err := graph.validate(); err != nil {
		return nil, err
	}
	return graph.compile().groupVertices(groups, new(random)).clusterOf, nil
}
