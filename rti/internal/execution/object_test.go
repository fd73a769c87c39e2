package execution_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// newObjectFixture has A publish Craft and B subscribe to it.
func newObjectFixture(t fatalReporter) *fixture {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("-", "A", "B")
	fx.runCommand("A publish_attributes Craft Place,Flag,Wake")
	fx.runCommand("B subscribe_attributes Craft Place,Flag,Wake")
	return fx
}

func (fx *fixture) encodeCall(verb string, args ...string) []byte {
	encoded, _ := proto.Marshal(fx.buildCall(nil, verb, args))
	return encoded
}

func TestSlowSubscriberBlocksRegistrationsAndUpdates(t *testing.T) {
	fx := newObjectFixture(t)
	fx.runCommand("A register_object Craft")
	sent, blocked := sendUntilBlocked(t, fx, "A update HLAobject1 Place="+largePayload)
	if err := fx.tryCommand("A register_object Craft"); !blocked || !errors.Is(err, execution.ErrBlocked) {
		t.Fatalf("updates blocked: %v; registration: %v", blocked, err)
	}
	if err := fx.tryCommand("A update HLAobject1 Wake=1,Place=1"); !errors.Is(err, execution.ErrBlocked) {
		t.Fatal(err)
	}
	if got := fx.takeEvents(fx.federatesByName["B"]); len(got) != sent || fx.getStatus("B").Members[1].Dropped != 0 {
		t.Errorf("%d events for %d updates", len(got), sent)
	}
}

func TestEachOfManyObjectsIsDiscoveredOnce(t *testing.T) {
	const count = 200_000
	fx := newObjectFixture(t)
	a, b, register := fx.federatesByName["A"], fx.federatesByName["B"], fx.encodeCall("register_object", "Craft")
	for n := range uint32(count) {
		var events pb.Events
		if err := errors.Join(fx.x.Call(a, register), proto.Unmarshal(b.Output(), &events)); err != nil {
			t.Fatal(err)
		}
		if len(events.Events) != 1 || wire.ParseHandle(events.Events[0].GetCallback().GetDiscover().GetObject().GetData()) != n+1 {
			t.Fatalf("object %d: %v", n+1, &events)
		}
		fx.x.Take(a, len(a.Output()))
		fx.x.Take(b, len(b.Output()))
	}
}

func TestDigestCoversUpdatesButNotHandles(t *testing.T) {
	digest := func(undiscoveredCount int, update string) string {
		fx := newObjectFixture(t)
		fx.runCommand("B publish_attributes Ship Speed")
		for range undiscoveredCount {
			fx.runCommand("B register_object Ship")
		}
		fx.runCommand("A digest")
		fx.runCommand("A register_object Craft")
		fx.runCommand("A register_object Craft")
		which, values, _ := strings.Cut(update, " ")
		fx.runCommand(fmt.Sprint("A update HLAobject", undiscoveredCount+len(which), " ", values))
		return fx.getStatus("A").Digest
	}
	base := digest(0, "i Place=1")
	if digest(3, "i Place=1") != base {
		t.Error("the digest depends on handles")
	}
	for _, other := range []string{"ii Place=1", "i Flag=1", "i Place=2"} {
		if digest(0, other) == base {
			t.Errorf("%q has the same digest", other)
		}
	}
}

func TestLaterModuleAddsAttributesToExistingObjects(t *testing.T) {
	fx := newObjectFixture(t)
	fx.runCommand("A register_object Craft")
	module, err := fom.Parse("more.xml", []byte(`<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025"><objects>
		<objectClass name="HLAobjectRoot"><objectClass name="Craft"><attribute name="Crew"/></objectClass></objectClass></objects></objectModel>`))
	if err == nil {
		_, err = fx.x.Join("C", "", []*fom.Module{module})
	}
	if err != nil {
		t.Fatal(err)
	}
	fx.model, _ = fx.model.With(module)
	runTranscript(t, fx, []string{"B request_object_update HLAobject1 Crew,Flag", "  A provide_update HLAobject1 Flag", "A update HLAobject1 Crew=1", "  A AttributeNotOwned"})
}

