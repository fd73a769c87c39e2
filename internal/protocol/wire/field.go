// Package wire reads and writes batches of calls and events without allocating.
// It encodes the envelopes and the few hot-path messages itself; generated code handles the rest.
package wire

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rtid/rtid/timesync"
)

// ErrMalformed reports bytes that are not a valid encoding of the expected message.
var ErrMalformed = errors.New("malformed message")

// Number is a field number.
type Number = protowire.Number

func bytesTag(n Number) uint64  { return uint64(n)<<3 | uint64(protowire.BytesType) }
func varintTag(n Number) uint64 { return uint64(n)<<3 | uint64(protowire.VarintType) }

// The functions below consume fields in the order of their numbers, which is how
// encoders write them. Each returns b unchanged if its field is not next.

func isNextField(b []byte, n Number) bool { return len(b) > 0 && b[0] == byte(bytesTag(n)) }

// consumeShortVarint consumes a varint of up to two bytes. It returns -1 for any other.
func consumeShortVarint(b []byte) (int, []byte) {
	switch {
	case len(b) > 0 && b[0] < 0x80:
		return int(b[0]), b[1:]
	case len(b) > 1 && b[1] < 0x80:
		return int(b[0]&0x7f) | int(b[1])<<7, b[2:]
	}
	return -1, b
}

// consumeBytes consumes a length-delimited field with a one-byte tag.
func consumeBytes(b []byte, n Number) (value, rest []byte) {
	if len(b) < 2 || b[0] != byte(bytesTag(n)) {
		return nil, b
	}
	length, start := uint64(b[1]), 2
	if length >= 0x80 {
		length, start = binary.Uvarint(b[1:])
		start++
	}
	if start < 2 || length > uint64(len(b)-start) {
		return nil, b
	}
	end := start + int(length)
	return b[start:end:end], b[end:]
}

// consumeHandle consumes a handle of four bytes. It returns 0 if the field is absent.
func consumeHandle(b []byte, n Number) (uint32, []byte) {
	if len(b) < handleSize || binary.BigEndian.Uint32(b) != wrapperHeader(n, 4) {
		return 0, b
	}
	return binary.BigEndian.Uint32(b[4:]), b[handleSize:]
}

// consumeTime consumes a time of eight bytes. It returns timesync.Never if the field is absent.
func consumeTime(b []byte, n Number, kind timesync.Kind) (timesync.Time, []byte) {
	if len(b) < timeSize || binary.BigEndian.Uint32(b) != wrapperHeader(n, 8) {
		return timesync.Never, b
	}
	return kind.FromBits(binary.BigEndian.Uint64(b[4:])), b[timeSize:]
}

// consumeOrder reports whether an order is timestamp order.
func consumeOrder(b []byte, n Number) (bool, []byte) {
	if len(b) < orderSize || b[0] != byte(varintTag(n)) {
		return false, b
	}
	return b[1] == 1, b[orderSize:]
}

// wrapperHeader is the four bytes before the data of a Handle or Time in field n.
func wrapperHeader(n Number, size uint32) uint32 {
	return uint32(bytesTag(n))<<24 | (size+2)<<16 | 0x0a00 | size
}

// The sizes of fields with one-byte tags.
const (
	handleSize     = 2 + 2 + 4
	timeSize       = 2 + 2 + 8
	retractionSize = 2 + 2 + 12
	orderSize      = 2
)

// Every field number in the schema is below 2048, so a tag has at most two bytes.
func fieldSize(n Number, length int) int {
	if length < 0x80 {
		return 2 + int(boolToByte(n >= 16)) + length
	}
	return 1 + int(boolToByte(n >= 16)) + int((9*uint(bits.Len(uint(length)))+64)/64) + length
}

// appendFieldHeader starts a field of the given length.
func appendFieldHeader(b []byte, n Number, length int) []byte {
	if n < 16 {
		return appendShortFieldHeader(b, n, length)
	}
	return binary.AppendUvarint(append(b, byte(n<<3)|0x82, byte(n>>4)), uint64(length))
}

// appendShortFieldHeader is appendFieldHeader for a one-byte tag.
func appendShortFieldHeader(b []byte, n Number, length int) []byte {
	return binary.AppendUvarint(append(b, byte(n<<3)|2), uint64(length))
}

// optionalSize and appendOptional omit an empty field. The field's tag has one byte.
func optionalSize(n Number, value []byte) int {
	if len(value) == 0 {
		return 0
	}
	return fieldSize(n, len(value))
}

func appendOptional(b []byte, n Number, value []byte) []byte {
	if len(value) == 0 {
		return b
	}
	return append(appendShortFieldHeader(b, n, len(value)), value...)
}

func appendHandle(b []byte, n Number, handle uint32) []byte {
	return binary.BigEndian.AppendUint64(b, uint64(wrapperHeader(n, 4))<<32|uint64(handle))
}

func appendTime(b []byte, n Number, t timesync.Time) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(b, wrapperHeader(n, 8)), t.Bits())
}

func boolToByte(set bool) byte {
	if set {
		return 1
	}
	return 0
}
