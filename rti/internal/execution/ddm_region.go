package execution

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/regionindex"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// region is a box that one federate updates, sends or subscribes in.
type region struct {
	handle         uint32
	creator        *Federate
	box            regionindex.Box // as committed
	uncommittedBox regionindex.Box // as set by SetRange since the last commit

	// The rest is derived.

	subscriptionCount int             // subscriptions that use the region
	objects           map[*object]int // the number of associated attributes of each object
	matches           cachedMatches
	encoded           []byte  // the box as it is conveyed, made on demand
	snapshot          *region // an immutable copy for queued messages, made on demand
}

func compareRegionHandles(a, b *region) int { return cmp.Compare(a.handle, b.handle) }

// handleRegionCall runs the calls that make, change and delete regions.
func (x *Execution) handleRegionCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_CreateRegion:
		return x.createRegion(f, decodeHandleSet(c.CreateRegion.Handles))
	case *pb.Call_SetRange:
		return nil, x.setRange(f, c.SetRange)
	case *pb.Call_CommitRegions:
		return nil, x.commitRegions(f, c.CommitRegions.Handles)
	case *pb.Call_DeleteRegion:
		return nil, x.deleteRegion(f, c.DeleteRegion.Handle)
	case *pb.Call_GetRange:
		return x.getRange(f, c.GetRange)
	case *pb.Call_GetRegionDimensions:
		return x.getRegionDimensions(f, c.GetRegionDimensions.Handle)
	}
	return nil, ErrUnhandledCall
}

// createRegion creates a region that spans the full range of each dimension.
func (x *Execution) createRegion(f *Federate, dimensions []fom.Handle) (proto.Message, error) {
	box, err := x.newFullRangeBox(dimensions)
	if err != nil {
		return nil, err
	}
	if len(box) > MaxRegionDimensions || len(x.regions.byHandle) >= MaxRegions || x.regions.lastHandle == math.MaxUint32 {
		return nil, exception.LimitExceeded.Errorf("a federation may have %d regions at once, each of up to %d dimensions", MaxRegions, MaxRegionDimensions)
	}
	x.regions.lastHandle++
	x.regions.add(&region{handle: x.regions.lastHandle, creator: f, box: box, uncommittedBox: slices.Clone(box)})
	return wrapHandle(x.regions.lastHandle), nil
}

func (x *Execution) newFullRangeBox(dimensions []fom.Handle) (box regionindex.Box, err error) {
	if len(dimensions) == 0 {
		return nil, exception.InvalidDimensionHandle.Errorf("a region needs at least one dimension")
	}
	for _, h := range dimensions {
		dimension, err := x.findDimension(h)
		if err != nil {
			return nil, err
		}
		box = append(box, regionindex.Extent{Dimension: uint32(h), Upper: getUpperBound(dimension)})
	}
	return box, nil
}

func (x *Execution) findOwnRegion(f *Federate, handle uint32) (*region, error) {
	switch r := x.regions.byHandle[handle]; {
	case r == nil:
		return nil, exception.InvalidRegion.Errorf("no region has the handle %d", handle)
	case r.creator != f:
		return nil, exception.RegionNotCreatedByThisFederate.Errorf("region %d belongs to %s", handle, r.creator.Name)
	default:
		return r, nil
	}
}

// findOwnRegions returns the regions of set, sorted and deduplicated.
func (x *Execution) findOwnRegions(f *Federate, set *pb.Handles) (regions []*region, err error) {
	for _, h := range decodeHandleSet(set) {
		r, err := x.findOwnRegion(f, uint32(h))
		if err != nil {
			return nil, err
		}
		regions = append(regions, r)
	}
	return regions, nil
}

// findRegionForQuery is findOwnRegion for the queries, to which the standard gives only one exception.
func (x *Execution) findRegionForQuery(f *Federate, h *pb.Handle) (*region, error) {
	if r := x.regions.byHandle[uint32(decodeHandle(h))]; r != nil && r.creator == f {
		return r, nil
	}
	return nil, exception.InvalidRegion.Errorf("%s has no region with the handle %d", f.Name, decodeHandle(h))
}

