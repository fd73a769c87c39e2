package simtest

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/test/historycheck"
	"github.com/rtid/rtid/timesync"
)

// modes is in the order of the calls.
var modes = [...]historycheck.ServiceMode{historycheck.Advance, historycheck.AdvanceAvailable, historycheck.Next, historycheck.NextAvailable, historycheck.Flush}

// clock is a federate's own model of its time state, by the standard's rules.
type clock struct {
	now, lookahead, requested int64
	outputLowerBound          int64 // the earliest timestamp that the federate may send, once granted
	mode                      historycheck.ServiceMode
	actionsWhileWaiting       int // how many more actions are allowed before the grant

	enabling, regulating, constraining, constrained, advancing, asynchronous bool
}

func (c *clock) isWaiting() bool { return c.advancing || c.enabling || c.constraining }

func (c *clock) getLowerBoundAt(t int64) int64 {
	if c.mode == historycheck.Advance || c.mode == historycheck.Next {
		return max(c.outputLowerBound, t+max(c.lookahead, 1))
	}
	return max(c.outputLowerBound, t+c.lookahead)
}

func (c *clock) getEarliestOutputTime() int64 {
	if c.advancing {
		return c.getLowerBoundAt(c.requested)
	}
	return c.outputLowerBound
}

func (f *federate) advanceTime() {
	mode := pickRandom(f.rand, modes[:]...)
	if f.sim.repeatable {
		mode = pickRandom(f.rand, historycheck.Advance, historycheck.Next)
	}
	f.requestAdvance(mode, f.now+pickRandom[int64](f.rand, 0, 1, 1, 2, 3, 8))
}

func (f *federate) requestAdvance(mode historycheck.ServiceMode, t int64) {
	if f.isWaiting() {
		return
	}
	f.appendLog(historycheck.Entry{Kind: historycheck.Request, Time: t, ServiceMode: mode})
	f.outputBuffer = wire.AppendAdvance(f.outputBuffer, timesync.Mode(slices.Index(modes[:], mode)), timesync.Time(t))
	f.advancing, f.mode, f.requested = true, mode, t
	if !f.sim.repeatable {
		f.actionsWhileWaiting = pickRandom(f.rand, 0, 0, 1, 2)
	}
}

func (f *federate) onTime(callback wire.Number, t int64) {
	kind := historycheck.Grant
	switch callback {
	case wire.RegulationEnabled:
		// Another federate may have closed the time at which this one starts.
		kind, f.enabling, f.regulating, f.outputLowerBound = historycheck.Regulating, false, true, t+max(f.lookahead, 1)
		if t > f.now {
			f.incrementCount("late regulators")
		}
	case wire.ConstrainedEnabled:
		kind, f.constraining, f.constrained = historycheck.Constrained, false, true
	default:
		f.advancing, f.outputLowerBound = false, f.getLowerBoundAt(t)
		f.incrementCount("grants: " + string(f.mode))
	}
	f.now = t
	f.appendLog(historycheck.Entry{Kind: kind, Time: t})
}

func (f *federate) drawLookahead() int64 {
	if f.sim.repeatable {
		return 1 + f.rand.Int64N(3)
	}
	return pickRandom[int64](f.rand, 0, 0, 1, 2, 5)
}

func (f *federate) toggleRegulation() {
	switch lookahead := f.drawLookahead(); {
	case f.regulating:
		call := &pb.Call{Call: &pb.Call_DisableRegulation{DisableRegulation: &pb.Empty{}}}
		f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Unregulate}, call, func() { f.regulating, f.retractable = false, nil })
	case !f.isWaiting():
		call := &pb.Call{Call: &pb.Call_EnableRegulation{EnableRegulation: newTimeArgument(lookahead)}}
		f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Regulate, Time: lookahead}, call, func() { f.enabling, f.lookahead = true, lookahead })
	}
}

func (f *federate) toggleConstraint() {
	switch {
	case f.constrained:
		call := &pb.Call{Call: &pb.Call_DisableConstrained{DisableConstrained: &pb.Empty{}}}
		f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Unconstrain}, call, func() { f.constrained = false })
	case !f.isWaiting():
		call := &pb.Call{Call: &pb.Call_EnableConstrained{EnableConstrained: &pb.Empty{}}}
		f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Constrain}, call, func() { f.constraining = true })
	}
}

func (f *federate) changeLookahead() {
	if lookahead := f.drawLookahead(); f.regulating && !f.isWaiting() {
		call := &pb.Call{Call: &pb.Call_ModifyLookahead{ModifyLookahead: newTimeArgument(lookahead)}}
		f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Lookahead, Time: lookahead}, call, func() { f.lookahead, f.outputLowerBound = lookahead, max(f.outputLowerBound, f.now+lookahead) })
	}
}

func (f *federate) toggleAsynchronous() {
	call := &pb.Call{Call: &pb.Call_EnableAsynchronousDelivery{EnableAsynchronousDelivery: &pb.Empty{}}}
	if f.asynchronous {
		call = &pb.Call{Call: &pb.Call_DisableAsynchronousDelivery{DisableAsynchronousDelivery: &pb.Empty{}}}
	}
	f.sendCall(call).onSuccess = func([]byte) { f.asynchronous = !f.asynchronous }
}
