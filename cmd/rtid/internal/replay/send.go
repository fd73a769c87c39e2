package replay

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/recordfile"
)

const privilegeAttribute = "HLAprivilegeToDeleteObject"

// deliveryMode is a message's order and transportation type, masked by deliveryModeFlags. The recording overrides the object model.
type deliveryMode = recordfile.Flags

const (
	deliveryModeFlags              = recordfile.SentInOrder | recordfile.BestEffort
	unsetMode         deliveryMode = 1<<8 - 1
)

func getOrder(m deliveryMode) federate.Order {
	if m.Has(recordfile.SentInOrder) {
		return federate.TimestampOrder
	}
	return federate.ReceiveOrder
}

func getTransportType(m deliveryMode) federate.Transport {
	if m.Has(recordfile.BestEffort) {
		return federate.BestEffort
	}
	return federate.Reliable
}

// publishedClass is a published interaction class.
type publishedClass struct {
	*federate.Class
	mode deliveryMode
}

// registeredObject is an object instance that the replay federate has registered.
type registeredObject struct {
	*federate.Object
	deliveryModes map[federate.Attribute]deliveryMode
}

func (r *Federate) sendRecord(ctx context.Context, m *recordfile.Record) error {
	switch m.Kind {
	case recordfile.Update:
		return r.sendUpdate(ctx, m)
	case recordfile.Deletion:
		return r.sendDeletion(ctx, m)
	}
	c, err := r.publishClass(ctx, m)
	if err == nil {
		err = r.loadValues(m, c.Parameter)
	}
	switch {
	case err != nil:
	case m.Kind == recordfile.Directed:
		err = r.sendDirected(ctx, m, c.Class)
	case m.Has(recordfile.Timed):
		_, err = r.client.SendAt(ctx, c.Class, m.Time, r.values...)
	default:
		err = r.client.Send(ctx, c.Class, r.values...)
	}
	return err
}

func (r *Federate) loadValues(m *recordfile.Record, lookUpParameter func(string) (federate.Parameter, error)) error {
	r.values = r.values[:0]
	for _, v := range m.Values {
		p, err := lookUpParameter(v.Name)
		if err != nil {
			return err
		}
		r.values = append(r.values, p.With(v.Bytes))
	}
	if len(m.Tag) > 0 {
		r.values = append(r.values, federate.Tag.With(m.Tag))
	}
	return nil
}

func (r *Federate) publishClass(ctx context.Context, m *recordfile.Record) (c *publishedClass, err error) {
	key := subscription{class: m.Class, objectClass: m.Object.Class}
	c = r.classes[key]
	if c == nil {
		c = &publishedClass{mode: unsetMode}
		c.Class, err = r.client.Publish(ctx, m.Class)
		if err == nil && m.Kind == recordfile.Directed {
			err = r.declareForObjectClass(ctx, key, func(objectClass *federate.ObjectClass) (*federate.Class, error) {
				return r.client.PublishDirected(ctx, objectClass, m.Class)
			})
		}
		r.classes[key] = c
	}
	if requested := m.Flags & deliveryModeFlags; err == nil && c.mode != requested {
		c.mode, err = requested, errors.Join(r.client.SetOrder(ctx, c.Class, getOrder(requested)), r.client.SetTransport(ctx, c.Class, getTransportType(requested)))
	}
	return c, err
}

func (r *Federate) declareForObjectClass(ctx context.Context, i subscription, declare func(*federate.ObjectClass) (*federate.Class, error)) error {
	objectClass, err := r.client.ObjectClass(ctx, i.objectClass)
	if err == nil {
		_, err = declare(objectClass)
	}
	return err
}

// declareDirected subscribes to directed interactions, and to enough of their targets to discover them.
func (r *Federate) declareDirected(ctx context.Context, observed map[string][]string) (err error) {
	for i := range r.subscriptions {
		if i.class != "" && i.objectClass != "" {
			declareErr := r.declareForObjectClass(ctx, i, func(objectClass *federate.ObjectClass) (*federate.Class, error) {
				return r.client.SubscribeDirected(ctx, objectClass, i.class, federate.OwnedObjects, func(*federate.Object, *federate.Interaction) {})
			})
			err = cmp.Or(err, declareErr)
		}
	}
	for class := range r.directedTargets {
		if observed[class] == nil && err == nil {
			_, err = r.client.SubscribeObjects(ctx, class, federate.Observer{Attributes: []string{privilegeAttribute}})
		}
	}
	return err
}

func (r *Federate) sendDirected(ctx context.Context, m *recordfile.Record, c *federate.Class) error {
	target, err := r.client.Object(ctx, m.Object.Name)
	switch {
	case err != nil:
	case m.Has(recordfile.Timed):
		_, err = r.client.DirectAt(ctx, target, c, m.Time, r.values...)
	default:
		err = r.client.Direct(ctx, target, c, r.values...)
	}
	return err
}

func (r *Federate) sendUpdate(ctx context.Context, m *recordfile.Record) error {
	o, err := r.getOrRegisterObject(ctx, m.Object)
	if err == nil {
		err = r.loadValues(m, o.Class().Attribute)
	}
	for i := 0; i < len(m.Values) && err == nil; i++ {
		err = r.setDeliveryMode(ctx, o, r.values[i].Parameter, m.Flags&deliveryModeFlags)
	}
	switch {
	case err != nil:
	case m.Has(recordfile.Timed):
		_, err = r.client.UpdateAt(ctx, o.Object, m.Time, r.values...)
	default:
		err = r.client.Update(ctx, o.Object, r.values...)
	}
	return err
}

func (r *Federate) sendDeletion(ctx context.Context, m *recordfile.Record) error {
	o, err := r.getOrRegisterObject(ctx, m.Object)
	if err != nil {
		return err
	}
	delete(r.objects, m.Object.Key)
	if !m.Has(recordfile.Timed) {
		return r.client.Delete(ctx, o.Object, m.Tag)
	}
	a, _ := o.Class().Attribute(privilegeAttribute) // every class has this attribute
	if err = r.setDeliveryMode(ctx, o, a, m.Flags&recordfile.SentInOrder); err == nil {
		_, err = r.client.DeleteAt(ctx, o.Object, m.Time, m.Tag)
	}
	return err
}

func (r *Federate) setDeliveryMode(ctx context.Context, o *registeredObject, a federate.Attribute, requested deliveryMode) error {
	if current, set := o.deliveryModes[a]; set && current == requested {
		return nil
	}
	o.deliveryModes[a] = requested
	return errors.Join(r.client.SetAttributeOrder(ctx, o.Object, getOrder(requested), a), r.client.SetAttributeTransport(ctx, o.Object, getTransportType(requested), a))
}

// getOrRegisterObject registers an object just before its first message.
func (r *Federate) getOrRegisterObject(ctx context.Context, recorded recordfile.Object) (*registeredObject, error) {
	if o := r.objects[recorded.Key]; o != nil {
		return o, nil
	}
	o := &registeredObject{deliveryModes: map[federate.Attribute]deliveryMode{}}
	class, err := r.client.PublishObjects(ctx, recorded.Class)
	switch {
	case err != nil:
	case strings.HasPrefix(recorded.Name, "HLA"): // an RTI-generated name
		o.Object, err = r.client.Register(ctx, class)
	default:
		o.Object, err = r.client.RegisterNamed(ctx, class, recorded.Name)
	}
	r.objects[recorded.Key] = o
	return o, err
}
