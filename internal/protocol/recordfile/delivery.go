package recordfile

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// Delivery is the input of an [Encoder]: one message, as one receiver gets it.
type Delivery struct {
	// Sent is the message in the sender's form.
	Sent  *wire.Message
	Model *fom.Model
	// Serial increases with each send, and is the same in all its deliveries.
	Serial     uint64
	SenderName string

	ReceiverHandle uint32
	ReceiverName   string
	ReceiverTime   timesync.Time
	ArrivedInOrder bool
	// IsInDigest means that the delivery is part of the run's digest.
	IsInDigest bool

	// The object's fields are zero for a plain interaction.
	ObjectName  string
	ObjectClass *fom.ObjectClass
	ObjectKey   uint64
}
