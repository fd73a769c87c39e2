package replay

import (
	"encoding/binary"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/timesync"
)

// packedRecord is a record of which only the fields that determine its order have been decoded.
type packedRecord struct {
	recordfile.Flags
	serial uint64
	time   timesync.Time
	rest   fieldReader
}

// fieldReader reads the varints and length-prefixed byte strings that a packer wrote.
type fieldReader []byte

func (f *fieldReader) readUvarint() uint64 {
	n, size := binary.Uvarint(*f)
	*f = (*f)[size:]
	return n
}

func (f *fieldReader) readBytes() []byte {
	b, size := protowire.ConsumeBytes(*f)
	*f = (*f)[size:]
	return b
}

func (f *fieldReader) readRecord() packedRecord {
	return packedRecord{recordfile.Flags(f.readUvarint()), f.readUvarint(), timesync.Time(f.readUvarint()), f.readBytes()}
}

func appendUvarints(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// packer encodes records, and interns the names of federates, classes and values.
type packer struct {
	names       []string
	nameIndexes map[string]uint64
	scratch     []byte
}

func (p *packer) packRecord(to []byte, r *recordfile.Record) []byte {
	b := appendUvarints(p.scratch[:0], uint64(r.Kind), uint64(r.Wall), p.internName(r.Sender), p.internName(r.Receiver), p.internName(r.Class), p.internName(r.Object.Class), r.Object.Key)
	b = protowire.AppendBytes(protowire.AppendString(b, r.Object.Name), r.Tag)
	for _, v := range r.Values {
		b = protowire.AppendBytes(appendUvarints(b, p.internName(v.Name)), v.Bytes)
	}
	p.scratch = b
	return protowire.AppendBytes(appendUvarints(to, uint64(r.Flags), r.Serial, uint64(r.Time)), b)
}

func (p *packer) internName(name string) uint64 {
	n, known := p.nameIndexes[name]
	if !known {
		n = uint64(len(p.names))
		p.names, p.nameIndexes[name] = append(p.names, name), n
	}
	return n
}

func (p *packer) unpackRecord(m packedRecord, r *recordfile.Record) {
	f := &m.rest
	readName := func() string { return p.names[f.readUvarint()] }
	*r = recordfile.Record{
		Flags: m.Flags, Time: m.time, Serial: m.serial, Values: r.Values[:0],
		Kind: recordfile.Kind(f.readUvarint()), Wall: time.Duration(f.readUvarint()), Sender: readName(), Receiver: readName(), Class: readName(),
		Object: recordfile.Object{Class: readName(), Key: f.readUvarint(), Name: string(f.readBytes())}, Tag: f.readBytes(),
	}
	for len(*f) > 0 {
		r.Values = append(r.Values, recordfile.Value{Name: readName(), Bytes: f.readBytes()})
	}
}
