package encoding_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"github.com/rtid/rtid/federate/encoding"
)

type (
	padded struct {
		A uint8
		B float64
	}
	unaligned struct {
		A float64
		B uint8
	}
	littleEndianRecord struct {
		A int16     `hla:"le"`
		B uint32    `hla:"le"`
		C []float64 `hla:"le"`
	}
	choice struct {
		Kind  uint8   `hla:"discriminant"`
		Small uint8   `hla:"case=1|3..5"`
		Wide  float64 `hla:"case=2"`
	}
	fallback struct {
		Kind  int16  `hla:"discriminant"`
		Minus uint8  `hla:"case=-2..-1"`
		Other uint16 `hla:"default"`
	}
	extendable struct {
		Kind  uint8  `hla:"extendable"`
		Small uint16 `hla:"case=1"`
		Rest  []byte `hla:"case=2,lengthless"`
	}
	extended struct {
		Kind  uint32 `hla:"extended"`
		Small uint16 `hla:"case=1"`
	}
	rpr struct {
		Name string  `hla:"nullterminated"`
		_    [0]byte `hla:"pad32"`
		Flag uint8
		_    [0]byte     `hla:"pad64"`
		Rest []unaligned `hla:"lengthless"`
	}
	counted struct {
		N    uint8
		Some []uint32 `hla:"count=N"`
		Last uint8
	}
	harmonics struct {
		Order uint8
		Terms []uint8 `hla:"harmonics=Order"`
		Last  uint8
	}
	tree struct {
		Children []tree
		Weight   float64
	}
	prefixed[T any] struct {
		First uint8
		Then  T
	}
)

const float64OneHex = "3ff0000000000000"

var testVectors = []struct {
	value any
	bytes string
}{
	{padded{1, 1}, "01 00000000000000" + float64OneHex},
	{[2]int32{1, -2}, "00000001 fffffffe"},
	{[]float64{1}, "00000001 00000000" + float64OneHex},
	{[]float64(nil), "00000000"},
	{[2]unaligned{{1, 2}, {1, 3}}, float64OneHex + "02 00000000000000" + float64OneHex + "03"},
	{prefixed[padded]{7, padded{1, 1}}, "07 00000000000000 01 00000000000000" + float64OneHex},
	{prefixed[[]float64]{7, []float64{1}}, "07 00000000000000 00000001 00000000" + float64OneHex},
	{prefixed[bool]{7, true}, "07 000000 00000001"},
	{prefixed[uint64]{7, 1<<64 - 1}, "07 00000000000000 ffffffffffffffff"},
	{float32(-2), "c0000000"},
	{littleEndianRecord{-2, 1, []float64{1}}, "feff 0000 01000000 00000001 00000000 000000000000f03f"},
	{"é😀", "00000003 00e9 d83d de00"},
	{[]encoding.ASCIIString{"a", "bc"}, "00000002 00000001 61 000000 00000002 6263"},
	{[]byte{1, 2, 3}, "00000003 010203"},
	{choice{Kind: 4, Small: 9}, "04 00000000000000 09"},
	{choice{Kind: 2, Wide: 1}, "02 00000000000000" + float64OneHex},
	{choice{Kind: 9}, "09 00000000000000"},
	{fallback{Kind: -1, Minus: 5}, "ffff 05"},
	{fallback{Kind: 8, Other: 5}, "0008 0005"},
	{prefixed[extendable]{7, extendable{Kind: 1, Small: 9}}, "07 00000000000000 01 000000 00000002 0009"},
	{[2]extendable{{Kind: 2, Rest: []byte{8}}, {Kind: 3}}, "02 000000 00000001 08 00000000000000 03 000000 00000000"},
	{prefixed[extended]{7, extended{1, 9}}, "07 000000 00000001 00000002 0009"},
	{rpr{Name: "ab", Flag: 1, Rest: []unaligned{{1, 2}, {1, 3}}}, "616200 00 01 000000" + float64OneHex + "02 00000000000000" + float64OneHex + "03"},
	{prefixed[counted]{7, counted{1, []uint32{5}, 6}}, "07 000000 01 000000 00000005 06"},
	{harmonics{1, []uint8{1, 2, 3, 4}, 6}, "01 01020304 06"},
	{tree{[]tree{{nil, 1}}, 1}, "00000001 00000000 00000000 00000000" + float64OneHex + float64OneHex},
}

func decodeHex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

func decodeAsTypeOf(value any, data []byte) (any, error) {
	target := reflect.New(reflect.TypeOf(value))
	err := encoding.Unmarshal(data, target.Interface())
	return target.Elem().Interface(), err
}

func expectErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got error %v, expected one with %q", err, expected)
	}
}

func TestKnownBytes(t *testing.T) {
	for _, k := range testVectors {
		if actual, err := encoding.Append([]byte{0xAA}, k.value); err != nil || !bytes.Equal(actual, decodeHex("aa"+k.bytes)) {
			t.Errorf("%#v: got %x, %v; expected aa %s", k.value, actual, err, k.bytes)
		}
		if actual, err := decodeAsTypeOf(k.value, decodeHex(k.bytes)); err != nil || !reflect.DeepEqual(actual, k.value) {
			t.Errorf("%s: got %#v, %v; expected %#v", k.bytes, actual, err, k.value)
		}
	}
}

