package wire

import (
	"github.com/rtid/rtid/internal/protocol/regionindex"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Regions is an encoded list: of handles in a send, and of the regions' bounds in a delivery.
type Regions []byte

// AppendHandle adds a region to a send's list.
func (list Regions) AppendHandle(region uint32) Regions { return appendHandle(list, 1, region) }

// CutHandle returns the first region of a send's list. It is 0 if the list is malformed.
func (list Regions) CutHandle() (region uint32, rest Regions) {
	region, rest = consumeHandle(list, 1)
	if region == 0 {
		return 0, nil
	}
	return region, rest
}

// EncodeConveyedRegion encodes one item of a delivery's list.
func EncodeConveyedRegion(box regionindex.Box) Regions {
	region := &pb.Region{}
	for _, e := range box {
		region.Extents = append(region.Extents, &pb.Extent{Dimension: EncodeHandle(e.Dimension), Range: &pb.Range{Lower: e.Lower, Upper: e.Upper}})
	}
	return mustMarshal(&pb.Regions{Regions: []*pb.Region{region}})
}

// DecodeConveyed decodes a delivery's list. It returns nil for a malformed list.
func (list Regions) DecodeConveyed() []*pb.Region {
	if regions, err := unmarshal(list, new(pb.Regions)); err == nil {
		return regions.Regions
	}
	return nil
}
