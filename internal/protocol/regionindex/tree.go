package regionindex

import (
	"math/bits"
	"slices"
)

// Each tree is a PATRICIA trie on the interleaved bits of the boxes' bounds. Boxes of similar
// position and size therefore share a subtree, and the shape is independent of the insertion order.

// key is read as 32-bit words: each extent's first and last value, and then the ID.
type key struct {
	box Box
	id  uint32
}

func (k key) getWord(i int) uint32 {
	switch {
	case i == 2*len(k.box):
		return k.id
	case i%2 == 0:
		return k.box[i/2].Lower
	}
	return k.box[i/2].Upper - 1
}

// bitPosition identifies one bit of a key. High bits come first, and those of the ID after all others.
type bitPosition struct{ depth, word int32 }

func (p bitPosition) isBefore(q bitPosition) bool {
	return p.depth < q.depth || p.depth == q.depth && p.word < q.word
}

func (k key) getBit(p bitPosition) uint32 { return k.getWord(int(p.word)) >> (31 - p.depth%32) & 1 }

func (k key) findFirstDifference(other key) bitPosition {
	first := bitPosition{32 + int32(bits.LeadingZeros32(k.id^other.id)), int32(2 * len(k.box))}
	for i := range 2 * len(k.box) {
		differing := k.getWord(i) ^ other.getWord(i)
		if p := (bitPosition{int32(bits.LeadingZeros32(differing)), int32(i)}); differing != 0 && p.isBefore(first) {
			first = p
		}
	}
	return first
}

// node is a leaf with a value, or a branch whose box encloses those of its children.
type node[T any] struct {
	key
	children [2]*node[T]
	split    bitPosition
	value    T
}

func (n *node[T]) isLeaf() bool { return n.children[0] == nil }

// findNearest returns a key in the tree that has the longest common prefix with k.
func (n *node[T]) findNearest(k key) key {
	for !n.isLeaf() {
		n = n.children[k.getBit(n.split)]
	}
	return n.key
}

// insert and remove return the node that replaces n.
func (n *node[T]) insert(leaf *node[T], split bitPosition) *node[T] {
	if n.isLeaf() || split.isBefore(n.split) {
		branch := &node[T]{key: key{box: slices.Clone(n.box)}, children: [2]*node[T]{n, n}, split: split}
		branch.children[leaf.getBit(split)] = leaf
		return branch.updateBounds()
	}
	side := &n.children[leaf.getBit(n.split)]
	*side = (*side).insert(leaf, split)
	return n.updateBounds()
}

func (n *node[T]) remove(k key) *node[T] {
	if n.isLeaf() {
		return nil
	}
	side := k.getBit(n.split)
	n.children[side] = n.children[side].remove(k)
	if n.children[side] == nil {
		return n.children[1-side]
	}
	return n.updateBounds()
}

func (n *node[T]) updateBounds() *node[T] {
	for i, left := range n.children[0].box {
		right := n.children[1].box[i]
		n.box[i].Lower, n.box[i].Upper = min(left.Lower, right.Lower), max(left.Upper, right.Upper)
	}
	return n
}

// search requires that n intersects the probes.
func (n *node[T]) search(found []T, probes []probe) []T {
	if n.isLeaf() {
		return append(found, n.value)
	}
	for _, child := range &n.children {
		if child.box.intersects(probes) {
			found = child.search(found, probes)
		}
	}
	return found
}
