package execution

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rtid/rtid/internal/protocol/regionindex"
	"github.com/rtid/rtid/internal/protocol/wire"
	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

func (t *regionTable) listSorted() []*region {
	return slices.SortedFunc(maps.Values(t.byHandle), compareRegionHandles)
}

func saveRegion(r *region) *sv.Region {
	return &sv.Region{Handle: r.handle, Creator: r.creator.Handle, Box: saveBox(r.box), Draft: saveBox(r.uncommittedBox)}
}

func (l *loader) loadRegions(s *sv.Federation) {
	requireValid(len(s.Regions) <= MaxRegions, "the number of regions")
	l.regions.lastHandle = s.LastRegion
	for _, saved := range s.Regions {
		r := &region{handle: saved.Handle, creator: l.requireFederate(saved.Creator), box: l.loadBox(saved.Box), uncommittedBox: l.loadBox(saved.Draft)}
		requireValid(r.handle > 0 && r.handle <= s.LastRegion && l.regions.byHandle[r.handle] == nil, "a region's handle")
		requireValid(slices.EqualFunc(r.box, r.uncommittedBox, func(a, b regionindex.Extent) bool { return a.Dimension == b.Dimension }), "a region")
		l.regions.add(r)
	}
}

func saveBox(box regionindex.Box) *sv.Box {
	return &sv.Box{Extents: mapSlice(box, func(e regionindex.Extent) *sv.Extent {
		return &sv.Extent{Dimension: e.Dimension, Lower: e.Lower, Upper: e.Upper}
	})}
}

func (l *loader) loadBox(s *sv.Box) (box regionindex.Box) {
	requireValid(len(s.GetExtents()) > 0 && len(s.Extents) <= MaxRegionDimensions, "a region")
	for _, e := range s.Extents {
		dimension := uint32(l.dimensions.translate(e.Dimension))
		requireValid(e.Lower < e.Upper && box.IndexOf(dimension) < 0, "a region's range")
		box = append(box, regionindex.Extent{Dimension: dimension, Lower: e.Lower, Upper: e.Upper})
	}
	slices.SortFunc(box, func(a, b regionindex.Extent) int { return cmp.Compare(a.Dimension, b.Dimension) })
	return box
}

func (l *loader) requireRegion(handle uint32) *region {
	requireValid(l.regions.byHandle[handle] != nil, "a region's handle")
	return l.regions.byHandle[handle]
}

func saveCoverage(c *coverage) *sv.Coverage {
	if c == nil {
		return nil
	}
	s := &sv.Coverage{Only: c.excludesDefault, Regions: map[uint32]bool{}}
	for r, active := range c.regions {
		s.Regions[r.handle] = active
	}
	return s
}

func (l *loader) loadCoverage(f *Federate, s *sv.Coverage) (c *coverage) {
	for _, handle := range slices.Sorted(maps.Keys(s.GetRegions())) {
		requireValid(l.requireRegion(handle).creator == f, "a subscription's region")
		c = l.addCoverageRegion(c, l.requireRegion(handle), s.Regions[handle])
		c.excludesDefault = s.Only
	}
	return c
}

func saveObjectAssociation(t regionAssociation) *sv.Tie {
	return &sv.Tie{Attribute: uint32(t.attribute), Region: t.region.handle, InForce: t.inEffect}
}

func (l *loader) loadObjectAssociations(o *object, saved []*sv.Tie) {
	l.addAssociations(o, mapSlice(saved, func(s *sv.Tie) regionAssociation {
		return regionAssociation{attribute: l.requireAttribute(o, s.Attribute).handle, region: l.requireRegion(s.Region), inEffect: s.InForce}
	}))
	slices.SortFunc(o.associations, compareAssociations)
}

func saveMessageAssociation(t regionAssociation) *sv.Association {
	return &sv.Association{Attribute: uint32(t.attribute), Box: saveBox(t.region.box)}
}

func (l *loader) loadMessageAssociations(saved []*sv.Association, kind wire.Kind) []regionAssociation {
	associations := mapSlice(saved, func(s *sv.Association) regionAssociation {
		association := regionAssociation{inEffect: true, region: &region{box: l.loadBox(s.Box)}}
		if kind == wire.Update {
			association.attribute = l.attributes.translate(s.Attribute)
		}
		return association
	})
	slices.SortStableFunc(associations, compareAssociations)
	return associations
}

func saveConveyedRegions(list wire.Regions) []*sv.Box {
	if len(list) == 0 {
		return nil
	}
	return mapSlice(list.DecodeConveyed(), func(r *pb.Region) *sv.Box {
		return &sv.Box{Extents: mapSlice(r.Extents, func(e *pb.Extent) *sv.Extent {
			return &sv.Extent{Dimension: uint32(decodeHandle(e.Dimension)), Lower: e.Range.GetLower(), Upper: e.Range.GetUpper()}
		})}
	})
}

func (l *loader) loadConveyedRegions(saved []*sv.Box) (list wire.Regions) {
	for _, box := range saved {
		list = append(list, wire.EncodeConveyedRegion(l.loadBox(box))...)
	}
	return list
}
