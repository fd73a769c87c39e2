package pdes

import (
	"fmt"
	"reflect"
	"unsafe"
)

// store holds the states of one worker's LPs of one type. index identifies an LP among those, and historyIndex identifies an
// event in the worker's history.
type store[M any] interface {
	init(c *Context[M], index int)
	reset(index int)
	handle(c *Context[M], index int)
	// save prepares for undo, or for restoreAfterPanic if the handler panics. It fails if Clone is shallow.
	save(index, historyIndex int) (saved bool)
	undo(c *Context[M], index, historyIndex int)
	restoreAfterPanic(index, historyIndex int) (restored bool)
	// adoptState takes over a state from another store of the same type.
	adoptState(index int, from store[M], fromIndex int)
	snapshot(index int) snapshot
	hashState(lp LP, index int) uint64
	// callFinal passes the state to the model's Final function.
	callFinal(lp LP, index int)
}

type cloner[S any] interface{ Clone() S }

type stateStore[S, M any] struct {
	Type[S, M]
	layout   *layout
	hasClone bool
	live     []S
	saved    []S // by history index; with Reverse, only the latest
	// pointers replaces live in [indirectStateStore].
	pointers []*S

	kernel  *kernel[M]
	name    string
	aliases *aliasFinder
	shallow bool // a clone has shared memory with its state
}

// indirectStateStore runs events on states that lie in other stores. Its worker never speculates.
type indirectStateStore[S, M any] struct{ stateStore[S, M] }

func (d *declaredType[S, M]) newIndirectStore(count int) store[M] {
	return &indirectStateStore[S, M]{stateStore[S, M]{Type: d.Type, layout: computeLayout[S](), pointers: make([]*S, count)}}
}

func (s *indirectStateStore[S, M]) handle(c *Context[M], index int) {
	s.Handle(c, s.pointers[index], c.event.message)
}

func (s *indirectStateStore[S, M]) adoptState(index int, from store[M], fromIndex int) {
	s.pointers[index] = &from.(*stateStore[S, M]).live[fromIndex]
}

func (s *stateStore[S, M]) getState(index int) *S {
	if s.pointers != nil {
		return s.pointers[index]
	}
	return &s.live[index]
}

func (d *declaredType[S, M]) newStore(k *kernel[M], count, historyCapacity int) store[M] {
	s := &stateStore[S, M]{Type: d.Type, layout: computeLayout[S](), live: make([]S, count), kernel: k, name: d.getName(), aliases: newAliasFinder()}
	_, s.hasClone = any(new(S)).(cloner[S])
	if d.Reverse != nil {
		historyCapacity = 1
	}
	s.saved = make([]S, historyCapacity)
	return s
}

func (s *stateStore[S, M]) init(c *Context[M], index int) {
	if s.Init != nil {
		s.Init(c, &s.live[index])
	}
}

func (s *stateStore[S, M]) reset(index int) { s.live[index] = *new(S) }

func (s *stateStore[S, M]) handle(c *Context[M], index int) {
	s.Handle(c, &s.live[index], c.event.message)
}

func (s *stateStore[S, M]) save(index, historyIndex int) bool {
	switch {
	case s.Reverse != nil:
		s.saved[0] = s.live[index] // Reverse cannot undo half an event
	case s.hasClone:
		return s.saveClone(&s.saved[historyIndex], &s.live[index])
	default:
		s.saved[historyIndex] = s.live[index]
	}
	return true
}

// saveClone verifies every clone, because any event may add a reference to the state.
// Check needs no verification: it compares the states after the undo, and names the field that differs.
func (s *stateStore[S, M]) saveClone(clone, state *S) (saved bool) {
	if s.shallow {
		return false
	}
	*clone = any(state).(cloner[S]).Clone()
	if s.kernel.options.Check {
		return true
	}
	path, found := s.aliases.findAlias(reflect.ValueOf(clone).Elem(), reflect.ValueOf(state).Elem())
	if found {
		s.shallow = true
		s.kernel.shallowClone.CompareAndSwap(nil, fmt.Sprintf("state%s of %s", path, s.name))
	}
	return !found
}

func (s *stateStore[S, M]) undo(c *Context[M], index, historyIndex int) {
	if s.Reverse != nil {
		s.Reverse(c, &s.live[index], c.event.message)
	} else {
		s.live[index] = s.saved[historyIndex]
	}
}

func (s *stateStore[S, M]) restoreAfterPanic(index, historyIndex int) bool {
	if s.Reverse != nil {
		historyIndex = 0
	}
	s.live[index] = s.saved[historyIndex]
	return s.Reverse == nil || s.layout.reference == ""
}

// adoptState has nothing to do, because the state never left this store.
func (s *stateStore[S, M]) adoptState(int, store[M], int) {}

func (s *stateStore[S, M]) snapshot(index int) snapshot {
	return takeSnapshot("state", s.getState(index))
}

func (s *stateStore[S, M]) hashState(lp LP, index int) uint64 {
	if s.layout.reference == "" {
		return mixBits(s.layout.hash(uint64(lp+1)*wyrandIncrement, unsafe.Pointer(s.getState(index))))
	}
	return mixBits(s.snapshot(index).hash(uint64(lp+1) * wyrandIncrement))
}

func (s *stateStore[S, M]) callFinal(lp LP, index int) {
	if s.Final != nil {
		s.Final(lp, s.getState(index))
	}
}
