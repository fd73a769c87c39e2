package pdes

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// failure is a handler's panic. Its event stays first in the queue, and so blocks GVT, until a rollback clears the failure
// or GVT shows that the event would commit.
type failure struct {
	eventKey
	err error
	// definite is true if the event was already safe, so that its partial effects were not rolled back.
	definite bool
}

func (f *failure) blocksEvent(first *eventKey) bool { return f.definite || f.eventID == first.eventID }

// errIrreversible ends a run in which an LP's state could not be restored.
var errIrreversible = errors.New("an event that might have been undone panicked, and Reverse cannot undo half an event " +
	"on a state that holds references; use Clone in place of Reverse")

// fatalError is a panic that ends the run, whatever event it happens in.
type fatalError struct{ error }

// hook names the user callback that a worker is running, other than an event handler.
type hook string

const (
	inAction   hook = "in an action given to Commit"
	inProgress hook = "in Progress"
	inExchange hook = "in a callback of the federation"
	inFinal    hook = "in Final"
)

// errGoexit also results from a fatal assertion of package testing in a handler.
var errGoexit = errors.New("the model called runtime.Goexit")

// recoverHandlerPanic ends a batch, and turns the panic of a handler into a failure.
func (w *worker[M]) recoverHandlerPanic(stalled *bool) {
	c, h, cause := w.context, &w.history, recover()
	if cause == nil {
		c.setAccess(accessNone)
		return
	}
	err := w.describePanic(cause)
	// A speculative event gets its history record before its handler runs, so the record is missing only if saving the state panicked.
	if _, isFatal := cause.(fatalError); isFatal || c.access == accessReverse || c.speculative && h.getRecord(h.head-1).eventID != c.event.eventID {
		panic(fatalError{err})
	}
	*stalled = true
	c.setAccess(accessNone)
	if c.speculative {
		w.abortEvent(err)
	} else {
		w.removeActions(&c.event.eventKey, h.head)
		w.enqueue(&c.event)
	}
	w.failure = &failure{c.event.eventKey, err, !c.speculative}
}

func (w *worker[M]) abortEvent(err error) {
	h := &w.history
	r := h.getRecord(h.head - 1)
	if store, index := w.getStore(r.slot); !store.restoreAfterPanic(index, h.getIndex(h.head-1)) {
		if !w.kernel.options.Check { // Check rolls back only safe events
			err = fmt.Errorf("%w: %w", errIrreversible, err)
		}
		panic(fatalError{err})
	}
	r.childCount = uint32(h.childHead - r.firstChild)
	w.discardRecord(r)
	w.processCancellations()
}

// describePanic returns an error that names the LP and the event of a panic.
func (w *worker[M]) describePanic(cause any) error {
	c, model := w.context, w.kernel.model
	if failure, ok := cause.(fatalError); ok {
		return failure.error
	}
	if w.hook != "" && w.hook != inFinal && c.access != accessReverse {
		return fmt.Errorf("panic %s: %v\n%s", w.hook, cause, debug.Stack())
	}
	where := fmt.Sprintf("%s, at time %v, with the message %+v from %s", model.describeLP(c.process.lp), c.event.time, c.event.message, model.describeLP(c.event.sender))
	if !w.started {
		where = model.describeLP(c.process.lp) + ", in Init"
	} else if w.hook == inFinal {
		where = model.describeLP(c.process.lp) + ", " + string(inFinal)
	}
	if violation, ok := cause.(misuseError); ok {
		return fmt.Errorf("%s: %w", where, violation.error)
	}
	return fmt.Errorf("%s: panic: %v\n%s", where, cause, debug.Stack())
}
