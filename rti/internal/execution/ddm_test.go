package execution_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// ddmReferenceModel is a brute-force model of data distribution: it compares every region with every other.
// A owns two objects, and regions 1 to 3. B has regions 4 to 6, and C has 7 to 9.
type ddmReferenceModel struct {
	*fixture
	t      *rapid.T
	ranges map[int]map[string][2]int // by region and dimension
	uses   map[string]map[int]bool   // regions, by a pair such as "HLAobject1 Place" or "B Note"; 0 is the default
	scope  map[string]bool           // as advised, by triples such as "B HLAobject1 Place"
}

func newDDMReferenceModel(t *rapid.T) *ddmReferenceModel {
	c := &ddmReferenceModel{newFixture(t, timesync.IntegerTime), t, map[int]map[string][2]int{}, map[string]map[int]bool{}, map[string]bool{}}
	for i, name := range []string{"A", "B", "C"} {
		c.runCommand(name + " join")
		c.runCommand(name + " set_attribute_scope_switch true")
		for j, dimensions := range []string{"East", "North", "East,North"} {
			c.runCommand(name + " create_region " + dimensions)
			c.ranges[3*i+j+1] = map[string][2]int{}
			for d := range strings.SplitSeq(dimensions, ",") {
				c.ranges[3*i+j+1][d] = [2]int{0, 1e6}
			}
			c.moveRegion(name, 3*i+j+1)
		}
	}
	for _, line := range []string{"publish Note", "publish_attributes Craft Place,Flag", "register_object Craft", "register_object Craft"} {
		c.runCommand("A " + line)
	}
	return c
}

// runAndTrackScope makes a call, follows its scope advisories, and reports whether it was accepted.
func (c *ddmReferenceModel) runAndTrackScope(format string, args ...any) (accepted bool) {
	for _, event := range c.runCommand(fmt.Sprintf(format, args...)) {
		words := strings.Fields(event)
		if words[1] == "InvalidRegionContext" {
			return false
		}
		if words[1] == "in_scope" || words[1] == "out_of_scope" {
			for attribute := range strings.SplitSeq(words[3], ",") {
				c.scope[words[0]+" "+words[2]+" "+attribute] = words[1] == "in_scope"
			}
		}
	}
	return true
}

func (c *ddmReferenceModel) moveRegion(federateName string, region int) {
	for _, d := range slices.Sorted(maps.Keys(c.ranges[region])) {
		lower := rapid.IntRange(0, 5).Draw(c.t, "lower")
		c.ranges[region][d] = [2]int{lower, lower + rapid.IntRange(1, 3).Draw(c.t, "width")}
		c.runAndTrackScope("%s set_range %d %s %d..%d", federateName, region, d, lower, c.ranges[region][d][1])
	}
	c.runAndTrackScope("%s commit_regions %d", federateName, region)
}

func (c *ddmReferenceModel) setRegionUse(pair string, region int, on bool, calls [2]string) {
	if c.uses[pair] == nil {
		c.uses[pair] = map[int]bool{}
	}
	if !on && c.runAndTrackScope("%s", calls[1]) {
		delete(c.uses[pair], region)
	} else if on && c.runAndTrackScope("%s", calls[0]) {
		c.uses[pair][region] = true
	}
}

func (c *ddmReferenceModel) runRandomStep() {
	region, on := rapid.IntRange(1, 9).Draw(c.t, "region"), rapid.IntRange(0, 4).Draw(c.t, "on") < 3
	federateName, attribute := "ABC"[(region-1)/3:][:1], rapid.SampledFrom([]string{"Place", "Flag"}).Draw(c.t, "attribute")
	object, pair := fmt.Sprint("HLAobject", rapid.IntRange(1, 2).Draw(c.t, "object")), fmt.Sprint(attribute, ":", region)
	switch verb := rapid.IntRange(0, 9).Draw(c.t, "verb"); {
	case verb < 3:
		c.moveRegion(federateName, region)
	case federateName == "A":
		c.setRegionUse(object+" "+attribute, region, on, [2]string{"A associate_regions " + object + " " + pair, "A unassociate_regions " + object + " " + pair})
	case verb < 6:
		c.setRegionUse(federateName+" "+attribute, region, on, [2]string{federateName + " subscribe_attributes_with_regions Craft " + pair, federateName + " unsubscribe_attributes_with_regions Craft " + pair})
	case verb < 8:
		c.setRegionUse(federateName+" Note", region, on, [2]string{fmt.Sprint(federateName, " subscribe_interaction_with_regions Note - ", region), fmt.Sprint(federateName, " unsubscribe_interaction_with_regions Note ", region)})
	case verb < 9:
		c.setRegionUse(federateName+" "+attribute, 0, !on, [2]string{federateName + " subscribe_attributes Craft " + attribute, federateName + " unsubscribe_attributes Craft " + attribute})
	default:
		c.setRegionUse(federateName+" Note", 0, !on, [2]string{federateName + " subscribe Note", federateName + " unsubscribe Note"})
	}
}

func (c *ddmReferenceModel) regionsOverlap(a, b int) bool {
	shared := a == 0 || b == 0
	for d, p := range c.ranges[a] {
		if q, both := c.ranges[b][d]; both && max(p[0], q[0]) >= min(p[1], q[1]) {
			return false
		} else if both {
			shared = true
		}
	}
	return shared
}

func (c *ddmReferenceModel) anyRegionsOverlap(sent, subscribed map[int]bool) bool {
	for b := range subscribed {
		if len(sent) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(sent)), func(a int) bool { return c.regionsOverlap(a, b) }) {
			return true
		}
	}
	return false
}

