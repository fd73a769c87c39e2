package pdes

import (
	"math/rand/v2"
	"reflect"
	"time"
)

// aliasFinder looks for memory that a state shares with its clone. It compares the references at equal
// positions and never reads shared memory, which other goroutines may be writing.
type aliasFinder struct {
	types   map[reflect.Type]typeReferences
	visited map[referent]struct{}
}

// typeReferences describes where a type holds references.
type typeReferences struct {
	hasReferences bool
	fields        []int // the indexes of a struct's fields that hold any
}

// referent identifies what a pointer, slice or map refers to.
type referent struct {
	address uintptr
	length  int
	typ     reflect.Type
}

func newAliasFinder() *aliasFinder {
	return &aliasFinder{map[reflect.Type]typeReferences{}, map[referent]struct{}{}}
}

// findAlias returns the path of a reference that clone shares with state, such as ".Queues[].Jobs".
func (f *aliasFinder) findAlias(clone, state reflect.Value) (path string, found bool) {
	clear(f.visited)
	return f.compareValues(clone, state)
}

func (f *aliasFinder) getReferences(t reflect.Type) typeReferences {
	references, known := f.types[t]
	if known {
		return references
	}
	switch t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			if f.getReferences(t.Field(i).Type).hasReferences {
				references = typeReferences{true, append(references.fields, i)}
			}
		}
	case reflect.Array:
		references.hasReferences = f.getReferences(t.Elem()).hasReferences
	case reflect.Pointer:
		references.hasReferences = t.Elem().Size() > 0 && t != reflect.TypeFor[*time.Location]() && !isKernelSource(t)
	case reflect.Slice:
		references.hasReferences = t.Elem().Size() > 0
	default:
		references.hasReferences = t.Kind() != reflect.String && !isNumber(t)
	}
	f.types[t] = references
	return references
}

func (f *aliasFinder) compareValues(clone, state reflect.Value) (path string, found bool) {
	references := f.getReferences(clone.Type())
	switch kind := clone.Kind(); {
	case !references.hasReferences:
		return "", false
	case kind == reflect.Struct:
		return f.compareFields(clone, state, references.fields)
	case kind == reflect.Array:
		return f.compareElements(clone, state)
	case clone.IsNil() || state.IsNil():
		return "", false
	case kind == reflect.Interface:
		if clone.Elem().Type() != state.Elem().Type() {
			return "", true // the values cannot be compared
		}
		return f.compareValues(clone.Elem(), state.Elem())
	case kind == reflect.Slice && clone.Cap() == 0:
		return "", false
	case clone.Pointer() == state.Pointer() && !isStatelessGenerator(clone.Type()):
		return "", true
	}
	return f.compareReferents(clone, state)
}

// isStatelessGenerator is true for the generators whose only mutable part is their source.
func isStatelessGenerator(t reflect.Type) bool {
	return t == reflect.TypeFor[*rand.Rand]() || t == reflect.TypeFor[*rand.Zipf]()
}

func (f *aliasFinder) compareFields(clone, state reflect.Value, fields []int) (path string, found bool) {
	for _, i := range fields {
		if path, found = f.compareValues(clone.Field(i), state.Field(i)); found {
			return "." + clone.Type().Field(i).Name + path, true
		}
	}
	return "", false
}

func (f *aliasFinder) compareReferents(clone, state reflect.Value) (path string, found bool) {
	t, kind := clone.Type(), clone.Kind()
	if kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map {
		return "", false
	}
	if !f.getReferences(t.Elem()).hasReferences && (kind != reflect.Map || !f.getReferences(t.Key()).hasReferences) {
		return "", false
	}
	key := referent{address: clone.Pointer(), typ: t}
	if kind == reflect.Slice {
		key.length = clone.Len()
	}
	if _, visited := f.visited[key]; visited {
		return "", false
	}
	f.visited[key] = struct{}{}
	switch kind {
	case reflect.Slice:
		return f.compareElements(clone, state)
	case reflect.Map:
		return f.compareEntries(clone, state)
	}
	return f.compareValues(clone.Elem(), state.Elem())
}

func (f *aliasFinder) compareElements(clone, state reflect.Value) (path string, found bool) {
	for i := range min(clone.Len(), state.Len()) {
		if path, found = f.compareValues(clone.Index(i), state.Index(i)); found {
			return "[]" + path, true
		}
	}
	return "", false
}

// compareEntries counts a map whose keys hold pointers as shared: either the keys are shared, or no entries can be paired.
func (f *aliasFinder) compareEntries(clone, state reflect.Value) (path string, found bool) {
	for entries := clone.MapRange(); entries.Next(); {
		key := entries.Key()
		original := state.MapIndex(key)
		if _, sharedKey := f.compareValues(key, key); sharedKey || !original.IsValid() {
			return "[key]", true
		}
		if path, found = f.compareValues(entries.Value(), original); found {
			return "[]" + path, true
		}
	}
	return "", false
}
