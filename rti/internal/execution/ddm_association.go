package execution

import (
	"cmp"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// regionAssociation pairs an attribute with a region. On an object it is the standard's association for updates.
type regionAssociation struct {
	attribute fom.Handle
	// inEffect is set once the region's creator owns the attribute. The association ends with that ownership.
	inEffect bool
	region   *region
}

// compareAssociations orders an object's associations by attribute, with those in effect first.
func compareAssociations(a, b regionAssociation) int {
	if a.attribute != b.attribute || a.inEffect == b.inEffect {
		return compareAttributeAndRegion(a, b)
	}
	if a.inEffect {
		return -1
	}
	return 1
}

func compareAttributeAndRegion(a, b regionAssociation) int {
	return cmp.Or(cmp.Compare(a.attribute, b.attribute), compareRegionHandles(a.region, b.region))
}

// findEffectiveAssociations returns the subslice of the sorted associations that are in effect for
// attribute. If there are none, the attribute is in the default region.
func findEffectiveAssociations(associations []regionAssociation, attribute fom.Handle) []regionAssociation {
	from, _ := slices.BinarySearchFunc(associations, attribute, func(t regionAssociation, h fom.Handle) int { return cmp.Compare(t.attribute, h) })
	to := from
	for to < len(associations) && associations[to].attribute == attribute && associations[to].inEffect {
		to++
	}
	return associations[from:to]
}

// handleAssociationCall runs the calls that pair the attributes of objects with regions.
func (x *Execution) handleAssociationCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_RegisterObjectWithRegions:
		return x.registerObjectWithRegions(f, c.RegisterObjectWithRegions, nil)
	case *pb.Call_RegisterObjectWithNameAndRegions:
		return x.registerObjectWithRegions(f, c.RegisterObjectWithNameAndRegions, &c.RegisterObjectWithNameAndRegions.Name)
	case *pb.Call_AssociateRegions:
		return nil, x.changeAssociations(f, c.AssociateRegions, true)
	case *pb.Call_UnassociateRegions:
		return nil, x.changeAssociations(f, c.UnassociateRegions, false)
	case *pb.Call_RequestUpdateWithRegions:
		return nil, x.requestUpdatesWithRegions(f, c.RequestUpdateWithRegions)
	}
	return nil, ErrUnhandledCall
}

// resolveAssociations returns the associations of a call, sorted and deduplicated. With
// checksContext, each region's dimensions must be available to its attribute.
func (x *Execution) resolveAssociations(f *Federate, h fom.Handle, list *pb.Associations, checksContext bool) (associations []regionAssociation, err error) {
	class, err := x.findObjectClass(h)
	for _, association := range list.GetAssociations() {
		if err == nil {
			associations, err = x.appendAssociations(associations, f, class, association)
		}
	}
	slices.SortFunc(associations, compareAttributeAndRegion)
	associations = slices.Compact(associations)
	if err != nil || !checksContext {
		return associations, err
	}
	return associations, x.checkContexts(class, associations)
}

func (x *Execution) appendAssociations(associations []regionAssociation, f *Federate, class *fom.ObjectClass, association *pb.Association) ([]regionAssociation, error) {
	attributes := decodeHandleSet(association.Attributes)
	if i := slices.IndexFunc(attributes, func(h fom.Handle) bool { return class.AttributeAt(h) == nil }); i >= 0 {
		return nil, newUndefinedAttributeError(class, attributes[i])
	}
	regions, err := x.findOwnRegions(f, association.Regions)
	if len(associations)+len(attributes)*len(regions) > MaxRegionUses {
		return nil, x.regions.checkUseLimit(MaxRegionUses + 1)
	}
	for _, h := range attributes {
		for _, r := range regions {
			associations = append(associations, regionAssociation{attribute: h, region: r})
		}
	}
	return associations, err
}

func (x *Execution) checkContexts(class *fom.ObjectClass, associations []regionAssociation) error {
	for _, t := range associations {
		if err := x.checkContext(t.region, class.AttributeAt(t.attribute).Name, x.newDimensionFilter(class.Handle, t.attribute)); err != nil {
			return err
		}
	}
	return nil
}

func (x *Execution) checkContext(r *region, subject string, available func(fom.Handle) bool) error {
	for _, extent := range r.box {
		if h := fom.Handle(extent.Dimension); !available(h) {
			return exception.InvalidRegionContext.Errorf("the object model does not give %s the dimension %s", subject, x.model.DimensionAt(h).Name)
		}
	}
	return nil
}