func (c *ddmReferenceModel) assertDeliveries() {
	for i, object := range []string{"HLAobject1", "HLAobject2"} {
		reflected, received := c.runCommand("A update "+object+" Place=1,Flag=1"), c.runCommand(fmt.Sprint("A send_interaction_with_regions Note - 3,", i+1))
		for _, federateName := range []string{"B", "C"} {
			if expected := c.anyRegionsOverlap(map[int]bool{3: true, i + 1: true}, c.uses[federateName+" Note"]); hasEventContaining(received, federateName, "Note") != expected {
				c.t.Fatalf("%s: expected delivery %v, got the events %q", federateName, expected, received)
			}
			for _, attribute := range []string{"Place", "Flag"} {
				expected := c.anyRegionsOverlap(c.uses[object+" "+attribute], c.uses[federateName+" "+attribute])
				if hasEventContaining(reflected, federateName, attribute) != expected || c.scope[federateName+" "+object+" "+attribute] != expected {
					c.t.Fatalf("%s should get %s of %s: %v, in %q with scope %v", federateName, attribute, object, expected, reflected, c.scope)
				}
			}
		}
	}
}

func hasEventContaining(events []string, federateName, text string) bool {
	return slices.ContainsFunc(events, func(event string) bool { return event[:1] == federateName && strings.Contains(event, text) })
}

func TestDDMMatchesReferenceModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newDDMReferenceModel(t)
		for range 40 {
			c.runRandomStep()
			c.assertDeliveries()
		}
	})
}

func TestSendsWithRegionsDoNotAllocate(t *testing.T) {
	p := newGridFixture(t, 100, 2)
	p.runCommand("W0 set_convey_regions_switch true")
	for _, call := range [][]byte{p.encodeCall("update", "1", "Place=1"), p.encodeCall("send_interaction_with_regions", "Note", "Text=1", "1")} {
		if allocations := testing.AllocsPerRun(100, func() { p.assertReceiverCount(p.owner, call, 2) }); allocations > 0 {
			t.Errorf("a send allocates %v times", allocations)
		}
	}
}

func TestRegionsOfResignedFederateMatchNothing(t *testing.T) {
	p := newGridFixture(t, 100, 2)
	p.runCommand("W0 crash")
	p.assertReceiverCount(p.owner, p.encodeCall("update", "1", "Place=1"), 1)
	p.runCommand("A crash")
	runTranscript(t, p.fixture, []string{"W1 delete_region 1", "  W1 InvalidRegion"})
}

func TestRegionUsesDefaultRangeForOmittedDimension(t *testing.T) {
	for _, value := range []string{"[2..5)", "[2..4]", " [4) ", "4"} {
		fx := newObjectFixture(t)
		module, err := fom.Parse("more.xml", []byte(`<objectModel><dimensions><dimension name="North"><value>`+value+`</value></dimension></dimensions></objectModel>`))
		if err == nil {
			_, err = fx.x.Join("C", "", []*fom.Module{module})
		}
		if err != nil {
			t.Fatal(err)
		}
		runTranscript(t, fx, strings.Split(`B unsubscribe Note
B unsubscribe_object_class Craft
A create_region East
B create_region North
B set_range 2 North 5..9
B commit_regions 2
B subscribe_interaction_with_regions Note true 2
B subscribe_attributes_with_regions Craft Place:2 true
A register_object_with_regions Craft Place:1
  A register_object_with_regions HLAobject1
A send_interaction_with_regions Note Text=a 1
B request_update_with_regions Craft Place:2
B set_range 2 North 4..9
B commit_regions 2
  B discover HLAobject1 Craft
A send_interaction_with_regions Note Text=b 1
  B gets Note b from A
B request_update_with_regions Craft Place:2
  A provide_update HLAobject1 Place`, "\n"))
	}
}

// A transfers Place to B, and C subscribes in a region that overlaps neither federate's.
func TestAssociationAppliesOnlyDuringOwnership(t *testing.T) {
	runTranscript(t, newObjectFixture(t), strings.Split(`C join
B publish_attributes Craft Place
A create_region East
B create_region East
C create_region North
C set_attribute_scope_switch true
C subscribe_attributes_with_regions Craft Place:3 true
A register_object Craft
  A register_object HLAobject1
  B discover HLAobject1 Craft
  C discover HLAobject1 Craft
  C in_scope HLAobject1 Place
B associate_regions HLAobject1 Place:2
A associate_regions HLAobject1 Place:1
  C out_of_scope HLAobject1 Place
A divest_unconditionally HLAobject1 Place
  B request_assumption HLAobject1 Place
A delete_region 1
B acquire HLAobject1 Place
  B acquired HLAobject1 Place
B update HLAobject1 Place=1
B unassociate_regions HLAobject1 Place:2
  C in_scope HLAobject1 Place`, "\n"))
}

func TestSlowSubscriberBlocksRegionCommitThatAffectsIt(t *testing.T) {
	p := newGridFixture(t, 4, 1)
	p.runCommand("W1 subscribe Note")
	moveCalls := p.encodeMoveCalls(1, 1)
	p.runAndCountReceivers(p.owner, moveCalls[0])
	sendUntilBlocked(t, p.fixture, "A send Note "+largePayload)
	if err := p.x.Call(p.owner, moveCalls[2]); !errors.Is(err, execution.ErrBlocked) {
		t.Fatal(err)
	}
	p.takeEvents(p.federatesByName["W1"])
	p.takeEvents(p.federatesByName["W0"])
	runTranscript(t, p.fixture, []string{"A update 1 Place=1", "  W0 reflect HLAobject1 Place=1 HLAreliable", "A commit_regions 1", "  W1 discover HLAobject1 Craft"})
}
