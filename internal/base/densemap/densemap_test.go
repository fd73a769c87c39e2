package densemap_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/base/densemap"
)

func TestMapMatchesBuiltinMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got densemap.Map[uint32]
		expected := map[uint32]*uint32{}
		for range 100 {
			handle := uint32(rapid.IntRange(-3, 8).Draw(t, "handle") * 13)
			if rapid.Bool().Draw(t, "put") {
				expected[handle] = &handle
				got.Put(handle, &handle)
			} else {
				delete(expected, handle)
				got.Delete(handle)
			}
			inOrder := slices.EqualFunc(slices.Collect(got.Values), slices.Sorted(maps.Keys(expected)), func(value *uint32, h uint32) bool { return value == expected[h] })
			if !inOrder || got.Len() != len(expected) || got.Get(handle) != expected[handle] {
				t.Fatalf("the maps differ after an operation on handle %d", handle)
			}
		}
	})
}
