package inspect

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rtid/rtid/rti/fom"
)

// sizedVariants holds the alignments of the variant records that state their alternative's length.
var sizedVariants = map[string]int{"HLAextendableVariantRecord": 8, "RPRextendedVariantRecord": 4}

// unboundedCount is the element count of an array that extends to the end of the value.
const unboundedCount = -1

func (d *decoder) decodeArray(t *fom.DataType) {
	switch encoding := t.ArrayEncoding(); encoding {
	case "HLAfixedArray":
		d.decodeElements(t, d.parseFixedCount(t))
	case "HLAvariableArray":
		d.decodeElements(t, int(min(d.Uint32(), 1<<30)))
	case "RPRlengthlessArray":
		d.decodeElements(t, unboundedCount)
	case "RPRnullTerminatedArray":
		text, _, _ := bytes.Cut(d.Rest(), []byte{0})
		d.writeText(strconv.Quote(string(text)))
		d.Take(len(text) + 1)
	case "RPRpaddingTo32Array":
		d.skipPadding(4)
	case "RPRpaddingTo64Array":
		d.skipPadding(8)
	default:
		d.Failf("the encoding %.60q is unknown", encoding)
	}
}

func (d *decoder) skipPadding(alignment int) {
	d.Align(alignment)
	d.writeText("[]")
}

func (d *decoder) parseFixedCount(t *fom.DataType) int {
	count := uint64(1)
	for _, size := range splitList(t.Cardinality) {
		n, err := strconv.ParseUint(size, 10, 30)
		if err != nil {
			d.Failf("a fixed array cannot have the cardinality %.60q", t.Cardinality)
		}
		count = min(count*n, 1<<30)
	}
	return int(count)
}

func (d *decoder) decodeElements(t *fom.DataType, count int) {
	switch element := d.resolveType(t.Of); {
	case t.Name == "BaseMsgAddress":
		address, _ := netip.AddrFromSlice(d.Take(count))
		d.writeText(address.Unmap().String())
	case t.Of == "HLAASCIIchar":
		d.writeText(strconv.Quote(string(d.readUnits(count, 1))))
	case t.Of == "HLAunicodeChar":
		d.writeText(strconv.Quote(decodeUTF16(d.readUnits(count, 2))))
	case isNumber(element) && element.Name == "HLAoctet":
		d.writeText(formatOpaque(d.readUnits(count, 1)))
	default:
		d.decodeList(t, count)
	}
}

// readUnits takes count items of a size, or as many as a partial value has.
func (d *decoder) readUnits(count, size int) []byte {
	if remaining := len(d.Rest()) / size; count == unboundedCount || d.partial && count > remaining {
		count = remaining
	}
	return d.Take(count * size)
}

func decodeUTF16(b []byte) string {
	var units []uint16
	for unit := range slices.Chunk(b, 2) {
		units = append(units, binary.BigEndian.Uint16(unit))
	}
	return string(utf16.Decode(units))
}

// formatOpaque formats b as a quoted string if it is printable, and otherwise as hexadecimal.
func formatOpaque(b []byte) string {
	isUnprintable := func(c rune) bool {
		return c == utf8.RuneError || !strconv.IsPrint(c) && !strings.ContainsRune("\t\r\n", c)
	}
	if bytes.ContainsFunc(b, isUnprintable) {
		return formatHex(b, false)
	}
	return strconv.Quote(string(b))
}

func (d *decoder) decodeList(t *fom.DataType, count int) {
	d.writeText("[")
	for i := 0; d.Err == nil && (i < count || count == unboundedCount && len(d.Rest()) > 0); i++ {
		d.writeSeparator(i)
		d.decodeValue(t.Of)
	}
	d.writeText("]")
}

func (d *decoder) writeSeparator(i int) {
	if i > 0 {
		d.writeText(", ")
	}
}

func (d *decoder) decodeRecord(t *fom.DataType) {
	d.writeText("{")
	for i := 0; i < len(t.Fields) && d.Err == nil; i++ {
		d.writeSeparator(i)
		d.decodeField(&t.Fields[i])
	}
	d.writeText("}")
}

func (d *decoder) decodeField(f *fom.Field) {
	d.writeText(f.Name + ": ")
	d.decodeValue(f.DataType)
}

func (d *decoder) decodeVariant(t *fom.DataType) {
	discriminant := d.resolveType(t.Of)
	if discriminant == nil || discriminant.Kind != fom.Enumerated {
		d.Failf("the discriminant of %q is no enumeration", t.Name)
		return
	}
	chosen := findEnumeratorName(discriminant, d.decodeNumber(d.resolveType(discriminant.Of)))
	d.writeText("{" + cmp.Or(t.Discriminant, "discriminant") + ": " + chosen)
	length, f := unboundedCount, findAlternative(t, discriminant, chosen)
	if sizedVariants[t.Encoding] > 0 {
		length = int(min(d.Uint32(), 1<<30))
	}
	d.Align(d.getAlignment(t))
	d.decodeAlternative(length, f)
	d.writeText("}")
}

// decodeAlternative decodes an alternative, if there is one, from the next length bytes.
func (d *decoder) decodeAlternative(length int, f *fom.Field) {
	if whole := d.Bytes; length != unboundedCount {
		end := d.Offset + d.Fit(uint64(length), 1)
		d.Bytes = whole[:end]
		defer func() { d.Bytes, d.Offset = whole, end }()
	}
	if f != nil && f.DataType != "" && f.DataType != "NA" {
		d.writeText(", ")
		d.decodeField(f)
	}
}

func findAlternative(t, discriminant *fom.DataType, chosen string) (other *fom.Field) {
	findIndex := func(name string) int {
		return slices.IndexFunc(discriminant.Enumerators, func(e fom.Enumerator) bool { return e.Name == name })
	}
	for i, f := range t.Fields {
		for _, item := range splitList(strings.ReplaceAll(f.Enumerators, " ", "")) {
			first, last, isRange := strings.Cut(strings.Trim(item, "[]"), "..")
			if item == chosen || isRange && findIndex(first) >= 0 && findIndex(first) <= findIndex(chosen) && findIndex(chosen) <= findIndex(last) {
				return &t.Fields[i]
			} else if item == "HLAother" {
				other = &t.Fields[i]
			}
		}
	}
	return other
}
