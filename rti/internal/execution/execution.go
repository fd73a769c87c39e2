// Package execution is one federation execution as a state machine: calls go in, and
// replies and callbacks come out in each federate's outbox. It has no goroutine,
// lock, clock or socket, so the same calls always give the same bytes.
package execution

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// Execution is a federation execution. It is not safe for concurrent use.
type Execution struct {
	Outboxes
	// Clock is the wall clock, which the server injects. Update rates and the MOM read it. The default returns the zero time.
	Clock func() time.Time
	// The MOM uses these three fields, if the server sets them. ScheduleTick requests a
	// call of [Execution.Tick], and replaces any earlier request.
	Name         string
	ScheduleTick func(after time.Duration)
	Log          func(message string, resolveAssociations ...any)

	model             *fom.Model
	timeKind          timesync.Kind
	federates         []*Federate // in order of handle
	lastHandle        uint32
	isRankingCurrent  bool // the latest ranking includes every federate
	rankingGeneration uint32
	resignedFederates []resignedFederate // the most recent ones, because their messages outlive them
	time              timesync.Coordinator[*Federate, *delivery]
	syncPoints        []*syncPoint
	saveState         saveRestoreState
	interactionRoutes routeTable
	sequence          timesync.Time // counts messages, to keep each sender's order
	deliveredCount    uint64
	digest            *digest
	lastSerial        uint64     // also counts messages, but a restore does not reset it
	taps              []Tap      // nil when there is none
	timeLimit         *timeLimit // nil while logical time is not limited
	pool              messagePool
	switches          fom.Switches // federation-wide switches; per-federate ones are in Federate.switches

	objects            objectTable
	reservedNames      map[string]*Federate // object names
	objectRoutes       routeTable
	attributeTemplates map[fom.Handle][]attribute // by class, computed on demand
	regions            regionTable

	mom      *momState // nil while the MOM is inactive
	lastSave saveLabelAndTime

	// Scratch buffers for the current message.
	parts             [maxParts]messagePart
	splitValues       [maxParts][]byte
	updatedAttributes []updatedAttribute
	filteredValues    []byte
	filteredMessage   wire.Message
	encodingCache     encodingCache

	sentRegions        []*region
	candidateReceivers []*Federate
	conveyedRegions    [maxParts]wire.Regions
}

type resignedFederate struct {
	handle uint32
	name   string
}

// New returns an execution with no federates.
func New(model *fom.Model, kind timesync.Kind) *Execution {
	return &Execution{
		Clock: func() time.Time { return time.Time{} }, model: model, timeKind: kind, switches: model.Switches(), reservedNames: map[string]*Federate{},
		attributeTemplates: map[fom.Handle][]attribute{},
	}
}

// WrapModelError converts an error from merging FOM modules to the standard's exception.
func WrapModelError(err error) error {
	if errors.Is(err, fom.ErrInconsistent) {
		return exception.InconsistentFOM.Errorf("%v", err)
	}
	return exception.ErrorReadingFOM.Errorf("%v", err)
}

// Kind is the execution's kind of time.
func (x *Execution) Kind() timesync.Kind { return x.timeKind }

// Federates returns the federates in join order. The caller must not modify the slice.
func (x *Execution) Federates() []*Federate { return x.federates }

// Join adds a federate and its modules, or changes nothing. If name is empty, a name is generated.
// The federate's outbox starts with the callbacks that the join causes.
func (x *Execution) Join(name, federateType string, modules []*fom.Module) (*Federate, error) {
	if name == "" {
		name = x.generateFederateName()
	} else if err := validate.Name("federate name", name); err != nil {
		return nil, err
	}
	if err := x.prepareJoin(name, federateType, modules); err != nil {
		return nil, err
	}
	x.lastHandle++
	f := &Federate{Name: name, Type: federateType, Handle: x.lastHandle, switches: x.switches}
	f.time = x.time.Add(f, x.timeKind)
	x.federates, x.isRankingCurrent = append(x.federates, f), false
	x.announceOpenPoints(f)
	x.recordJoin(f, modules)
	return f, nil
}

func (x *Execution) generateFederateName() string {
	for n := x.lastHandle + 1; ; n++ {
		if name := fmt.Sprint("HLAfederate", n); x.findFederateByName(name) == nil {
			return name
		}
	}
}

func (x *Execution) prepareJoin(name, federateType string, modules []*fom.Module) error {
	if err := cmp.Or(x.saveState.checkJoinAllowed(), validate.Text("federate type", federateType)); err != nil {
		return err
	}
	if x.findFederateByName(name) != nil {
		return exception.FederateNameAlreadyInUse.Errorf("%q has already joined", name)
	}
	if len(x.federates) >= MaxFederates {
		return exception.LimitExceeded.Errorf("the federation is at its limit of %d federates", MaxFederates)
	}
	if len(modules) > 0 {
		model, err := x.model.With(modules...)
		if err != nil {
			return WrapModelError(err)
		}
		x.model = model
		x.extendObjects()
		x.regions.invalidateMatches()
	}
	return nil
}

func (x *Execution) findFederateByName(name string) *Federate {
	if i := slices.IndexFunc(x.federates, func(f *Federate) bool { return f.Name == name }); i >= 0 {
		return x.federates[i]
	}
	return nil
}

func (x *Execution) findFederateByHandle(handle uint32) *Federate {
	if i, found := slices.BinarySearchFunc(x.federates, handle, func(f *Federate, h uint32) int { return cmp.Compare(f.Handle, h) }); found {
		return x.federates[i]
	}
	return nil
}

// Model is the object model, which a joining federate may replace with a larger one.
func (x *Execution) Model() *fom.Model { return x.model }

// getResignedName returns "" for a joined federate, and for one that is no longer among the last MaxFederates to resign.
func (x *Execution) getResignedName(handle uint32) string {
	if i := slices.IndexFunc(x.resignedFederates, func(d resignedFederate) bool { return d.handle == handle }); i >= 0 {
		return x.resignedFederates[i].name
	}
	return ""
}
