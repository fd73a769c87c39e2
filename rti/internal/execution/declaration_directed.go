package execution

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// handleDirectedDeclarationCall runs the declarations of interactions that are directed at objects.
func (x *Execution) handleDirectedDeclarationCall(f *Federate, call *pb.Call) (proto.Message, error) {
	publish := func(declared *objectDeclaration, h fom.Handle) { declared.publishedDirected[h] = true }
	unpublish := func(declared *objectDeclaration, h fom.Handle) { delete(declared.publishedDirected, h) }
	asOwner := func(declared *objectDeclaration, h fom.Handle) { declared.subscribedDirected[h] = false }
	universally := func(declared *objectDeclaration, h fom.Handle) { declared.subscribedDirected[h] = true }
	unsubscribe := func(declared *objectDeclaration, h fom.Handle) { delete(declared.subscribedDirected, h) }
	switch c := call.Call.(type) {
	case *pb.Call_PublishDirected:
		return nil, x.declareDirected(f, c.PublishDirected, publish)
	case *pb.Call_UnpublishDirected:
		return nil, x.declareDirected(f, c.UnpublishDirected, unpublish)
	case *pb.Call_UnpublishAllDirected:
		return nil, x.updateDirectedDeclaration(f, c.UnpublishAllDirected.Handle, func(declared *objectDeclaration) { clear(declared.publishedDirected) })
	case *pb.Call_SubscribeDirected:
		return nil, x.declareDirected(f, c.SubscribeDirected, asOwner)
	case *pb.Call_SubscribeDirectedUniversally:
		return nil, x.declareDirected(f, c.SubscribeDirectedUniversally, universally)
	case *pb.Call_UnsubscribeDirected:
		return nil, x.declareDirected(f, c.UnsubscribeDirected, unsubscribe)
	case *pb.Call_UnsubscribeAllDirected:
		return nil, x.updateDirectedDeclaration(f, c.UnsubscribeAllDirected.Handle, func(declared *objectDeclaration) { clear(declared.subscribedDirected) })
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) declareDirected(f *Federate, request *pb.HandleAndSet, declare func(*objectDeclaration, fom.Handle)) error {
	interactions := decodeHandleSet(request.Set)
	for _, h := range interactions {
		if _, err := x.findInteractionClass(h); err != nil {
			return err
		}
	}
	if err := x.checkDirectedInteractionsListed(x.model.ObjectClassAt(decodeHandle(request.Handle)), interactions); err != nil {
		return err
	}
	return x.updateDirectedDeclaration(f, request.Handle, func(declared *objectDeclaration) {
		for _, h := range interactions {
			declare(declared, h)
		}
	})
}

// checkDirectedInteractionsListed accepts any interaction for a class that lists no
// directed interactions, because formats before 2025 cannot list them.
func (x *Execution) checkDirectedInteractionsListed(class *fom.ObjectClass, interactions []fom.Handle) error {
	if class == nil {
		return nil
	}
	listed := class.DirectedInteractions()
	for _, h := range interactions {
		if interaction := x.model.InteractionClassAt(h); len(listed) > 0 && !descendsFromAny(interaction, listed) {
			return exception.InteractionClassNotDefined.Errorf("the model does not list %s among the directed interactions of %s", interaction.Name, class.Name)
		}
	}
	return nil
}

func descendsFromAny(class *fom.InteractionClass, sorted []fom.Handle) bool {
	return class != nil && (containsHandle(sorted, class.Handle) || descendsFromAny(class.Parent, sorted))
}

func (x *Execution) updateDirectedDeclaration(f *Federate, h *pb.Handle, change func(*objectDeclaration)) error {
	class, err := x.findObjectClass(decodeHandle(h))
	if err == nil {
		change(f.getObjectDeclaration(class.Handle))
		x.discardUnsubscribed(f)
	}
	return err
}

func (x *Execution) planDirected(f *Federate, m *wire.Message) ([]messagePart, error) {
	class, err := x.findInteractionClass(fom.Handle(m.Class))
	if err != nil {
		return nil, err
	}
	o, k, err := x.findKnownObject(f, m.Object)
	if err != nil {
		return nil, err
	}
	if !x.publishesDirected(k, class.Handle) {
		return nil, exception.InteractionClassNotPublished.Errorf("publish %s for the class of %s before directing it there", class.Name, o.name)
	}
	p := x.newInteractionPart(f, m, class, f.getInteractionDeclaration(class).deliveryMode)
	p.object = o
	for i := range o.knownInstances {
		r := &o.knownInstances[i]
		if subscribedClass, universally := x.findDirectedSubscription(r, class); r != k && subscribedClass != nil && (universally || o.hasAttributeOwnedBy(r.federate)) {
			p.receivers = append(p.receivers, r.federate)
		}
	}
	if x.switches.DelaySubscriptionEvaluation {
		x.addDelayedReceivers(f, p)
	}
	return x.parts[:1], checkParameters(class, m.Values)
}

// publishesDirected reports whether k publishes an interaction for the class that it knows, or for a superclass.
func (x *Execution) publishesDirected(k *knownInstance, interaction fom.Handle) bool {
	for class := x.model.ObjectClassAt(k.class); class != nil; class = class.Parent {
		if k.federate.getObjectDeclaration(class.Handle).publishedDirected[interaction] {
			return true
		}
	}
	return false
}

func (f *Federate) publishesDirectedForAnyClass(interaction fom.Handle) bool {
	return slices.ContainsFunc(f.objectClasses, func(declared *objectDeclaration) bool {
		return declared != nil && declared.publishedDirected[interaction]
	})
}

// findDirectedSubscription returns the nearest class, from sent upward, that k subscribes to for its object, or nil.
func (x *Execution) findDirectedSubscription(k *knownInstance, sent *fom.InteractionClass) (subscribedClass *fom.InteractionClass, universally bool) {
	for ; sent != nil; sent = sent.Parent {
		for class := x.model.ObjectClassAt(k.class); class != nil; class = class.Parent {
			if universally, subscribed := k.federate.getObjectDeclaration(class.Handle).subscribedDirected[sent.Handle]; subscribed {
				return sent, universally
			}
		}
	}
	return nil, false
}
