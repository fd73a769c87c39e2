package recordfile

import (
	"cmp"
	"encoding/binary"
	"io"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

const (
	// Entries are compressed as soon as flushThresholdBytes are buffered, while they are still in the CPU cache.
	flushThresholdBytes = 48 << 10
	// Values of zeroCopyBytes or more are compressed without being copied to the buffer.
	zeroCopyBytes = 16 << 10
)

// Encoder writes a recording. It allocates only for names that it has not defined yet.
type Encoder struct {
	file    *s2.Writer // keeps its first error for Flush and Close
	entries []byte

	model         *fom.Model
	moduleCount   int
	definedNames  map[[2]uint64]bool // the model's names, by table and handle
	federateNames [2][]string        // senders and receivers, by slot
	objects       []objectSlot
	serial        uint64
	time          timesync.Time
}

type objectSlot struct {
	name  string
	key   uint64
	class *fom.ObjectClass
}

var recordKinds = [...]Kind{wire.Interaction: Interaction, wire.Update: Update, wire.Directed: Directed, wire.Deletion: Deletion, wire.Regional: Interaction}

// NewEncoder writes the header and the model.
func NewEncoder(w io.Writer, h Header, model *fom.Model) (*Encoder, error) {
	file, err := NewCompressor(w)
	e := &Encoder{file: file, definedNames: map[[2]uint64]bool{}}
	header := binary.AppendVarint(appendStrings(nil, h.Federation, h.Time.String()), h.Start.UnixNano())
	if s := h.Settings; s != nil {
		header = append(header, encodeVarints(s.Seed, uint64(s.Until), s.Hash)...)
	}
	e.addEntry(headerEntry, header)
	e.defineModel(model)
	return e, cmp.Or(err, e.Flush())
}

// NewCompressor writes the file prefix to w, and returns the writer for the entries.
func NewCompressor(w io.Writer) (*s2.Writer, error) {
	_, err := w.Write(append([]byte(magic), version))
	return s2.NewWriter(w, s2.WriterConcurrency(1), s2.WriterBlockSize(blockBytes)), err
}

// SetWallTime sets the wall-clock offset of the deliveries that follow.
func (e *Encoder) SetWallTime(wall time.Duration) { e.addEntry(wallEntry, encodeVarints(uint64(wall))) }

// Flush writes all that was added.
func (e *Encoder) Flush() (err error) {
	if len(e.entries) > 0 {
		err, e.entries = e.file.EncodeBuffer(e.entries), e.entries[:0]
	}
	return cmp.Or(err, e.file.Flush())
}

// Close writes the end entry, which marks the recording as complete.
func (e *Encoder) Close() error {
	e.addEntry(endEntry, nil)
	return cmp.Or(e.Flush(), e.file.Close())
}

// Add records a delivery, with further flags.
func (e *Encoder) Add(d *Delivery, flags Flags) {
	receiver, timestamp := d.ReceiverHandle%slotCount, d.Sent.Time
	if !e.isFederateDefined(receiverTable, receiver, d.ReceiverName) {
		e.defineFederate(receiverTable, receiver, d.ReceiverName)
	}
	if !d.Sent.Timed {
		timestamp = d.ReceiverTime
	}
	flags |= getFlags(d)
	switch {
	case d.Serial != e.serial:
		e.addMessage(d, flags, receiver, timestamp)
	case receiver < 0x80 && timestamp == e.time && len(e.entries) < flushThresholdBytes: // the usual case, in which each number is one byte
		e.entries = binary.LittleEndian.AppendUint64(e.entries, repeatEntry|3<<8|uint64(flags)<<40|uint64(receiver)<<48)
	default:
		e.finishEntry(e.startDelivery(repeatEntry, flags, receiver, timestamp), 0)
	}
}

func (e *Encoder) addMessage(d *Delivery, flags Flags, receiver uint32, timestamp timesync.Time) {
	if d.Model != e.model {
		e.defineModel(d.Model)
	}
	m, object := d.Sent, uint64(0)
	sender, name := m.Retraction.Sender%slotCount, d.SenderName
	if !e.isFederateDefined(senderTable, sender, name) {
		e.defineFederate(senderTable, sender, name)
	}
	if recordKinds[m.Kind] != Interaction {
		object = e.defineObject(d)
	}
	b := append(e.startDelivery(messageEntry, flags, receiver, timestamp), byte(recordKinds[m.Kind]))
	b = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(b, uint64(sender)), uint64(m.Class)), object)
	b, e.serial = binary.AppendVarint(b, int64(d.Serial-e.serial)), d.Serial
	b = protowire.AppendBytes(b, m.Tag)
	if len(m.Values) < zeroCopyBytes {
		e.finishEntry(append(b, m.Values...), 0)
		return
	}
	e.finishEntry(b, len(m.Values))
	_, _ = e.Flush(), e.file.EncodeBuffer(m.Values)
}

