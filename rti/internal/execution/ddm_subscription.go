package execution

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// coverage is the regions of a subscription to an attribute or interaction class. The subscription may
// also include the default region, which only the calls without regions control.
type coverage struct {
	excludesDefault bool             // not in the default region, for which the subscription then counts as passive
	regions         map[*region]bool // true if the subscription is active in the region
	activeCount     int
}

// includesDefaultRegion and hasActiveRegion accept a nil receiver, which is a subscription without regions.
func (c *coverage) includesDefaultRegion() bool { return c == nil || !c.excludesDefault }

func (c *coverage) hasActiveRegion() bool { return c != nil && c.activeCount > 0 }

// setDefaultRegion records whether the subscription includes the default region, and reports whether any subscription remains.
func (c *coverage) setDefaultRegion(subscribed bool) bool {
	if c != nil {
		c.excludesDefault = !subscribed
	}
	return subscribed || c != nil
}

// addCoverageRegion returns c, which may be nil, with one more region.
func (x *Execution) addCoverageRegion(c *coverage, r *region, active bool) *coverage {
	if c == nil {
		c = &coverage{regions: map[*region]bool{}}
	}
	wasActive, covered := c.regions[r]
	if !covered {
		x.regions.adjustSubscriptionCount(r, 1)
	}
	c.regions[r], c.activeCount = active, c.activeCount+boolToInt(active)-boolToInt(wasActive)
	return c
}

// removeCoverageRegion returns c without r, or nil if no region remains, and reports whether any subscription remains.
func (x *Execution) removeCoverageRegion(c *coverage, r *region) (rest *coverage, subscribed bool) {
	if active, covered := c.regions[r]; covered {
		x.regions.adjustSubscriptionCount(r, -1)
		delete(c.regions, r)
		c.activeCount -= boolToInt(active)
	}
	if len(c.regions) == 0 {
		return nil, !c.excludesDefault
	}
	return c, true
}

func boolToInt(set bool) int {
	if set {
		return 1
	}
	return 0
}

// handleRegionSubscriptionCall runs the declarations that name regions.
func (x *Execution) handleRegionSubscriptionCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_SubscribeAttributesWithRegions:
		return nil, x.subscribeAttributesWithRegions(f, c.SubscribeAttributesWithRegions)
	case *pb.Call_SubscribeAttributesWithRegionsAndRate:
		return nil, x.subscribeAttributesWithRegions(f, c.SubscribeAttributesWithRegionsAndRate)
	case *pb.Call_UnsubscribeAttributesWithRegions:
		return nil, x.unsubscribeAttributesWithRegions(f, c.UnsubscribeAttributesWithRegions)
	case *pb.Call_SubscribeInteractionWithRegions:
		return nil, x.subscribeInteractionWithRegions(f, c.SubscribeInteractionWithRegions)
	case *pb.Call_UnsubscribeInteractionWithRegions:
		return nil, x.unsubscribeInteractionWithRegions(f, c.UnsubscribeInteractionWithRegions)
	}
	return nil, ErrUnhandledCall
}

// subscriptionSummary is the part of a subscription that affects objects in the default region.
type subscriptionSummary struct {
	subscribed, active bool
	rate               string
}

func (s *subscription) isActive() bool { return !s.passive || s.coverage.hasActiveRegion() }

func (s *subscription) summarize() subscriptionSummary {
	if s == nil {
		return subscriptionSummary{}
	}
	return subscriptionSummary{true, s.isActive(), s.rate}
}

func (x *Execution) subscribeAttributesWithRegions(f *Federate, request *pb.SubscribeWithRegions) error {
	associations, err := x.resolveAssociations(f, decodeHandle(request.Class), request.Associations, true)
	hertz, rateErr := x.findUpdateRate(request.Rate)
	if err := cmp.Or(err, rateErr, x.regions.checkUseLimit(len(associations))); err != nil {
		return err
	}
	x.updateRegionSubscriptions(f, decodeHandle(request.Class), associations, func(subscribed map[fom.Handle]*subscription, t regionAssociation) {
		s := subscribed[t.attribute]
		if s == nil {
			s = &subscription{passive: true, coverage: &coverage{excludesDefault: true, regions: map[*region]bool{}}}
		}
		s.rate, s.hertz, s.coverage = request.Rate, hertz, x.addCoverageRegion(s.coverage, t.region, request.Active)
		subscribed[t.attribute] = s
	})
	return nil
}

