package federate

import (
	"cmp"
	"context"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Dimension identifies a dimension of the object model, on which regions have ranges.
type Dimension uint32

// Range is the half-open interval [Lower, Upper) of a dimension.
type Range struct {
	Dimension    Dimension
	Lower, Upper uint32
}

// Range returns the half-open interval [lower, upper) of d.
func (d Dimension) Range(lower, upper uint32) Range { return Range{d, lower, upper} }

// Region has a range on each of its dimensions. Only the federate that created a region can use it.
type Region struct{ handle uint32 }

// Dimension looks up a dimension by its name.
func (f *Federate) Dimension(ctx context.Context, name string) (Dimension, error) {
	var result pb.OfHandle
	err := f.callByName(ctx, "get_dimension_handle", &pb.OfName{Name: name}, &result)
	return Dimension(decodeHandle(result.Handle)), err
}

// UpperBound queries the upper bound of dimension d.
func (f *Federate) UpperBound(ctx context.Context, d Dimension) (uint32, error) {
	var result pb.OfNumber
	err := f.callByName(ctx, "get_dimension_upper_bound", &pb.OfHandle{Handle: wire.EncodeHandle(d)}, &result)
	return result.Number, err
}

// ObjectDimensions queries the dimensions that the object model assigns to any attribute of class c.
func (f *Federate) ObjectDimensions(ctx context.Context, c *ObjectClass) ([]Dimension, error) {
	return f.queryDimensions(ctx, "get_object_class_dimensions", c.handle)
}

// InteractionDimensions queries the dimensions that the object model assigns to class c.
func (f *Federate) InteractionDimensions(ctx context.Context, c *Class) ([]Dimension, error) {
	return f.queryDimensions(ctx, "get_interaction_class_dimensions", c.handle)
}

func (f *Federate) queryDimensions(ctx context.Context, call string, handle uint32) (dimensions []Dimension, err error) {
	var result pb.OfHandles
	if err := f.callByName(ctx, call, &pb.OfHandle{Handle: wire.EncodeHandle(handle)}, &result); err != nil {
		return nil, err
	}
	for _, h := range result.Handles.GetHandles() {
		dimensions = append(dimensions, Dimension(decodeHandle(h)))
	}
	return dimensions, nil
}

// CreateRegion creates a region with one or more ranges. The region's set of dimensions cannot change afterwards.
func (f *Federate) CreateRegion(ctx context.Context, ranges ...Range) (*Region, error) {
	dimensions := &pb.Handles{}
	for _, r := range ranges {
		dimensions.Handles = append(dimensions.Handles, wire.EncodeHandle(r.Dimension))
	}
	var result pb.OfHandle
	if err := f.callByName(ctx, "create_region", &pb.OfHandles{Handles: dimensions}, &result); err != nil {
		return nil, err
	}
	region := &Region{decodeHandle(result.Handle)}
	if err := f.Move(ctx, region, ranges...); err != nil {
		_ = f.DeleteRegion(ctx, region) // the first error is more informative
		return nil, err
	}
	return region, nil
}

// Move sets and commits the given ranges of a region.
func (f *Federate) Move(ctx context.Context, region *Region, ranges ...Range) error {
	if err := f.SetRanges(ctx, region, ranges...); err != nil {
		return err
	}
	return f.Commit(ctx, region)
}

// SetRanges is like Move, but takes effect only at Commit.
func (f *Federate) SetRanges(ctx context.Context, region *Region, ranges ...Range) error {
	if len(ranges) == 0 {
		return nil
	}
	calls, pendingCalls := make([]*pb.Call, len(ranges)), make([]*pendingCall, len(ranges))
	for i, r := range ranges {
		request := &pb.SetRange{Region: wire.EncodeHandle(region.handle), Dimension: wire.EncodeHandle(r.Dimension), Range: &pb.Range{Lower: r.Lower, Upper: r.Upper}}
		calls[i], pendingCalls[i] = &pb.Call{Call: &pb.Call_SetRange{SetRange: request}}, &pendingCall{}
	}
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	err := f.conn.callPipelined(ctx, calls, pendingCalls)
	return cmp.Or(err, findFirstError(pendingCalls))
}

// Commit applies the ranges from SetRanges to all the given regions atomically.
func (f *Federate) Commit(ctx context.Context, regions ...*Region) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_CommitRegions{CommitRegions: &pb.OfHandles{Handles: toRegionSet(regions...)}}}, nil, nil)
}

// Ranges queries a region's most recently set ranges.
func (f *Federate) Ranges(ctx context.Context, region *Region) (ranges []Range, err error) {
	dimensions, err := f.queryDimensions(ctx, "get_region_dimensions", region.handle)
	for _, d := range dimensions {
		var result pb.OfRange
		if err := f.callByName(ctx, "get_range", toHandlePair(region.handle, d), &result); err != nil {
			return nil, err
		}
		ranges = append(ranges, d.Range(result.Range.GetLower(), result.Range.GetUpper()))
	}
	return ranges, err
}

// DeleteRegion deletes a region that no object or subscription uses.
func (f *Federate) DeleteRegion(ctx context.Context, region *Region) error {
	return f.callByName(ctx, "delete_region", &pb.OfHandle{Handle: wire.EncodeHandle(region.handle)}, nil)
}

func toRegionSet(regions ...*Region) *pb.Handles {
	set := &pb.Handles{}
	for _, region := range regions {
		set.Handles = append(set.Handles, wire.EncodeHandle(region.handle))
	}
	return set
}

// Regions returns the ranges of each region in which the message was sent, if the [ConveyRegionSets] switch is on.
func (m *message) Regions() (regions [][]Range) {
	for _, region := range m.wire.Regions.DecodeConveyed() {
		var ranges []Range
		for _, e := range region.Extents {
			ranges = append(ranges, Range{Dimension(decodeHandle(e.Dimension)), e.Range.GetLower(), e.Range.GetUpper()})
		}
		regions = append(regions, ranges)
	}
	return regions
}
