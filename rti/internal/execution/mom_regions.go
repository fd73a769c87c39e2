package execution

import (
	"slices"
	"strings"

	"github.com/rtid/rtid/internal/protocol/regionindex"
	"github.com/rtid/rtid/rti/fom"
)

// momCoordinates locates a federate's object or a report on the MOM's dimensions, by dimension name.
type momCoordinates map[string]uint32

func (x *Execution) coversCoordinates(c *coverage, coordinates momCoordinates, activeOnly bool) bool {
	misses := func(extent regionindex.Extent) bool {
		n, hasCoordinate := coordinates[x.model.DimensionAt(fom.Handle(extent.Dimension)).Name]
		return hasCoordinate && (uint64(n) < uint64(extent.Lower) || uint64(n) >= uint64(extent.Upper))
	}
	for r, active := range c.regions {
		if (active || !activeOnly) && !slices.ContainsFunc(r.box, misses) {
			return true
		}
	}
	return false
}

func changesRegions(s service) bool {
	return s.name == "CommitRegionModifications" || strings.HasSuffix(s.name, "AttributesWithRegions")
}

// refreshMOMObjectsFor must be called after a change to f's regions, because the region index does not contain the MOM's objects.
func (x *Execution) refreshMOMObjectsFor(f *Federate) {
	for _, federate := range x.mom.federates {
		x.refreshObjectFor(f, federate.mom.object)
	}
}
