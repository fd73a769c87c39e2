// Package typed sends and receives Go structs as interactions and object updates.
// `rtid fom gen` generates such structs, and you can also write them by hand: each exported field
// is the parameter or attribute with the field's name, or with the name in its tag `hla:"Name"`,
// and is encoded as package encoding specifies.
package typed

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/encoding"
)

// An Optional is a parameter or attribute that a message may omit. A field of any other type is always sent.
type Optional[T any] struct {
	Value   T
	Present bool
}

// Some returns a value that is present.
func Some[T any](value T) Optional[T] { return Optional[T]{value, true} }

// Get returns the value, and whether it is present.
func (o Optional[T]) Get() (T, bool) { return o.Value, o.Present }

func (o *Optional[T]) getPointers() (value any, present *bool) { return &o.Value, &o.Present }

type optional interface{ getPointers() (any, *bool) }

// A layout maps the fields of T to the handles of one federation.
type layout[T any] struct {
	fields     []boundField
	byHandle   map[federate.Parameter]*boundField
	bufferPool sync.Pool
}

type boundField struct {
	handle federate.Parameter
	name   string
	index  int
}

// getClassName rejects a pointer type, because getName cannot be called on its nil zero value.
func getClassName[T any](getName func(T) string) (string, error) {
	if t := reflect.TypeFor[T](); t.Kind() != reflect.Struct {
		return "", fmt.Errorf("typed: %v is not a struct", t)
	}
	return getName(*new(T)), nil
}

func buildLayout[T any](getHandle func(name string) (federate.Parameter, error)) (*layout[T], error) {
	t, l := reflect.TypeFor[T](), &layout[T]{byHandle: map[federate.Parameter]*boundField{}}
	for field := range t.Fields() {
		m := boundField{name: cmp.Or(field.Tag.Get("hla"), field.Name), index: field.Index[0]}
		if !field.IsExported() || m.name == "-" {
			continue
		}
		var err error
		if m.handle, err = getHandle(m.name); err != nil {
			return nil, fmt.Errorf("field %s of %v: %w", field.Name, t, err)
		}
		l.fields, l.byHandle[m.handle] = append(l.fields, m), &m
	}
	return l, nil
}

// getPointers returns pointers to a field's value and, if the field is optional, to its Present flag.
func (m *boundField) getPointers(record any) (value any, present *bool) {
	value = reflect.ValueOf(record).Elem().Field(m.index).Addr().Interface()
	if o, ok := value.(optional); ok {
		return o.getPointers()
	}
	return value, nil
}

// A sendBuffer is the reusable memory of one outgoing message.
type sendBuffer struct {
	bytes  []byte
	values []federate.Value
}

// pack encodes record and calls send with values that are valid only until send returns.
func (l *layout[T]) pack(record *T, extraValues []federate.Value, send func([]federate.Value) error) (err error) {
	out, ok := l.bufferPool.Get().(*sendBuffer)
	if !ok {
		out = new(sendBuffer)
	}
	defer l.bufferPool.Put(out)
	out.bytes, out.values = out.bytes[:0], append(out.values[:0], extraValues...)
	for i := range l.fields {
		m, start := &l.fields[i], len(out.bytes)
		if value, present := m.getPointers(record); present == nil || *present {
			if out.bytes, err = encoding.Append(out.bytes, value); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			out.values = append(out.values, federate.Value{Parameter: m.handle, Bytes: out.bytes[start:]})
		}
	}
	return send(out.values)
}

// decode leaves a malformed field absent and zero.
func (m *boundField) decode(record any, data []byte) error {
	value, present := m.getPointers(record)
	if err := encoding.Unmarshal(data, value); err != nil {
		m.clear(record)
		return fmt.Errorf("%s: %w", m.name, err)
	}
	if present != nil {
		*present = true
	}
	return nil
}

func (m *boundField) clear(record any) { reflect.ValueOf(record).Elem().Field(m.index).SetZero() }

// An unpacker decodes successive messages into one T, whose memory it reuses.
type unpacker[T any] struct {
	*layout[T]
	record    T
	isPresent []bool // by field
	err       error
}

func (l *layout[T]) newUnpacker() *unpacker[T] {
	return &unpacker[T]{layout: l, isPresent: make([]bool, reflect.TypeFor[T]().NumField())}
}

func (u *unpacker[T]) add(handle federate.Parameter, data []byte) {
	if m := u.byHandle[handle]; m != nil {
		u.isPresent[m.index] = true
		u.err = errors.Join(u.err, m.decode(&u.record, data))
	}
}

// finish clears the fields that the message omitted, and returns the record with its fields' decoding errors.
func (u *unpacker[T]) finish() (*T, error) {
	for i := range u.fields {
		if m := &u.fields[i]; !u.isPresent[m.index] {
			m.clear(&u.record)
		}
	}
	err := u.err
	clear(u.isPresent)
	u.err = nil
	return &u.record, err
}
