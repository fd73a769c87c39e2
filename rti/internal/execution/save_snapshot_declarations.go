package execution

import (
	"google.golang.org/protobuf/proto"

	sv "github.com/rtid/rtid/proto/rtid/save/v1"
)

// savedDeliveryModes are shared, as millions of attributes may have them.
var savedDeliveryModes = map[deliveryMode]*sv.DeliveryMode{
	{bestEffort: true}:                       {BestEffort: true},
	{timestampOrder: true}:                   {TimestampOrder: true},
	{timestampOrder: true, bestEffort: true}: {TimestampOrder: true, BestEffort: true},
	{}:                                       {},
}

func saveDeliveryMode(m deliveryMode) *sv.DeliveryMode { return savedDeliveryModes[m] }

func loadDeliveryMode(s *sv.DeliveryMode) deliveryMode {
	return deliveryMode{s.GetTimestampOrder(), s.GetBestEffort()}
}

func saveInteractionDeclarations(declarations []interactionDeclaration) (saved []*sv.InteractionUse) {
	for h, declared := range declarations {
		if declared.initialized {
			saved = append(saved, &sv.InteractionUse{
				Class: uint32(h), DeliveryMode: saveDeliveryMode(declared.deliveryMode),
				Published: declared.published, Subscribed: declared.subscribed, Passive: declared.passive, Advised: declared.advised, Within: saveCoverage(declared.coverage),
			})
		}
	}
	return saved
}

func (l *loader) loadInteractionDeclarations(f *Federate, saved []*sv.InteractionUse) {
	for _, s := range saved {
		declared := f.getInteractionDeclaration(l.model.InteractionClassAt(l.interactions.translate(s.Class)))
		declared.deliveryMode, declared.published, declared.subscribed, declared.passive, declared.advised = loadDeliveryMode(s.DeliveryMode), s.Published, s.Subscribed, s.Passive, s.Advised
		declared.coverage = l.loadCoverage(f, s.Within)
	}
}

// saveObjectDeclarations omits the empty declarations, which any lookup creates.
func saveObjectDeclarations(declarations []*objectDeclaration) (saved []*sv.ObjectUse) {
	for h, declared := range declarations {
		if s := saveObjectDeclaration(declared); proto.Size(s) > 0 {
			s.Class, saved = uint32(h), append(saved, s)
		}
	}
	return saved
}

func saveObjectDeclaration(declared *objectDeclaration) *sv.ObjectUse {
	if declared == nil {
		return nil
	}
	return &sv.ObjectUse{
		Published: saveMap(declared.published, identity), Subscribed: saveMap(declared.subscribed, saveSubscription), Defaults: saveMap(declared.defaults, saveDeliveryMode),
		Directs: saveMap(declared.publishedDirected, identity), DirectedSubscriptions: saveMap(declared.subscribedDirected, identity), PrivilegeImplied: declared.privilegeImplied, Advised: declared.advised,
	}
}

func (l *loader) loadObjectDeclarations(f *Federate, saved []*sv.ObjectUse) {
	for _, s := range saved {
		declared := f.getObjectDeclaration(l.objectClasses.translate(s.Class))
		declared.published, declared.defaults = loadMap(s.Published, l.attributes, identity), loadMap(s.Defaults, l.attributes, loadDeliveryMode)
		declared.subscribed = loadMap(s.Subscribed, l.attributes, func(s *sv.Subscription) *subscription { return l.loadSubscription(f, s) })
		declared.publishedDirected, declared.subscribedDirected = loadMap(s.Directs, l.interactions, identity), loadMap(s.DirectedSubscriptions, l.interactions, identity)
		declared.privilegeImplied, declared.advised = s.PrivilegeImplied, s.Advised
	}
}

func saveSubscription(s *subscription) *sv.Subscription {
	return &sv.Subscription{Passive: s.passive, Rate: s.rate, Hertz: s.hertz, Within: saveCoverage(s.coverage)}
}

func (l *loader) loadSubscription(f *Federate, s *sv.Subscription) *subscription {
	return &subscription{passive: s.GetPassive(), rate: s.GetRate(), hertz: s.GetHertz(), coverage: l.loadCoverage(f, s.GetWithin())}
}
