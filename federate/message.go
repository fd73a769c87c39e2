package federate

import (
	"context"
	"iter"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
)

// Value is a parameter or attribute to be sent.
type Value struct {
	Parameter Parameter
	Bytes     []byte
}

// Tag is the pseudo-parameter whose value is sent as the standard's user-supplied tag.
const Tag Parameter = 1<<32 - 1

// With returns the Value that assigns bytes to parameter or attribute p.
func (p Parameter) With(bytes []byte) Value { return Value{p, bytes} }

// message holds the fields that received interactions, updates and removals have in common.
type message struct{ wire wire.Message }

// Sender returns the federate that sent the message.
func (m *message) Sender() Handle { return Handle(m.wire.Retraction.Sender) }

// Time returns the message's timestamp, and whether the message has one.
func (m *message) Time() (Time, bool) { return m.wire.Time, m.wire.Timed }

// Order returns the order in which the message was delivered.
func (m *message) Order() Order {
	if m.wire.ArrivedInTime {
		return TimestampOrder
	}
	return ReceiveOrder
}

// Transport returns the transportation type with which the message was sent.
func (m *message) Transport() Transport {
	if m.wire.BestEffort {
		return BestEffort
	}
	return Reliable
}

// Retraction returns the handle that the [Federate.OnRetraction] handler receives if the sender retracts the message.
func (m *message) Retraction() Retraction { return Retraction{m.wire.Retraction} }

// Value returns the bytes of a parameter or attribute, or nil if the sender omitted it.
func (m *message) Value(p Parameter) []byte {
	if p == Tag {
		return m.wire.Tag
	}
	return m.wire.Values.Find(uint32(p))
}

// Values yields the message's parameters or attributes.
func (m *message) Values() iter.Seq2[Parameter, []byte] {
	return func(yield func(Parameter, []byte) bool) {
		for list := m.wire.Values; len(list) > 0; {
			var v wire.Value
			v, list = list.Cut()
			if !yield(Parameter(v.Handle), v.Bytes) {
				return
			}
		}
	}
}

func (f *Federate) sendValues(ctx context.Context, class *Class, in *wire.Message, values []Value) (Retraction, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	if err := f.prepareSend(ctx); err != nil {
		return Retraction{}, err
	}
	f.scratchValues = f.scratchValues[:0]
	for _, v := range values {
		if v.Parameter == Tag {
			in.Tag = v.Bytes
		} else {
			f.scratchValues = append(f.scratchValues, wire.Value{Handle: uint32(v.Parameter), Bytes: v.Bytes})
		}
	}
	return f.send(ctx, class, in, f.scratchValues)
}

// prepareSend returns nil once a send can be encoded without releasing the lock.
func (f *Federate) prepareSend(ctx context.Context) error {
	c := &f.conn
	if err := f.awaitStartBarrier(ctx); err != nil {
		return err
	}
	if err := c.awaitCapacity(ctx); err != nil {
		return err
	}
	// Read periodically, so that a federate that only sends still detects rejections.
	f.sendCount++
	if f.sendCount%rejectionCheckPeriod == 0 && c.callbackBytes == 0 {
		c.read()
	}
	if f.saves.inProgressErr != nil {
		return f.saves.inProgressErr
	}
	return c.takeDeferredError()
}

const rejectionCheckPeriod = 64

// send has a nil class for an update or a deletion, because only the RTI knows an object's ownership and order types.
func (f *Federate) send(ctx context.Context, class *Class, in *wire.Message, values []wire.Value) (Retraction, error) {
	if class != nil {
		if err := validate.Published((class.isPublished || in.Kind == wire.Directed) && class.federate == f, class.name); err != nil {
			return Retraction{}, err
		}
		in.Class, in.SentInOrder = class.handle, in.Timed && class.isTimestampOrder && f.clock.Regulating
	}
	size := wire.ValuesSize(values)
	if err := validate.Send(&f.clock, in, size); err != nil {
		return Retraction{}, err
	}
	if in.Timed {
		f.timedSendCount++
	}
	retraction := Retraction{wire.Retraction{Sender: uint32(f.handle), Number: f.timedSendCount}}
	if err := f.conn.commitSend(ctx, wire.AppendSend(f.conn.unsent.Bytes, in, values, size)); err != nil {
		if in.Timed {
			f.timedSendCount-- // later sends have waited for this one
		}
		return Retraction{}, err
	}
	return retraction, nil
}

func (f *Federate) receiveMessage(number wire.Number, body []byte) error {
	in := &f.received
	switch err := in.wire.ParseReceive(number, body, f.timeKind); {
	case err != nil:
		return err
	case in.wire.Kind == wire.Interaction:
		return f.receiveInteraction(in)
	case in.wire.Kind == wire.Directed:
		f.receiveDirected(in)
	default:
		f.receiveChange(&in.wire)
	}
	return nil
}
