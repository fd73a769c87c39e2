// Package regionindex is a spatial index for overlap queries on boxes that need not have the same dimensions.
package regionindex

import "slices"

// Extent is the half-open range [Lower, Upper) on one dimension. Lower is less than Upper.
type Extent struct{ Dimension, Lower, Upper uint32 }

// Box has its extents in the order of their dimensions.
type Box []Extent

// IndexOf returns the index of a dimension in b, or -1.
func (b Box) IndexOf(dimension uint32) int {
	return slices.IndexFunc(b, func(e Extent) bool { return e.Dimension == dimension })
}

// Overlaps reports whether the boxes share a dimension, and intersect on all shared dimensions.
func (b Box) Overlaps(other Box) bool {
	var buffer [8]probe
	probes := b.appendProbes(buffer[:0], other)
	return len(probes) > 0 && b.intersects(probes)
}

// IsDisjoint reports whether the boxes are disjoint on a shared dimension.
func (b Box) IsDisjoint(other Box) bool {
	var buffer [8]probe
	return !b.intersects(b.appendProbes(buffer[:0], other))
}

// probe is a range to be tested against the extent at one index of a box.
type probe struct {
	index        int
	lower, upper uint32
}

// appendProbes appends the extents of query on the dimensions that b also has.
func (b Box) appendProbes(list []probe, query Box) []probe {
	for _, e := range query {
		if index := b.IndexOf(e.Dimension); index >= 0 {
			list = append(list, probe{index, e.Lower, e.Upper})
		}
	}
	return list
}

func (b Box) intersects(probes []probe) bool {
	for _, p := range probes {
		if e := &b[p.index]; e.Lower >= p.upper || p.lower >= e.Upper {
			return false
		}
	}
	return true
}

// Index holds values, each with a box and a unique ID. The zero value is empty.
type Index[T any] struct {
	roots []*node[T] // a tree for each set of dimensions
}

func (x *Index[T]) findTree(b Box) int {
	return slices.IndexFunc(x.roots, func(root *node[T]) bool {
		return slices.EqualFunc(root.box, b, func(p, q Extent) bool { return p.Dimension == q.Dimension })
	})
}

// Insert adds a value. Its box must not change until it is removed.
func (x *Index[T]) Insert(b Box, id uint32, value T) {
	leaf := &node[T]{key: key{b, id}, value: value}
	if i := x.findTree(b); i >= 0 {
		x.roots[i] = x.roots[i].insert(leaf, leaf.findFirstDifference(x.roots[i].findNearest(leaf.key)))
	} else {
		x.roots = append(x.roots, leaf)
	}
}

// Remove deletes the value that was inserted with b and id.
func (x *Index[T]) Remove(b Box, id uint32) {
	i := x.findTree(b)
	x.roots[i] = x.roots[i].remove(key{b, id})
	if x.roots[i] == nil {
		x.roots = slices.Delete(x.roots, i, i+1)
	}
}

// Search appends to found the values whose boxes overlap query, in unspecified order.
// With includeUnrelated, it also appends those that share no dimension with query.
func (x *Index[T]) Search(found []T, query Box, includeUnrelated bool) []T {
	var buffer [8]probe
	for _, root := range x.roots {
		if probes := root.box.appendProbes(buffer[:0], query); (includeUnrelated || len(probes) > 0) && root.box.intersects(probes) {
			found = root.search(found, probes)
		}
	}
	return found
}
