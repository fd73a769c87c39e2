package execution

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
)

const (
	federateClass   = "HLAmanager.HLAfederate"
	federationClass = "HLAmanager.HLAfederation"
	// firstMOMHandle is the federation object's handle; a federate's is that plus its own. So other objects' handles and names do not depend on the MOM.
	firstMOMHandle = 1 << 31
)

// momObject is an object of the MOM. Its conditional attributes change only if its state S does.
type momObject[S comparable] struct {
	object         *object
	state          S
	reportedValues namedValues
}

// momFederate is the MOM's state for one federate.
type momFederate struct {
	momObject[federateState]
	counters map[counterKey]classCounts

	period                             time.Duration // of the periodic updates, or 0
	nextUpdate, accumulatedUntil       time.Time
	grantedDuration, advancingDuration time.Duration // between the last update and accumulatedUntil

	serial uint64 // of the next service report
}

func (x *Execution) newMOMObject(className string, federate uint32, name string) *object {
	class := x.model.ObjectClass(className)
	o := &object{handle: firstMOMHandle + federate, class: class.Handle, name: name, attributes: slices.Clone(x.getAttributeTemplate(class.Handle))}
	x.addMOMObject(o)
	x.refreshObject(o)
	return o
}

// addMOMObject adds an object of which the RTI owns the standard's attributes.
func (x *Execution) addMOMObject(o *object) {
	o.addKnownInstance(knownInstance{federate: x.mom.rti, class: o.class})
	for i := range o.attributes {
		if a := &o.attributes[i]; x.model.AttributeAt(a.handle).BuiltIn() {
			x.setOwner(a, &o.knownInstances[0])
			a.deliveryMode = deliveryMode{}
		}
	}
	x.objects.add(o)
}

func (x *Execution) addMOMFederate(f *Federate) {
	f.mom = &momFederate{counters: map[counterKey]classCounts{}, accumulatedUntil: x.Clock()}
	f.mom.state, f.mom.reportedValues = x.getFederateState(f), x.getConditionalValues(f)
	f.mom.object = x.newMOMObject(federateClass, f.Handle, fmt.Sprint("HLAfederate", f.Handle))
}

// syncFederateState updates those of f's conditional attributes that have changed.
func (x *Execution) syncFederateState(f *Federate) {
	if f.mom == nil || f.Resigned || f.mom.state == x.getFederateState(f) {
		return
	}
	f.mom.accumulateTime(x.Clock())
	if f.mom.state.switches.ServiceReporting != f.switches.ServiceReporting {
		x.mom.updateReportingFederates()
	}
	x.updateMOMObject(f.mom.object, f.mom.updateState(x.getFederateState(f), x.getConditionalValues(f)))
}

func (x *Execution) syncFederationState() {
	if m, state := &x.mom.federation, x.getFederationState(); m.state != state {
		x.updateMOMObject(m.object, m.updateState(state, x.getConditionalFederationValues()))
	}
}

// updateState records state and current, and returns the values that differ from those last reported.
func (m *momObject[S]) updateState(state S, current namedValues) namedValues {
	changed := maps.Clone(current)
	maps.DeleteFunc(changed, func(name string, value []byte) bool { return bytes.Equal(value, m.reportedValues[name]) })
	m.state, m.reportedValues = state, current
	return changed
}

func (state *momFederate) accumulateTime(now time.Time) {
	if state.state.advancing {
		state.advancingDuration += now.Sub(state.accumulatedUntil)
	} else {
		state.grantedDuration += now.Sub(state.accumulatedUntil)
	}
	state.accumulatedUntil = now
}

func (x *Execution) provideMOMAttributes(handle uint32, attributes []fom.Handle) {
	if handle == firstMOMHandle {
		x.updateMOMObject(x.mom.federation.object, x.selectValues(attributes, x.getStaticFederationValues(), x.mom.federation.reportedValues))
	} else if f := x.findFederateByHandle(handle - firstMOMHandle); f != nil {
		x.updateFederateObject(f, x.selectValues(attributes, getStaticValues(f), f.mom.reportedValues, x.getPeriodicValues(f)))
	}
}

func (x *Execution) selectValues(attributes []fom.Handle, groups ...namedValues) namedValues {
	selected := namedValues{}
	for _, h := range attributes {
		for _, group := range groups {
			if name := x.model.AttributeAt(h).Name; group[name] != nil {
				selected[name] = group[name]
			}
		}
	}
	return selected
}

// updateFederateObject sends v, and resets each of the two durations that v includes.
func (x *Execution) updateFederateObject(f *Federate, v namedValues) {
	if v["HLAtimeGrantedTime"] != nil {
		f.mom.grantedDuration = 0
	}
	if v["HLAtimeAdvancingTime"] != nil {
		f.mom.advancingDuration = 0
	}
	x.updateMOMObject(f.mom.object, v)
}

func (x *Execution) updateMOMObject(o *object, v namedValues) {
	if len(v) == 0 {
		return
	}
	m := wire.Message{Kind: wire.Update, Object: o.handle, Values: v.toWireValues(x.model.ObjectClassAt(o.class).Attributes())}
	if parts, err := x.planUpdate(x.mom.rti, &m); err == nil {
		x.distributeParts(x.mom.rti, parts)
	}
}

func (x *Execution) setTiming(f *Federate, period time.Duration) {
	f.mom.period, f.mom.nextUpdate = period, x.Clock().Add(period)
	x.scheduleTick()
}

// Tick sends the periodic updates that are due.
func (x *Execution) Tick() {
	x.runWithMOMSync(func() {
		for _, f := range x.federates {
			if state, now := f.mom, x.Clock(); state != nil && state.period > 0 && !now.Before(state.nextUpdate) {
				state.nextUpdate = now.Add(state.period - now.Sub(state.nextUpdate)%state.period)
				x.updateFederateObject(f, x.getPeriodicValues(f))
			}
		}
		x.scheduleTick()
	})
}

func (x *Execution) scheduleTick() {
	var due []time.Time
	for _, f := range x.federates {
		if f.mom != nil && f.mom.period > 0 {
			due = append(due, f.mom.nextUpdate)
		}
	}
	if len(due) > 0 && x.ScheduleTick != nil {
		x.ScheduleTick(slices.MinFunc(due, time.Time.Compare).Sub(x.Clock()))
	}
}
