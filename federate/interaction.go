package federate

import (
	"context"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// Interaction is a received interaction. The value and its byte slices are valid only until the handler returns.
type Interaction struct {
	message
	class *Class
}

// Class returns the subscribed class as which the interaction was received.
func (in *Interaction) Class() *Class { return in.class }

// Send sends an interaction in receive order. Send blocks only under backpressure from a slow receiver.
func (f *Federate) Send(ctx context.Context, class *Class, values ...Value) error {
	_, err := f.sendValues(ctx, class, &wire.Message{}, values)
	return err
}

// SendAt sends an interaction with timestamp t. The interaction is delivered in timestamp order
// if the class has that order, the sender is regulating and the receiver constrained.
func (f *Federate) SendAt(ctx context.Context, class *Class, t Time, values ...Value) (Retraction, error) {
	return f.sendValues(ctx, class, &wire.Message{Timed: true, Time: f.normalizeTime(t)}, values)
}

func (f *Federate) receiveInteraction(in *Interaction) (err error) {
	if in.class == nil || in.class.handle != in.wire.Class {
		in.class = f.classesByHandle[in.wire.Class]
		if in.class == nil {
			return wire.ErrMalformed
		}
	}
	if len(in.class.handlers) == 0 {
		in.class = f.findSubscribedSuperclass(in.class)
	}
	handlers := in.class.handlers
	f.runHandler(func() {
		for i := 0; i < len(handlers) && err == nil; i++ {
			err = handlers[i](in)
		}
	})
	return err
}
