package execution

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
)

// Tap observes every message as it is appended to a receiver's output. It must not change the execution.
type Tap interface{ Delivered(Delivery) }

// Delivery is a message to one receiver. It is valid only during the Tap call that receives it.
type Delivery struct {
	// Message is in the receiver's form: filtered to the class and values that the receiver subscribes to.
	Message  *wire.Message
	Receiver *Federate
	Model    *fom.Model

	execution *Execution
	content   *messageContent
}

// AddTap passes all further deliveries to t, including those after a restore.
func (x *Execution) AddTap(t Tap) { x.taps = append(x.taps, t) }

// RemoveTap undoes AddTap.
func (x *Execution) RemoveTap(t Tap) {
	if x.taps = slices.DeleteFunc(x.taps, func(other Tap) bool { return other == t }); len(x.taps) == 0 {
		x.taps = nil
	}
}

// recorderPlaceholder is the BlockedBy of a federate that waits for a recorder. It is not joined, and never changes.
var recorderPlaceholder = &Federate{Name: "(recorder)"}

// BlockOnRecorder records that the server holds f's call until a recorder catches up. It returns [ErrBlocked].
func (f *Federate) BlockOnRecorder() error {
	f.BlockedBy, f.blockedOn = recorderPlaceholder, outboxBuffer
	return ErrBlocked
}

func (x *Execution) notifyTaps(r *Federate, c *messageContent, m *wire.Message) {
	for _, t := range x.taps {
		t.Delivered(Delivery{Message: m, Receiver: r, Model: x.model, execution: x, content: c})
	}
}

// Sent is the message in the sender's form.
func (d *Delivery) Sent() *wire.Message { return &d.content.Message }

// Serial rises with each send, and is the same in all its deliveries.
func (d *Delivery) Serial() uint64 { return d.content.serial }

// Counted reports whether the delivery is part of the digest.
func (d *Delivery) Counted() bool { return d.content.isInDigest(d.Receiver) }

// Sender is the sender's name, or empty if that is the RTI or left too long ago.
func (d *Delivery) Sender() string {
	x, handle := d.execution, d.content.Retraction.Sender
	if all := x.federates; len(all) > 0 { // handles mostly have no gaps
		if i := handle - all[0].Handle; i < uint32(len(all)) && all[i].Handle == handle {
			return all[i].Name
		}
	}
	if f := x.findFederateByHandle(handle); f != nil {
		return f.Name
	}
	return x.getResignedName(handle)
}

// Interaction is the class that was sent, or nil for an update or a deletion.
func (d *Delivery) Interaction() *fom.InteractionClass { return d.content.class }

// Object gives the object's name and registered class, which is nil for a plain interaction.
func (d *Delivery) Object() (name string, class *fom.ObjectClass) {
	if o := d.content.object; o != nil {
		return o.name, d.Model.ObjectClassAt(o.class)
	}
	return "", nil
}

// RetractionTap is a Tap that also observes each retraction request that is sent to a receiver.
type RetractionTap interface {
	Tap
	Retracted(Delivery)
}

func (x *Execution) notifyTapsOfRetraction(r *Federate, m *message) {
	for _, t := range x.taps {
		if t, ok := t.(RetractionTap); ok {
			t.Retracted(Delivery{Message: &m.Message, Receiver: r, Model: x.model, execution: x, content: &m.messageContent})
		}
	}
}

func (x *Execution) allocateSerial() uint64 {
	x.lastSerial++
	return x.lastSerial
}

// ToRecord returns the form of d that a recording stores.
func (d *Delivery) ToRecord() recordfile.Delivery {
	record := recordfile.Delivery{
		Sent: d.Sent(), Model: d.Model, Serial: d.Serial(), SenderName: d.Sender(),
		ReceiverHandle: d.Receiver.Handle, ReceiverName: d.Receiver.Name, ReceiverTime: d.Receiver.time.Now,
		ArrivedInOrder: d.Message.ArrivedInTime, IsInDigest: d.Counted(),
	}
	if o := d.content.object; o != nil {
		record.ObjectName, record.ObjectClass = d.Object()
		record.ObjectKey = o.digestKey
	}
	return record
}
