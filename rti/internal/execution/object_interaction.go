package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti/fom"
)

func (x *Execution) planInteraction(f *Federate, m *wire.Message) ([]messagePart, error) {
	class, declared, err := x.checkInteraction(f, m)
	if err != nil {
		return nil, err
	}
	p := x.newInteractionPart(f, m, class, declared.deliveryMode)
	for _, r := range x.getInteractionSubscribers(class) {
		if r != f || f.echo {
			p.receivers = append(p.receivers, r)
		}
	}
	if x.switches.DelaySubscriptionEvaluation {
		x.addDelayedReceivers(f, p)
	}
	return x.parts[:1], nil
}

// checkInteraction reports an undefined parameter before an unpublished class, in the same order as the check of an update.
func (x *Execution) checkInteraction(f *Federate, m *wire.Message) (*fom.InteractionClass, *interactionDeclaration, error) {
	class, declared, err := x.findPublishedClass(f, fom.Handle(m.Class))
	if class != nil {
		if err := checkParameters(class, m.Values); err != nil {
			return nil, nil, err
		}
	}
	return class, declared, err
}

func (x *Execution) newInteractionPart(f *Federate, m *wire.Message, class *fom.InteractionClass, mode deliveryMode) *messagePart {
	m.BestEffort, m.SentInOrder = mode.bestEffort, f.sendsInOrder(m, mode)
	p := x.newPart(0, m)
	p.class = class
	return p
}

// checkParameters also ensures that no receiver gets a malformed value list.
func checkParameters(class *fom.InteractionClass, values wire.Values) error {
	for len(values) > 0 {
		var v wire.Value
		v, values = values.Cut()
		if class.ParameterAt(fom.Handle(v.Handle)) == nil {
			return exception.InteractionParameterNotDefined.Errorf("%s has no parameter with the handle %d", class.Name, v.Handle)
		}
	}
	return nil
}

// filterInteraction promotes m to the subscribed class, and omits the parameters that this class lacks.
func (x *Execution) filterInteraction(m *wire.Message, sent, subscribed *fom.InteractionClass) bool {
	if subscribed != nil && subscribed != sent {
		m.Class = uint32(subscribed.Handle)
		m.Values = filterValues(&x.filteredValues, m.Values, func(_ int, h fom.Handle) bool { return subscribed.ParameterAt(h) != nil })
	}
	return subscribed != nil
}
