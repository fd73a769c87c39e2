package pdes

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Two iterations of a two-entry map have the same order with a probability of up to 7/8, so one repetition misses
// most rare calls that depend on it. Calls of a rare shape get enough repetitions for a miss rate of about 1e-6.
const (
	rareCallRepetitions = 100
	maxCallShapes       = 1 << 10 // bounds the time that those repetitions take
	maxShapeSendCount   = 4       // larger counts do not make a new shape
)

// callShape approximates the branch that a call of Init or Handle took.
type callShape struct {
	store                  any
	inInit                 bool
	sendCount, actionCount int
	changedFields          string
}

// callOutcome holds every effect of a call of Init or Handle.
type callOutcome struct {
	values                 snapshot
	sendCount, actionCount int
}

// checkEvent runs the context's event, undoes it, runs it again and compares.
func (w *worker[M]) checkEvent() {
	c, h := w.context, &w.history
	store, index := w.getStore(c.event.slot)
	e, before := c.event, store.snapshot(index)
	first := w.executeAndRecord()
	for range w.countRepetitions(before, first) {
		w.undoEvent(h.getRecord(h.head-1), h.head-1)
		w.rolledBack--
		w.processCancellations()
		w.accountStringBytes(w.peekEvent(), -1)
		w.queue.pop()
		h.collectFossils(maxInstant)
		if difference := store.snapshot(index).describeDifference(before); difference != "" {
			w.failCheck("undoing the event does not restore the state, so Reverse is wrong or Clone is shallow", difference)
		}
		c.event = e
		if difference := w.executeAndRecord().values.describeDifference(first.values); difference != "" {
			w.failCheck("running the event again gives another outcome, so it depends on map iteration order or on something outside its LP", difference)
		}
	}
	h.collectFossils(maxInstant)
	w.latestExecuted = e.getInstant()
}

// executeAndRecord runs the context's event speculatively, and returns its outcome.
func (w *worker[M]) executeAndRecord() callOutcome {
	w.context.speculative = true
	outcome, sends := w.recordCall(func() { w.execute() })
	w.enqueueAll(sends)
	return outcome
}

// checkInit runs the Init of the context's LP several times from a zero state, compares, and keeps the last run.
func (w *worker[M]) checkInit() {
	c := w.context
	store, index := w.getStore(c.event.slot)
	before, actionCount, created := store.snapshot(index), len(w.actions), w.created
	runInit := func() {
		store.reset(index)
		c.counter = c.process.counter
		store.init(c, index)
	}
	first, sends := w.recordCall(runInit)
	for range w.countRepetitions(before, first) {
		var next callOutcome
		w.actions, w.created, c.Bits = w.actions[:actionCount], created, 0
		next, sends = w.recordCall(runInit)
		if difference := next.values.describeDifference(first.values); difference != "" {
			w.failCheck("running Init again gives another outcome, so it depends on map iteration order or on something outside its LP", difference)
		}
	}
	w.enqueueAll(sends)
}

// recordCall returns the outcome of a call for the context's LP, and its sends, which are not queued yet.
func (w *worker[M]) recordCall(call func()) (outcome callOutcome, sends []event[M]) {
	c, earlierActions, counter := w.context, len(w.actions), w.context.process.counter
	w.sendRecorder = func(e event[M]) { sends = append(sends, e) }
	call()
	w.sendRecorder = nil
	store, index := w.getStore(c.event.slot)
	values, actionCount := append(store.snapshot(index), leaf{"the number of sends", fmt.Sprint(len(sends))}), len(w.actions)-earlierActions
	for i, e := range sends {
		name := fmt.Sprintf("send %d: ", i+1)
		values = append(values, leaf{name + "the LP", fmt.Sprint(w.processes[e.slot].lp)}, leaf{name + "the time", fmt.Sprint(e.time)})
		values = append(values, takeSnapshot(name+"message", e.message)...)
	}
	values = append(values, leaf{"the number of Commit actions", fmt.Sprint(actionCount)}, leaf{"the advance of the LP's random stream", fmt.Sprint(c.counter - counter)})
	return callOutcome{values, len(sends), actionCount}, sends
}

func (w *worker[M]) enqueueAll(events []event[M]) {
	for i := range events {
		w.enqueue(&events[i])
	}
}

// countRepetitions counts a call's shape, and returns how often to repeat the call: many times
// for the shape's occurrences 1, 8, 64 and so on, and otherwise once.
func (w *worker[M]) countRepetitions(before snapshot, outcome callOutcome) int {
	store, _ := w.getStore(w.context.event.slot)
	shape := callShape{store, !w.started, min(outcome.sendCount, maxShapeSendCount), min(outcome.actionCount, 1), listChangedFields(before, outcome.values)}
	count, known := w.callShapes[shape]
	if !known && len(w.callShapes) == maxCallShapes {
		return 1
	}
	count++
	w.callShapes[shape] = count
	if bits.OnesCount(count) == 1 && bits.TrailingZeros(count)%3 == 0 {
		return rareCallRepetitions
	}
	return 1
}

// listChangedFields names the fields that differ, without indexes and keys, up to the first change of structure.
func listChangedFields(before, after snapshot) string {
	var fields []string
	for i := 0; i < min(len(before), len(after)) && before[i].path == after[i].path; i++ {
		if before[i].value != after[i].value {
			field, _, _ := strings.Cut(before[i].path, "[")
			fields = append(fields, field)
		}
	}
	return strings.Join(slices.Compact(fields), " ")
}

func (w *worker[M]) failCheck(fault, difference string) {
	panic(fatalError{w.describePanic(misuseError{fmt.Errorf("%s: %s", fault, difference)})})
}
