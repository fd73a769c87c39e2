package pcap

import (
	"encoding/binary"
	"time"
)

// The kinds of block in pcapng, and the options that are used.
const (
	sectionBlock   = 0x0a0d0d0a
	interfaceBlock = 1
	packetBlock    = 6

	endOfOptions      = 0
	nameOption        = 2
	descriptionOption = 3
	applicationOption = 4
	resolutionOption  = 9
)

var littleEndian = binary.LittleEndian

// writeHeader writes a section of unknown length, with one interface for raw IP packets with nanosecond timestamps.
func (w *writer) writeHeader() {
	const byteOrder, version, unknownLength, rawIP = 0x1a2b3c4d, 1, 1<<32 - 1, 101
	w.writeBlock(sectionBlock, func(b []byte) []byte {
		b = appendWords(b, byteOrder, version, unknownLength, unknownLength)
		return appendOption(appendOption(b, applicationOption, "rtid"), endOfOptions, "")
	})
	w.writeBlock(interfaceBlock, func(b []byte) []byte {
		b = appendOption(appendWords(b, rawIP, 0), nameOption, "rtid")
		b = appendOption(b, descriptionOption, "the simulated network")
		return appendOption(appendOption(b, resolutionOption, "\x09"), endOfOptions, "")
	})
}

// writePacket writes the packet that content appends.
func (w *writer) writePacket(at time.Duration, content func([]byte) []byte) {
	w.writeBlock(packetBlock, func(b []byte) []byte {
		nanoseconds := uint64(w.start.Add(at).UnixNano())
		b = appendWords(b, 0, uint32(nanoseconds>>32), uint32(nanoseconds), 0, 0)
		start := len(b)
		b = content(b)
		littleEndian.PutUint32(b[start-8:], uint32(len(b)-start)) // as captured
		littleEndian.PutUint32(b[start-4:], uint32(len(b)-start)) // as sent
		return b
	})
}

func (w *writer) writeBlock(kind uint32, body func([]byte) []byte) {
	b := appendPadding(body(appendWords(w.buffer[:0], kind, 0)))
	length := uint32(len(b) + 4)
	littleEndian.PutUint32(b[4:], length)
	w.buffer = appendWords(b, length)
	_, w.err = w.file.Write(w.buffer) // bufio.Writer errors are sticky
}

func appendOption(b []byte, code uint16, value string) []byte {
	return appendPadding(append(littleEndian.AppendUint16(littleEndian.AppendUint16(b, code), uint16(len(value))), value...))
}

func appendWords(b []byte, words ...uint32) []byte {
	for _, word := range words {
		b = littleEndian.AppendUint32(b, word)
	}
	return b
}

func appendPadding(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }
