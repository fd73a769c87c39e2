// Package hlacodec writes and reads the basic encodings of IEEE 1516.2, big-endian.
// Each item pads itself to its own boundary. A record or array starts with Align
// to the largest boundary within it; a variable array continues with its count.
package hlacodec

import (
	"encoding/binary"
	"unicode/utf16"
)

// A Writer appends one value to Bytes. Its zero value is ready for use.
type Writer struct {
	Bytes []byte
	Start int // offset of the value in Bytes; alignment is relative to it
}

// Align pads with zeros to a boundary, which is 1, 2, 4 or 8.
func (w *Writer) Align(boundary int) {
	for range (w.Start - len(w.Bytes)) & (boundary - 1) {
		w.Bytes = append(w.Bytes, 0)
	}
}

// Uint8 writes an HLAoctet.
func (w *Writer) Uint8(v uint8) { w.Bytes = append(w.Bytes, v) }

// Uint16 writes any basic type of 16 bits.
func (w *Writer) Uint16(v uint16) {
	w.Align(2)
	w.Bytes = binary.BigEndian.AppendUint16(w.Bytes, v)
}

// Uint32 writes any basic type of 32 bits, or a count.
func (w *Writer) Uint32(v uint32) {
	w.Align(4)
	w.Bytes = binary.BigEndian.AppendUint32(w.Bytes, v)
}

// Uint64 writes any basic type of 64 bits.
func (w *Writer) Uint64(v uint64) {
	w.Align(8)
	w.Bytes = binary.BigEndian.AppendUint64(w.Bytes, v)
}

// Bool writes an HLAboolean.
func (w *Writer) Bool(v bool) {
	if v {
		w.Uint32(1)
	} else {
		w.Uint32(0)
	}
}

// Opaque writes an HLAopaqueData, which has the layout of an HLAASCIIstring too.
func (w *Writer) Opaque(v []byte) {
	w.Uint32(uint32(len(v)))
	w.Bytes = append(w.Bytes, v...)
}

// Unicode writes an HLAunicodeString. Bytes that are not UTF-8 become U+FFFD.
func (w *Writer) Unicode(v string) {
	w.Uint32(0)
	first := len(w.Bytes)
	for _, r := range v {
		if r > 0xFFFF {
			high, low := utf16.EncodeRune(r)
			w.Bytes, r = binary.BigEndian.AppendUint16(w.Bytes, uint16(high)), low
		}
		w.Bytes = binary.BigEndian.AppendUint16(w.Bytes, uint16(r))
	}
	binary.BigEndian.PutUint32(w.Bytes[first-4:], uint32((len(w.Bytes)-first)/2))
}
