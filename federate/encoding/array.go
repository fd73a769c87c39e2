package encoding

import (
	"math"
	"reflect"
	"unsafe"
)

// An array holds the element codec and stride of a Go array or slice type.
type array struct {
	reflect.Type
	element *codec
	stride  int
}

// A sliceHeader is the memory layout of every slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (comp compiler) newArray(t reflect.Type, f format) (*array, error) {
	element, err := comp.getCodec(t.Elem(), f.getElementFormat())
	return &array{t, element, int(t.Elem().Size())}, err
}

func (comp compiler) compileArray(c *codec, t reflect.Type, f format) error {
	a, err := comp.newArray(t, f)
	if err != nil {
		return err
	}
	c.children = []*codec{a.element}
	switch {
	case t.Kind() == reflect.Array:
		a.initFixed(c, t.Len())
	case f.lengthless:
		c.encode, c.decode = a.encodeSlice, a.decodeRest
	default:
		a.initVariable(c)
	}
	return nil
}

func (a *array) initFixed(c *codec, n int) {
	c.minSize = n * a.element.minSize
	c.encode = func(e *encoder, p unsafe.Pointer) { a.encodeElements(e, p, n) }
	c.decode = func(d *decoder, p unsafe.Pointer) { a.decodeElements(d, p, n) }
}

func (a *array) initVariable(c *codec) {
	c.boundary, c.minSize = 4, 4
	c.encode = func(e *encoder, p unsafe.Pointer) {
		n := (*sliceHeader)(p).len
		if n > math.MaxInt32 {
			e.failf("%v has %d elements, more than its count can hold", a.Type, n)
			return
		}
		e.Align(c.boundary)
		e.Uint32(uint32(n))
		a.encodeSlice(e, p)
	}
	c.decode = func(d *decoder, p unsafe.Pointer) {
		d.Align(c.boundary)
		a.decodeSlice(d, p, d.Count(a.element.minSize))
	}
}

func (a *array) encodeElements(e *encoder, first unsafe.Pointer, n int) {
	if a.element.isOctet {
		e.Bytes = append(e.Bytes, unsafe.Slice((*byte)(first), n)...)
		return
	}
	for i := 0; i < n && e.err == nil; i++ {
		a.element.encode(e, unsafe.Add(first, i*a.stride))
	}
}

func (a *array) decodeElements(d *decoder, first unsafe.Pointer, n int) {
	if a.element.isOctet {
		copy(unsafe.Slice((*byte)(first), n), d.Take(n))
		return
	}
	for i := 0; i < n && d.Err == nil; i++ {
		a.element.decode(d, unsafe.Add(first, i*a.stride))
	}
}

func (a *array) encodeSlice(e *encoder, p unsafe.Pointer) {
	e.depth++
	if e.depth > maxDepth {
		e.failf("%v is nested deeper than the limit of %d arrays", a.Type, maxDepth)
	}
	a.encodeElements(e, (*sliceHeader)(p).data, (*sliceHeader)(p).len)
	e.depth--
}

func (a *array) decodeSlice(d *decoder, p unsafe.Pointer, n int) {
	(*sliceHeader)(p).len = 0
	a.decodeAppend(d, p, n)
}

// decodeAppend appends n elements to the slice at p.
func (a *array) decodeAppend(d *decoder, p unsafe.Pointer, n int) {
	if n == 0 || !a.reserveBudget(d, n) {
		return
	}
	s := (*sliceHeader)(p)
	if s.cap-s.len < n {
		reflect.NewAt(a.Type, p).Elem().Grow(n)
	}
	s.len += n
	d.depth++
	a.decodeElements(d, unsafe.Add(s.data, (s.len-n)*a.stride), n)
	d.depth--
}

func (a *array) reserveBudget(d *decoder, n int) bool {
	d.budget -= int64(n) * int64(max(a.stride, 1))
	if d.budget < 0 {
		d.Failf("%v takes more memory than the limit of %d MiB and %d times the data", a.Type, baseBudgetBytes>>20, budgetPerByte)
	}
	if d.depth == maxDepth {
		d.Failf("nested deeper than the limit of %d arrays", maxDepth)
	}
	return d.Err == nil
}

func (a *array) decodeRest(d *decoder, p unsafe.Pointer) {
	if a.element.isOctet {
		a.decodeSlice(d, p, len(d.Rest()))
		return
	}
	(*sliceHeader)(p).len = 0
	for d.Align(a.element.boundary); len(d.Rest()) > 0; d.Align(a.element.boundary) {
		before := d.Offset
		a.decodeAppend(d, p, 1)
		if d.Offset == before {
			d.Failf("the empty elements of %v cannot take up the rest", a.Type)
		}
	}
}
