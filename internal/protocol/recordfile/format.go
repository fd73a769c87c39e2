// Package recordfile writes, reads, prints and compares recordings of a federation's deliveries.
//
// A file is [magic], a version byte and an S2 stream, whose blocks carry checksums. The stream is a sequence of
// entries: a type byte, a little-endian uint32 length, and a body. The first is the header, and the last the end.
// Stored files must open in every later release, so any change to what follows needs a new version.
// Only the header may grow without one, since every reader ignores its excess bytes.
package recordfile

import (
	"time"

	"github.com/rtid/rtid/timesync"
)

const (
	magic   = "\x89rtid recording\n"
	version = 1
)

// The types of entry, and their bodies. Numbers are varints, and a text or a tag follows its length.
const (
	headerEntry  = 'H' // federation, kind of time, calendar start; optionally seed, until, settings hash
	moduleEntry  = 'F' // 1 if it is a management model, name, text
	nameEntry    = 'N' // table, number, name
	objectEntry  = 'O' // slot, key, class, name
	wallEntry    = 'W' // nanoseconds since the recording began
	repeatEntry  = 'A' // flags, receiver, change of time: another delivery of the last message
	messageEntry = 'M' // as repeatEntry, then kind, sender, class, object slot, change of serial, tag, and the values as on the wire
	endEntry     = 'E'
)

// The tables of names. Those of the model are by handle, and the others by slot.
const (
	senderTable = iota
	receiverTable
	interactionClassTable
	parameterTable
	objectClassTable
	attributeTable
	tableCount
)

const (
	entryHeaderBytes = 5
	// blockBytes is the maximum uncompressed size of a block, and so the maximum loss from truncation.
	blockBytes = 64 << 10
	// slotCount is how many federates or objects have a name at once. A slot is redefined when another handle maps to it.
	slotCount = 1 << 16
	// The limits of a reader: one entry, one name, and the model's modules and names together.
	maxEntryBytes = 65 << 20
	maxNameBytes  = 2048
	maxModelBytes = 256 << 20
)

// Header describes a recording.
type Header struct {
	Federation string
	Time       timesync.Kind
	// Start is the date at time zero.
	Start time.Time
	// Settings is nil unless the launcher of a federation file made the recording.
	Settings *RunSettings
}

// RunSettings holds what a replay needs from the recorded run's federation file.
type RunSettings struct {
	Seed  uint64
	Until time.Duration
	// Hash covers the other settings that decide the run.
	Hash uint64
}

// Kind is the type of a message.
type Kind uint8

// The kinds of message.
const (
	Interaction Kind = iota
	Update
	Directed
	Deletion
)

func (k Kind) String() string { return [...]string{"interaction", "update", "directed", "deletion"}[k] }

// Flags describe how a message was delivered.
type Flags uint8

// The flags.
const (
	Timed Flags = 1 << iota
	SentInOrder
	ArrivedInOrder
	BestEffort
	// Speculative marks a delivery to an optimistic federate. Such a delivery depends on timing, so the digest excludes it.
	Speculative
	// Retracted marks a request to retract an earlier delivery, and not a delivery.
	Retracted
	// FromRTI marks a message of the management model, which the digest also excludes.
	FromRTI
)

// Has reports whether any of the flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Record is one delivery of a message, which is in the form in which it was sent.
type Record struct {
	Kind Kind
	Flags
	// Time is the timestamp or, without one, the receiver's time.
	Time timesync.Time
	// Wall is the approximate wall-clock time from the start of the recording to the delivery.
	Wall time.Duration
	// Serial increases with each send, and is the same in all its deliveries.
	Serial           uint64
	Sender, Receiver string
	// Class is empty for an update or a deletion, and Object for a plain interaction.
	Class  string
	Object Object
	Tag    []byte
	Values []Value
}

// Object is an object instance. Key is the same in every run, unlike a name that the RTI generated.
type Object struct {
	Name, Class string
	Key         uint64
}

// Value is a parameter or an attribute.
type Value struct {
	Name  string
	Bytes []byte
}

// IsInDigest reports whether the delivery is part of a run's digest.
func (r *Record) IsInDigest() bool { return !r.Has(Speculative | Retracted | FromRTI) }

// Serials is a set of messages.
type Serials map[uint64]uint64

// Has reports whether the serial is in the set.
func (s Serials) Has(serial uint64) bool { return s[serial/64]>>(serial%64)&1 != 0 }

// Add inserts serial, and reports whether it was absent.
func (s Serials) Add(serial uint64) bool {
	word, bit := s[serial/64], uint64(1)<<(serial%64)
	s[serial/64] = word | bit
	return word&bit == 0
}
