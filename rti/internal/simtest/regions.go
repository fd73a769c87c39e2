package simtest

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/test/historycheck"
)

// cells are ranges that touch and do not overlap, so each is a channel.
var cells = [...]string{"west", "east"}

func (f *federate) sendRegional() {
	if c, cell := getModel().regional, f.rand.IntN(len(cells)); f.ensureSetUp(0, f.buildRegionScript) {
		f.sendMessage(&wire.Message{Kind: wire.Regional, Class: c.handle, Regions: wire.Regions(nil).AppendHandle(f.regions[cell])}, cells[cell], c.field)
	}
}

func (f *federate) buildRegionScript() []func() {
	script := []func(){f.newPublishStep(getModel().regional)}
	for cell := range uint32(len(cells)) {
		script = append(script, f.createRegion, func() {
			bounds := &pb.SetRange{Region: wire.EncodeHandle(f.regions[cell]), Dimension: wire.EncodeHandle(getModel().east), Range: &pb.Range{Lower: 50 * cell, Upper: 50*cell + 50}}
			f.sendCall(&pb.Call{Call: &pb.Call_SetRange{SetRange: bounds}})
		})
	}
	commit := func() {
		f.sendCall(&pb.Call{Call: &pb.Call_CommitRegions{CommitRegions: &pb.OfHandles{Handles: newHandleSet(f.regions...)}}})
	}
	return append(script, commit, f.subscribeRegion)
}

func (f *federate) createRegion() {
	call := &pb.Call{Call: &pb.Call_CreateRegion{CreateRegion: &pb.OfHandles{Handles: newHandleSet(getModel().east)}}}
	f.sendCall(call).onSuccess = func(reply []byte) {
		f.regions = append(f.regions, decodeHandle(parseResult[pb.OfHandle](reply).Handle))
	}
}

func (f *federate) subscribeRegion() {
	cell := f.rand.IntN(len(cells))
	request := &pb.SubscribeInteractionWithRegions{Class: wire.EncodeHandle(getModel().regional.handle), Active: true, Regions: newHandleSet(f.regions[cell])}
	call := &pb.Call{Call: &pb.Call_SubscribeInteractionWithRegions{SubscribeInteractionWithRegions: request}}
	f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Subscribe, Name: cells[cell]}, call, func() {})
}
