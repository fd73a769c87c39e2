// Package encoding converts Go values to and from the data encodings of IEEE 1516.2.
//
//	bool                       HLAboolean
//	int8, uint8                HLAoctet
//	int16 to uint64, floats    the basic type of that size, big-endian
//	string                     HLAunicodeString
//	[]byte                     HLAopaqueData
//	[]T, [N]T                  HLAvariableArray, HLAfixedArray
//	struct                     HLAfixedRecord of its exported and blank fields
//
// A field's tag `hla:"option,..."`, or its type's [Formatter], selects another encoding:
//
//	le                         little-endian numbers
//	ascii                      HLAASCIIstring
//	nullterminated             RPRnullTerminatedArray, as a string
//	lengthless                 RPRlengthlessArray, which takes all that is left
//	count=F                    the same, as long as the earlier field F says
//	harmonics=F                the same, with (F+1)² elements
//	pad32, pad64               RPRpaddingTo32Array and RPRpaddingTo64Array, on a [0]byte
//	discriminant               on the first field: the struct is an HLAvariantRecord
//	extendable, extended       likewise, HLAextendableVariantRecord and RPRextendedVariantRecord
//	case=1|4..6, default       the discriminants that choose an alternative
//	-                          the field is left out
package encoding

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/rtid/rtid/internal/protocol/hlacodec"
)

// ErrMalformed is wrapped by the error for bytes that do not hold a value of the type.
var ErrMalformed = hlacodec.ErrMalformed

// A Formatter is a non-struct type that specifies its own encoding options.
// HLAFormat is called once, on the zero value.
type Formatter interface{ HLAFormat() string }

// ASCIIString is an HLAASCIIstring. The bytes are sent unchanged.
type ASCIIString string

// HLAFormat implements [Formatter].
func (ASCIIString) HLAFormat() string { return "ascii" }

// Raw holds the undecoded bytes of a whole value.
type Raw []byte

// HLAFormat implements [Formatter].
func (Raw) HLAFormat() string { return "lengthless" }

const (
	maxDepth = 100 // the nesting limit of variable arrays, which bounds the recursion

	// A variant record can be far larger in memory than when encoded, so the arrays of one decoded value share a memory budget.
	baseBudgetBytes = 16 << 20
	budgetPerByte   = 64
)

// Marshal returns the encoding of v, or of *v if v is a pointer.
func Marshal(v any) ([]byte, error) { return Append(nil, v) }

// Append appends the encoding of v to dst. If v is a pointer and dst has enough capacity, Append does not allocate.
func Append(dst []byte, v any) ([]byte, error) {
	value := reflect.ValueOf(v)
	if value.IsValid() && value.Kind() != reflect.Pointer {
		value = reflect.New(value.Type())
		value.Elem().Set(reflect.ValueOf(v))
	}
	c, err := lookUpCodec(value)
	if err != nil {
		return dst, err
	}
	return c.append(dst, value.UnsafePointer())
}

// Unmarshal decodes data into the value that v points to. Unmarshal reuses the value's slices, and keeps no reference to data.
// After an error, the value may be partly modified.
func Unmarshal(data []byte, v any) error {
	value := reflect.ValueOf(v)
	c, err := lookUpCodec(value)
	if err != nil {
		return err
	}
	return c.unmarshal(data, value.UnsafePointer())
}

var codecs sync.Map // by pointer type

func lookUpCodec(pointer reflect.Value) (*codec, error) {
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return nil, fmt.Errorf("encoding: expected a pointer to a value, got %v", pointer)
	}
	if c, ok := codecs.Load(pointer.Type()); ok {
		return c.(*codec), nil
	}
	c, err := compile(pointer.Type().Elem())
	if err != nil {
		return nil, fmt.Errorf("encoding: %w", err)
	}
	codecs.Store(pointer.Type(), c)
	return c, nil
}

type encoder struct {
	hlacodec.Writer
	depth int
	err   error
}

func (e *encoder) failf(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf("encoding: "+format, args...)
	}
}

type decoder struct {
	hlacodec.Reader
	depth  int
	budget int64
	text   []byte // scratch
}

var (
	encoders = sync.Pool{New: func() any { return new(encoder) }}
	decoders = sync.Pool{New: func() any { return new(decoder) }}
)

func (c *codec) append(dst []byte, p unsafe.Pointer) ([]byte, error) {
	e := encoders.Get().(*encoder)
	e.Bytes, e.Start = dst, len(dst)
	c.encode(e, p)
	err := e.err
	if err == nil {
		dst = e.Bytes
	}
	*e = encoder{}
	encoders.Put(e)
	return dst, err
}

func (c *codec) unmarshal(data []byte, p unsafe.Pointer) error {
	d := decoders.Get().(*decoder)
	d.Bytes, d.budget = data, baseBudgetBytes+budgetPerByte*int64(len(data))
	c.decode(d, p)
	err := d.Finish()
	d.Reader = hlacodec.Reader{}
	decoders.Put(d)
	return err
}
