package execution

import (
	"slices"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti/fom"
)

// allDeliveryModes lists the delivery modes into which an update may be split.
var allDeliveryModes = [...]deliveryMode{{}, {bestEffort: true}, {timestampOrder: true}, {timestampOrder: true, bestEffort: true}}

// updatedAttribute is an attribute for which the current update has a value.
type updatedAttribute struct {
	*attribute
	mode deliveryMode
}

func (x *Execution) planUpdate(f *Federate, m *wire.Message) ([]messagePart, error) {
	o, k, err := x.findKnownObject(f, m.Object)
	if err != nil {
		return nil, err
	}
	if x.checkUpdate(o, k, m) != nil {
		m.Values = m.Values.Normalize() // an attribute handle from a MOM report has a count prefix
		if err := x.checkUpdate(o, k, m); err != nil {
			return nil, err
		}
	}
	if o.locallyDeleted {
		x.refreshObject(o)
	}
	mode, mixed := x.getUpdateMode()
	if mixed {
		return x.splitUpdate(o, m), nil
	}
	m.SentInOrder = mode.timestampOrder
	x.buildUpdatePart(0, o, m, mode)
	return x.parts[:1], nil
}

// getUpdateMode returns the delivery mode of the current update. mixed is true if its values have different modes.
func (x *Execution) getUpdateMode() (mode deliveryMode, mixed bool) {
	for i, u := range x.updatedAttributes {
		mode, mixed = u.mode, mixed || i > 0 && u.mode != mode
	}
	return mode, mixed
}

// splitUpdate does not use x.parts[0], which may hold m.
func (x *Execution) splitUpdate(o *object, m *wire.Message) []messagePart {
	n := 1
	for _, mode := range allDeliveryModes {
		if slices.ContainsFunc(x.updatedAttributes, func(u updatedAttribute) bool { return u.mode == mode }) {
			x.buildUpdatePart(n, o, m, mode)
			x.parts[n].Values = filterValues(&x.splitValues[n], m.Values, func(j int, _ fom.Handle) bool { return x.updatedAttributes[j].mode == mode })
			n, m.SentInOrder = n+1, mode.timestampOrder
		}
	}
	return x.parts[1:n]
}

// checkUpdate validates the values of m, and fills x.updatedAttributes.
func (x *Execution) checkUpdate(o *object, k *knownInstance, m *wire.Message) error {
	x.updatedAttributes = x.updatedAttributes[:0]
	for values := m.Values; len(values) > 0; {
		var v wire.Value
		v, values = values.Cut()
		a := o.findAttribute(fom.Handle(v.Handle))
		if a == nil || a.owner != k.federate {
			_, err := x.findOwnedAttribute(o, k, fom.Handle(v.Handle))
			return err
		}
		if len(x.updatedAttributes) == len(o.attributes) {
			return exception.LimitExceeded.Errorf("an update of %s has more values than the object has attributes", o.name)
		}
		x.updatedAttributes = append(x.updatedAttributes, updatedAttribute{a, deliveryMode{k.federate.sendsInOrder(m, a.deliveryMode), a.bestEffort}})
	}
	return nil
}

// buildUpdatePart initializes the ith part, and finds the receivers of the values with the given delivery mode.
func (x *Execution) buildUpdatePart(i int, o *object, m *wire.Message, mode deliveryMode) {
	p := x.newPart(i, m)
	p.object, p.SentInOrder, p.BestEffort = o, mode.timestampOrder, mode.bestEffort
	switch {
	case len(o.associations) > 0:
		x.selectReceiversByRegion(i, mode)
	case x.switches.DelaySubscriptionEvaluation && o.handle < firstMOMHandle:
		x.selectDelayedReceivers(p, mode)
	default:
		x.selectKnownReceivers(p, mode)
	}
}

func (x *Execution) selectKnownReceivers(p *messagePart, mode deliveryMode) {
	for j := range p.object.knownInstances {
		if k := &p.object.knownInstances[j]; !k.removed {
			x.selectValuesFor(p, k, mode)
		}
	}
}

// selectValuesFor records which of p's values k receives. The selection is fixed on sending, however long the values are then queued.
func (x *Execution) selectValuesFor(p *messagePart, k *knownInstance, mode deliveryMode) {
	start, declared := len(p.valueMask), k.getDeclaration()
	for _, u := range x.updatedAttributes {
		if u.mode == mode {
			p.valueMask = append(p.valueMask, u.owner != k.federate && (declared.isCachedRegionless(u.handle) || x.isCovered(declared.lookUpSubscription(u.handle), k, p.object, u.attribute)))
		}
	}
	if slices.Contains(p.valueMask[start:], true) {
		p.receivers = append(p.receivers, k.federate)
	} else {
		p.valueMask = p.valueMask[:start]
	}
}

func (declared *objectDeclaration) isCachedRegionless(h fom.Handle) bool {
	return int(h) < len(declared.regionlessCache) && declared.regionlessCache[h]
}

// lookUpSubscription returns an attribute's subscription. If it has no regions,
// regionlessCache records that, so that later updates skip the map lookup.
func (declared *objectDeclaration) lookUpSubscription(h fom.Handle) *subscription {
	s := declared.subscribed[h]
	if s != nil && s.coverage == nil {
		declared.regionlessCache = append(declared.regionlessCache, make([]bool, max(0, int(h)+1-len(declared.regionlessCache)))...)
		declared.regionlessCache[h] = true
	}
	return s
}

func (x *Execution) filterUpdate(m *wire.Message, k *knownInstance, c *messageContent, valueMask []bool) bool {
	subscribed := k.getDeclaration().subscribed
	m.Values = filterValues(&x.filteredValues, m.Values, func(i int, h fom.Handle) bool {
		s := subscribed[h]
		return valueMask[i] && s != nil && x.matchesOnDelivery(k, s, c, h) && (!m.BestEffort || s.hertz == 0 || k.admitAtRate(h, s.hertz, x.Clock()))
	})
	return len(m.Values) > 0
}

// admitAtRate limits an attribute's reflections to hertz. It reports whether one is due, and if so records now.
func (k *knownInstance) admitAtRate(attribute fom.Handle, hertz float64, now time.Time) bool {
	if last, ok := k.lastReflected[attribute]; ok && now.Sub(last).Seconds()*hertz < 1 {
		return false
	}
	if k.lastReflected == nil {
		k.lastReflected = map[fom.Handle]time.Time{}
	}
	k.lastReflected[attribute] = now
	return true
}
