package execution

import (
	"slices"

	"github.com/rtid/rtid/rti/fom"
)

// With delayed subscription evaluation, a message keeps its regions as they were when it was sent,
// and delivery matches them against the regions that the receiver subscribes with by then.

// associationOverhead is how many bytes a queued message costs for each region that it keeps.
const associationOverhead = 160

// getSnapshot returns a copy of r that no later commit or deletion changes. The copy caches its own matches, for all receivers.
func (r *region) getSnapshot() *region {
	if r.snapshot == nil {
		r.snapshot = &region{handle: r.handle, box: r.box} // a commit replaces r.box, and never writes to it
	}
	return r.snapshot
}

// addAssociations records the regions of an interaction.
func (p *messagePart) addAssociations(regions []*region) {
	for _, r := range regions {
		p.associations = append(p.associations, regionAssociation{inEffect: true, region: r.getSnapshot()})
	}
}

// addUpdateAssociations records the regions of those values of an update that have the given delivery mode.
func (p *messagePart) addUpdateAssociations(values []updatedAttribute, mode deliveryMode) {
	for _, u := range values {
		if u.mode != mode {
			continue
		}
		for _, association := range findEffectiveAssociations(p.object.associations, u.handle) {
			association.region = association.region.getSnapshot()
			p.associations = append(p.associations, association)
		}
	}
	slices.SortFunc(p.associations, compareAssociations)
}

// getDeliveryClass returns the class as which f receives the interaction c now, or nil.
func (x *Execution) getDeliveryClass(f *Federate, c *messageContent) *fom.InteractionClass {
	class := f.findSubscribedClass(c.class)
	if class == nil || len(c.associations) == 0 {
		return class
	}
	if coverage := f.interactionClasses[class.Handle].coverage; coverage.includesDefaultRegion() || x.anyOverlapsCoverage(c.associations, f, coverage, false, class.HasDimension) {
		return class
	}
	return nil
}

// matchesOnDelivery reports whether k's subscription s overlaps the regions in which c updated the attribute.
// The result is true if the attribute was sent in the default region, or its regions were matched on sending.
func (x *Execution) matchesOnDelivery(k *knownInstance, s *subscription, c *messageContent, attribute fom.Handle) bool {
	if s.coverage.includesDefaultRegion() {
		return true
	}
	associations := findEffectiveAssociations(c.associations, attribute)
	return len(associations) == 0 || x.anyOverlapsCoverage(associations, k.federate, s.coverage, false, x.newDimensionFilter(k.class, attribute))
}
