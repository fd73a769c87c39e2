package execution

import "github.com/rtid/rtid/timesync"

// While the nonRegulatedGrant switch is off, a constrained federate stays at its time while no other regulates.

func (x *Execution) lacksRegulator(f *Federate, bound timesync.Time) bool {
	return bound == timesync.Never && f.time.Constrained && f.time.Advancing && !f.enablingRegulation && x.time.GALT(f.time) == timesync.Never
}

// pauseForRegulator pauses f, unless its request can be granted at its current time. It reports whether f is paused.
func (f *Federate) pauseForRegulator() bool {
	f.time.Paused = f.time.Mode != timesync.FlushQueue && f.time.Target() > f.time.Now
	return f.time.Paused
}

// recheckUnregulatedRequests causes every pending advance to be evaluated again.
func (x *Execution) recheckUnregulatedRequests() {
	if x.switches.NonRegulatedGrant {
		return
	}
	for _, f := range x.federates {
		f.updatePaused()
		x.time.Update(f.time)
	}
}
