package fom

import (
	"iter"
	"maps"
	"slices"
)

// A table assigns handles in the order in which its keys are first added.
type table[Key comparable, Row any] struct {
	rows    []Row
	handles map[Key]Handle
}

func getRow[Row any](rows []Row, h Handle) *Row {
	if h == 0 || uint(h) > uint(len(rows)) {
		return nil
	}
	return &rows[h-1]
}

func iterateRows[Row any](rows []Row) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for i := range rows {
			if !yield(&rows[i]) {
				return
			}
		}
	}
}

func (t *table[Key, Row]) getRow(h Handle) *Row { return getRow(t.rows, h) }

func (t *table[Key, Row]) find(key Key) *Row { return t.getRow(t.handles[key]) }

// getOrAdd returns the row for key, adding one from create if there is none. The
// pointer is valid until the next row is added.
func (t *table[Key, Row]) getOrAdd(key Key, create func(Handle) Row) *Row {
	if row := t.find(key); row != nil {
		return row
	}
	h := Handle(len(t.rows) + 1)
	t.rows = appendDoubling(t.rows, create(h))
	t.handles[key] = h
	return t.getRow(h)
}

// appendDoubling doubles the capacity, which copies large rows less often than append's slower growth.
func appendDoubling[Row any](rows []Row, row Row) []Row {
	if len(rows) == cap(rows) {
		rows = slices.Grow(rows, len(rows))
	}
	return append(rows, row)
}

func (t *table[Key, Row]) clone() table[Key, Row] {
	handles := make(map[Key]Handle, len(t.handles))
	maps.Copy(handles, t.handles)
	return table[Key, Row]{slices.Clone(t.rows), handles}
}
