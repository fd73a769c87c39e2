package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
)

// findSubscription returns the subscription by which k receives attribute a of o, or nil. It
// alone determines discovery, reflection, scope and update relevance.
func (x *Execution) findSubscription(k *knownInstance, o *object, a *attribute) *subscription {
	if a.owner == nil || a.owner == k.federate {
		return nil
	}
	if s := k.getDeclaration().subscribed[a.handle]; x.isCovered(s, k, o, a) {
		return s
	}
	return nil
}

// isCovered reports whether k's subscription s is non-nil and overlaps the update regions of a.
func (x *Execution) isCovered(s *subscription, k *knownInstance, o *object, a *attribute) bool {
	return s != nil && (s.coverage == nil || x.coversAttribute(k, s.coverage, o, a, false))
}

// findActiveSubscription is findSubscription, but returns nil for a passive subscription.
func (x *Execution) findActiveSubscription(k *knownInstance, o *object, a *attribute) *subscription {
	s := x.findSubscription(k, o, a)
	if s == nil || !s.passive || s.coverage.hasActiveRegion() && x.coversAttribute(k, s.coverage, o, a, true) {
		return s
	}
	return nil
}

// findDiscoveryClass returns the nearest class that f subscribes to, from the registered class upward, or 0.
func (x *Execution) findDiscoveryClass(f *Federate, registered fom.Handle) fom.Handle {
	for class := x.model.ObjectClassAt(registered); class != nil; class = class.Parent {
		if len(f.getObjectDeclaration(class.Handle).subscribed) > 0 {
			return class.Handle
		}
	}
	return 0
}

// refreshObject assigns new owners and sends the discoveries, advisories and ownership offers that result from any change to o.
func (x *Execution) refreshObject(o *object) {
	o.locallyDeleted = false
	x.resolveTransfers(o)
	if len(o.associations) > 0 {
		x.refreshAssociations(o)
	}
	for _, f := range x.getObjectSubscribers(o.class) {
		x.discoverIfInScope(f, o)
	}
	for i := range o.knownInstances {
		x.adviseOnScope(&o.knownInstances[i], o)
		x.requestAssumption(&o.knownInstances[i], o)
	}
	x.adviseOwners(o)
}

// refreshObjectFor is refreshObject for a change that affects only f's subscriptions.
func (x *Execution) refreshObjectFor(f *Federate, o *object) {
	if x.notifyOfObject(f, o) {
		x.adviseOwners(o)
	}
}

// notifyOfObject sends f the due discovery, scope advisories and ownership offers for o, and reports whether f knows o.
func (x *Execution) notifyOfObject(f *Federate, o *object) bool {
	x.discoverIfInScope(f, o)
	k := o.findKnownInstance(f)
	if k != nil {
		x.adviseOnScope(k, o)
		x.requestAssumption(k, o)
	}
	return k != nil
}

// discoverIfInScope sends f the discovery of o, if f does not know o and an attribute of o is in scope.
func (x *Execution) discoverIfInScope(f *Federate, o *object) {
	if o.deleted || o.findKnownInstance(f) != nil {
		return
	}
	k := knownInstance{federate: f, class: x.findDiscoveryClass(f, o.class)}
	if k.class == 0 || !x.hasAttributeInScope(&k, o) {
		return
	}
	k.discoveryIndex = f.view.countCallback()
	o.addKnownInstance(k)
	f.totals.discovered++
	discovery := wire.Discovery{Object: o.handle, Class: uint32(k.class), Sender: o.registrar, Name: o.name}
	if f.hidesProducer() {
		discovery.Sender = 0
	}
	x.setOutput(f, discovery.Append(f.outbox.Bytes))
	if x.switches.AutoProvide {
		x.sendProvideUpdate(f, o, x.listAttributesInScope(&k, o), nil)
	}
}

func (x *Execution) hasAttributeInScope(k *knownInstance, o *object) bool {
	for i := range o.attributes {
		if x.findSubscription(k, o, &o.attributes[i]) != nil {
			return true
		}
	}
	return false
}

// listAttributesInScope returns the attributes of o that k receives.
func (x *Execution) listAttributesInScope(k *knownInstance, o *object) (handles []fom.Handle) {
	for i := range o.attributes {
		if a := &o.attributes[i]; x.findSubscription(k, o, a) != nil {
			handles = append(handles, a.handle)
		}
	}
	return handles
}

// discardUnsubscribed drops the queued messages that no longer match a subscription of f, so that they cannot cause an early grant.
func (x *Execution) discardUnsubscribed(f *Federate) {
	if !x.switches.DelaySubscriptionEvaluation {
		x.discardQueued(f, func(d *delivery) bool { return !x.isStillSubscribed(f, &d.message.messageContent) })
	}
	x.processFederate(f)
}

func (x *Execution) isStillSubscribed(f *Federate, c *messageContent) bool {
	if c.Kind == wire.Interaction {
		return x.getDeliveryClass(f, c) != nil
	}
	switch k := c.object.findKnownInstance(f); {
	case k == nil || c.Kind == wire.Deletion:
		return true // filterMessage handles these cases on delivery
	case c.Kind == wire.Directed:
		return x.getDirectedDeliveryClass(k, c) != nil
	default:
		return len(filterValues(&x.filteredValues, c.Values, func(_ int, h fom.Handle) bool {
			s := k.getDeclaration().subscribed[h]
			return s != nil && x.matchesOnDelivery(k, s, c, h)
		})) > 0
	}
}
