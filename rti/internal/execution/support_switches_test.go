package execution_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync"
)

// Each transcript queries the two switches whose default depends on the edition, and then shows their effects.
var (
	switchesOnTranscript = strings.Split(`A get_non_regulated_grant_switch
  A get_non_regulated_grant_switch true
A get_known_class_switch
  A get_known_class_switch true
B subscribe_attributes Craft.Tug Load
A tar 5
  A granted 5`, "\n")
	switchesOffTranscript = strings.Split(`A get_non_regulated_grant_switch
A get_known_class_switch
B subscribe_attributes Craft.Tug Load
  A turn_updates_on HLAobject1 Load
A tar 5
B regulate 9
  A granted 5
  B regulating 0`, "\n")
)

// newSwitchesFixture has a model without a switches table, no regulator, and a Tug that B knows as a Craft.
func newSwitchesFixture(t *testing.T, is2025 bool) *fixture {
	fx := newMOMFixture(t, is2025).fixture
	fx.joinFederates("-", "A", "B")
	for _, line := range []string{
		"A set_attribute_relevance_switch true", "A publish_attributes Craft.Tug Place,Load",
		"B subscribe_attributes Craft Place", "A register_object Craft.Tug", "A constrain",
	} {
		fx.runCommand(line)
	}
	return fx
}

func TestOmittedSwitchesActAsReported(t *testing.T) {
	for _, restoresEachStep := range []bool{false, true} {
		for is2025, transcript := range map[bool][]string{false: switchesOnTranscript, true: switchesOffTranscript} {
			fx := newSwitchesFixture(t, is2025)
			fx.restoresEachStep = restoresEachStep
			runTranscript(t, fx, transcript)
		}
	}
}

// In format version 1 an omitted switch had no entry and acted as on, in every edition.
func TestVersion1SavePreservesSwitchEffects(t *testing.T) {
	for name, c := range map[string]struct{ entries, transcript []string }{
		"omitted": {nil, switchesOnTranscript},
		"on":      {[]string{"advisoriesUseKnownClass", "nonRegulatedGrant"}, switchesOnTranscript},
		"off":     {[]string{"no advisoriesUseKnownClass", "no nonRegulatedGrant"}, switchesOffTranscript},
	} {
		t.Run(name, func(t *testing.T) {
			fx := newSwitchesFixture(t, true)
			snapshot := fx.x.TakeSnapshot()
			snapshot.State().Switches.On = c.entries
			content, err := snapshot.Encode()
			if err != nil {
				t.Fatal(err)
			}
			fx.saves["old"] = content
			fx.restoreFederation("old", "A", "B")
			runTranscript(t, fx, c.transcript)
		})
	}
}

func TestServiceReportsAreLoggedIfModelEnablesSwitch(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime, `<switches><sendServiceReportsToFile isEnabled="true"/></switches>`)
	var log []string
	fx.x.Log = func(_ string, pairs ...any) { log = append(log, fmt.Sprintln(pairs...)) }
	for _, line := range []string{"A join", "A set_service_reporting_switch true", "A publish Chat"} {
		fx.runCommand(line)
	}
	if len(log) != 1 || !strings.Contains(log[0], "name publishInteractionClass") {
		t.Errorf("log is %q, expected one report of publishInteractionClass", log)
	}
}