func TestRandomValuesRoundTrip(t *testing.T) {
	type allTypes struct {
		A uint8
		B []littleEndianRecord
		C string
		D [3]unaligned
		E [][]int16
		F encoding.ASCIIString
		G bool
		H []prefixed[[]byte]
	}
	var reused allTypes
	err := quick.Check(func(value allTypes) bool {
		data, err := encoding.Marshal(&value)
		return err == nil && encoding.Unmarshal(data, &reused) == nil && fmt.Sprint(reused) == fmt.Sprint(value)
	}, &quick.Config{Rand: rand.New(rand.NewSource(1))})
	if err != nil {
		t.Error(err)
	}
}

func TestDecodesOutputOfOtherEncoders(t *testing.T) {
	for data, expected := range map[string]any{
		"00000000 00000000": []float64(nil),
		"09":                choice{Kind: 9},
		"00000001 d83d":     "\uFFFD",
		"09 000000 00000003 aabbcc 0000000000 01 000000 00000004 0009 ffff": [2]extendable{{Kind: 9}, {Kind: 1, Small: 9}},
	} {
		if actual, err := decodeAsTypeOf(expected, decodeHex(data)); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: got %#v, %v; expected %#v", data, actual, err, expected)
		}
	}
}

func TestDecodingNewAlternativeClearsPrevious(t *testing.T) {
	value := choice{Kind: 2, Wide: 1}
	if err := encoding.Unmarshal(decodeHex("01 00000000000000 09"), &value); err != nil || value != (choice{Kind: 1, Small: 9}) {
		t.Errorf("got %v, %v", value, err)
	}
}

func TestMalformedBytes(t *testing.T) {
	type largeVariant struct {
		Kind uint8         `hla:"discriminant"`
		Bulk [1 << 20]byte `hla:"case=1"`
	}
	type emptyElements struct {
		Rest []struct{} `hla:"lengthless"`
	}
	for _, c := range []struct {
		prototype       any
		bytes, expected string
	}{
		{int32(0), "0000", "4 bytes are needed, and 2 are left"},
		{uint8(0), "01 02", "1 bytes follow"},
		{[]float64{}, "7fffffff 00000000", "2147483647 elements cannot fit"},
		{[]byte{}, "ffffffff", "cannot fit"},
		{"", "00000002 0041", "cannot fit"},
		{[]struct{}{}, "7fffffff", "more memory"},
		{[]largeVariant{}, "00000100" + strings.Repeat("00", 256), "more memory"},
		{tree{}, strings.Repeat("00000001 00000000", 200), "nested deeper"},
		{extendable{}, "01 000000 7ffffff0", "cannot fit"},
		{extendable{}, "01 000000 00000001 0009", "2 bytes are needed"},
		{rpr{}, "6162", "no end"},
		{counted{}, "ff 000000", "255 elements"},
		{emptyElements{}, "01", "empty elements"},
	} {
		_, err := decodeAsTypeOf(c.prototype, decodeHex(c.bytes))
		expectErrorContains(t, err, c.expected)
		if !errors.Is(err, encoding.ErrMalformed) {
			t.Errorf("%v is not ErrMalformed", err)
		}
	}
}

func TestMarshalRejectsUnsupportedValues(t *testing.T) {
	cycle := make([]tree, 1)
	cycle[0].Children = cycle
	for expected, value := range map[string]any{
		"expected a pointer": nil,
		"field Then":         prefixed[int]{},
		"no HLA encoding":    map[string]string{},
		"no exported field":  time.Time{},
		"holds a zero byte":  rpr{Name: "a\x00"},
		"but N calls for 2":  counted{N: 2},
		"nested deeper":      cycle,
		`unknown option "be"`: struct {
			A int32 `hla:"be"`
		}{},
		"do not apply to int32": struct {
			A int32 `hla:"ascii"`
		}{},
		"needs a discriminant": struct {
			A int32 `hla:"case=1"`
		}{},
		"not an earlier": struct {
			A []byte `hla:"count=B"`
		}{},
		"no integer or bool": struct {
			A string `hla:"discriminant"`
		}{},
		"taken by A": struct {
			K    uint8 `hla:"discriminant"`
			A, B uint8 `hla:"case=1"`
		}{},
	} {
		_, err := encoding.Marshal(value)
		expectErrorContains(t, err, expected)
	}
	expectErrorContains(t, encoding.Unmarshal(nil, padded{}), "expected a pointer")
}

// Every decoded value must encode, and its encoding must be stable over a further round trip.
func FuzzUnmarshal(f *testing.F) {
	for i, k := range testVectors {
		for data := decodeHex(k.bytes); len(data) > 0; data = data[:len(data)/2] {
			f.Add(uint8(i), data)
		}
	}
	f.Fuzz(func(t *testing.T, i uint8, data []byte) {
		value, err := decodeAsTypeOf(testVectors[int(i)%len(testVectors)].value, data)
		if err != nil {
			return
		}
		first, err1 := encoding.Marshal(value)
		value, err2 := decodeAsTypeOf(value, first)
		second, err3 := encoding.Marshal(value)
		if err := errors.Join(err1, err2, err3); err != nil || !bytes.Equal(first, second) {
			t.Errorf("%x became %x, then %x: %v", data, first, second, err)
		}
	})
}