func (e *Encoder) startDelivery(entry byte, flags Flags, receiver uint32, timestamp timesync.Time) []byte {
	b := binary.AppendUvarint(append(e.entries, entry, 0, 0, 0, 0, byte(flags)), uint64(receiver))
	b, e.time = binary.AppendVarint(b, int64(timestamp-e.time)), timestamp
	return b
}

func getFlags(d *Delivery) Flags {
	m := d.Sent
	flags := flagIf(m.Timed, Timed) | flagIf(m.SentInOrder, SentInOrder) | flagIf(d.ArrivedInOrder, ArrivedInOrder) | flagIf(m.BestEffort, BestEffort)
	if m.Retraction.Sender == 0 {
		return flags | FromRTI
	}
	return flags | flagIf(!d.IsInDigest, Speculative)
}

func flagIf(set bool, flag Flags) Flags {
	if set {
		return flag
	}
	return 0
}

// finishEntry fills in the length of the entry that b adds to e.entries. The caller writes trailingBytes more of that entry separately.
func (e *Encoder) finishEntry(b []byte, trailingBytes int) {
	binary.LittleEndian.PutUint32(b[len(e.entries)+1:], uint32(len(b)-len(e.entries)-entryHeaderBytes+trailingBytes))
	e.entries = b
	if len(b) >= flushThresholdBytes {
		_ = e.Flush()
	}
}

func (e *Encoder) addEntry(entry byte, body []byte) {
	e.finishEntry(append(append(e.entries, entry, 0, 0, 0, 0), body...), 0)
}

func (e *Encoder) isFederateDefined(table uint64, slot uint32, name string) bool {
	return int(slot) < len(e.federateNames[table]) && e.federateNames[table][slot] == name && name != ""
}

func (e *Encoder) defineFederate(table uint64, slot uint32, name string) {
	*getSlot(&e.federateNames[table], slot) = name
	e.addEntry(nameEntry, appendStrings(encodeVarints(table, uint64(slot)), name))
}

func (e *Encoder) defineObject(d *Delivery) uint64 {
	name, class := d.ObjectName, d.ObjectClass
	handle := d.Sent.Object
	if slot, current := getSlot(&e.objects, handle), (objectSlot{name, d.ObjectKey, class}); *slot != current {
		*slot = current
		e.addEntry(objectEntry, appendStrings(encodeVarints(uint64(handle%slotCount), current.key, uint64(class.Handle)), name))
	}
	return uint64(handle % slotCount)
}

func getSlot[T any](table *[]T, handle uint32) *T {
	if missing := int(handle%slotCount) + 1 - len(*table); missing > 0 {
		*table = append(*table, make([]T, missing)...)
	}
	return &(*table)[handle%slotCount]
}

// defineModel writes the modules and names of model that are new. Handles depend on the release, so the file names each of them.
func (e *Encoder) defineModel(model *fom.Model) {
	for _, source := range model.Sources()[e.moduleCount:] {
		e.addEntry(moduleEntry, appendStrings([]byte{byte(flagIf(source.MIM, 1))}, source.Name, source.Text))
	}
	e.model, e.moduleCount = model, len(model.Sources())
	for c := range model.InteractionClasses() {
		e.defineName(interactionClassTable, c.Handle, c.Name)
		for _, p := range c.Parameters() {
			e.defineName(parameterTable, p.Handle, p.Name)
		}
	}
	for c := range model.ObjectClasses() {
		e.defineName(objectClassTable, c.Handle, c.Name)
	}
	for h := fom.Handle(1); model.AttributeAt(h) != nil; h++ {
		e.defineName(attributeTable, h, model.AttributeAt(h).Name)
	}
}

func (e *Encoder) defineName(table uint64, h fom.Handle, defineName string) {
	if key := [2]uint64{table, uint64(h)}; !e.definedNames[key] {
		e.definedNames[key] = true
		e.addEntry(nameEntry, appendStrings(encodeVarints(key[:]...), defineName))
	}
}

func encodeVarints(numbers ...uint64) (b []byte) {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendStrings(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = protowire.AppendString(b, text)
	}
	return b
}
