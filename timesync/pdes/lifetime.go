package pdes

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
)

// access is what a context permits at present. Each level includes the levels below it.
type access uint8

const (
	accessNone    access = iota // the call that received the context has returned
	accessCommit                // in a Commit action: Now, Self and Sender
	accessReverse               // in Reverse: also random draws
	accessHandle                // in Init or Handle: also Send and Commit
)

// These panic values are built once, so that the methods that raise them can be inlined.
var (
	expiredContextPanic any = misuseError{errors.New("a Context was used after the call that received it had returned; use the current call's Context")}
	invalidDrawPanic    any = misuseError{errors.New("a random number was drawn in a Commit action, or from a Context or Rand retained from an earlier call; " +
		"only a generator built on Rand() in Init may be retained")}
)

// requireEvent panics unless the context describes an event.
func (s *stream) requireEvent() {
	if s.access == accessNone {
		panic(expiredContextPanic)
	}
}

// requireHandler panics unless Init or Handle is running. The verb names the rejected operation.
func (c *Context[M]) requireHandler(verb string) {
	switch c.access {
	case accessNone:
		panic(expiredContextPanic)
	case accessCommit:
		panicMisuse("a Commit action must not %s", verb)
	case accessReverse:
		panicMisuse("Reverse must not %s", verb)
	}
}

// setContext gives the worker a newly allocated copy of c.
func (w *worker[M]) setContext(c Context[M]) {
	c.setAccess(accessNone)
	w.context = &c
}

// shouldIsolateLPs reports whether a context or generator must be kept from other calls and LPs. With one worker, a retained
// one always describes the running event, so the result is right; Check reports it because more workers would fail.
func (k *kernel[M]) shouldIsolateLPs() bool { return len(k.workers) > 1 || k.options.Check }

// retireContext ensures that no handler receives the current context again. The worker must be between batches.
// A reference that the model retained then fails on use, and any worker can use the context for a Commit action.
func (w *worker[M]) retireContext() {
	if w.kernel.shouldIsolateLPs() {
		w.setContext(*w.context)
	}
}

// shouldRetireContext is true if an action has captured the context, and in rounds 1, 2, 4, 8 and so on,
// which exposes a context that a handler retained without an allocation in every round.
func (w *worker[M]) shouldRetireContext() bool {
	return len(w.actions) > 0 && w.actions[len(w.actions)-1].context == w.context || w.rounds&(w.rounds-1) == 0
}

// lpSource is the source of the generator that Rand returns in Init. It follows its LP to other contexts and workers.
type lpSource[M any] struct {
	kernel *kernel[M]
	lp     LP
}

func (c *Context[M]) newLPGenerator() *rand.Rand {
	return rand.New(&lpSource[M]{c.worker.kernel, c.Self()})
}

func (s *lpSource[M]) Uint64() uint64 {
	w, _ := s.kernel.locateLP(s.lp)
	c := w.context
	if c.access < accessReverse || c.process.lp != s.lp && s.kernel.shouldIsolateLPs() {
		// The error is fatal because a second attempt might coincide with an event of the LP, and pass.
		panic(fatalError{fmt.Errorf("the generator built in Init of %s was used outside that LP's handlers; build one for each LP in every run", s.kernel.model.describeLP(s.lp))})
	}
	return c.Uint64()
}

// isKernelSource reports whether a pointer type refers to a Context or to a source of Rand.
// Their memory belongs to the kernel, not to the state that holds the pointer.
func isKernelSource(pointer reflect.Type) bool {
	return pointer.Elem().PkgPath() == reflect.TypeFor[stream]().PkgPath() && pointer.Implements(reflect.TypeFor[rand.Source]())
}
