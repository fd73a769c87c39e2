package execution_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/timesync"
)

// commandTemplates are commands in which each $ stands for a draw: of a time, an object, attributes, a region or a flag.
var commandTemplates = strings.Split(`send Note a @$t;send Note.Loud b Volume=9 #tag @$t;send Chat c;tar $t;tara $t;nmr $t;nmra $t;flush $t;tar $t;nmr $t
retract $n;lookahead $n;unconstrain;constrain;unregulate;regulate 1;async;unasync;galt?;lits?;echo;speculate;waits 400ms
publish Note.Loud;unsubscribe Note;subscribe Note;subscribe Note.Loud;best-effort Chat;receive-order Note;register S;achieve S;achieve S badly
register_object Craft;register_object_with_regions Craft Place:$n;reserve_name ada;register_object_with_name Craft ada;release_name ada
update $o Place=1,Wake=2;update_with_time $o Place=3,Flag=4,Glow=5 @$t;update_with_time $o Place=6 @$t;update $o Wake=7
delete_object $o;delete_object_with_time $o @$t;delete_object_locally $o;request_object_update $o $a;change_attribute_order $o $a ORDER_RECEIVE
subscribe_attributes_with_rate Craft Wake Slow;subscribe_attributes Craft $a;unsubscribe_attributes Craft $a;unpublish_attributes Craft $a
publish_attributes Craft $a;change_default_transportation Craft $a HLAbestEffort;send_directed_with_time Note $o Text=d @$t
set_attribute_relevance_switch $f;set_attribute_scope_switch $f;set_class_relevance_switch $f;set_interaction_relevance_switch $f;set_convey_regions_switch $f
acquire $o $a #x;acquire_if_available $o $a;divest_by_negotiation $o $a #y;divest_unconditionally $o $a;confirm_divestiture $o $a
divest_if_wanted $o $a;cancel_acquisition $o $a;deny_release $o $a;query_ownership $o $a
create_region East;set_range $n East $n..9;set_range $n East 9..20;commit_regions $n;delete_region $n;get_range $n East
associate_regions $o Place:$n;unassociate_regions $o Place:$n;subscribe_attributes_with_regions Craft Place:$n $f
subscribe_interaction_with_regions Note $f $n;send_interaction_with_regions_and_time Note Text=e $n @$t`, "\n")

func drawCommand(t *rapid.T, step int) string {
	words := map[string][]string{
		"$t": {fmt.Sprint(step / 8), fmt.Sprint(step/8 + 2), fmt.Sprint(step/8 + 3), fmt.Sprint(step/8 + 6)}, "$n": {"1", "2", "3", "4"},
		"$o": {"HLAobject1", "HLAobject2"}, "$a": {"Place", "Place,Flag", "Wake,Glow"}, "$f": {"true", "false"},
	}
	command := rapid.SampledFrom(strings.Split(rapid.SampledFrom(commandTemplates).Draw(t, "group"), ";")).Draw(t, "move")
	for _, key := range slices.Sorted(maps.Keys(words)) {
		for strings.Contains(command, key) {
			command = strings.Replace(command, key, rapid.SampledFrom(words[key]).Draw(t, key), 1)
		}
	}
	return command
}

var federateNames = []string{"A", "B", "C"}

func newPopulatedFixture(t fatalReporter, kind timesync.Kind) *fixture {
	fx := newFixture(t, kind)
	fx.joinFederates("1", federateNames...)
	for _, verb := range []string{
		"digest", "publish_attributes Craft Place,Flag,Wake,Glow", "subscribe_attributes Craft Place,Flag,Wake,Glow",
		"publish_directed Craft Note", "subscribe_directed_universally Craft Note", "create_region East", "register_object Craft",
	} {
		fx.runForAll(verb, "")
	}
	return fx
}

func TestRestoredRunMatchesUninterruptedRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]timesync.Kind{timesync.IntegerTime, timesync.FloatTime}).Draw(t, "kind")
		uninterrupted, restored := newPopulatedFixture(t, kind), newPopulatedFixture(t, kind)
		for step := range 150 {
			if rapid.IntRange(0, 40).Draw(t, "interrupt") == 23 {
				restored.saveFederation("here")
				restored = restored.newRestartedFixture(restored.listFederateNames()...)
				restored.restoreFederation("here", federateNames...)
			}
			line := rapid.SampledFrom(uninterrupted.listFederateNames()).Draw(t, "member") + " " + drawCommand(t, step)
			if len(uninterrupted.listFederateNames()) > 2 && rapid.IntRange(0, 150).Draw(t, "leave") == 77 {
				line = line[:2] + "crash"
			}
			if expected, got := uninterrupted.runCommand(line), restored.runCommand(line); !slices.Equal(got, expected) {
				t.Fatalf("%s\n     got %q\nexpected %q", line, got, expected)
			}
		}
		if expected, got := uninterrupted.getStatus(uninterrupted.listFederateNames()[0]), restored.getStatus(uninterrupted.listFederateNames()[0]); got.String() != expected.String() {
			t.Fatalf("got %v, expected %v", got, expected)
		}
	})
}
