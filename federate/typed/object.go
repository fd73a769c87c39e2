package typed

import (
	"context"
	"errors"

	"github.com/rtid/rtid/federate"
)

// An Object is a struct that holds the attributes of an object class.
type Object interface{ HLAObjectClass() string }

// An Updater updates the objects of one class. It is safe for concurrent use.
type Updater[T Object] struct {
	federate *federate.Federate
	class    *federate.ObjectClass
	layout   *layout[T]
}

func resolveAttributes[T Object](ctx context.Context, f *federate.Federate) (*federate.ObjectClass, *layout[T], error) {
	name, err := getClassName(T.HLAObjectClass)
	if err != nil {
		return nil, nil, err
	}
	class, err := f.ObjectClass(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	l, err := buildLayout[T](class.Attribute)
	return class, l, err
}

// getNamesOrAll returns names, or the names of all fields if names is empty.
func (l *layout[T]) getNamesOrAll(names []string) (all []string) {
	if len(names) > 0 {
		return names
	}
	for _, m := range l.fields {
		all = append(all, m.name)
	}
	return all
}

// PublishObjects publishes the named attributes of T's class, or all of T's attributes if none is named.
func PublishObjects[T Object](ctx context.Context, f *federate.Federate, attributes ...string) (*Updater[T], error) {
	class, l, err := resolveAttributes[T](ctx, f)
	if err != nil {
		return nil, err
	}
	if _, err := f.PublishObjects(ctx, class.Name(), l.getNamesOrAll(attributes)...); err != nil {
		return nil, err
	}
	return &Updater[T]{f, class, l}, nil
}

// Class returns the object class, for registering objects and other calls of package federate.
func (u *Updater[T]) Class() *federate.ObjectClass { return u.class }

// Update sends the present attributes in receive order, and any extraValues such as a [federate.Tag].
func (u *Updater[T]) Update(ctx context.Context, o *federate.Object, attributes *T, extraValues ...federate.Value) error {
	return u.layout.pack(attributes, extraValues, func(values []federate.Value) error {
		return u.federate.Update(ctx, o, values...)
	})
}

// UpdateAt is Update with a timestamp.
func (u *Updater[T]) UpdateAt(ctx context.Context, o *federate.Object, t federate.Time, attributes *T, extraValues ...federate.Value) (r federate.Retraction, err error) {
	err = u.layout.pack(attributes, extraValues, func(values []federate.Value) error {
		r, err = u.federate.UpdateAt(ctx, o, t, values...)
		return err
	})
	return r, err
}

// SubscribeObjects subscribes to T's class, with onReflect in place of observer.OnReflect.
// onReflect receives the attributes of each update, as the handler of [Subscribe] receives parameters.
func SubscribeObjects[T Object](ctx context.Context, f *federate.Federate, observer federate.Observer, onReflect func(changed *T, c *federate.Change, err error)) (*federate.ObjectClass, error) {
	return subscribeWithLayout(ctx, f, observer, func(l *layout[T]) func(*federate.Change) {
		u := l.newUnpacker()
		return func(c *federate.Change) {
			for attribute, data := range c.Values() {
				u.add(attribute, data)
			}
			changed, err := u.finish()
			onReflect(changed, c, err)
		}
	})
}

// MirrorObjects is like SubscribeObjects, but onReflect receives the latest values of all attributes.
// The values are stored as a *T in each object's Data field, from the object's first update on.
func MirrorObjects[T Object](ctx context.Context, f *federate.Federate, observer federate.Observer, onReflect func(state *T, c *federate.Change, err error)) (*federate.ObjectClass, error) {
	return subscribeWithLayout(ctx, f, observer, func(l *layout[T]) func(*federate.Change) {
		return func(c *federate.Change) {
			state, err := l.applyChange(c)
			onReflect(state, c, err)
		}
	})
}

func (l *layout[T]) applyChange(c *federate.Change) (state *T, err error) {
	state, ok := c.Object().Data.(*T)
	if !ok {
		state = new(T)
		c.Object().Data = state
	}
	for attribute, data := range c.Values() {
		if m := l.byHandle[attribute]; m != nil {
			err = errors.Join(err, m.decode(state, data))
		}
	}
	return state, err
}

func subscribeWithLayout[T Object](ctx context.Context, f *federate.Federate, observer federate.Observer, newHandler func(*layout[T]) func(*federate.Change)) (*federate.ObjectClass, error) {
	class, l, err := resolveAttributes[T](ctx, f)
	if err != nil {
		return nil, err
	}
	observer.Attributes, observer.OnReflect = l.getNamesOrAll(observer.Attributes), newHandler(l)
	return f.SubscribeObjects(ctx, class.Name(), observer)
}
