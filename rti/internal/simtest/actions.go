package simtest

import (
	"math/rand/v2"
	"slices"
)

// action performs one operation, if the federate's state allows.
type action func(*federate)

// drawActions omits some groups of services, so that each run exercises the rest thoroughly.
func (p *runPlan) drawActions(r *rand.Rand) []action {
	send, advance := action((*federate).sendInteraction), action((*federate).advanceTime)
	actions := []action{send, send, send, send, advance, advance, advance, (*federate).retractMessage}
	if p.repeatable {
		return append(actions, (*federate).changeLookahead)
	}
	if p.datagramMode {
		return append(slices.Repeat([]action{(*federate).sendBestEffort}, 8), send, advance, (*federate).saveOrRestore, (*federate).saveOrRestore, (*federate).toggleAsynchronous)
	}
	for _, group := range [][]action{
		{(*federate).changeLookahead, (*federate).toggleRegulation, (*federate).toggleConstraint, (*federate).toggleAsynchronous},
		{(*federate).toggleSubscription, (*federate).registerPoint},
		{(*federate).sendBestEffort},
		{(*federate).sendRegional, (*federate).sendRegional},
		{(*federate).updateAttribute, (*federate).updateAttribute, (*federate).transferOwnership, (*federate).transferOwnership, (*federate).registerOrDelete},
		{(*federate).saveOrRestore},
		{(*federate).sendManagementRequest},
	} {
		if r.IntN(3) == 0 {
			actions = slices.Concat(actions, group)
		}
	}
	return actions
}

// runActions runs a few actions in one batch. While the federate waits for a grant, actionsWhileWaiting limits them.
func (f *federate) runActions() (acted bool) {
	if f.isFlooding() {
		f.sendInteraction()
		return true
	}
	if f.sim.datagramMode && f.sim.rand.IntN(16) > 0 {
		return f.actionCount <= maxActions && !f.isWaiting() // the federate idles, so that the leader's datagram permit can reach its relay
	}
	for range 1 + f.sim.rand.IntN(4) {
		if f.pending != nil || len(f.script) > 0 || f.actionCount > maxActions || f.isWaiting() && f.actionsWhileWaiting == 0 {
			break
		}
		if f.isWaiting() {
			f.actionsWhileWaiting--
		}
		f.actionCount++
		if f.actionCount > maxActions {
			f.runFinalAction()
		} else {
			pickRandom(f.rand, f.sim.actions...)(f)
		}
		f.sim.actionCount, acted = f.sim.actionCount+1, true
	}
	return acted
}

// runFinalAction may leave the federate blocking others, which must then get exactly the grants and messages that are possible.
func (f *federate) runFinalAction() {
	switch choice := f.rand.IntN(8); {
	case f.sim.repeatable || choice < 3:
		f.requestAdvance(pickRandom(f.rand, modes[0], modes[2]), f.now+1000)
	case choice < 6:
		f.resignFederation()
	}
}

// ensureSetUp reports whether the federate has been set up for a group of services, and starts that if not.
func (f *federate) ensureSetUp(group int, setUp func() []func()) bool {
	if !f.prepared[group] {
		f.prepared[group], f.script = true, setUp()
		return false
	}
	return true
}
