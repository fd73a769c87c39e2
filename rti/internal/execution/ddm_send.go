package execution

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
)

// Regions are matched when a message is sent, however long it is then queued, unless subscription evaluation is delayed.

// overlapsCoverage reports whether r overlaps a region of f's coverage c. With activeOnly, passive regions are ignored.
func (x *Execution) overlapsCoverage(r *region, f *Federate, c *coverage, activeOnly bool, available func(fom.Handle) bool) bool {
	matches := x.findMatchingRegions(r)
	i, _ := slices.BinarySearchFunc(matches, f, func(match *region, f *Federate) int { return compareFederateHandles(match.creator, f) })
	for ; i < len(matches) && matches[i].creator == f; i++ {
		if active, covered := c.regions[matches[i]]; (active || covered && !activeOnly) && (!x.hasDefaultRanges() || x.regionsOverlap(r, matches[i], available)) {
			return true
		}
	}
	return false
}

// coversAttribute reports whether the update regions of attribute a of o overlap k's coverage c.
func (x *Execution) coversAttribute(k *knownInstance, c *coverage, o *object, a *attribute, activeOnly bool) bool {
	associations := findEffectiveAssociations(o.associations, a.handle)
	if o.handle > firstMOMHandle && c != nil && (activeOnly || c.excludesDefault) {
		return x.coversCoordinates(c, momCoordinates{"HLAfederate": o.handle - firstMOMHandle}, activeOnly)
	}
	if len(associations) == 0 || c.includesDefaultRegion() && !activeOnly {
		return !activeOnly || c.hasActiveRegion()
	}
	return x.anyOverlapsCoverage(associations, k.federate, c, activeOnly, x.newDimensionFilter(k.class, a.handle))
}

func (x *Execution) anyOverlapsCoverage(associations []regionAssociation, f *Federate, c *coverage, activeOnly bool, available func(fom.Handle) bool) bool {
	return slices.ContainsFunc(associations, func(t regionAssociation) bool { return x.overlapsCoverage(t.region, f, c, activeOnly, available) })
}

// listCandidateReceivers returns the federates that could receive a message sent in
// regions, sorted by handle. The slice is valid until the next call.
func (x *Execution) listCandidateReceivers(regions []*region, defaultRegionSubscribers []*Federate) []*Federate {
	x.candidateReceivers = append(x.candidateReceivers[:0], defaultRegionSubscribers...)
	list := x.candidateReceivers
	for _, r := range regions {
		for _, match := range x.findMatchingRegions(r) {
			if len(list) == 0 || list[len(list)-1] != match.creator {
				list = append(list, match.creator)
			}
		}
	}
	slices.SortFunc(list, compareFederateHandles)
	x.candidateReceivers = slices.Compact(list)
	return x.candidateReceivers
}

// planInteractionWithRegions plans an interaction that is sent in regions.
func (x *Execution) planInteractionWithRegions(f *Federate, m *wire.Message) ([]messagePart, error) {
	class, declared, err := x.checkInteraction(f, m)
	if err == nil {
		err = x.findSentRegions(f, class, m.Regions)
	}
	if err != nil {
		return nil, err
	}
	m.Kind, m.Regions = wire.Interaction, nil
	p := x.newInteractionPart(f, m, class, declared.deliveryMode)
	for _, r := range x.listCandidateReceivers(x.sentRegions, x.getInteractionRoute(class).defaultRegionSubscribers) {
		if (r != f || f.echo) && x.matchesSentRegions(r, class) {
			p.receivers = append(p.receivers, r)
		}
	}
	if x.switches.DelaySubscriptionEvaluation && len(x.sentRegions) > 0 {
		x.addDelayedReceivers(f, p)
		p.addAssociations(x.sentRegions)
	}
	x.attachConveyedRegions(0)
	return x.parts[:1], nil
}

// findSentRegions fills x.sentRegions.
func (x *Execution) findSentRegions(f *Federate, class *fom.InteractionClass, set wire.Regions) error {
	x.sentRegions = x.sentRegions[:0]
	for len(set) > 0 {
		var handle uint32
		handle, set = set.CutHandle()
		r, err := x.findOwnRegion(f, handle)
		if err != nil {
			return err
		}
		x.sentRegions = append(x.sentRegions, r)
	}
	x.sentRegions = mergeRegions(x.sentRegions, nil)
	return x.checkInteractionContext(class, x.sentRegions)
}

// matchesSentRegions reports whether f gets an interaction that is sent in x.sentRegions.
func (x *Execution) matchesSentRegions(f *Federate, sent *fom.InteractionClass) bool {
	class := f.findSubscribedClass(sent)
	if class == nil {
		return false
	}
	c := f.interactionClasses[class.Handle].coverage
	return slices.ContainsFunc(x.sentRegions, func(r *region) bool {
		return c.includesDefaultRegion() || x.overlapsCoverage(r, f, c, false, class.HasDimension)
	})
}

// selectReceiversByRegion finds the receivers of the ith part of an update, without visiting the federates whose regions do not overlap.
func (x *Execution) selectReceiversByRegion(i int, mode deliveryMode) {
	p := &x.parts[i]
	switch allInRegions := x.findUpdateRegions(p.object, mode); {
	case x.switches.DelaySubscriptionEvaluation:
		x.selectDelayedReceivers(p, mode)
		p.addUpdateAssociations(x.updatedAttributes, mode)
	case allInRegions:
		for _, f := range x.listCandidateReceivers(x.sentRegions, x.getObjectRoute(p.object.class).defaultRegionSubscribers) {
			if k := p.object.findKnownInstance(f); k != nil {
				x.selectValuesFor(p, k, mode)
			}
		}
	default:
		x.selectKnownReceivers(p, mode)
	}
	x.attachConveyedRegions(i)
}

// findUpdateRegions fills x.sentRegions for the values with the given delivery mode, and reports whether each has a region.
func (x *Execution) findUpdateRegions(o *object, mode deliveryMode) (all bool) {
	x.sentRegions, all = x.sentRegions[:0], true
	for _, u := range x.updatedAttributes {
		if u.mode == mode {
			associations := findEffectiveAssociations(o.associations, u.handle)
			x.sentRegions, all = mergeRegions(x.sentRegions, associations), all && len(associations) > 0
		}
	}
	return all
}

// attachConveyedRegions attaches the bounds of x.sentRegions to the ith part, if any receiver has ConveyRegionDesignatorSets enabled.
func (x *Execution) attachConveyedRegions(i int) {
	p := &x.parts[i]
	if !slices.ContainsFunc(p.receivers, func(f *Federate) bool { return f.switches.ConveyRegionDesignatorSets }) {
		return
	}
	x.conveyedRegions[i] = x.conveyedRegions[i][:0]
	for _, r := range x.sentRegions {
		if r.encoded == nil {
			r.encoded = wire.EncodeConveyedRegion(r.box)
		}
		x.conveyedRegions[i] = append(x.conveyedRegions[i], r.encoded...)
	}
	p.Regions = x.conveyedRegions[i]
}
