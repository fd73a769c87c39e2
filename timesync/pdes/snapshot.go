package pdes

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// snapshot is every value that can be reached from a state, as text. It is slow,
// and serves the check mode and the digest of states that hold references.
type snapshot []leaf

type leaf struct{ path, value string }

func takeSnapshot(name string, value any) snapshot {
	var s snapshot
	s.add(name, reflect.ValueOf(value), map[uintptr]bool{})
	return s
}

const (
	// A small snapshot repeats what is shared, so that it equals that of a clone which does not share it.
	// A larger one follows each pointer once, because a graph has too many paths.
	smallSnapshotLen = 1 << 12
	maxPathLen       = 256
)

// add descends into v. visited holds the pointers that it must not follow again.
func (s *snapshot) add(path string, v reflect.Value, visited map[uintptr]bool) {
	if len(path) > maxPathLen {
		path = "..." + path[len(path)-maxPathLen/2:]
	}
	addLeaf := func(path string, value any) { *s = append(*s, leaf{path, fmt.Sprint(value)}) }
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			s.add(path+"."+field.Name, value, visited)
		}
	case reflect.Slice, reflect.Array:
		addLeaf("len("+path+")", v.Len())
		for i := range v.Len() {
			s.add(fmt.Sprintf("%s[%d]", path, i), v.Index(i), visited)
		}
	case reflect.Map:
		addLeaf("len("+path+")", v.Len())
		for _, e := range sortMapEntries(v, visited) {
			s.add(path+e.key, e.value, visited)
			addLeaf(path, e.key)
		}
	case reflect.Pointer:
		if v.IsNil() || visited[v.Pointer()] || isKernelSource(v.Type()) {
			addLeaf(path+" == nil", v.IsNil())
			return
		}
		visited[v.Pointer()] = true
		s.add(path, v.Elem(), visited)
		if len(*s) < smallSnapshotLen {
			delete(visited, v.Pointer())
		}
	case reflect.Interface:
		s.add(path, v.Elem(), visited)
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		addLeaf(path+" == nil", v.IsNil())
	default:
		addLeaf(path, v)
	}
}

type mapEntry struct {
	key   string
	value reflect.Value
}

func sortMapEntries(m reflect.Value, visited map[uintptr]bool) (entries []mapEntry) {
	var keys layout
	keys.add(m.Type().Key(), 0, "")
	for key, value := range m.Seq2() {
		var name snapshot
		if keys.reference != "" {
			name.add("", key, maps.Clone(visited)) // keys come in any order, so none may affect the next
		} else {
			name.add("", key, nil)
		}
		entries = append(entries, mapEntry{fmt.Sprint(name.listValues()), value})
	}
	slices.SortFunc(entries, func(a, b mapEntry) int { return cmp.Compare(a.key, b.key) })
	return entries
}

func (s snapshot) listValues() (values []string) {
	for _, l := range s {
		values = append(values, l.value)
	}
	return values
}

func (s snapshot) hash(h uint64) uint64 {
	for _, l := range s {
		h = mixBits(h) ^ xxhash.Sum64String(l.value)
	}
	return h
}

// describeDifference describes the first difference between s and expected, or returns "".
func (s snapshot) describeDifference(expected snapshot) string {
	for i := range min(len(s), len(expected)) {
		if got := s[i]; got.path != expected[i].path {
			return fmt.Sprintf("there is %s = %s in place of %s = %s", got.path, got.value, expected[i].path, expected[i].value)
		} else if got.value != expected[i].value {
			return fmt.Sprintf("%s is %s, not %s", got.path, got.value, expected[i].value)
		}
	}
	if len(s) != len(expected) {
		return fmt.Sprintf("there are %d values, not %d", len(s), len(expected))
	}
	return ""
}
