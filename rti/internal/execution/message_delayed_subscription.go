package execution

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// With delayed subscription evaluation, a message is queued for every federate that cannot receive
// it yet, subscribed or not, and subscriptions are evaluated on delivery.

// addDelayedReceivers adds to p the federates that might subscribe before p is due.
func (x *Execution) addDelayedReceivers(sender *Federate, p *messagePart) {
	subscribers := p.receivers // in the order of x.federates
	for _, r := range x.federates {
		if len(subscribers) > 0 && subscribers[0] == r {
			subscribers = subscribers[1:]
		} else if r != sender && r.mustQueue(&p.messageContent) {
			p.receivers = append(p.receivers, r)
		}
	}
}

// selectDelayedReceivers selects every value of an update for the federates that must
// queue it, even if they have not discovered the object yet.
func (x *Execution) selectDelayedReceivers(p *messagePart, mode deliveryMode) {
	for _, r := range x.federates {
		if r.mustQueue(&p.messageContent) {
			x.selectAllValues(p, r, mode)
		} else if k := p.object.findKnownInstance(r); k != nil {
			x.selectValuesFor(p, k, mode)
		}
	}
}

func (x *Execution) selectAllValues(p *messagePart, r *Federate, mode deliveryMode) {
	if !slices.ContainsFunc(x.updatedAttributes, func(u updatedAttribute) bool { return u.owner != r }) {
		return
	}
	p.receivers = append(p.receivers, r)
	for _, u := range x.updatedAttributes {
		if u.mode == mode {
			p.valueMask = append(p.valueMask, true)
		}
	}
}

// getDirectedDeliveryClass returns the class as which k receives a directed interaction on delivery, or nil.
func (x *Execution) getDirectedDeliveryClass(k *knownInstance, c *messageContent) *fom.InteractionClass {
	class, universally := x.findDirectedSubscription(k, c.class)
	if x.switches.DelaySubscriptionEvaluation && !universally && !c.object.hasAttributeOwnedBy(k.federate) {
		return nil
	}
	return class
}

// isNextMessageForUnknownObject reports whether a message about an object that f no longer knows would cause an early grant. Such a
// message stays queued until it is due, because a retraction or a new discovery may make the object known again.
func (f *Federate) isNextMessageForUnknownObject() bool {
	if f.time.Mode < timesync.NextMessage {
		return false
	}
	next, _ := f.time.Queue.First()
	return next != nil && next.Value.message.object != nil && next.Value.message.object.findKnownInstance(f) == nil
}

// skipUnsubscribed drops f's next message if it is due and f would not receive it, so that it cannot cause an early grant.
func (x *Execution) skipUnsubscribed(f *Federate, bound timesync.Time) bool {
	next := f.time.Due(bound)
	if next == nil {
		return false
	}
	c := &next.Value.message.messageContent
	if (c.Kind == wire.Interaction || c.object.findKnownInstance(f) != nil) && x.isStillSubscribed(f, c) {
		return false
	}
	x.dequeueDelivery(next.Value)
	return true
}
