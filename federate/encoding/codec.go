package encoding

import (
	"fmt"
	"reflect"
	"unsafe"
)

// A codec encodes and decodes one type, and is compiled once. Its functions take a pointer to a value of exactly that type.
type codec struct {
	encode func(*encoder, unsafe.Pointer)
	decode func(*decoder, unsafe.Pointer)

	boundary int      // the alignment; after propagateBoundaries, the maximum over the codec and its children
	children []*codec // the codecs that contribute to boundary
	minSize  int      // a lower bound of the encoded size
	isOctet  bool
}

type codecKey struct {
	reflect.Type
	format
}

// A compiler caches each codec before the codec is complete, so that a type may contain a slice of itself.
type compiler map[codecKey]*codec

func compile(t reflect.Type) (*codec, error) {
	comp := compiler{}
	c, err := comp.getCodec(t, format{})
	comp.propagateBoundaries()
	return c, err
}

func (comp compiler) propagateBoundaries() {
	for changed := true; changed; {
		changed = false
		for _, c := range comp {
			for _, child := range c.children {
				if child.boundary > c.boundary {
					c.boundary, changed = child.boundary, true
				}
			}
		}
	}
}

func (comp compiler) getCodec(t reflect.Type, f format) (*codec, error) {
	if err := f.addTypeOptions(t); err != nil {
		return nil, fmt.Errorf("%v: %w", t, err)
	}
	if c := comp[codecKey{t, f}]; c != nil {
		return c, nil
	}
	c := &codec{boundary: 1}
	comp[codecKey{t, f}] = c
	return c, comp.buildCodec(c, t, f)
}

func (comp compiler) buildCodec(c *codec, t reflect.Type, f format) error {
	if !f.isApplicable(t) {
		return fmt.Errorf("its options do not apply to %v", t)
	}
	switch kind := t.Kind(); {
	case f.padTo != 0:
		c.initPadding(f.padTo)
	case kind == reflect.Bool:
		c.initBoolean()
	case isNumber(t):
		c.initNumber(int(t.Size()), f.littleEndian)
	case kind == reflect.String:
		c.initString(f)
	case kind == reflect.Array || kind == reflect.Slice:
		return comp.compileArray(c, t, f)
	case kind == reflect.Struct:
		return comp.compileRecord(c, t)
	case kind == reflect.Int || kind == reflect.Uint:
		return fmt.Errorf("%v has no fixed size: use a type such as int32", t)
	default:
		return fmt.Errorf("%v has no HLA encoding", t)
	}
	return nil
}

func isSigned(t reflect.Type) bool { return t.Kind() >= reflect.Int8 && t.Kind() <= reflect.Int64 }

func isInteger(t reflect.Type) bool {
	return isSigned(t) || t.Kind() >= reflect.Uint8 && t.Kind() <= reflect.Uint64
}

func isNumber(t reflect.Type) bool {
	return isInteger(t) || t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64
}
