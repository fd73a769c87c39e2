package pdes

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// Context is a handler's view of the kernel. It is valid only during the call and
// in the call's Commit actions. Any other use gives the sequential result or fails the run.
type Context[M any] struct {
	// Bits is zero when Handle starts. Reverse reads the value that Handle left, such as the branches taken.
	Bits uint32

	event       event[M]
	process     *process
	worker      *worker[M]
	lookahead   float64
	speculative bool // the event may be rolled back
	inInit      bool
	stream
	_ [128]byte // keeps the contexts of different workers on different cache lines
}

// process is the kernel's record of one LP.
type process struct {
	// counter is incremented at each event, send and random draw. It orders the LP's sends and is the whole state of the LP's
	// generator, so restoring it rolls back the draws.
	counter uint64
	lp      LP
	kp      uint32
}

// Now is the event's time.
func (c *Context[M]) Now() float64 {
	c.requireEvent()
	return c.event.time
}

// Self is the LP that runs the event.
func (c *Context[M]) Self() LP {
	c.requireEvent()
	return c.process.lp
}

// Sender is the LP that sent the event, or a negative number if it came from outside the model.
func (c *Context[M]) Sender() LP {
	c.requireEvent()
	return c.event.sender
}

// Rand offers the standard library's distributions on the LP's stream.
// The result of a call in Init, and a generator built on it, stay valid in that LP's handlers.
func (c *Context[M]) Rand() *rand.Rand {
	if c.inInit {
		return c.newLPGenerator()
	}
	return &c.random
}

// Send schedules a message for an LP, after a delay. Events at equal times run
// causes first, then by sender, and then in the order in which they were sent.
func (c *Context[M]) Send(to LP, delay float64, message M) {
	w, self := c.worker, c.process
	time, depth := c.event.time+delay, uint32(0)
	if !(delay >= c.lookahead && time > c.event.time && time < infinity) || uint(to) >= uint(len(w.locations)) || c.access != accessHandle {
		depth = c.validateSend(to, delay)
	}
	owner, slot := w.id, c.event.slot
	if to != self.lp {
		location := w.locations[to]
		owner, slot = int(location.worker), location.slot
	}
	c.counter++
	id := eventID{c.counter, self.lp, w.generation}
	if c.speculative {
		child := w.history.addChild()
		child.set(time, depth, slot, id)
		child.worker = owner
	}
	// The event is written in place, because a copy would wait for the delay to be computed.
	var e *event[M]
	if owner != w.id {
		e = w.getOutbox(owner, instant{time, depth}).addEvent()
	} else if w.fastPath {
		e = w.queue.reserveSlot(time)
	}
	w.created++
	if e != nil {
		e.message = message
		e.set(time, depth, slot, id)
	} else {
		w.enqueueOrRecord(&event[M]{message, eventKey{time, depth, slot, id}})
	}
}

// misuseError is the panic value for a handler that violates the API contract. It is reported without a stack trace.
type misuseError struct{ error }

func panicMisuse(format string, args ...any) { panic(misuseError{fmt.Errorf(format, args...)}) }

// validateSend is the slow path of Send. It panics if the send is invalid, and otherwise returns the new event's depth.
func (c *Context[M]) validateSend(to LP, delay float64) (depth uint32) {
	c.requireHandler("send")
	switch time := c.event.time + delay; {
	case uint(to) >= uint(len(c.worker.locations)):
		panicMisuse("it sent to LP %d, but the LPs are 0 to %d", to, len(c.worker.locations)-1)
	case delay < 0:
		panicMisuse("it sent into the past, with a delay of %v", delay)
	case !(time < infinity):
		panicMisuse("it sent with a delay of %v", delay)
	case delay < c.lookahead && to != c.process.lp:
		panicMisuse("it sent to LP %d with a delay of %v, below the lookahead of %v", to, delay, c.lookahead)
	case time > c.event.time:
		return 0
	case c.event.depth == math.MaxUint32-1:
		panicMisuse("%d messages in a row had no delay", c.event.depth)
	}
	return c.event.depth + 1
}

// Commit runs action once the event can no longer be undone. Actions run one at
// a time, in the order of the sequential run. They must not look at LPs' states,
// so give them copies of what they need. In an action, Now, Self and Sender describe its
// event, and Bits is as it was at the call of Commit. A draw, Send or Commit fails the run.
func (c *Context[M]) Commit(action func()) {
	c.requireHandler("commit")
	c.worker.addAction(action)
}
