package shm

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// maxYields is how often a wait yields before it sleeps. A count bounds the
	// waiter's CPU time, however long the other tasks on its core run.
	maxYields = 200
	// maxSkips is the maximum number of waits that sleep at once between two trials of yielding.
	maxSkips = 64
	// With manyClients or more, a wait yields for at most yieldTimePerClient for each: several times the cost of a sleep.
	manyClients, yieldTimePerClient = 48, 100 * time.Microsecond
	// initialSleepTimeout is how long a sleep may ignore its context. Watching a
	// context allocates, which the steady state must avoid.
	initialSleepTimeout = 10 * time.Millisecond
	// maxSleepTimeout bounds the delay that a peer can cause by corrupting a shared doorbell.
	maxSleepTimeout = time.Second
)

// Waiter waits for a condition on shared memory in the cheapest way.
//
// Waking an idle core costs ten times more than a yield, so a Waiter first
// yields. It sleeps at once when its recent waits were long, or when CPU
// contention is so high that a yield loses a whole time slice.
// The zero value is ready, and is safe for concurrent use.
type Waiter struct {
	// SharedDoorbell is the doorbell that the waiter shares with its peers, or nil.
	SharedDoorbell *Doorbell

	skipBackoff, remainingSkips atomic.Int32
}

// Wait returns when ready returns true, or with the error of ctx. The code that makes
// ready true must then call doorbell.Notify with reason, or doorbell.WakeAll.
func (w *Waiter) Wait(ctx context.Context, doorbell *Doorbell, reason WakeReason, ready func() bool) error {
	if ready() || w.YieldUntil(ready) {
		return nil
	}
	return sleepUntil(ctx, doorbell, reason, ready)
}

// YieldUntil is the phase of a wait before the sleep. It reports whether ready returned true.
func (w *Waiter) YieldUntil(ready func() bool) bool {
	if runtime.GOOS != "linux" {
		return false
	}
	if w.remainingSkips.Load() > 0 {
		w.remainingSkips.Add(-1)
		return false
	}
	start := monotonicNow()
	before := start
	for range maxYields {
		if !contention.allowsYield(before) {
			return false
		}
		yield()
		after := monotonicNow()
		if after-before > timeSlice && after-before > w.getExpectedYieldTime() {
			contention.recordLostTimeSlice(before, after)
		}
		if after-start > timeSlice && w.exceedsYieldBudget(after-start) {
			break
		}
		if ready() {
			w.skipBackoff.Store(0)
			return true
		}
		before = after
	}
	skipBackoff := w.skipBackoff.Load()
	w.remainingSkips.Store(skipBackoff)
	w.skipBackoff.Store(min(2*skipBackoff+1, maxSkips))
	return false
}

// exceedsYieldBudget reports whether a wait among many peers is so long that their sleeps would add little to it.
// Their yields would then only take the cores from the few that have work.
func (w *Waiter) exceedsYieldBudget(waited time.Duration) bool {
	return w.getClientCount() >= manyClients && waited > time.Duration(w.getClientCount())*yieldTimePerClient
}

// getExpectedYieldTime returns how long a yield may take without unrelated load: a microsecond for each pair of peers.
func (w *Waiter) getExpectedYieldTime() time.Duration {
	return time.Duration(w.getClientCount()*w.getClientCount()) * time.Microsecond
}

func (w *Waiter) getClientCount() uint32 {
	if w.SharedDoorbell == nil {
		return 0
	}
	return min(w.SharedDoorbell.clientCount.Load(), 1<<10)
}

func sleepUntil(ctx context.Context, doorbell *Doorbell, reason WakeReason, ready func() bool) error {
	if word := doorbell.arm(reason); !ready() {
		futexWait(&doorbell.word, word, initialSleepTimeout)
	}
	if ready() {
		return nil
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		doorbell.WakeAll()
		close(interrupted)
	})
	defer func() {
		if !stop() {
			<-interrupted // the caller may unmap the doorbell next
		}
	}()
	for {
		word := doorbell.arm(reason)
		if ready() {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		futexWait(&doorbell.word, word, maxSleepTimeout)
	}
}

var processStart = time.Now()

func monotonicNow() time.Duration { return time.Since(processStart) }
