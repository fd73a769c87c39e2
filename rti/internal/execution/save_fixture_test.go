package execution_test

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
)

// runStorageRequest simulates the server's storage, which is full for the label "huge".
func (fx *fixture) runStorageRequest() {
	switch storageRequest := fx.x.TakeStorageRequest(); {
	case storageRequest == nil:
	case storageRequest.Snapshot == nil:
		snapshot, err := execution.DecodeSnapshot(fx.saves[storageRequest.Label])
		_ = fx.x.CompleteFetch(storageRequest, snapshot, err) // the requester gets a callback
	case storageRequest.Label == "huge":
		fx.x.CompleteStore(storageRequest, errors.New("no space left"))
	default:
		content, err := storageRequest.Snapshot.Encode()
		fx.saves[storageRequest.Label] = content
		fx.x.CompleteStore(storageRequest, err)
	}
}

func (fx *fixture) listFederateNames() (names []string) {
	for _, f := range fx.x.Federates() {
		names = append(names, f.Name)
	}
	return names
}

// runForAll runs verb on every federate. Unless outcome is empty, it expects exactly that event from each.
func (fx *fixture) runForAll(verb, outcome string) {
	var got, expected []string
	for _, name := range fx.listFederateNames() {
		got, expected = append(got, fx.runCommand(name+" "+verb)...), append(expected, name+" "+outcome)
	}
	slices.Sort(got)
	if outcome != "" && !slices.Equal(got, slices.Sorted(slices.Values(expected))) {
		fx.t.Fatalf("%s: got %q, expected %q", verb, got, expected)
	}
}

func (fx *fixture) saveFederation(label string) {
	fx.runCommand(fx.listFederateNames()[0] + " request_save " + label)
	fx.x.ForcePendingSave()
	fx.runForAll("save_begun", "")
	fx.runForAll("save_complete", "saved")
}

// paddingModule precedes the other modules, which shifts all their handles and preserves their order.
const paddingModule = `(FED (Federation test) (FEDversion v1.3) (spaces (space Pad (dimension Padding)))
  (objects (class ObjectRoot (class Pad (attribute Padding reliable receive))))
  (interactions (class InteractionRoot reliable receive (class Pad reliable receive (parameter Padding)))))`

// newRestartedFixture is a new execution with fx's saves, in which the federates and all of the model have other handles.
func (fx *fixture) newRestartedFixture(names ...string) *fixture {
	next := newFixture(fx.t, fx.x.Kind())
	var modules []*fom.Module
	for _, text := range []string{paddingModule, testModel, string(objectModel)} {
		module, _ := fom.Parse("module", []byte(text))
		modules = append(modules, module)
	}
	next.model, _ = fom.New(modules...)
	next.x = execution.New(next.model, fx.x.Kind())
	next.x.Clock = func() time.Time { return next.now }
	next.saves, next.objectNames, next.now = fx.saves, fx.objectNames, fx.now.Add(time.Hour)
	for _, name := range slices.Backward(names) {
		next.runCommand(name + " join")
	}
	return next
}

// restoreFederation restores the save named label. joined lists every federate that had joined the saved execution, in order.
func (fx *fixture) restoreFederation(label string, joined ...string) {
	if got := fx.runCommand(fx.listFederateNames()[0] + " request_restore " + label); strings.Contains(got[0], "refused") {
		fx.t.Fatalf("got %q", got)
	}
	fx.runForAll("restore_complete", "restored")
	fx.joined = nil
	for _, name := range joined {
		if fx.federatesByName[name] == nil {
			fx.federatesByName[name] = &execution.Federate{Name: name, Resigned: true}
		}
		fx.joined = append(fx.joined, fx.federatesByName[name])
	}
}
