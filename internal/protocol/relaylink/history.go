package relaylink

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/rtid/rtid/internal/protocol/wire"
)

const (
	// HistoryBytes is the size of the event history that both ends of a link keep. It is twice
	// the maximum lag of a stream's slowest subscriber: its backlog and its window.
	HistoryBytes = 4 * WindowBytes
	indexSlots   = 1 << 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// history holds the recent events that were sent as literals. Both ends update theirs identically.
type history struct {
	events      wire.Queue
	start       uint64 // stream offset of the oldest byte
	newestBytes int    // bytes added by the last frame that had literals
}

// trim keeps the newest frame, so that an event larger than HistoryBytes is still deduplicated.
func (h *history) trim() {
	excess := max(0, h.events.Len()-max(HistoryBytes, h.newestBytes))
	h.events.Drop(excess)
	h.events.Compact()
	h.start += uint64(excess)
}

func (h *history) endOffset() uint64 { return h.start + uint64(h.events.Len()) }

// sliceFrom returns the history from offset on, or nil if offset is not retained.
func (h *history) sliceFrom(offset uint64) []byte {
	if offset < h.start || offset > h.endOffset() {
		return nil
	}
	return h.events.Pending()[offset-h.start:]
}

func (h *history) recordGrowth(oldEnd uint64) {
	if h.endOffset() > oldEnd {
		h.newestBytes = int(h.endOffset() - oldEnd)
	}
}

// Packer deduplicates events, so that each is sent over a link once. Later subscribers get a back-reference,
// which covers a whole run of events. Matches are compared byte by byte, so a hash collision is harmless.
//
// A packed body is a list of spans: length<<1 and that many literal bytes, or
// length<<1|1 and the distance back from the end of the history.
type Packer struct {
	history
	index [indexSlots]indexEntry
}

// indexEntry is an event's offset in the history, and the last channel that received the event.
type indexEntry struct{ offset, channel uint64 }

// Cursor is the predicted history offset of a channel's next event.
type Cursor struct{ Channel, offset uint64 }

// span is a run of events that are either all literals, or contiguous in the history.
type span struct {
	offset      uint64
	length      int
	isReference bool
}

// Pack appends the packed form of whole events.
func (p *Packer) Pack(b []byte, cursor *Cursor, events []byte) []byte {
	p.trim()
	defer p.recordGrowth(p.endOffset())
	var run span
	end := p.endOffset() // the peer's end offset before the run
	for len(events) > 0 {
		_, size, _ := wire.NextItem(events)
		next := p.findOrAppend(cursor, events[:size])
		events = events[size:]
		if next.isReference == run.isReference && next.offset == run.offset+uint64(run.length) {
			run.length += size
			continue
		}
		b, end = p.appendSpan(b, run, end)
		run = next
	}
	b, _ = p.appendSpan(b, run, end)
	return b
}

// findOrAppend finds an event in the history, or appends it.
func (p *Packer) findOrAppend(cursor *Cursor, event []byte) span {
	if !bytes.HasPrefix(p.sliceFrom(cursor.offset), event) {
		entry := &p.index[crc32.Checksum(event, castagnoli)%indexSlots]
		found := bytes.HasPrefix(p.sliceFrom(entry.offset), event)
		if !found {
			entry.offset = p.endOffset()
		}
		// A repeat on the same channel is a new message. It is sent as a literal, so that the other channels' runs stay contiguous.
		repeat := entry.channel == cursor.Channel
		entry.channel = cursor.Channel
		if !found || repeat {
			added := span{offset: p.endOffset(), length: len(event)}
			p.events.Bytes = append(p.events.Bytes, event...)
			if cursor.offset == added.offset {
				cursor.offset = p.endOffset()
			}
			return added
		}
		cursor.offset = entry.offset
	}
	cursor.offset += uint64(len(event))
	return span{offset: cursor.offset - uint64(len(event)), length: len(event), isReference: true}
}

func (p *Packer) appendSpan(b []byte, run span, end uint64) ([]byte, uint64) {
	switch length := uint64(run.length); {
	case length == 0:
		return b, end
	case run.isReference:
		return binary.AppendUvarint(binary.AppendUvarint(b, length<<1|1), end-run.offset), end
	default:
		return append(binary.AppendUvarint(b, length<<1), p.sliceFrom(run.offset)[:length]...), end + length
	}
}

// Unpacker is the inverse of a [Packer]. It must be given every body, in order.
type Unpacker struct{ history }

// Unpack appends the events of a packed body.
func (u *Unpacker) Unpack(events, body []byte) ([]byte, error) {
	u.trim()
	defer u.recordGrowth(u.endOffset())
	for len(body) > 0 {
		header, n := binary.Uvarint(body)
		length, isReference := header>>1, header&1 == 1
		body = body[max(n, 0):]
		source := body
		if isReference && n > 0 {
			var distance uint64
			distance, n = binary.Uvarint(body)
			source, body = u.sliceFrom(u.endOffset()-distance), body[max(n, 0):]
		}
		if n <= 0 || length == 0 || length > uint64(len(source)) || len(events) > maxFrameBytes {
			return nil, wire.ErrMalformed
		}
		events = append(events, source[:length]...)
		if !isReference {
			u.events.Bytes, body = append(u.events.Bytes, source[:length]...), body[length:]
		}
	}
	return events, nil
}
