package relaylink

import (
	"encoding/binary"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// maxDatagramBytes allows for the gossip layer's encryption and headers within an Ethernet frame.
const maxDatagramBytes = 1200

// Token identifies a link in its datagrams. The relay chooses it, so that a late datagram never reaches a later link.
type Token [8]byte

// Address is an item's source or destination channel, and that channel's epoch.
type Address struct{ Channel, Epoch uint64 }

// datagramItem is a call or an event, with all its addresses.
type datagramItem struct {
	item      []byte
	addresses []Address
}

// DatagramBatch collects the items to be sent by datagram. An item for several channels is stored once.
type DatagramBatch struct {
	entries []datagramItem
	index   map[string]int
}

// Add copies complete items into the batch.
func (d *DatagramBatch) Add(address Address, items []byte) {
	if d.index == nil {
		d.index = map[string]int{}
	}
	for len(items) > 0 {
		_, size, _ := wire.NextItem(items)
		i, known := d.index[string(items[:size])]
		if !known {
			i, d.index[string(items[:size])] = len(d.entries), len(d.entries)
			d.entries = append(d.entries, datagramItem{item: slices.Clone(items[:size])})
		}
		d.entries[i].addresses, items = append(d.entries[i].addresses, address), items[size:]
	}
}

// Flush passes the datagrams to send. It then reports, for each item and address, whether the item was sent or must use the stream.
func (d *DatagramBatch) Flush(token Token, send func(datagram []byte) bool, report func(address Address, item []byte, sent bool)) {
	sent, unsent := d.sendDatagrams(token, send)
	for i, entry := range slices.Concat(sent, unsent) {
		for _, address := range entry.addresses {
			report(address, entry.item, i < len(sent))
		}
	}
}

// sendDatagrams packs and sends the entries. A datagram is the token and then pairs of epoch and frame.
// A frame with an empty body repeats the previous item.
func (d *DatagramBatch) sendDatagrams(token Token, send func(datagram []byte) bool) (sent, unsent []datagramItem) {
	var pending []datagramItem
	datagram := token[:]
	sendPending := func() {
		if len(pending) > 0 && send(datagram) {
			sent = append(sent, pending...)
		} else {
			unsent = append(unsent, pending...)
		}
		datagram, pending = token[:], nil
	}
	for _, next := range d.entries {
		frames := next.encodeFrames()
		if len(token)+len(frames) > maxDatagramBytes {
			unsent = append(unsent, next)
			continue
		}
		if len(datagram)+len(frames) > maxDatagramBytes {
			sendPending()
		}
		datagram, pending = append(datagram, frames...), append(pending, next)
	}
	sendPending()
	*d = DatagramBatch{}
	return sent, unsent
}

// IsEmpty reports whether Flush has nothing to do.
func (d *DatagramBatch) IsEmpty() bool { return len(d.entries) == 0 }

func (d datagramItem) encodeFrames() (b []byte) {
	item := d.item
	for _, address := range d.addresses {
		b, item = Frame{Events, address.Channel, item}.Append(binary.AppendUvarint(b, address.Epoch)), nil
	}
	return b
}

// ForEachItem visits the items of a datagram whose token has been removed. It stops at the first malformed frame.
func ForEachItem(frames []byte, visit func(address Address, item []byte)) {
	var item []byte
	for epoch, n := binary.Uvarint(frames); n > 0; epoch, n = binary.Uvarint(frames) {
		frame, size, _ := ParseFrame(frames[n:])
		frames = frames[n+size:]
		if len(frame.Body) > 0 {
			item = frame.Body
		}
		if _, itemSize, _ := wire.NextItem(item); size == 0 || itemSize == 0 || itemSize != len(item) {
			return
		}
		visit(Address{frame.Channel, epoch}, item)
	}
}
