package partition

import "slices"

// A level is a graph in which clusters of a finer graph's vertices are single vertices.
type level struct {
	*graph
	clusterOf []int32 // each finer vertex's cluster
}

// project gives each finer vertex the value of its cluster.
func project[T any](clusterOf []int32, values []T) []T {
	finer := make([]T, len(clusterOf))
	for v, c := range clusterOf {
		finer[v] = values[c]
	}
	return finer
}

// largeGraphArcs is the arc count from which a level that is barely smaller than the previous one is skipped, to save memory.
const largeGraphArcs = 1 << 20

// coarsen returns the next level on the way down to about goal vertices, unless g will not shrink.
func (g *graph) coarsen(goal int, r *random) (l level, ok bool) {
	maxClusterLoad := g.total*3/int64(2*goal) + 1
	for l.graph = g; l.size() > goal; {
		clusterOf, count := l.findClusters(maxClusterLoad, r)
		if count > l.size()*19/20 {
			break
		}
		l.graph = l.contract(clusterOf, count)
		if l.clusterOf != nil {
			clusterOf = project(l.clusterOf, clusterOf)
		}
		l.clusterOf = clusterOf
		if len(l.arcs) < max(largeGraphArcs, len(g.arcs)*2/3) {
			break
		}
	}
	return l, l.clusterOf != nil
}

// clustering merges each unmatched vertex into the neighbouring cluster with the highest ratio of edge weight to load.
type clustering struct {
	*graph
	maxClusterLoad int64
	entries        []clusterEntry
	// unmatched holds, for each vertex, a neighbour that could not join any cluster. The last entry is for isolated vertices.
	unmatched []int32
}

type clusterEntry struct {
	load           int64 // of its cluster, when it last changed
	representative int32 // -1 while the vertex is unmatched
}

// visitBlockSize is how many consecutive vertices are visited in random order: few enough to stay in the cache.
const visitBlockSize = 1 << 10

func (g *graph) findClusters(maxClusterLoad int64, r *random) (clusterOf []int32, count int) {
	c := clustering{g, maxClusterLoad, make([]clusterEntry, g.size()), make([]int32, g.size()+1)}
	for v, load := range g.loads {
		c.entries[v] = clusterEntry{load, -1}
	}
	order := newIdentityPermutation(g.size())
	for block := range slices.Chunk(order, visitBlockSize) {
		r.shuffle(block)
		for _, v := range block {
			if c.entries[v].representative < 0 {
				c.matchVertex(v)
			}
		}
	}
	return c.numberClusters(order)
}

func (c *clustering) matchVertex(v int32) {
	freeCapacity, floor := c.maxClusterLoad-c.loads[v], c.total/int64(8*c.size())+1
	best, bestRating := int32(-1), float32(0)
	for _, a := range c.getArcs(v) {
		m, representative := c.entries[a.to], a.to
		if m.representative >= 0 {
			representative = m.representative
			m.load = c.entries[representative].load
		}
		if rating := float32(a.weight) / float32(m.load+floor); rating > bestRating && m.load <= freeCapacity {
			best, bestRating = representative, rating
		}
	}
	if best < 0 {
		best = c.findTwoHopMatch(v, freeCapacity)
	}
	if best != v {
		c.entries[best], c.entries[v].representative = clusterEntry{c.entries[best].load + c.loads[v], best}, best
	}
}

// findTwoHopMatch matches the leaves of a full hub with each other, and likewise isolated vertices. It may return v.
func (c *clustering) findTwoHopMatch(v int32, freeCapacity int64) int32 {
	hub := arc{to: int32(c.size())}
	for _, a := range c.getArcs(v) {
		if a.weight > hub.weight {
			hub = a
		}
	}
	if u := c.unmatched[hub.to] - 1; u >= 0 && c.entries[u].representative < 0 && c.entries[u].load <= freeCapacity {
		return u
	}
	c.unmatched[hub.to] = v + 1
	return v
}

// numberClusters numbers the clusters in the order of their representatives, which keeps the graph's locality. It overwrites clusterOf.
func (c *clustering) numberClusters(clusterOf []int32) (_ []int32, count int) {
	for v, m := range c.entries {
		if m.representative < 0 || m.representative == int32(v) {
			clusterOf[v] = int32(count)
			count++
		}
	}
	for v, m := range c.entries {
		if m.representative >= 0 {
			clusterOf[v] = clusterOf[m.representative]
		}
	}
	return clusterOf, count
}

func (g *graph) contract(clusterOf []int32, count int) *graph {
	coarse := &graph{loads: make([]int64, count), first: make([]int32, count+1), total: g.total, unit: g.unit}
	head, next := make([]int32, count), make([]int32, g.size()) // lists of members, counted from 1
	for v, c := range clusterOf {
		next[v], head[c] = head[c], int32(v+1)
		coarse.loads[c] += g.loads[v]
	}
	m := arcMerger{arcs: make([]arc, 0, len(g.arcs)), after: make([]int32, count)}
	for c := range int32(count) {
		for v := head[c]; v > 0; v = next[v-1] {
			for _, a := range g.getArcs(v - 1) {
				if to := clusterOf[a.to]; to != c {
					m.add(arc{to, a.weight})
				}
			}
		}
		coarse.first[c+1] = m.startNextVertex()
	}
	coarse.arcs = m.arcs
	return coarse
}

// groupVertices gathers the vertices into at most goal clusters of similar size.
func (g *graph) groupVertices(goal int, r *random) level {
	l := level{g, newIdentityPermutation(g.size())}
	for coarseningGoal := goal; l.size() > goal; {
		if coarser, ok := l.coarsen(coarseningGoal, r); ok {
			l = level{coarser.graph, project(l.clusterOf, coarser.clusterOf)}
		} else if coarseningGoal > 1 {
			coarseningGoal = coarseningGoal * 2 / 3
		} else {
			return level{g.contract(make([]int32, g.size()), 1), make([]int32, g.size())}
		}
	}
	return l
}
