package pdes

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// layout describes where a type's data lie in memory, excluding padding.
type layout struct {
	spans   []span
	strings []uintptr
	// reference describes the first field that a shallow copy would share, if there is one.
	reference string
}

type span struct{ offset, size uintptr }

func computeLayout[T any]() *layout {
	l := &layout{}
	l.add(reflect.TypeFor[T](), 0, "")
	return l
}

func (l *layout) add(t reflect.Type, offset uintptr, path string) {
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		for field := range t.Fields() {
			l.add(field.Type, offset+field.Offset, path+"."+field.Name)
		}
	case kind == reflect.Array && !isNumber(t.Elem()):
		for i := range uintptr(t.Len()) {
			l.add(t.Elem(), offset+i*t.Elem().Size(), path)
		}
	case kind == reflect.Array || isNumber(t):
		if last := len(l.spans) - 1; last >= 0 && l.spans[last].offset+l.spans[last].size == offset {
			l.spans[last].size += t.Size()
		} else if t.Size() > 0 {
			l.spans = append(l.spans, span{offset, t.Size()})
		}
	case kind == reflect.String:
		l.strings = append(l.strings, offset)
	case l.reference == "" && path == "":
		l.reference = kind.String()
	case l.reference == "":
		l.reference = fmt.Sprint(kind, " ", path[1:])
	}
}

func isNumber(t reflect.Type) bool { return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128 }

func (s span) getBytes(value unsafe.Pointer) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(value, s.offset)), s.size)
}

func getString(value unsafe.Pointer, offset uintptr) *string {
	return (*string)(unsafe.Add(value, offset))
}

func (l *layout) isEmpty() bool { return len(l.spans)+len(l.strings) == 0 }

func (l *layout) hash(h uint64, value unsafe.Pointer) uint64 {
	for _, s := range l.spans {
		h = mixBits(h) ^ xxhash.Sum64(s.getBytes(value))
	}
	for _, offset := range l.strings {
		h = mixBits(h) ^ xxhash.Sum64String(*getString(value, offset))
	}
	return h
}

// countStringBytes is the memory that a value holds beyond its own size.
func (l *layout) countStringBytes(value unsafe.Pointer) (bytes int) {
	for _, offset := range l.strings {
		bytes += len(*getString(value, offset))
	}
	return bytes
}

func (l *layout) encode(b []byte, value unsafe.Pointer) []byte {
	for _, s := range l.spans {
		b = append(b, s.getBytes(value)...)
	}
	for _, offset := range l.strings {
		text := *getString(value, offset)
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	return b
}

// decode is the inverse of encode. It reports whether b was long enough.
func (l *layout) decode(b []byte, value unsafe.Pointer) (rest []byte, ok bool) {
	for _, s := range l.spans {
		if uintptr(len(b)) < s.size {
			return nil, false
		}
		b = b[copy(s.getBytes(value), b):]
	}
	for _, offset := range l.strings {
		length, n := binary.Uvarint(b)
		if n <= 0 || length > uint64(len(b)-n) {
			return nil, false
		}
		*getString(value, offset), b = string(b[n:][:length]), b[n:][length:]
	}
	return b, true
}
