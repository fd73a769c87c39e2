// Package pdes is a parallel discrete-event kernel.
//
// A [Model] is a set of logical processes (LPs) that send each other messages.
// [Run] executes it in one of five modes, and all of them commit the same events
// in the same order for each LP, on any number of workers.
//
// A handler may be run, undone and run again. So it must change nothing but its
// LP's state, draw random numbers only from its [Context], and leave output to [Context.Commit].
package pdes

import (
	"errors"
	"fmt"
	"math"
	"reflect"
)

// LP identifies a logical process. A model's LPs are numbered from 0, in the order in which they were added.
type LP int32

// MaxLPs bounds the LPs of a model.
const MaxLPs = 1 << 30

// Model describes a simulation whose LPs exchange messages of type M. Running it
// does not change it. M may hold numbers, strings, arrays and structs, but no references.
type Model[M any] struct {
	// Lookahead is the minimum delay of a message to another LP. The conservative mode requires it, and the other modes run faster with it.
	Lookahead float64
	// Phases holds the lengths of the phases of a cycle, which repeats from time 0. The phase mode needs it.
	Phases []float64

	types []lpType[M]
	count int
}

// Type describes LPs whose state is an S.
//
// Before an event that may be undone, the kernel copies the state. If S holds a
// slice, map or pointer, it needs a method Clone() S that copies deeply, or else Reverse.
// See [Result.ShallowClone] for a Clone that shares memory with the state.
type Type[S, M any] struct {
	Name  string
	Count int
	// Init, if set, prepares an LP at time 0 and sends its first messages. Lookahead does not apply to it.
	Init func(c *Context[M], state *S)
	// Handle runs an event.
	Handle func(c *Context[M], state *S, message M)
	// Reverse, if set, undoes Handle's changes to the state, which is then not
	// copied. The kernel undoes sends and draws itself. See [Context.Bits].
	Reverse func(c *Context[M], state *S, message M)
	// Pinned keeps the LPs on the first worker of the first federate, whatever the mapping.
	Pinned bool
	// Final, if set, is called with each LP's state after the run, in order.
	Final func(lp LP, state *S)
}

// Group is the LPs of one type.
type Group struct {
	First LP
	Count int
}

// At returns the group's LP number i.
func (g Group) At(i int) LP { return g.First + LP(i) }

// Index is the inverse of At.
func (g Group) Index(lp LP) int { return int(lp - g.First) }

// Add adds LPs to a model.
func Add[S, M any](model *Model[M], t Type[S, M]) Group {
	group := Group{LP(model.count), t.Count}
	model.types = append(model.types[:len(model.types):len(model.types)], &declaredType[S, M]{t, group})
	model.count += t.Count
	return group
}

// LPs is the number of LPs.
func (m *Model[M]) LPs() int { return m.count }

// lpType is a Type with its state's type hidden.
type lpType[M any] interface {
	getGroup() Group
	getName() string
	isPinned() bool
	needsAllWorkers() bool
	validate(undoable bool) error
	getSavedBytes() int
	formatDeclaration() string
	newStore(k *kernel[M], count, historyCapacity int) store[M]
	newIndirectStore(count int) store[M]
}

type declaredType[S, M any] struct {
	Type[S, M]
	lps Group
}

func (d *declaredType[S, M]) getGroup() Group { return d.lps }

func (d *declaredType[S, M]) isPinned() bool { return d.Pinned }

// needsAllWorkers reports whether the type prevents a switch to one worker: it has Reverse, and a state with references.
func (d *declaredType[S, M]) needsAllWorkers() bool {
	return d.Reverse != nil && computeLayout[S]().reference != ""
}

func (d *declaredType[S, M]) getName() string {
	if d.Name != "" {
		return d.Name
	}
	return reflect.TypeFor[S]().String()
}

func (d *declaredType[S, M]) getSavedBytes() int {
	if d.Reverse != nil {
		return 0
	}
	return int(reflect.TypeFor[S]().Size())
}

func (d *declaredType[S, M]) validate(undoable bool) error {
	_, hasClone := any(new(S)).(cloner[S])
	switch reference := computeLayout[S]().reference; {
	case d.Count < 0 || d.Count > MaxLPs:
		return fmt.Errorf("the count of %s is %d, not from 0 to %d", d.getName(), d.Count, MaxLPs)
	case d.Handle == nil:
		return fmt.Errorf("%s has no Handle function", d.getName())
	case undoable && reference != "" && !hasClone && d.Reverse == nil:
		return fmt.Errorf("a copy of the state of %s would share its %s, so it cannot be rolled back: give it a method Clone() %v, "+
			"or a Reverse handler, or use an array; keep data that never changes outside the state", d.getName(), reference, reflect.TypeFor[S]())
	}
	return nil
}

func (m *Model[M]) validate(undoable bool) error {
	if m.count < 1 || m.count > MaxLPs {
		return fmt.Errorf("the model has %d LPs, not from 1 to %d", m.count, MaxLPs)
	}
	if !(m.Lookahead >= 0) {
		return fmt.Errorf("the lookahead is %v, not zero or more", m.Lookahead)
	}
	for _, length := range m.Phases {
		if !(length > 0 && length < infinity) {
			return fmt.Errorf("a phase's length is %v, not a positive number", length)
		}
	}
	if reference := computeLayout[M]().reference; reference != "" {
		return fmt.Errorf("a message's %s would be shared between LPs: use an array or a string", reference)
	}
	var errs []error
	for _, t := range m.types {
		errs = append(errs, t.validate(undoable))
	}
	return errors.Join(errs...)
}

// describeLP names an LP for an error.
func (m *Model[M]) describeLP(lp LP) string {
	for _, t := range m.types {
		if i := t.getGroup().Index(lp); i >= 0 && i < t.getGroup().Count {
			return fmt.Sprintf("LP %d (%s %d)", lp, t.getName(), i)
		}
	}
	return "outside"
}

// getPhaseEnd returns the end time of the phase that contains t.
func (m *Model[M]) getPhaseEnd(t float64) float64 {
	var cycle float64
	for _, length := range m.Phases {
		cycle += length
	}
	end := math.Floor(t/cycle) * cycle
	for _, length := range m.Phases {
		end += length
		if end > t {
			return end
		}
	}
	return end + m.Phases[0] // rounding put t in the cycle before
}
