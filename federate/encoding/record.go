package encoding

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"
)

type field struct {
	*codec
	offset uintptr
	name   string
	typ    reflect.Type
	fieldRole
}

func (f *field) getPointer(record unsafe.Pointer) unsafe.Pointer { return unsafe.Add(record, f.offset) }

func (f *field) isAlternative() bool { return f.cases != "" || f.isDefault }

func (comp compiler) compileRecord(c *codec, t reflect.Type) error {
	fields, err := comp.compileFields(t)
	if err != nil {
		return err
	}
	for _, f := range fields {
		c.children = append(append(c.children, f.codec), f.children...) // propagateBoundaries does not visit a counted array's codec
	}
	if len(fields) > 0 && fields[0].variant != "" {
		return c.initVariantRecord(t, fields[0], fields[1:])
	}
	c.initFixedRecord(fields)
	return nil
}

func (comp compiler) compileFields(t reflect.Type) (fields []field, err error) {
	hasUnexported := false
	for declared := range t.Fields() {
		if declared.Tag.Get("hla") == "-" {
			continue
		}
		if !declared.IsExported() && declared.Name != "_" {
			hasUnexported = true
			continue
		}
		f, err := comp.compileField(declared, fields)
		if err != nil {
			return nil, fmt.Errorf("field %s of %v: %w", declared.Name, t, err)
		}
		fields = append(fields, f)
	}
	if hasUnexported && fields == nil { // such as time.Time, which would silently take no bytes
		return nil, fmt.Errorf("%v has no exported field", t)
	}
	return fields, nil
}

func (comp compiler) compileField(declared reflect.StructField, precedingFields []field) (f field, err error) {
	format, role, err := parseTag(declared.Tag.Get("hla"))
	if err != nil {
		return f, err
	}
	f = field{offset: declared.Offset, name: declared.Name, typ: declared.Type, fieldRole: role}
	if err := f.checkPosition(precedingFields); err != nil {
		return f, err
	}
	if f.codec, err = comp.getCodec(f.typ, format); err != nil || f.countedBy == "" {
		return f, err
	}
	f.codec, err = comp.compileCountedArray(f, format, precedingFields)
	return f, err
}

func (f *field) checkPosition(precedingFields []field) error {
	switch inVariant := len(precedingFields) > 0 && precedingFields[0].variant != ""; {
	case f.variant != "" && len(precedingFields) > 0:
		return errors.New("only the first field can be a discriminant")
	case inVariant && f.countedBy != "":
		return errors.New("an alternative cannot be counted by another field")
	case inVariant && !f.isAlternative():
		return errors.New("an alternative needs the option case or default")
	case !inVariant && f.isAlternative():
		return errors.New("an alternative needs a discriminant as the first field")
	}
	return nil
}

func (c *codec) initFixedRecord(fields []field) {
	for _, f := range fields {
		c.minSize += f.minSize
	}
	c.encode = func(e *encoder, p unsafe.Pointer) {
		e.Align(c.boundary)
		for i := range fields {
			fields[i].encode(e, fields[i].getPointer(p))
		}
	}
	c.decode = func(d *decoder, p unsafe.Pointer) {
		d.Align(c.boundary)
		for i := range fields {
			fields[i].decode(d, fields[i].getPointer(p))
		}
	}
}

// compileCountedArray compiles a lengthless array whose length is determined by a preceding field.
func (comp compiler) compileCountedArray(f field, format format, precedingFields []field) (*codec, error) {
	count, err := f.newLengthReader(precedingFields)
	if err != nil {
		return nil, err
	}
	a, err := comp.newArray(f.typ, format)
	c := &codec{children: []*codec{a.element}}
	c.encode = func(e *encoder, p unsafe.Pointer) {
		if n := (*sliceHeader)(p).len; uint64(n) != count(p) {
			e.failf("%s has %d elements, but %s calls for %d", f.name, n, f.countedBy, count(p))
		}
		a.encodeSlice(e, p)
	}
	c.decode = func(d *decoder, p unsafe.Pointer) { a.decodeSlice(d, p, d.Fit(count(p), a.element.minSize)) }
	return c, err
}

// newLengthReader returns a function that maps a pointer to field f to the field's required length.
func (f *field) newLengthReader(precedingFields []field) (func(unsafe.Pointer) uint64, error) {
	i := slices.IndexFunc(precedingFields, func(e field) bool { return e.name == f.countedBy })
	if i < 0 || !isInteger(precedingFields[i].typ) {
		return nil, fmt.Errorf("%s is not an earlier integer field", f.countedBy)
	}
	read, relativeOffset, harmonics := getIntegerReader(precedingFields[i].typ), int(precedingFields[i].offset)-int(f.offset), f.harmonics
	return func(p unsafe.Pointer) uint64 {
		n := uint64(read(unsafe.Add(p, relativeOffset)))
		if harmonics && n < math.MaxInt32 {
			return (n + 1) * (n + 1)
		}
		return n
	}, nil
}