func (x *Execution) registerObjectWithRegions(f *Federate, request *pb.RegionsAndName, name *string) (proto.Message, error) {
	class := decodeHandle(request.Class)
	if err := x.checkRegistration(f, class, name); err != nil {
		return nil, err
	}
	associations, err := x.resolveAssociations(f, class, request.Associations, true)
	if err := cmp.Or(err, x.checkPublished(f.getObjectDeclaration(class), associations), x.regions.checkUseLimit(len(associations))); err != nil {
		return nil, err
	}
	o := x.newObject(f, class, name)
	x.addAssociations(o, associations)
	x.refreshObject(o)
	return wrapHandle(o.handle), nil
}

func (x *Execution) checkPublished(declared *objectDeclaration, associations []regionAssociation) error {
	if i := slices.IndexFunc(associations, func(t regionAssociation) bool { return !declared.published[t.attribute] }); i >= 0 {
		return exception.AttributeNotPublished.Errorf("publish %s before registering it with a region", x.model.AttributeAt(associations[i].attribute).Name)
	}
	return nil
}

// changeAssociations adds or removes associations, including those of attributes that f has not acquired yet.
func (x *Execution) changeAssociations(f *Federate, request *pb.HandleAndRegions, adding bool) error {
	o, k, err := x.findKnownObject(f, uint32(decodeHandle(request.Handle)))
	if err != nil {
		return err
	}
	associations, err := x.resolveAssociations(f, k.class, request.Associations, adding)
	if err == nil && adding {
		err = x.regions.checkUseLimit(len(associations))
	}
	if err == nil {
		err = f.checkReceiverCapacity(x.getObjectSubscribers(o.class)...)
	}
	if err != nil || o.dropped {
		return err
	}
	if adding {
		x.addAssociations(o, associations)
	} else {
		x.removeAssociations(o, func(t regionAssociation) bool { return containsAssociation(associations, t) })
	}
	x.refreshObject(o)
	return nil
}

func containsAssociation(sorted []regionAssociation, t regionAssociation) bool {
	_, found := slices.BinarySearchFunc(sorted, t, compareAttributeAndRegion)
	return found
}

// addAssociations adds sorted associations to o. Call refreshObject afterwards.
func (x *Execution) addAssociations(o *object, associations []regionAssociation) {
	x.removeAssociations(o, func(t regionAssociation) bool { return containsAssociation(associations, t) })
	for _, t := range associations {
		x.regions.adjustAssociationCount(t.region, o, 1)
	}
	o.associations = append(o.associations, associations...)
}

func (x *Execution) removeAssociations(o *object, isSelected func(regionAssociation) bool) {
	o.associations = slices.DeleteFunc(o.associations, func(t regionAssociation) bool {
		isRemoved := isSelected(t)
		if isRemoved {
			x.regions.adjustAssociationCount(t.region, o, -1)
		}
		return isRemoved
	})
}

func (x *Execution) removeFederateAssociations(o *object, f *Federate) {
	x.removeAssociations(o, func(t regionAssociation) bool { return t.region.creator == f })
}

// refreshAssociations must be called after a change to o's associations or owners.
func (x *Execution) refreshAssociations(o *object) {
	owned := func(t regionAssociation) bool { return o.findAttribute(t.attribute).owner == t.region.creator }
	x.removeAssociations(o, func(t regionAssociation) bool { return t.inEffect && !owned(t) })
	for i, t := range o.associations {
		o.associations[i].inEffect = owned(t)
	}
	slices.SortFunc(o.associations, compareAssociations)
}

// requestUpdatesWithRegions requests updates of the attributes whose update regions overlap the regions of request.
func (x *Execution) requestUpdatesWithRegions(f *Federate, request *pb.RegionsAndTag) error {
	requested, err := x.resolveAssociations(f, decodeHandle(request.Class), request.Associations, true)
	if err != nil {
		return err
	}
	return x.requestUpdatesOfEach(f, x.iterateOverlapping(decodeHandle(request.Class), requested), request.Tag)
}

// iterateOverlapping yields the instances of class, each with the requested attributes whose regions overlap.
func (x *Execution) iterateOverlapping(class fom.Handle, requested []regionAssociation) iter.Seq2[*object, []fom.Handle] {
	return func(yield func(*object, []fom.Handle) bool) {
		for o := range x.iterateInstances(class) {
			if !yield(o, x.listOverlappingAttributes(o, class, requested)) {
				return
			}
		}
	}
}

func (x *Execution) listOverlappingAttributes(o *object, class fom.Handle, requested []regionAssociation) (attributes []fom.Handle) {
	for _, association := range requested {
		associations := findEffectiveAssociations(o.associations, association.attribute)
		if len(associations) == 0 || slices.ContainsFunc(associations, func(t regionAssociation) bool {
			return x.regionsOverlap(t.region, association.region, x.newDimensionFilter(class, association.attribute))
		}) {
			attributes = append(attributes, association.attribute)
		}
	}
	return slices.Compact(attributes)
}
