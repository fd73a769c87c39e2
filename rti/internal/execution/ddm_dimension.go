package execution

import (
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/regionindex"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// handleDimensionCall runs the queries of dimensions.
func (x *Execution) handleDimensionCall(_ *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_GetDimensionUpperBound:
		dimension, err := x.findDimension(decodeHandle(c.GetDimensionUpperBound.Handle))
		if err != nil {
			return nil, err
		}
		return &pb.OfNumber{Number: getUpperBound(dimension)}, nil
	case *pb.Call_GetObjectClassDimensions:
		if class := x.model.ObjectClassAt(decodeHandle(c.GetObjectClassDimensions.Handle)); class != nil {
			return &pb.OfHandles{Handles: wire.EncodeHandles(class.AvailableDimensions(class.Attributes()...))}, nil
		}
		return nil, newInvalidHandleError(exception.InvalidObjectClassHandle, c.GetObjectClassDimensions.Handle)
	case *pb.Call_GetInteractionClassDimensions:
		if class := x.model.InteractionClassAt(decodeHandle(c.GetInteractionClassDimensions.Handle)); class != nil {
			return &pb.OfHandles{Handles: wire.EncodeHandles(class.AvailableDimensions())}, nil
		}
		return nil, newInvalidHandleError(exception.InvalidInteractionClassHandle, c.GetInteractionClassDimensions.Handle)
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) findDimension(h fom.Handle) (*fom.Dimension, error) {
	if dimension := x.model.DimensionAt(h); dimension != nil {
		return dimension, nil
	}
	return nil, newInvalidHandleError(exception.InvalidDimensionHandle, wire.EncodeHandle(h))
}

func (x *Execution) hasDefaultRanges() bool { return len(x.model.DefaultedDimensions()) > 0 }

// regionsOverlap compares two regions, each with the model's default range on those available dimensions that it leaves out.
func (x *Execution) regionsOverlap(a, b *region, available func(fom.Handle) bool) bool {
	shared := false
	for _, h := range x.model.DefaultedDimensions() {
		if available(h) {
			p, q := a.getExtent(x.model.DimensionAt(h)), b.getExtent(x.model.DimensionAt(h))
			shared = max(p.Lower, q.Lower) < min(p.Upper, q.Upper)
			if !shared {
				return false
			}
		}
	}
	return shared && !a.box.IsDisjoint(b.box) || a.box.Overlaps(b.box)
}

func (r *region) getExtent(dimension *fom.Dimension) regionindex.Extent {
	if i := r.box.IndexOf(uint32(dimension.Handle)); i >= 0 {
		return r.box[i]
	}
	return regionindex.Extent{Lower: dimension.Default.Lower, Upper: dimension.Default.Upper}
}

// newDimensionFilter returns a predicate for the dimensions that are available to an attribute at a class.
func (x *Execution) newDimensionFilter(class, attribute fom.Handle) func(fom.Handle) bool {
	return func(h fom.Handle) bool { return x.attributeHasDimension(class, attribute, h) }
}

func (x *Execution) attributeHasDimension(class, attribute, dimension fom.Handle) bool {
	return x.model.ObjectClassAt(class).HasDimension(x.model.AttributeAt(attribute), dimension)
}

// getUpperBound clamps the dimension's upper bound to at least 1, and to the 32 bits that the protocol has for a range.
func getUpperBound(dimension *fom.Dimension) uint32 {
	return uint32(max(1, min(dimension.UpperBound, math.MaxUint32)))
}
