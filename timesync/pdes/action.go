package pdes

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// action is a call of Commit. Its key holds the LP in the slot field, which sorts actions in sequential order.
type action[M any] struct {
	eventKey
	run         func()
	historyHead uint64      // the head of the worker's history during the event
	context     *Context[M] // the context that run may have captured
	bits        uint32
}

// execute runs the action with its context, which no handler is using: see [worker.retireContext].
func (a *action[M]) execute(process *process) {
	c := a.context
	process.lp = LP(a.slot)
	c.event.eventKey, c.process, c.Bits = a.eventKey, process, a.bits
	c.setAccess(accessCommit)
	a.run()
	c.setAccess(accessNone)
}

func (w *worker[M]) addAction(run func()) {
	c := w.context
	s := c.event.eventKey
	s.slot = uint32(c.process.lp)
	w.actions = append(w.actions, action[M]{s, run, w.history.head, c, c.Bits})
	if !w.kernel.output.used.Load() {
		w.kernel.output.used.Store(true)
	}
}

// removeActions removes the actions of a rolled-back event. They are contiguous, among the actions added since the history
// had the given head.
func (w *worker[M]) removeActions(s *eventKey, head uint64) {
	end := len(w.actions)
	for end > 0 && w.actions[end-1].historyHead >= head && w.actions[end-1].eventID != s.eventID {
		end--
	}
	start := end
	for start > 0 && w.actions[start-1].eventID == s.eventID {
		start--
	}
	w.actions = slices.Delete(w.actions, start, end)
}

// commitQueue runs the Commit actions of a kernel's workers in sequential order.
type commitQueue[M any] struct {
	used atomic.Bool

	mu             sync.Mutex
	releasedBounds []instant // by worker: all its actions before this instant have been released
	pending        []action[M]
	executedCount  int
	skipCount      int     // the number of actions that an aborted run has already executed
	process        process // the LP of the running action
}

// releaseActions queues a worker's actions before bound, executes those that no other worker's action can still precede, and
// returns the actions that the worker keeps.
func (o *commitQueue[M]) releaseActions(worker int, actions []action[M], bound instant) []action[M] {
	o.mu.Lock()
	defer o.mu.Unlock()
	actions = slices.DeleteFunc(actions, func(a action[M]) bool {
		committed := a.getInstant().isBefore(bound)
		if committed {
			o.pending = append(o.pending, a)
		}
		return committed
	})
	o.releasedBounds[worker] = bound
	bound = slices.MinFunc(o.releasedBounds, func(a, b instant) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.depth, b.depth)) })
	slices.SortStableFunc(o.pending, func(a, b action[M]) int { return a.compare(&b.eventKey) })
	for len(o.pending) > 0 && o.pending[0].getInstant().isBefore(bound) {
		next := o.pending[0]
		o.pending[0], o.pending = action[M]{}, o.pending[1:]
		o.executedCount++
		if o.executedCount > o.skipCount {
			next.execute(&o.process)
		}
	}
	return actions
}
