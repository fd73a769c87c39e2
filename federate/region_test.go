package federate_test

import (
	"fmt"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

const regionModel = `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">
  <objects><objectClass name="HLAobjectRoot"><objectClass name="Craft" dimensions="East"/></objectClass></objects>
  <interactions><interactionClass name="HLAinteractionRoot"><interactionClass name="Note" dimensions="East"/></interactionClass></interactions>
  <dimensions><dimension name="East" upperBound="100"/></dimensions>
</objectModel>`

// regionPeer is an objectPeer with a region.
type regionPeer struct {
	*objectPeer
	east   federate.Dimension
	region *federate.Region
}

func (fx *fixture) joinRegionPeer(name string, lower, upper uint32) *regionPeer {
	n := &regionPeer{objectPeer: fx.joinObjectPeer(name, federate.WithModule("chart.xml", []byte(regionModel)))}
	n.east = Must(n.Dimension(fx.ctx, "East"))
	n.region = Must(n.CreateRegion(fx.ctx, n.east.Range(lower, upper)))
	return n
}

func TestRegionRanges(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		n := fx.joinRegionPeer("A", 3, 7)
		fx.expectError(n.Move(fx.ctx, n.region, n.east.Range(3, 101)), exception.InvalidRangeBound)
		fx.expectError(getError(n.CreateRegion(fx.ctx, n.east.Range(3, 3))), exception.InvalidRangeBound)
		actual := fmt.Sprint(Must(n.Ranges(fx.ctx, n.region)), Must(n.UpperBound(fx.ctx, n.east)), Must(n.ObjectDimensions(fx.ctx, n.tug)), Must(n.InteractionDimensions(fx.ctx, n.note)))
		if expected := fmt.Sprintf("[{%d 3 7}] 100 [%[1]d] [%[1]d]", n.east); actual != expected {
			fx.Errorf("got %s, expected %s", actual, expected)
		}
		Must(n.RegisterIn(fx.ctx, n.tug, n.region.For(n.position)))
		fx.expectError(n.DeleteRegion(fx.ctx, n.region), exception.RegionInUseForUpdateOrSubscription)
	})
}

func TestObjectsInRegions(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, watcher := fx.joinRegionPeer("owner", 0, 10), fx.joinRegionPeer("watcher", 10, 20)
		sendUpdate := func(o *federate.Object, text string) { OK(owner.Update(fx.ctx, o, owner.position.With([]byte(text)))) }
		owner.OnUpdateRequest(func(o *federate.Object, _ []federate.Attribute, tag []byte) {
			sendUpdate(o, string(tag))
			owner.appendLog("asked")
		})
		craft := fx.observeCraft(watcher.objectPeer, federate.Observer{Attributes: []string{"Place"}, Regions: []*federate.Region{watcher.region}})
		ada := Must(owner.RegisterNamedIn(fx.ctx, owner.tug, "ada", owner.region.For(owner.position)))
		sendUpdate(ada, "far")
		OK(owner.Move(fx.ctx, owner.region, owner.east.Range(5, 15)))
		OK(watcher.RequestUpdatesIn(fx.ctx, craft, []byte("near"), watcher.region.For(watcher.position)))
		fx.expectLog(owner.peer, "asked")
		OK(owner.Move(fx.ctx, owner.region, owner.east.Range(20, 30)))
		sendUpdate(ada, "past")
		OK(owner.Unassociate(fx.ctx, ada, owner.region.For(owner.position)))
		sendUpdate(ada, "everywhere")
		OK(owner.Associate(fx.ctx, ada, owner.region.For(owner.position)))
		sendUpdate(ada, "past again")
		OK(owner.Delete(fx.ctx, ada, nil))
		fx.expectLog(watcher.peer, adaDiscovered, "reflect ada near", "reflect ada everywhere", "remove ada")
		OK(watcher.UnsubscribeObjectsIn(fx.ctx, craft, watcher.region.For(watcher.position)))
		OK(watcher.DeleteRegion(fx.ctx, watcher.region))
	})
}

func TestInteractionsInRegions(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		sender, local := fx.joinRegionPeer("sender", 0, 10), fx.joinRegionPeer("near", 9, 20)
		here, there := []*federate.Region{sender.region}, []*federate.Region{Must(sender.CreateRegion(fx.ctx, sender.east.Range(50, 60)))}
		OK(local.Unsubscribe(fx.ctx, local.note))
		OK(local.SetSwitch(fx.ctx, federate.ConveyRegionSets, true))
		logInteraction := func(in *federate.Interaction) { local.appendLog(string(in.Value(local.text)), in.Regions()) }
		OK(local.UnsubscribeIn(fx.ctx, Must(local.SubscribeIn(fx.ctx, "Note", logInteraction, local.region)), local.region))
		Must(local.SubscribeIn(fx.ctx, "Note", logInteraction, local.region))
		OK(sender.SendIn(fx.ctx, sender.note, there, sender.newTextValue("a")))
		OK(sender.SendIn(fx.ctx, sender.note, here, sender.newTextValue("b")))
		Must(sender.SendInAt(fx.ctx, sender.note, append(here, there...), 1, sender.newTextValue("c")))
		OK(sender.Send(fx.ctx, sender.note, sender.newTextValue("d")))
		fx.expectLog(local.peer, fmt.Sprintf("b [[{%d 0 10}]]", local.east), fmt.Sprintf("c [[{%d 0 10}] [{%[1]d 50 60}]]", local.east), "d []")
		OK(local.SendIn(fx.ctx, local.note, here))
		fx.expectError(getError(local.Status(fx.ctx)), exception.RegionNotCreatedByThisFederate)
	})
}
