package execution

import "github.com/rtid/rtid/internal/protocol/wire"

// DatagramState is the traffic that a remote federate sends and receives as datagrams, outside its
// stream: best-effort interactions in receive order, which may be lost or reordered.
type DatagramState struct {
	// Output holds whole events, for the server to take.
	Output []byte
	// Class is the class of the datagram-eligible interaction that the federate has just sent on its stream, or 0. The server clears it.
	Class uint32
	// Unconfirmed counts the interactions that were sent as datagrams and are not known to have arrived. They are reported as dropped.
	Unconfirmed int64
	// Epoch is the epoch of Output.
	Epoch Epoch
}

// Epoch fences datagrams across a save or restore. It is odd from the start of the save or restore until the
// outcome has been written to the stream. A datagram from another epoch is dropped.
type Epoch uint64

// IsOpen reports whether datagrams may be sent in epoch e.
func (e Epoch) IsOpen() bool { return e%2 == 0 }

// closeEpoch moves f's unsent datagram output to the stream, ahead of the instruction to save or restore.
func (x *Execution) closeEpoch(f *Federate) {
	if l := f.Datagrams; l != nil {
		x.Post(f, l.Output)
		l.Output, l.Epoch = l.Output[:0], l.Epoch|1
	}
}

// OpenEpoch starts the next epoch after a save or restore. The server calls it after writing all of f's output to the stream.
func (f *Federate) OpenEpoch() {
	if !f.frozen && !f.Datagrams.Epoch.IsOpen() {
		f.Datagrams.Epoch++
	}
}

// isDatagramEligible excludes messages about an object, which must not overtake its discovery.
func (c *messageContent) isDatagramEligible() bool {
	return c.Kind == wire.Interaction && c.BestEffort && !c.SentInOrder
}

// selectOutput returns the buffer to which c is appended. A message that may only arrive during an advance stays on the stream.
func (f *Federate) selectOutput(c *messageContent) *[]byte {
	if f.Datagrams != nil && c.isDatagramEligible() && f.Datagrams.Epoch.IsOpen() && (!f.time.Constrained || f.asynchronous) {
		return &f.Datagrams.Output
	}
	return &f.outbox.Bytes
}

// SendDatagram runs a send that arrived as a datagram, unless a call on the stream has since invalidated it.
func (x *Execution) SendDatagram(f *Federate, epoch Epoch, call []byte) {
	var m wire.Message
	number, body := wire.ParseOneof(call)
	if number != wire.Send || f.Resigned || epoch != f.Datagrams.Epoch || !epoch.IsOpen() || m.ParseSend(number, body, x.timeKind) != nil {
		return
	}
	if parts, err := x.planSend(f, &m); err == nil && parts[0].isDatagramEligible() && x.transmitParts(f, &m, parts) == nil {
		f.Datagrams.Unconfirmed--
	}
}

func (f *Federate) getDroppedCount() uint64 {
	if f.Datagrams == nil {
		return f.droppedCount
	}
	return f.droppedCount + uint64(max(0, f.Datagrams.Unconfirmed))
}