func (x *Execution) unsubscribeAttributesWithRegions(f *Federate, request *pb.HandleAndRegions) error {
	associations, err := x.resolveAssociations(f, decodeHandle(request.Handle), request.Associations, false)
	if err != nil {
		return err
	}
	x.updateRegionSubscriptions(f, decodeHandle(request.Handle), associations, func(subscribed map[fom.Handle]*subscription, t regionAssociation) {
		if s := subscribed[t.attribute]; s != nil && s.coverage != nil {
			var isSubscribed bool
			s.coverage, isSubscribed = x.removeCoverageRegion(s.coverage, t.region)
			if !isSubscribed {
				delete(subscribed, t.attribute)
			}
		}
	})
	x.discardUnsubscribed(f)
	return nil
}

// updateRegionSubscriptions calls change for each association. Unless a
// subscriptionSummary changes, only objects in those regions are affected.
func (x *Execution) updateRegionSubscriptions(f *Federate, class fom.Handle, associations []regionAssociation, change func(map[fom.Handle]*subscription, regionAssociation)) {
	subscribed, altered := f.getObjectDeclaration(class).subscribed, false
	f.getObjectDeclaration(class).regionlessCache = nil
	for _, t := range associations {
		before := subscribed[t.attribute].summarize()
		change(subscribed, t)
		altered = altered || subscribed[t.attribute].summarize() != before
	}
	if altered {
		x.refreshObjectSubscriptions(f, class)
		return
	}
	var changed scopeChanges
	for _, r := range mergeRegions(nil, associations) {
		for _, associated := range x.regions.associated.Search(nil, r.box, x.hasDefaultRanges()) {
			changed = changed.appendRegionObjects(f, associated)
		}
	}
	x.applyScopeChanges(changed)
}

// mergeRegions adds the regions of associations to set, and returns it sorted and deduplicated.
func mergeRegions(set []*region, associations []regionAssociation) []*region {
	for _, t := range associations {
		set = append(set, t.region)
	}
	slices.SortFunc(set, compareRegionHandles)
	return slices.Compact(set)
}

func (x *Execution) subscribeInteractionWithRegions(f *Federate, request *pb.SubscribeInteractionWithRegions) error {
	class, err := x.findInteractionClass(decodeHandle(request.Class))
	if err != nil {
		return err
	}
	regions, err := x.findOwnRegions(f, request.Regions)
	if err := cmp.Or(err, x.checkInteractionContext(class, regions), x.regions.checkUseLimit(len(regions))); err != nil {
		return err
	}
	declared := f.getInteractionDeclaration(class)
	for _, r := range regions {
		declared.coverage = x.addCoverageRegion(declared.coverage, r, request.Active)
		if !declared.subscribed {
			declared.subscribed, declared.passive, declared.coverage.excludesDefault = true, true, true
		}
	}
	x.refreshInteractionSubscriptions()
	return nil
}

func (x *Execution) checkInteractionContext(class *fom.InteractionClass, regions []*region) error {
	for _, r := range regions {
		if err := x.checkContext(r, class.Name, class.HasDimension); err != nil {
			return err
		}
	}
	return nil
}

func (x *Execution) unsubscribeInteractionWithRegions(f *Federate, request *pb.HandleAndSet) error {
	class, err := x.findInteractionClass(decodeHandle(request.Handle))
	if err != nil {
		return err
	}
	regions, err := x.findOwnRegions(f, request.Set)
	declared := f.getInteractionDeclaration(class)
	for i := 0; i < len(regions) && declared.coverage != nil; i++ {
		declared.coverage, declared.subscribed = x.removeCoverageRegion(declared.coverage, regions[i])
	}
	x.refreshInteractionSubscriptions()
	x.discardUnsubscribed(f)
	return err
}