func TestLaterModuleMovesAttributeToSuperclassOfExistingObjects(t *testing.T) {
	fx := newObjectFixture(t)
	for i, attribute := range []string{"Crew", "Load"} { // Crew gets a higher handle than Load, which Craft.Tug has
		if i == 1 {
			fx.runCommand("A publish_attributes Craft Crew")
			fx.runCommand("B subscribe_attributes Craft Crew")
			fx.runCommand("A register_object Craft")
		}
		module, err := fom.Parse(attribute, []byte(`<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025"><objects>
			<objectClass name="Craft"><attribute name="`+attribute+`"/></objectClass></objects></objectModel>`))
		if err == nil {
			_, err = fx.x.Join(attribute, "", []*fom.Module{module})
		}
		if err != nil {
			t.Fatal(err)
		}
		fx.model, _ = fx.model.With(module)
	}
	fx.runCommand("A publish_attributes Craft Load")
	fx.runCommand("A acquire_if_available HLAobject1 Load")
	runTranscript(t, fx, []string{"B request_object_update HLAobject1 Load,Crew", "  A provide_update HLAobject1 Load,Crew"})
}

func TestUpdatesDoNotAllocate(t *testing.T) {
	fx := newObjectFixture(t)
	fx.runCommand("A register_object Craft")
	fx.runCommand("B unsubscribe_attributes Craft Flag")
	a, b, update := fx.federatesByName["A"], fx.federatesByName["B"], fx.encodeCall("update", "HLAobject1", "Place=1,Flag=2,Wake=3")
	allocations := testing.AllocsPerRun(100, func() {
		if err := fx.x.Call(a, update); err != nil || len(b.Output()) == 0 {
			t.Fatal("nothing was reflected: ", err)
		}
		fx.x.Take(b, len(b.Output()))
	})
	if allocations > 0 {
		t.Errorf("an update allocates %v times", allocations)
	}
}

// For any order of calls, a federate receives events about an object only while it knows the object.
func TestObjectEventsArriveInValidOrder(t *testing.T) {
	verbs := []string{
		"register_object Craft", "register_object Craft.Tug", "update $o Place=1,Wake=2", "update_with_time $o Place=1,Glow=2,Flag=3 @$t",
		"delete_object $o", "delete_object_with_time $o @$t", "delete_object_locally $o", "request_class_update Craft Place",
		"subscribe_attributes Craft Place,Wake", "subscribe_attributes Craft.Tug Glow", "unsubscribe_object_class Craft",
		"unpublish_object_class Craft", "tar $t", "nmr $t", "flush $t", "crash",
	}
	rapid.Check(t, func(t *rapid.T) {
		fx, known := newFixture(t, timesync.IntegerTime), map[string]bool{}
		fx.joinFederates("1", "A", "B", "C")
		for _, f := range fx.joined {
			for _, line := range []string{"set_attribute_scope_switch true", "set_attribute_relevance_switch true",
				"publish_attributes Craft Place,Flag,Wake,Glow", "publish_attributes Craft.Tug Place,Flag,Wake,Glow"} {
				fx.runCommand(f.Name + " " + line)
			}
		}
		for step := 0; step < 100 && len(fx.x.Federates()) > 0; step++ {
			federateName, object := rapid.SampledFrom(fx.x.Federates()).Draw(t, "who").Name, wire.FormatObjectName(rapid.Uint32Range(1, 4).Draw(t, "object"))
			line := strings.NewReplacer("$o", object, "$t", fmt.Sprint(step/4+rapid.IntRange(0, 5).Draw(t, "ahead"))).Replace(rapid.SampledFrom(verbs).Draw(t, "verb"))
			events := fx.runCommand(federateName + " " + line)
			if strings.HasPrefix(line, "delete") && !slices.ContainsFunc(events, func(e string) bool { return e[:1] == federateName && len(strings.Fields(e)) == 2 }) {
				known[federateName+object] = false
			}
			for _, event := range events {
				if words := strings.Fields(event); len(words) > 2 && strings.HasPrefix(words[2], "HLAobject") {
					if learns := words[1] == "discover" || words[1] == "register_object"; learns == known[words[0]+words[2]] {
						t.Fatalf("after %s %s: %s", federateName, line, event)
					}
					known[words[0]+words[2]] = !strings.HasPrefix(words[1], "remove")
				}
			}
		}
	})
}
