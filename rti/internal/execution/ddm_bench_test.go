package execution_test

import (
	"fmt"
	"testing"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// gridFixture is a grid of cells. Half of its regions each hold an object of A in a separate cell. The other half are
// subscriptions of up to 500 federates: some on the first object's cell, and the rest one per cell.
type gridFixture struct {
	*fixture
	owner       *execution.Federate
	east, north *pb.Handle
}

func newGridFixture(t fatalReporter, regions, matches int) *gridFixture {
	p := &gridFixture{fixture: newFixture(t, timesync.IntegerTime)}
	p.runCommand("A join")
	p.runCommand("A publish Note")
	p.runCommand("A publish_attributes Craft Place")
	p.owner, p.east, p.north = p.federatesByName["A"], p.findHandle("East"), p.findHandle("North")
	cells, subscriberCount := regions/2, min(regions/2, 500)
	for cell := range cells {
		p.createRegion(p.owner, cell+1, cell)
		p.runAndCountReceivers(p.owner, p.encodeCall("register_object_with_regions", "Craft", fmt.Sprint("Place:", cell+1)))
	}
	for i := range cells {
		name, region := fmt.Sprint("W", i%subscriberCount), cells+i+1
		if i < subscriberCount {
			p.runCommand(name + " join")
		}
		p.createRegion(p.federatesByName[name], region, i*min(1, i/matches))
		p.runAndCountReceivers(p.federatesByName[name], p.encodeCall("subscribe_attributes_with_regions", "Craft", fmt.Sprint("Place:", region)))
		p.runAndCountReceivers(p.federatesByName[name], p.encodeCall("subscribe_interaction_with_regions", "Note", "true", fmt.Sprint(region)))
	}
	return p
}

func (p *gridFixture) createRegion(f *execution.Federate, region, cell int) {
	p.runAndCountReceivers(f, marshalCall(&pb.Call{Call: &pb.Call_CreateRegion{CreateRegion: &pb.OfHandles{Handles: &pb.Handles{Handles: []*pb.Handle{p.east, p.north}}}}}))
	for _, call := range p.encodeMoveCalls(region, cell) {
		p.runAndCountReceivers(f, call)
	}
}

func (p *gridFixture) encodeMoveCalls(region, cell int) [][]byte {
	set := func(dimension *pb.Handle, at int) []byte {
		request := &pb.SetRange{Region: wire.EncodeHandle(uint32(region)), Dimension: dimension, Range: &pb.Range{Lower: uint32(10 * at), Upper: uint32(10*at + 10)}}
		return marshalCall(&pb.Call{Call: &pb.Call_SetRange{SetRange: request}})
	}
	return [][]byte{set(p.east, cell%300), set(p.north, cell/300), p.encodeCall("commit_regions", fmt.Sprint(region))}
}

// runAndCountReceivers makes a call, and counts the other federates that get something.
func (fx *fixture) runAndCountReceivers(f *execution.Federate, call []byte) (receivers int) {
	if err := fx.x.Call(f, call); err != nil {
		fx.t.Fatalf("%v", err)
	}
	for r := fx.x.PopReady(); r != nil; r = fx.x.PopReady() {
		if r != f && len(r.Output()) > 0 {
			receivers++
		}
		fx.x.Take(r, len(r.Output()))
	}
	return receivers
}

func (fx *fixture) assertReceiverCount(f *execution.Federate, call []byte, expected int) {
	if got := fx.runAndCountReceivers(f, call); got != expected {
		fx.t.Fatalf("%d federates received output, expected %d", got, expected)
	}
}

// BenchmarkRegions shows that costs follow the matches, and not the regions or the federates.
func BenchmarkRegions(b *testing.B) {
	for _, size := range []struct{ regions, matches int }{{100, 1}, {10_000, 1}, {100_000, 1}, {10_000, 10}, {10_000, 100}} {
		b.Run(fmt.Sprintf("regions=%d/matches=%d", size.regions, size.matches), func(b *testing.B) {
			p := newGridFixture(b, size.regions, size.matches)
			for i := range size.matches {
				p.runCommand(fmt.Sprint("W", i, " set_attribute_scope_switch true"))
			}
			update, moveCalls := p.encodeCall("update", "1", "Place=1"), [][][]byte{p.encodeMoveCalls(1, 90_000), p.encodeMoveCalls(1, 0)}
			b.Run("update", func(b *testing.B) {
				runBenchmarkLoop(b, func() { p.assertReceiverCount(p.owner, update, size.matches) })
			})
			b.Run("move", func(b *testing.B) {
				runBenchmarkLoop(b, func() {
					p.runAndCountReceivers(p.owner, moveCalls[0][0])
					p.runAndCountReceivers(p.owner, moveCalls[0][1])
					p.assertReceiverCount(p.owner, moveCalls[0][2], size.matches)
					moveCalls[0], moveCalls[1] = moveCalls[1], moveCalls[0]
				})
			})
		})
	}
}
