// Package densemap is a map for handles that are issued in sequence. It stores consecutive handles in one page,
// which avoids the cache miss that each access to a large hash map costs.
package densemap

import (
	"maps"
	"slices"
)

// pageSize also bounds the wasted memory: an isolated value occupies a whole page.
const pageSize = 32

type page[T any] [pageSize]*T

// Map holds pointers by handle. The zero value is empty. Map is not safe for concurrent use, even by readers.
type Map[T any] struct {
	pages map[uint32]*page[T]
	count int
	// last is the page of the last Get, or nil, and lastNumber its number.
	last       *page[T]
	lastNumber uint32
}

// Len is the number of values.
func (m *Map[T]) Len() int { return m.count }

// Get returns nil if there is no value.
func (m *Map[T]) Get(handle uint32) *T {
	if m.last == nil || m.lastNumber != handle/pageSize {
		m.last, m.lastNumber = m.pages[handle/pageSize], handle/pageSize
		if m.last == nil {
			return nil
		}
	}
	return m.last[handle%pageSize]
}

// Put adds or replaces a value, which must not be nil.
func (m *Map[T]) Put(handle uint32, value *T) {
	p := m.pages[handle/pageSize]
	if p == nil {
		p = m.addPage(handle / pageSize)
	}
	if p[handle%pageSize] == nil {
		m.count++
	}
	p[handle%pageSize] = value
}

func (m *Map[T]) addPage(number uint32) *page[T] {
	if m.pages == nil {
		m.pages = map[uint32]*page[T]{}
	}
	m.pages[number] = new(page[T])
	return m.pages[number]
}

// Delete removes a value, if there is one.
func (m *Map[T]) Delete(handle uint32) {
	p := m.pages[handle/pageSize]
	if p == nil || p[handle%pageSize] == nil {
		return
	}
	m.count--
	p[handle%pageSize] = nil
	if *p == (page[T]{}) {
		delete(m.pages, handle/pageSize)
		m.last = nil
	}
}

// Values yields the values in handle order. The map must not change during the iteration.
func (m *Map[T]) Values(yield func(*T) bool) {
	for _, number := range slices.Sorted(maps.Keys(m.pages)) {
		for _, value := range m.pages[number] {
			if value != nil && !yield(value) {
				return
			}
		}
	}
}
