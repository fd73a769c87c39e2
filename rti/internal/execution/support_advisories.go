package execution

import (
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// An advisory is sent when the current state differs from the state last reported to the federate. A
// federate that enables a switch therefore receives the current state immediately.

// handleAdvisoryCall sets the switches of the advisories.
func (x *Execution) handleAdvisoryCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_SetClassRelevanceSwitch:
		f.switches.ObjectClassRelevanceAdvisory = c.SetClassRelevanceSwitch.Flag
	case *pb.Call_SetInteractionRelevanceSwitch:
		f.switches.InteractionRelevanceAdvisory = c.SetInteractionRelevanceSwitch.Flag
	case *pb.Call_SetAttributeRelevanceSwitch:
		f.switches.AttributeRelevanceAdvisory = c.SetAttributeRelevanceSwitch.Flag
	case *pb.Call_SetAttributeScopeSwitch:
		f.switches.AttributeScopeAdvisory = c.SetAttributeScopeSwitch.Flag
	default:
		return nil, ErrUnhandledCall
	}
	x.sendDueAdvisories(f)
	return nil, nil
}

// sendDueAdvisories sends f the advisories that a change to its switches has made due.
func (x *Execution) sendDueAdvisories(f *Federate) {
	x.advisePublisher(f)
	for o := range x.objects.all {
		if k := o.findKnownInstance(f); k != nil {
			x.adviseOnScope(k, o)
			x.adviseOwners(o)
		}
	}
}

// adviseOnClasses sends the class relevance advisories. Call it after any subscription change.
func (x *Execution) adviseOnClasses() {
	for _, f := range x.federates {
		x.advisePublisher(f)
	}
}

func (x *Execution) advisePublisher(f *Federate) {
	if !f.switches.ObjectClassRelevanceAdvisory && !f.switches.InteractionRelevanceAdvisory {
		return
	}
	for h, declared := range f.objectClasses {
		if f.switches.ObjectClassRelevanceAdvisory && declared != nil && len(declared.published) > 0 {
			x.adviseOnRegistration(f, x.model.ObjectClassAt(fom.Handle(h)), declared)
		}
	}
	for h := range f.interactionClasses {
		if declared := &f.interactionClasses[h]; f.switches.InteractionRelevanceAdvisory && declared.published {
			x.adviseOnInteractions(f, x.model.InteractionClassAt(fom.Handle(h)), declared)
		}
	}
}

func (x *Execution) adviseOnRegistration(f *Federate, class *fom.ObjectClass, declared *objectDeclaration) {
	isRelevant := slices.ContainsFunc(x.getObjectSubscribers(class.Handle), func(r *Federate) bool { return r != f && r.isActiveSubscriberOfAny(class, declared.published) })
	if isRelevant && !declared.advised {
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_StartRegistration{StartRegistration: wrapHandle(class.Handle)}})
	} else if !isRelevant && declared.advised {
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_StopRegistration{StopRegistration: wrapHandle(class.Handle)}})
	}
	declared.advised = isRelevant
}

// isActiveSubscriberOfAny reports whether f actively subscribes to any of the attributes, at class or above.
func (f *Federate) isActiveSubscriberOfAny(class *fom.ObjectClass, attributes map[fom.Handle]bool) bool {
	for ; class != nil; class = class.Parent {
		for h, s := range f.getObjectDeclaration(class.Handle).subscribed {
			if attributes[h] && s.isActive() {
				return true
			}
		}
	}
	return false
}

func (x *Execution) adviseOnInteractions(f *Federate, class *fom.InteractionClass, declared *interactionDeclaration) {
	isRelevant := x.getMOMPath(class) != nil || slices.ContainsFunc(x.getInteractionSubscribers(class), func(r *Federate) bool { return r != f && r.isActiveSubscriber(class) })
	if isRelevant && !declared.advised {
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_TurnInteractionsOn{TurnInteractionsOn: wrapHandle(class.Handle)}})
	} else if !isRelevant && declared.advised {
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_TurnInteractionsOff{TurnInteractionsOff: wrapHandle(class.Handle)}})
	}
	declared.advised = isRelevant
}

