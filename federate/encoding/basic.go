package encoding

import (
	"bytes"
	"math/bits"
	"reflect"
	"strings"
	"unsafe"
)

// initNumber encodes integers and floats alike, by their bit patterns.
func (c *codec) initNumber(size int, littleEndian bool) {
	c.boundary, c.minSize, c.isOctet = size, size, size == 1
	switch {
	case size == 1:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Uint8(*(*uint8)(p)) }
		c.decode = func(d *decoder, p unsafe.Pointer) { *(*uint8)(p) = d.Uint8() }
	case size == 2 && littleEndian:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Uint16(bits.ReverseBytes16(*(*uint16)(p))) }
		c.decode = func(d *decoder, p unsafe.Pointer) { *(*uint16)(p) = bits.ReverseBytes16(d.Uint16()) }
	case size == 2:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Uint16(*(*uint16)(p)) }
		c.decode = func(d *decoder, p unsafe.Pointer) { *(*uint16)(p) = d.Uint16() }
	case size == 4 && littleEndian:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Uint32(bits.ReverseBytes32(*(*uint32)(p))) }
		c.decode = func(d *decoder, p unsafe.Pointer) { *(*uint32)(p) = bits.ReverseBytes32(d.Uint32()) }
	case size == 4:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Uint32(*(*uint32)(p)) }
		c.decode = func(d *decoder, p unsafe.Pointer) { *(*uint32)(p) = d.Uint32() }
	case littleEndian:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Uint64(bits.ReverseBytes64(*(*uint64)(p))) }
		c.decode = func(d *decoder, p unsafe.Pointer) { *(*uint64)(p) = bits.ReverseBytes64(d.Uint64()) }
	default:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Uint64(*(*uint64)(p)) }
		c.decode = func(d *decoder, p unsafe.Pointer) { *(*uint64)(p) = d.Uint64() }
	}
}

func (c *codec) initBoolean() {
	c.boundary, c.minSize = 4, 4
	c.encode = func(e *encoder, p unsafe.Pointer) { e.Bool(*(*bool)(p)) }
	c.decode = func(d *decoder, p unsafe.Pointer) { *(*bool)(p) = d.Bool() }
}

// initPadding sets up a padding field, which is an array of octets and so does not change its record's alignment boundary.
func (c *codec) initPadding(boundary int) {
	c.encode = func(e *encoder, _ unsafe.Pointer) { e.Align(boundary) }
	c.decode = func(d *decoder, _ unsafe.Pointer) { d.Align(boundary) }
}

func (c *codec) initString(f format) {
	c.boundary, c.minSize = 4, 4
	switch {
	case f.nullTerminated:
		c.boundary, c.minSize = 1, 1
		c.encode, c.decode = encodeNullTerminated, decodeNullTerminated
	case f.ascii:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Opaque([]byte(*(*string)(p))) }
		c.decode = func(d *decoder, p unsafe.Pointer) { setText(p, d.Opaque()) }
	default:
		c.encode = func(e *encoder, p unsafe.Pointer) { e.Unicode(*(*string)(p)) }
		c.decode = func(d *decoder, p unsafe.Pointer) {
			d.text = d.AppendUnicode(d.text[:0])
			setText(p, d.text)
		}
	}
}

func encodeNullTerminated(e *encoder, p unsafe.Pointer) {
	text := *(*string)(p)
	if strings.IndexByte(text, 0) >= 0 {
		e.failf("the null-terminated string %.40q holds a zero byte", text)
	}
	e.Bytes = append(append(e.Bytes, text...), 0)
}

func decodeNullTerminated(d *decoder, p unsafe.Pointer) {
	text, _, isTerminated := bytes.Cut(d.Rest(), []byte{0})
	if !isTerminated {
		d.Failf("a null-terminated string has no end")
		return
	}
	setText(p, text)
	d.Take(len(text) + 1)
}

// setText allocates only for a string that has changed.
func setText(p unsafe.Pointer, text []byte) {
	if s := (*string)(p); *s != string(text) {
		*s = string(text)
	}
}

// getIntegerReader returns a function that reads an integer or a bool as an int64, or nil for any other type.
func getIntegerReader(t reflect.Type) func(unsafe.Pointer) int64 {
	return integerReaders[t.Kind()]
}

var integerReaders = map[reflect.Kind]func(unsafe.Pointer) int64{
	reflect.Int8: readAsInt64[int8], reflect.Int16: readAsInt64[int16], reflect.Int32: readAsInt64[int32], reflect.Int64: readAsInt64[int64],
	reflect.Uint8: readAsInt64[uint8], reflect.Uint16: readAsInt64[uint16], reflect.Uint32: readAsInt64[uint32], reflect.Uint64: readAsInt64[uint64],
	reflect.Bool: readAsInt64[uint8],
}

func readAsInt64[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](p unsafe.Pointer) int64 {
	return int64(*(*T)(p))
}