func (r *region) findUncommittedExtent(dimension *pb.Handle) (*regionindex.Extent, error) {
	if i := r.uncommittedBox.IndexOf(uint32(decodeHandle(dimension))); i >= 0 {
		return &r.uncommittedBox[i], nil
	}
	return nil, exception.RegionDoesNotContainSpecifiedDimension.Errorf("region %d has no dimension with the handle %d", r.handle, decodeHandle(dimension))
}

func (x *Execution) setRange(f *Federate, request *pb.SetRange) error {
	r, err := x.findOwnRegion(f, uint32(decodeHandle(request.Region)))
	if err != nil {
		return err
	}
	extent, err := r.findUncommittedExtent(request.Dimension)
	if err != nil {
		return err
	}
	dimension, lower, upper := x.model.DimensionAt(fom.Handle(extent.Dimension)), request.Range.GetLower(), request.Range.GetUpper()
	if lower >= upper || upper > getUpperBound(dimension) {
		return exception.InvalidRangeBound.Errorf("[%d, %d) is empty or not within %s, which is [0, %d)", lower, upper, dimension.Name, getUpperBound(dimension))
	}
	extent.Lower, extent.Upper = lower, upper
	return nil
}

func (x *Execution) getRange(f *Federate, request *pb.HandlePair) (proto.Message, error) {
	r, err := x.findRegionForQuery(f, request.First)
	if err != nil {
		return nil, err
	}
	extent, err := r.findUncommittedExtent(request.Second)
	if err != nil {
		return nil, err
	}
	return &pb.OfRange{Range: &pb.Range{Lower: extent.Lower, Upper: extent.Upper}}, nil
}

func (x *Execution) getRegionDimensions(f *Federate, h *pb.Handle) (proto.Message, error) {
	r, err := x.findRegionForQuery(f, h)
	if err != nil {
		return nil, err
	}
	set := &pb.Handles{}
	for _, extent := range r.box {
		set.Handles = append(set.Handles, wire.EncodeHandle(extent.Dimension))
	}
	return &pb.OfHandles{Handles: set}, nil
}

// commitRegions commits all the regions before it sends any callback.
func (x *Execution) commitRegions(f *Federate, set *pb.Handles) error {
	regions, err := x.findOwnRegions(f, set)
	if err != nil {
		return err
	}
	var changed scopeChanges
	for _, r := range regions {
		changed = x.appendScopeChanges(changed, r)
	}
	if err := changed.checkReceiverCapacity(f); err != nil {
		return err
	}
	for _, r := range regions {
		x.regions.commitRegion(r)
	}
	x.applyScopeChanges(changed)
	return nil
}

// deleteRegion ignores the associations of deleted objects that are still in the table.
func (x *Execution) deleteRegion(f *Federate, h *pb.Handle) error {
	r, err := x.findOwnRegion(f, uint32(decodeHandle(h)))
	if err != nil {
		return err
	}
	if r.subscriptionCount > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(r.objects)), func(o *object) bool { return o.findKnownInstance(f) != nil }) {
		return exception.RegionInUseForUpdateOrSubscription.Errorf("region %d is in use by %d subscriptions and %d objects", r.handle, r.subscriptionCount, len(r.objects))
	}
	for o := range r.objects {
		x.removeAssociations(o, func(t regionAssociation) bool { return t.region == r })
	}
	delete(x.regions.byHandle, r.handle)
	return nil
}

// deleteRegionsOf deletes the regions of a resigning federate. Call it after removeFromObjects.
func (x *Execution) deleteRegionsOf(f *Federate) {
	for _, r := range x.regions.byHandle {
		if r.creator != f {
			continue
		}
		for o := range r.objects {
			x.removeFederateAssociations(o, f)
		}
		x.regions.adjustSubscriptionCount(r, -r.subscriptionCount)
		delete(x.regions.byHandle, r.handle)
	}
}
