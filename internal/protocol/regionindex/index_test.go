package regionindex_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/protocol/regionindex"
)

func drawBox(t *rapid.T) (box regionindex.Box) {
	scale := rapid.SampledFrom([]uint32{1, 3, 1<<28 - 1}).Draw(t, "scale")
	for dimension, set := uint32(0), rapid.IntRange(1, 7).Draw(t, "dimensions"); set > 0; dimension, set = dimension+1, set/2 {
		if set%2 == 1 {
			lower := rapid.Uint32Range(0, 15).Draw(t, "lower")
			box = append(box, regionindex.Extent{Dimension: dimension, Lower: scale * lower, Upper: scale * rapid.Uint32Range(lower+1, 16).Draw(t, "upper")})
		}
	}
	return box
}

func overlapsNaive(a, b regionindex.Box) (shared bool) {
	for _, p := range a {
		for _, q := range b {
			if p.Dimension == q.Dimension && max(p.Lower, q.Lower) >= min(p.Upper, q.Upper) {
				return false
			}
			shared = shared || p.Dimension == q.Dimension
		}
	}
	return shared
}

func TestIndexMatchesLinearScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var index regionindex.Index[int]
		var boxes [60]regionindex.Box
		for range 200 {
			n := rapid.IntRange(0, len(boxes)-1).Draw(t, "number")
			if boxes[n] != nil {
				index.Remove(boxes[n], uint32(n))
			}
			boxes[n] = nil
			if rapid.IntRange(0, 4).Draw(t, "reinsert") < 4 {
				boxes[n] = drawBox(t)
				index.Insert(boxes[n], uint32(n), n)
			}
			checkAgainstScan(t, &index, boxes[:], drawBox(t))
		}
	})
}

func checkAgainstScan(t *rapid.T, index *regionindex.Index[int], boxes []regionindex.Box, query regionindex.Box) {
	var expected []int
	for n, box := range boxes {
		if overlapsNaive(box, query) {
			expected = append(expected, n)
		}
		if box.Overlaps(query) != overlapsNaive(box, query) {
			t.Fatalf("Overlaps is wrong for %v and %v", box, query)
		}
	}
	if got := slices.Sorted(slices.Values(index.Search(nil, query, false))); !slices.Equal(got, expected) {
		t.Fatalf("query %v: got %v, expected %v", query, got, expected)
	}
	withUnrelated := index.Search(nil, query, true)
	for n, box := range boxes {
		if box != nil && box.IsDisjoint(query) == slices.Contains(withUnrelated, n) {
			t.Fatalf("IsDisjoint and Search with includeUnrelated disagree on %v and %v", box, query)
		}
	}
}
