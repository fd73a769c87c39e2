package federate

import (
	"cmp"
	"context"

	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Advisories holds the handlers for the relevance and scope advisories. Every field is optional.
type Advisories struct {
	// OnObjectClass reports whether another federate actively subscribes to a published object class.
	OnObjectClass func(c *ObjectClass, isRelevant bool)
	// OnClass reports whether another federate actively subscribes to a published interaction class.
	OnClass func(c *Class, isRelevant bool)
	// OnUpdates reports whether another federate actively subscribes to attributes that this federate owns.
	// The rate is empty if the update rate is unlimited.
	OnUpdates func(o *Object, attributes []Attribute, isRelevant bool, rate string)
	// OnScope reports whether the federate would receive updates of attributes that it subscribes to.
	OnScope func(o *Object, attributes []Attribute, inScope bool)
}

// Advise enables the advisories that have a handler in a, and disables the others. Each handler first receives the current state.
func (f *Federate) Advise(ctx context.Context, a Advisories) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.objects.advisories = a
	pendingCalls := []*pendingCall{{}, {}, {}, {}}
	err := f.conn.callPipelined(ctx, []*pb.Call{
		{Call: &pb.Call_SetClassRelevanceSwitch{SetClassRelevanceSwitch: &pb.OfFlag{Flag: a.OnObjectClass != nil}}},
		{Call: &pb.Call_SetInteractionRelevanceSwitch{SetInteractionRelevanceSwitch: &pb.OfFlag{Flag: a.OnClass != nil}}},
		{Call: &pb.Call_SetAttributeRelevanceSwitch{SetAttributeRelevanceSwitch: &pb.OfFlag{Flag: a.OnUpdates != nil}}},
		{Call: &pb.Call_SetAttributeScopeSwitch{SetAttributeScopeSwitch: &pb.OfFlag{Flag: a.OnScope != nil}}},
	}, pendingCalls)
	return cmp.Or(err, findFirstError(pendingCalls))
}

func (f *Federate) handleAdvisoryCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_StartRegistration:
		f.adviseOnObjectClass(c.StartRegistration, true)
	case *pb.Callback_StopRegistration:
		f.adviseOnObjectClass(c.StopRegistration, false)
	case *pb.Callback_TurnInteractionsOn:
		f.adviseOnClass(c.TurnInteractionsOn, true)
	case *pb.Callback_TurnInteractionsOff:
		f.adviseOnClass(c.TurnInteractionsOff, false)
	case *pb.Callback_TurnUpdatesOn:
		f.adviseOnUpdates(c.TurnUpdatesOn.Handle, c.TurnUpdatesOn.Set, true, "")
	case *pb.Callback_TurnUpdatesOnWithRate:
		f.adviseOnUpdates(c.TurnUpdatesOnWithRate.Handle, c.TurnUpdatesOnWithRate.Set, true, c.TurnUpdatesOnWithRate.Name)
	case *pb.Callback_TurnUpdatesOff:
		f.adviseOnUpdates(c.TurnUpdatesOff.Handle, c.TurnUpdatesOff.Set, false, "")
	case *pb.Callback_InScope:
		f.adviseOnScope(c.InScope, true)
	case *pb.Callback_OutOfScope:
		f.adviseOnScope(c.OutOfScope, false)
	}
}

func (f *Federate) adviseOnObjectClass(subject *pb.OfHandle, isRelevant bool) {
	if c, handler := f.objects.classes[decodeHandle(subject.Handle)], f.objects.advisories.OnObjectClass; c != nil && handler != nil {
		f.runHandler(func() { handler(c, isRelevant) })
	}
}

func (f *Federate) adviseOnClass(subject *pb.OfHandle, isRelevant bool) {
	if c, handler := f.classesByHandle[decodeHandle(subject.Handle)], f.objects.advisories.OnClass; c != nil && handler != nil {
		f.runHandler(func() { handler(c, isRelevant) })
	}
}

func (f *Federate) adviseOnUpdates(object *pb.Handle, set *pb.Handles, isRelevant bool, rate string) {
	if o, handler := f.objects.known.Get(decodeHandle(object)), f.objects.advisories.OnUpdates; o != nil && handler != nil {
		f.runHandler(func() { handler(o, decodeAttributes(set), isRelevant, rate) })
	}
}

func (f *Federate) adviseOnScope(subject *pb.HandleAndSet, inScope bool) {
	if o, handler := f.objects.known.Get(decodeHandle(subject.Handle)), f.objects.advisories.OnScope; o != nil && handler != nil {
		f.runHandler(func() { handler(o, decodeAttributes(subject.Set), inScope) })
	}
}
