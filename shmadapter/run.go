package shmadapter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/timesync"
)

// loopWaitPeriod is how often the adapter polls the RTI while it waits for a program.
const loopWaitPeriod = 100 * time.Millisecond

var errStalled = errors.New("it has run without waiting")

// run is the state of one call to Adapter.Run.
type run struct {
	*Adapter
	ctx    context.Context
	f      *federate.Federate
	waiter shm.Waiter
	// canceledCtx is already canceled, so a wait with it is short and needs no timer.
	canceledCtx context.Context
	sendErr     error
	// hasReceiveOrder is set if the FOM declares receive order, or a receive-order message has arrived. Such messages
	// do not end a time advance, so idle time is then not skipped.
	hasReceiveOrder bool
	activity        string // the value last sent to the RTI
	replayCursor
}

func (a *Adapter) run(ctx context.Context, f *federate.Federate) error {
	canceledCtx, end := context.WithCancel(ctx)
	end()
	r := &run{Adapter: a, ctx: ctx, f: f, canceledCtx: canceledCtx}
	r.router.sendMsg = r.sendMsg
	if r.replayLog != nil {
		defer r.beginReplay()()
	}
	if err := r.start(); err != nil {
		return err
	}
	for !r.router.hasEnded() {
		if err := r.onStep(); err != nil {
			return err
		}
		if err := r.advance(); err != nil {
			return err
		}
	}
	// In this last turn the programs exit. Close kills a program that exceeds the timeout, which is not a failure.
	return r.onStep()
}

func (r *run) start() error {
	if r.f.TimeKind() != timesync.IntegerTime {
		return errors.New("equipment needs a federation on HLAinteger64Time")
	}
	for _, class := range []string{r.router.class, federate.Outer} {
		if err := r.declareClass(class); err != nil {
			return err
		}
	}
	if err := r.serveTurns(); err != nil {
		return err
	}
	r.applyGrant(r.f.Now())
	return r.f.Ready(r.ctx)
}

// declareClass overrides the model's order and transport: TCP and determinism need reliable timestamp order.
func (r *run) declareClass(name string) error {
	class, err := r.f.Publish(r.ctx, name)
	if err != nil {
		return err
	}
	inGroup := name == r.router.class
	r.hasReceiveOrder = r.hasReceiveOrder || class.Order() == federate.ReceiveOrder
	_, err = r.f.Subscribe(r.ctx, name, func(in *federate.Interaction) {
		r.hasReceiveOrder = r.hasReceiveOrder || in.Order() == federate.ReceiveOrder
	})
	return errors.Join(err,
		r.f.SetOrder(r.ctx, class, federate.TimestampOrder),
		r.f.SetTransport(r.ctx, class, federate.Reliable),
		r.f.SubscribeMsg(r.ctx, name, func(m *federate.BaseMsg) { r.router.submitRecvMsg(m, inGroup) }))
}

func (r *run) sendMsg(class string, m *federate.BaseMsg) {
	if r.sendErr == nil {
		r.sendErr = r.f.SendMsg(r.ctx, class, m)
	}
}

// onStep runs the programs that are due concurrently.
func (r *run) onStep() error {
	for _, p := range r.programs {
		if !p.exited && (p.wakeTime <= r.router.now || r.router.hasEnded()) {
			if err := p.enterOnStep(); err != nil {
				return r.failProgram(p, err)
			}
		}
	}
	return r.serveTurns()
}

// serveTurns serves one program's whole turn before the next one's, so that the
// order of their messages, and port allocation, never depend on their speed.
func (r *run) serveTurns() error {
	for _, p := range r.programs {
		err := r.waitingForExitOnStep(p)
		if err != nil && (!r.router.hasEnded() || !errors.Is(err, errStalled)) {
			return err
		}
	}
	return r.sendErr
}

func (r *run) waitingForExitOnStep(p *program) error {
	var watch stopwatch
	for p.running {
		if watch.hasPeriodElapsed() {
			if err := r.loopWait(p, watch.total); err != nil {
				return err
			}
		}
		if r.waiter.Wait(r.canceledCtx, p.link.conn.LocalDoorbell, shm.Readable, p.link.isReadableOrFinished) != nil {
			r.waitWithTimeout(p)
		}
		if err := p.serveRequests(); err != nil {
			return r.failProgram(p, err)
		}
	}
	return r.setActivity("")
}

// setActivity lets the RTI name the program that blocks the federation.
func (r *run) setActivity(activity string) error {
	if activity == r.activity {
		return nil
	}
	r.activity = activity
	return r.f.SetActivity(r.ctx, activity)
}

func (r *run) waitWithTimeout(p *program) {
	ctx, cancel := context.WithTimeout(r.ctx, loopWaitPeriod)
	defer cancel()
	_ = r.waiter.Wait(ctx, p.link.conn.LocalDoorbell, shm.Readable, p.link.isReadableOrFinished)
}

// loopWait serves the RTI's callbacks, and returns an error if the wait for p must stop.
func (r *run) loopWait(p *program, waited time.Duration) error {
	if err := errors.Join(r.ctx.Err(), r.sendErr, r.f.Poll()); err != nil {
		return err
	}
	if err := r.setActivity(fmt.Sprintf("the equipment program %q has not ended its turn", p.Name)); err != nil {
		return err
	}
	limit := r.network.Timeout
	switch {
	case limit < 0 || waited < limit || r.Excused != nil && r.Excused():
		return nil
	case r.router.hasEnded():
		return errStalled
	case p.link.getFailure() != nil:
		return r.failProgram(p, p.link.getFailure())
	case p.link.table.phase.Load() == phaseAbsent:
		return r.failProgram(p, fmt.Errorf("after %v %w", limit, errUnlinked))
	}
	return r.failProgram(p, fmt.Errorf("%w for %v of wall-clock time, %s", errStalled, limit, p.describeStall()))
}

// failProgram fails the run with an error that names p, and then kills p, so that the kill is not reported as the
// cause.
func (r *run) failProgram(p *program, err error) error {
	err = r.newProgramError(p, err)
	r.fail(err)
	p.link.kill()
	return err
}

// advance moves to the next time at which a program is due or a message arrives.
func (r *run) advance() error {
	r.replayDueMessages()
	due := min(r.network.Until, r.router.getNextEventTime(), r.getNextReplayTime())
	for _, p := range r.programs {
		due = min(due, p.wakeTime)
	}
	if r.hasReceiveOrder {
		due = min(due, r.router.now+r.network.Latency)
	}
	// The library never requests a time that has been reached. A corrupt request for one must not stop time from
	// advancing.
	next := federate.Time(max(due, r.router.now+1))
	for {
		granted, err := r.f.NextMessage(r.ctx, next)
		if err == nil {
			r.applyGrant(granted)
			return nil
		}
		if !errors.Is(err, wire.ErrMalformed) {
			return err
		}
		r.router.counts.rejected.Add(1)
	}
}

func (r *run) applyGrant(t federate.Time) {
	r.now.Store(int64(t.Duration()))
	r.router.advance(t.Duration())
}
