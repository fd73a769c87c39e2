package recordfile

import (
	"encoding/binary"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// corruptionError reports an invalid entry.
type corruptionError string

func (d corruptionError) Error() string { return string(d) }

// nameOverhead is the number of bytes accounted for a model name in addition to its text.
const nameOverhead = 64

// decoder is the inverse of an [Encoder]. It validates all input.
type decoder struct {
	Header
	// Modules is the object model, as far as the recording has been read.
	Modules []fom.Source

	names      [tableCount]map[uint64]string
	objects    map[uint64]Object
	modelBytes int
	record     Record
	hasMessage bool
	ended      bool

	body []byte // unread bytes of the current entry
	err  error
}

func (d *decoder) decodeHeader(entry byte, body []byte) error {
	d.body, d.objects = body, map[uint64]Object{}
	for table := range d.names {
		d.names[table] = map[uint64]string{}
	}
	d.Federation = d.readString()
	kind, known := timesync.KindNamed(d.readString())
	d.Time, d.Start = kind, time.Unix(0, d.readVarint()).UTC()
	d.require(entry == headerEntry && known, "it has no header")
	if len(d.body) > 0 {
		d.Settings = &RunSettings{Seed: d.readUvarint(), Until: time.Duration(d.readUvarint()), Hash: d.readUvarint()}
	}
	return d.err
}

func (d *decoder) decodeEntry(entry byte, body []byte) error {
	d.body = body
	switch entry {
	case messageEntry:
		d.decodeDelivery()
		d.decodeMessage()
	case repeatEntry:
		d.require(d.hasMessage, "a delivery has no message")
		d.decodeDelivery()
	case moduleEntry:
		d.addModelBytes(len(body))
		d.Modules = append(d.Modules, fom.Source{MIM: d.readUvarint() == 1, Name: string(d.readBytes()), Text: string(d.readBytes())})
	case nameEntry:
		d.defineName(d.readUvarint(), d.readUvarint(), d.readString())
	case objectEntry:
		slot := d.readUvarint()
		d.require(slot < slotCount, "an object's slot is out of range")
		d.objects[slot] = Object{Key: d.readUvarint(), Class: d.lookupName(objectClassTable, d.readUvarint()), Name: d.readString()}
	case wallEntry:
		d.record.Wall = time.Duration(d.readUvarint())
	case endEntry:
		d.ended = true
	default:
		d.require(false, "an entry is of no known type")
	}
	d.require(len(d.body) == 0, "an entry is too long")
	return d.err
}

func (d *decoder) defineName(table, number uint64, name string) {
	if table > receiverTable {
		d.addModelBytes(len(name))
	}
	d.require(table < tableCount && (table > receiverTable || number < slotCount), "a name is out of range")
	if d.err == nil {
		d.names[table][number] = name
	}
}

func (d *decoder) addModelBytes(bytes int) {
	d.modelBytes += bytes + nameOverhead
	d.require(d.modelBytes <= maxModelBytes, "its object model is over the limit of 256 MiB")
}

func (d *decoder) decodeDelivery() {
	r := &d.record
	r.Flags, r.Receiver = Flags(d.readUvarint()), d.lookupName(receiverTable, d.readUvarint())
	r.Time += timesync.Time(d.readVarint())
	d.require(d.Time.Holds(r.Time), "a time is not of the federation's kind")
}

func (d *decoder) decodeMessage() {
	r, kind := &d.record, d.readUvarint()
	d.require(kind <= uint64(Deletion), "a message is of no known kind")
	r.Kind, r.Sender, r.Class, r.Object = Kind(kind), d.lookupName(senderTable, d.readUvarint()), "", Object{}
	class, slot, valueTable := d.readUvarint(), d.readUvarint(), uint64(attributeTable)
	if r.Kind == Interaction || r.Kind == Directed {
		r.Class, valueTable = d.lookupName(interactionClassTable, class), parameterTable
	}
	if r.Kind != Interaction {
		r.Object = d.objects[slot]
		d.require(r.Object != Object{}, "a message is about an object that has no name")
	}
	r.Serial += uint64(d.readVarint())
	r.Tag, d.hasMessage = d.readBytes(), true
	d.decodeValues(valueTable)
}

func (d *decoder) decodeValues(table uint64) {
	r := &d.record
	for r.Values = r.Values[:0]; len(d.body) > 0 && d.err == nil; {
		v, rest := wire.Values(d.body).Cut()
		d.body, r.Values = rest, append(r.Values, Value{d.lookupName(table, uint64(v.Handle)), v.Bytes})
	}
}

func (d *decoder) lookupName(table, number uint64) string {
	name, known := d.names[table][number]
	d.require(known, "it uses a name that it does not give")
	return name
}

func (d *decoder) require(ok bool, err corruptionError) {
	if !ok && d.err == nil {
		d.err = err
	}
}

func (d *decoder) readUvarint() uint64 {
	n, size := binary.Uvarint(d.body)
	d.require(size > 0, "an entry is too short")
	d.body = d.body[max(size, 0):]
	return n
}

func (d *decoder) readVarint() int64 {
	return protowire.DecodeZigZag(d.readUvarint())
}

func (d *decoder) readBytes() []byte {
	size := d.readUvarint()
	d.require(size <= uint64(len(d.body)), "an entry is too short")
	size = min(size, uint64(len(d.body)))
	value := d.body[:size:size]
	d.body = d.body[size:]
	return value
}

func (d *decoder) readString() string {
	text := d.readBytes()
	d.require(len(text) <= maxNameBytes, "a name is too long")
	return string(text)
}