// isActiveSubscriber reports whether f actively subscribes to class or one above.
func (f *Federate) isActiveSubscriber(class *fom.InteractionClass) bool {
	class = f.findSubscribedClass(class)
	return class != nil && (!f.interactionClasses[class.Handle].passive || f.interactionClasses[class.Handle].coverage.hasActiveRegion() || f.isActiveSubscriber(class.Parent))
}

type updateAdvisory struct {
	owner *Federate
	rate  string
}

// adviseOwners turns the updates of o's attributes on and off.
func (x *Execution) adviseOwners(o *object) {
	var changes handleGroups[updateAdvisory]
	for i := range o.attributes {
		if a := &o.attributes[i]; a.owner != nil && a.owner.switches.AttributeRelevanceAdvisory && !o.deleted {
			if rate := x.getMaxSubscribedRate(o, a); rate != a.advisedRate {
				a.advisedRate = rate
				changes.add(updateAdvisory{a.owner, rate}, a.handle)
			}
		}
	}
	for _, change := range changes {
		x.sendCallback(change.key.owner, newUpdateAdvisoryCallback(o.newHandleAndSet(change.handles), change.key.rate))
	}
}

// getMaxSubscribedRate returns the name of the highest rate at which any federate actively subscribes to a, or "" if none does.
func (x *Execution) getMaxSubscribedRate(o *object, a *attribute) (rate string) {
	maxHertz := 0.0
	knownInstances := o.knownInstances
	if !x.switches.AdvisoriesUseKnownClass {
		knownInstances = x.expandToSuperclasses(o)
	}
	for i := range knownInstances {
		switch s := x.findActiveSubscription(&knownInstances[i], o, a); {
		case s == nil:
		case s.hertz == 0:
			return fom.DefaultUpdateRate
		case s.hertz > maxHertz:
			maxHertz, rate = s.hertz, s.rate
		}
	}
	return rate
}

// expandToSuperclasses returns one known instance of o per knowing federate and class, for the registered class and each superclass.
func (x *Execution) expandToSuperclasses(o *object) (all []knownInstance) {
	for i := range o.knownInstances {
		for class := x.model.ObjectClassAt(o.class); class != nil; class = class.Parent {
			all = append(all, knownInstance{federate: o.knownInstances[i].federate, class: class.Handle})
		}
	}
	return all
}

func newUpdateAdvisoryCallback(attributes *pb.HandleAndSet, rate string) *pb.Callback {
	switch rate {
	case "":
		return &pb.Callback{Callback: &pb.Callback_TurnUpdatesOff{TurnUpdatesOff: attributes}}
	case fom.DefaultUpdateRate:
		return &pb.Callback{Callback: &pb.Callback_TurnUpdatesOn{TurnUpdatesOn: attributes}}
	}
	return &pb.Callback{Callback: &pb.Callback_TurnUpdatesOnWithRate{TurnUpdatesOnWithRate: &pb.SetAndName{Handle: attributes.Handle, Set: attributes.Set, Name: rate}}}
}

func (x *Execution) adviseOnScope(k *knownInstance, o *object) {
	if !k.federate.switches.AttributeScopeAdvisory || k.federate.Resigned || o.deleted {
		return
	}
	scope := x.listAttributesInScope(k, o)
	if outOfScope := subtractHandles(k.inScope, scope); len(outOfScope) > 0 {
		x.sendCallback(k.federate, &pb.Callback{Callback: &pb.Callback_OutOfScope{OutOfScope: o.newHandleAndSet(outOfScope)}})
	}
	if inScope := subtractHandles(scope, k.inScope); len(inScope) > 0 {
		x.sendCallback(k.federate, &pb.Callback{Callback: &pb.Callback_InScope{InScope: o.newHandleAndSet(inScope)}})
	}
	k.inScope = scope
}

func subtractHandles(handles, sorted []fom.Handle) []fom.Handle {
	return slices.DeleteFunc(slices.Clone(handles), func(h fom.Handle) bool { return containsHandle(sorted, h) })
}

func containsHandle(sorted []fom.Handle, h fom.Handle) bool {
	_, found := slices.BinarySearch(sorted, h)
	return found
}
