package encoding

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unsafe"
)

// The kinds of variant record, as the options of their discriminants.
const (
	plainVariant = "discriminant"
	extendable   = "extendable"
	extended     = "extended"
)

type variant struct {
	discriminant       field
	read               func(unsafe.Pointer) int64
	cases              []caseRange
	defaultAlternative *field
}

// A caseRange is the inclusive range of discriminants from low to high.
type caseRange struct {
	low, high   int64
	alternative *field
}

func (c *codec) initVariantRecord(t reflect.Type, discriminant field, alternatives []field) error {
	v := &variant{discriminant: discriminant, read: getIntegerReader(discriminant.typ)}
	if v.read == nil {
		return fmt.Errorf("the discriminant of %v is no integer or bool", t)
	}
	for i := range alternatives {
		if err := v.addAlternative(&alternatives[i]); err != nil {
			return fmt.Errorf("field %s of %v: %w", alternatives[i].name, t, err)
		}
	}
	c.minSize = discriminant.minSize
	switch discriminant.variant {
	case plainVariant:
		v.initPlain(c)
	case extendable:
		v.initLengthPrefixed(c, 8)
	case extended:
		v.initLengthPrefixed(c, 4)
	}
	return nil
}

func (v *variant) addAlternative(alternative *field) error {
	if alternative.isDefault {
		if v.defaultAlternative != nil {
			return fmt.Errorf("%s is the default already", v.defaultAlternative.name)
		}
		v.defaultAlternative = alternative
	}
	for text := range strings.FieldsFuncSeq(alternative.cases, func(r rune) bool { return r == '|' }) {
		s, ok := parseCaseRange(text)
		if !ok {
			return fmt.Errorf("the case %q is no integer or range such as 4..6", text)
		}
		for _, known := range v.cases {
			if s.low <= known.high && known.low <= s.high {
				return fmt.Errorf("the case %s is taken by %s", text, known.alternative.name)
			}
		}
		v.cases = append(v.cases, caseRange{s.low, s.high, alternative})
	}
	return nil
}

func parseCaseRange(text string) (s caseRange, ok bool) {
	low, high, isRange := strings.Cut(text, "..")
	if !isRange {
		high = low
	}
	var lowErr, highErr error
	s.low, lowErr = strconv.ParseInt(low, 10, 64)
	s.high, highErr = strconv.ParseInt(high, 10, 64)
	return s, lowErr == nil && highErr == nil && s.low <= s.high
}

// getAlternative returns nil for a discriminant that has no alternative.
func (v *variant) getAlternative(p unsafe.Pointer) *field {
	value := v.read(v.discriminant.getPointer(p))
	for _, s := range v.cases {
		if s.low <= value && value <= s.high {
			return s.alternative.nilIfBlank()
		}
	}
	return v.defaultAlternative.nilIfBlank()
}

// nilIfBlank returns nil for a zero-size blank alternative, which only excludes its cases from the default.
func (f *field) nilIfBlank() *field {
	if f != nil && f.name == "_" && f.typ.Size() == 0 {
		return nil
	}
	return f
}

// decodeDiscriminant decodes the discriminant, and clears the alternative that it replaces.
func (v *variant) decodeDiscriminant(d *decoder, p unsafe.Pointer) *field {
	old := v.getAlternative(p)
	v.discriminant.decode(d, v.discriminant.getPointer(p))
	next := v.getAlternative(p)
	if old != nil && old != next {
		reflect.NewAt(old.typ, old.getPointer(p)).Elem().SetZero()
	}
	return next
}

// initPlain sets up an HLAvariantRecord. The record starts on its boundary, so the discriminant ends on its own
// boundary. Aligning to the record's boundary again therefore aligns to the widest alternative.
func (v *variant) initPlain(c *codec) {
	c.encode = func(e *encoder, p unsafe.Pointer) {
		e.Align(c.boundary)
		v.discriminant.encode(e, v.discriminant.getPointer(p))
		e.Align(c.boundary)
		if f := v.getAlternative(p); f != nil {
			f.encode(e, f.getPointer(p))
		}
	}
	c.decode = func(d *decoder, p unsafe.Pointer) {
		d.Align(c.boundary)
		f := v.decodeDiscriminant(d, p)
		d.Align(c.boundary)
		if f != nil {
			f.decode(d, f.getPointer(p))
		}
	}
}

// initLengthPrefixed sets up a variant record that encodes its alternative's length, so that a reader can skip an
// unknown alternative.
func (v *variant) initLengthPrefixed(c *codec, boundary int) {
	c.boundary, c.minSize = boundary, c.minSize+4
	c.encode = func(e *encoder, p unsafe.Pointer) {
		e.Align(c.boundary)
		v.discriminant.encode(e, v.discriminant.getPointer(p))
		e.Uint32(0)
		if f := v.getAlternative(p); f != nil {
			length := len(e.Bytes) - 4
			e.Align(c.boundary)
			start := len(e.Bytes)
			f.encode(e, f.getPointer(p))
			binary.BigEndian.PutUint32(e.Bytes[length:], uint32(len(e.Bytes)-start))
		}
	}
	c.decode = func(d *decoder, p unsafe.Pointer) {
		d.Align(c.boundary)
		f, length := v.decodeDiscriminant(d, p), d.Uint32()
		if f != nil || length > 0 {
			d.Align(c.boundary)
			d.decodeBounded(d.Fit(uint64(length), 1), f, p)
		}
	}
}

// decodeBounded decodes a field, if there is one, from the next n bytes, and skips the rest of them.
func (d *decoder) decodeBounded(n int, f *field, record unsafe.Pointer) {
	whole, end := d.Bytes, d.Offset+n
	d.Bytes = whole[:end]
	if f != nil {
		f.decode(d, f.getPointer(record))
	}
	d.Bytes, d.Offset = whole, end
	if d.Err != nil {
		d.Offset = len(whole)
	}
}
