package execution_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// joinWithSharedObject is joinFederates for federates that can each own Place and Flag of HLAobject1, which the first registers.
func (fx *fixture) joinWithSharedObject(lookahead string, names ...string) {
	fx.joinFederates(lookahead, names...)
	for _, name := range names {
		fx.runCommand(name + " publish_attributes Craft Place,Flag")
		fx.runCommand(name + " subscribe_attributes Craft Place,Flag")
	}
	fx.runCommand(names[0] + " register_object Craft")
}

func TestSlowFederateBlocksAcquisitions(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinWithSharedObject("-", "A", "B")
	sendUntilBlocked(t, fx, "B send Chat "+largePayload)
	if err := fx.tryCommand("B acquire HLAobject1 Place"); !errors.Is(err, execution.ErrBlocked) {
		t.Fatal(err)
	}
	fx.takeEvents(fx.federatesByName["A"])
	runTranscript(t, fx, []string{"B acquire HLAobject1 Place", "  A request_release HLAobject1 Place"})
}

func TestTransferTagsAreBounded(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("-", "A")
	fx.runCommand("A publish_attributes Craft Place,Flag,Wake,Glow")
	tag, maxOfferCount := strings.Repeat("x", execution.MaxOwnershipTagBytes), execution.HeldBytes/execution.MaxOwnershipTagBytes/4
	offer := func(n int) string {
		return fmt.Sprint("A divest_by_negotiation HLAobject", n, " Place,Flag,Wake,Glow #", tag)
	}
	for range maxOfferCount + 2 {
		fx.runCommand("A register_object Craft")
	}
	runTranscript(t, fx, []string{offer(1) + "x", "  A LimitExceeded"})
	for n := range maxOfferCount {
		runTranscript(t, fx, []string{offer(n + 1)})
	}
	runTranscript(t, fx, []string{offer(maxOfferCount + 1), "  A LimitExceeded", "A delete_object HLAobject1", offer(maxOfferCount + 1),
		offer(maxOfferCount + 2), "  A LimitExceeded", "A cancel_divestiture HLAobject2 Place,Flag,Wake,Glow", offer(maxOfferCount + 2)})
}

// ownershipModel is the ownership of Place as the federates observe it through their own calls and callbacks.
type ownershipModel struct {
	t       fatalReporter
	owner   string
	waiting map[string]bool
}

func (model *ownershipModel) recordCall(federateName, verb string, events []string) {
	rejected := slices.ContainsFunc(events, func(e string) bool { return e[:1] == federateName && e[2] < 'a' })
	switch {
	case rejected:
	case strings.HasPrefix(verb, "acquire"):
		model.waiting[federateName] = true
	case verb == "crash":
		delete(model.waiting, federateName)
		fallthrough
	case verb == "divest_unconditionally", verb == "confirm_divestiture", verb == "unpublish_attributes", slices.Contains(events, federateName+" divest_if_wanted Place"):
		model.owner = strings.TrimPrefix(model.owner, federateName)
	}
}

func (model *ownershipModel) recordCallback(federateName, callbackName string) {
	switch callbackName {
	case "acquired", "unavailable", "acquisition_cancelled":
		if !model.waiting[federateName] || callbackName == "acquired" && model.owner != "" {
			model.t.Fatalf("%s received the unexpected callback %s in state %+v", federateName, callbackName, model)
		}
		delete(model.waiting, federateName)
		if callbackName == "acquired" {
			model.owner = federateName
		}
	case "request_release", "request_divestiture_confirmation":
		if federateName != model.owner {
			model.t.Fatalf("%s received the unexpected callback %s in state %+v", federateName, callbackName, model)
		}
	}
}

// For any order of calls, there is at most one owner, which has been notified, and each acquisition has exactly one outcome.
func TestAttributeHasAtMostOneNotifiedOwner(t *testing.T) {
	verbs := []string{"acquire", "acquire", "acquire_if_available", "cancel_acquisition", "divest_unconditionally", "divest_by_negotiation",
		"confirm_divestiture", "cancel_divestiture", "divest_if_wanted", "deny_release", "publish_attributes", "unpublish_attributes", "crash"}
	rapid.Check(t, func(t *rapid.T) {
		fx, model := newFixture(t, timesync.IntegerTime), &ownershipModel{t: t, owner: "A", waiting: map[string]bool{}}
		fx.joinWithSharedObject("-", "A", "B", "C", "D")
		fx.runCommand("A divest_unconditionally HLAobject1 HLAprivilegeToDeleteObject,Flag")
		for step := 0; step < 60 && len(fx.x.Federates()) > 0; step++ {
			federateName, verb, target := rapid.SampledFrom(fx.x.Federates()).Draw(t, "who").Name, rapid.SampledFrom(verbs).Draw(t, "verb"), " HLAobject1 Place"
			if strings.HasSuffix(verb, "attributes") {
				target = " Craft Place"
			}
			events := fx.runCommand(federateName + " " + verb + target)
			model.recordCall(federateName, verb, events)
			for _, event := range events {
				model.recordCallback(event[:1], strings.Fields(event)[1])
			}
			for _, f := range fx.x.Federates() {
				if owns := len(fx.runCommand(f.Name+" is_owned HLAobject1 Place")) > 0; owns != (f.Name == model.owner) || model.owner == "" && len(model.waiting) > 0 {
					t.Fatalf("after %s %s, %s owns Place: %v, in state %+v", federateName, verb, f.Name, owns, model)
				}
			}
		}
	})
}

func TestRTIOwnedAttributesCannotBeAcquired(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("-", "A")
	fx.runCommand("A publish_attributes HLAmanager.HLAfederation HLAfederationName")
	fx.runCommand("A subscribe_attributes HLAmanager.HLAfederation HLAfederationName")
	const target = " HLAfederation HLAfederationName"
	runTranscript(t, fx, []string{"A query_ownership" + target, "  A owned_by_rti" + target, "A acquire" + target, "  A unavailable" + target})
}
