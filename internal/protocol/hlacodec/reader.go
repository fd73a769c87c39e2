package hlacodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrMalformed is wrapped by every error of a Reader.
var ErrMalformed = errors.New("malformed HLA data")

// A Reader reads one value from Bytes. After the first error, all reads return zero values.
type Reader struct {
	Bytes  []byte
	Offset int
	Err    error
}

// Failf records an error, unless there is one already, and skips the remaining bytes.
func (r *Reader) Failf(format string, args ...any) {
	if r.Err == nil {
		r.Err = fmt.Errorf("%w at byte %d: %s", ErrMalformed, r.Offset, fmt.Sprintf(format, args...))
	}
	r.Offset = len(r.Bytes)
}

// Rest returns the unread bytes.
func (r *Reader) Rest() []byte { return r.Bytes[r.Offset:] }

// Align skips the padding up to a boundary. Padding may be missing at the very end.
func (r *Reader) Align(boundary int) {
	r.Offset = min(r.Offset+-r.Offset&(boundary-1), len(r.Bytes))
}

// Take returns the next n bytes without copying them, or nil.
func (r *Reader) Take(n int) []byte {
	rest := r.Rest()
	if n > len(rest) {
		r.Failf("%d bytes are needed, and %d are left", n, len(rest))
		return nil
	}
	r.Offset += n
	return rest[:n:n]
}

var zeros [8]byte

func (r *Reader) readAligned(size int) []byte {
	if offset := (r.Offset + size - 1) &^ (size - 1); offset+size <= len(r.Bytes) {
		r.Offset = offset + size
		return r.Bytes[offset:]
	}
	r.Align(size)
	r.Take(size)
	return zeros[:]
}

// Uint8 reads an HLAoctet.
func (r *Reader) Uint8() uint8 { return r.readAligned(1)[0] }

// Uint16 reads any basic type of 16 bits.
func (r *Reader) Uint16() uint16 { return binary.BigEndian.Uint16(r.readAligned(2)) }

// Uint32 reads any basic type of 32 bits.
func (r *Reader) Uint32() uint32 { return binary.BigEndian.Uint32(r.readAligned(4)) }

// Uint64 reads any basic type of 64 bits.
func (r *Reader) Uint64() uint64 { return binary.BigEndian.Uint64(r.readAligned(8)) }

// Bool reads an HLAboolean. Any nonzero value is true.
func (r *Reader) Bool() bool { return r.Uint32() != 0 }

// Count reads the length of an array whose elements take at least size bytes each.
func (r *Reader) Count(size int) int { return r.Fit(uint64(r.Uint32()), size) }

// Fit returns n if the unread bytes can hold n elements of size bytes, and records an error otherwise.
func (r *Reader) Fit(n uint64, size int) int {
	if remaining := len(r.Rest()); n >= 1<<31 || n*uint64(size) > uint64(remaining) {
		r.Failf("%d elements cannot fit in the %d bytes that are left", n, remaining)
		return 0
	}
	return int(n)
}

// Opaque reads an HLAopaqueData or HLAASCIIstring without copying it.
func (r *Reader) Opaque() []byte { return r.Take(r.Count(1)) }

// Unicode reads an HLAunicodeString.
func (r *Reader) Unicode() string { return string(r.AppendUnicode(nil)) }

// AppendUnicode reads an HLAunicodeString as UTF-8. A lone surrogate becomes U+FFFD.
func (r *Reader) AppendUnicode(text []byte) []byte {
	for units := r.Take(2 * r.Count(2)); len(units) > 0; units = units[2:] {
		c := rune(binary.BigEndian.Uint16(units))
		if utf16.IsSurrogate(c) && len(units) >= 4 {
			if pair := utf16.DecodeRune(c, rune(binary.BigEndian.Uint16(units[2:]))); pair != utf8.RuneError {
				c, units = pair, units[2:]
			}
		}
		text = utf8.AppendRune(text, c)
	}
	return text
}

// Finish returns the first error. Only padding may be left unread.
func (r *Reader) Finish() error {
	if rest := r.Rest(); len(rest) >= len(zeros) || string(rest) != string(zeros[:len(rest)]) {
		r.Failf("%d bytes follow the value", len(rest))
	}
	return r.Err
}
