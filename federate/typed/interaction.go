package typed

import (
	"context"

	"github.com/rtid/rtid/federate"
)

// An Interaction is a struct that holds the parameters of an interaction class.
type Interaction interface{ HLAInteractionClass() string }

// A Sender sends one interaction class. It is safe for concurrent use.
type Sender[T Interaction] struct {
	federate *federate.Federate
	class    *federate.Class
	layout   *layout[T]
}

func resolveParameters[T Interaction](ctx context.Context, f *federate.Federate) (*federate.Class, *layout[T], error) {
	name, err := getClassName(T.HLAInteractionClass)
	if err != nil {
		return nil, nil, err
	}
	class, err := f.Class(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	l, err := buildLayout[T](class.Parameter)
	return class, l, err
}

// Publish declares that f will send T's class.
func Publish[T Interaction](ctx context.Context, f *federate.Federate) (*Sender[T], error) {
	class, l, err := resolveParameters[T](ctx, f)
	if err != nil {
		return nil, err
	}
	s := &Sender[T]{federate: f, layout: l}
	if s.class, err = f.Publish(ctx, class.Name()); err != nil {
		return nil, err
	}
	return s, nil
}

// Class returns the interaction class, for use with package federate.
func (s *Sender[T]) Class() *federate.Class { return s.class }

// Send sends the present parameters in receive order, and any extraValues such as a [federate.Tag].
func (s *Sender[T]) Send(ctx context.Context, parameters *T, extraValues ...federate.Value) error {
	return s.layout.pack(parameters, extraValues, func(values []federate.Value) error {
		return s.federate.Send(ctx, s.class, values...)
	})
}

// SendAt is Send with a timestamp.
func (s *Sender[T]) SendAt(ctx context.Context, t federate.Time, parameters *T, extraValues ...federate.Value) (r federate.Retraction, err error) {
	err = s.layout.pack(parameters, extraValues, func(values []federate.Value) error {
		r, err = s.federate.SendAt(ctx, s.class, t, values...)
		return err
	})
	return r, err
}

// Subscribe adds a handler for T's class and its subclasses. The parameters and their slices are valid until the handler returns.
// A malformed parameter is absent, and err names it.
func Subscribe[T Interaction](ctx context.Context, f *federate.Federate, handler func(parameters *T, in *federate.Interaction, err error)) (*federate.Class, error) {
	class, l, err := resolveParameters[T](ctx, f)
	if err != nil {
		return nil, err
	}
	u := l.newUnpacker()
	return f.Subscribe(ctx, class.Name(), func(in *federate.Interaction) {
		for p, data := range in.Values() {
			u.add(p, data)
		}
		parameters, err := u.finish()
		handler(parameters, in, err)
	})
}
