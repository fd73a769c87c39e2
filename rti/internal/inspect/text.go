package inspect

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rtid/rtid/internal/protocol/hlacodec"
	"github.com/rtid/rtid/internal/protocol/stall"
	"github.com/rtid/rtid/rti/fom"
)

const (
	// maxTextBytes is about the longest text of one value.
	maxTextBytes = 1024
	// maxDepth bounds the nesting of data types, which may be recursive.
	maxDepth = 32
	ellipsis = "…"
)

// Text decodes a value onto one printable line. If that fails, or there is no data
// type, the result is hexadecimal. partial means that value is only a prefix.
func Text(model *fom.Model, dataType string, value []byte, partial bool) (string, error) {
	if dataType == "" || dataType == "NA" {
		return formatHex(value, partial), nil
	}
	d := &decoder{Reader: hlacodec.Reader{Bytes: value}, model: model, partial: partial, alignments: map[*fom.DataType]int{}}
	d.decodeValue(dataType)
	switch {
	case d.isTruncated || partial && len(d.text) > 0:
		return stall.EscapeUnprintable(string(truncateBytes(d.text, maxTextBytes))) + ellipsis, nil
	case d.Finish() != nil:
		return formatHex(value, partial), d.Err
	}
	return stall.EscapeUnprintable(string(d.text)), nil
}

func formatHex(value []byte, partial bool) string {
	text := fmt.Sprintf("0x%x", truncateBytes(value, maxRawBytes))
	if partial || len(value) > maxRawBytes {
		return text + ellipsis
	}
	return text
}

// decoder writes something for every item that it reads, so the limit on its text bounds its work too.
type decoder struct {
	hlacodec.Reader
	model                *fom.Model
	alignments           map[*fom.DataType]int
	text                 []byte
	depth                int
	partial, isTruncated bool
}

func (d *decoder) writeText(text string) {
	if d.Err != nil {
		return
	}
	d.text = append(d.text, text...)
	if len(d.text) > maxTextBytes {
		d.isTruncated = true
		d.Failf("the text is too long")
	}
}

func (d *decoder) decodeValue(name string) {
	t := d.resolveType(name)
	d.depth++
	switch {
	case t == nil:
		d.Failf("the model does not define the data type %q", name)
	case d.depth > maxDepth:
		d.Failf("data types nest deeper than %d", maxDepth)
	case d.Err == nil:
		d.decodeType(t)
	}
	d.depth--
}

func (d *decoder) decodeType(t *fom.DataType) {
	d.Align(d.getAlignment(t))
	switch t.Kind {
	case fom.Enumerated:
		d.writeText(findEnumeratorName(t, d.decodeNumber(d.resolveType(t.Of))))
	case fom.Array:
		d.decodeArray(t)
	case fom.FixedRecord:
		d.decodeRecord(t)
	case fom.VariantRecord:
		d.decodeVariant(t)
	default:
		d.writeText(d.decodeNumber(t))
	}
}

// resolveType follows simple types to their representation. It returns nil for an undefined or cyclic type.
func (d *decoder) resolveType(name string) *fom.DataType {
	for range maxDepth {
		t := d.model.DataType(name)
		if t == nil || t.Kind != fom.Simple {
			return t
		}
		name = t.Of
	}
	return nil
}

// getAlignment returns the alignment of t in bytes.
func (d *decoder) getAlignment(t *fom.DataType) int {
	if known, ok := d.alignments[t]; ok || t == nil {
		return max(known, 1)
	}
	d.alignments[t] = 1 // for a type that contains itself
	alignment := max(getOwnAlignment(t), d.getAlignment(d.resolveType(t.Of)))
	for _, f := range t.Fields {
		alignment = max(alignment, d.getAlignment(d.resolveType(f.DataType)))
	}
	if sized := sizedVariants[t.Encoding]; sized > 0 {
		alignment = sized
	}
	d.alignments[t] = alignment
	return alignment
}

func getOwnAlignment(t *fom.DataType) int {
	switch {
	case isNumber(t):
		return t.Bits / 8
	case t.Kind == fom.Array && t.ArrayEncoding() == "HLAvariableArray":
		return 4
	}
	return 1
}

func isNumber(t *fom.DataType) bool {
	return t != nil && t.Kind == fom.Basic && slices.Contains([]int{8, 16, 32, 64}, t.Bits)
}

func (d *decoder) decodeNumber(t *fom.DataType) string {
	if !isNumber(t) {
		d.Failf("a number must be of a basic type with 8, 16, 32 or 64 bits")
		return ""
	}
	var padded [8]byte
	digits := padded[8-t.Bits/8:]
	copy(digits, d.Take(len(digits)))
	if t.LittleEndian {
		slices.Reverse(digits)
	}
	switch bits := binary.BigEndian.Uint64(padded[:]); {
	case t.Encoding == fom.Float && t.Bits == 32:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case t.Encoding == fom.Float:
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	case t.Encoding == fom.Signed:
		return strconv.FormatInt(int64(bits)<<(64-t.Bits)>>(64-t.Bits), 10)
	default:
		return strconv.FormatUint(bits, 10)
	}
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' })
}

// findEnumeratorName returns the name of t's enumerator with the value number, or else number.
func findEnumeratorName(t *fom.DataType, number string) string {
	for _, e := range t.Enumerators {
		if strings.Contains(e.Values, number) && slices.Contains(splitList(e.Values), number) {
			return e.Name
		}
	}
	return number
}
