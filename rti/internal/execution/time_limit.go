package execution

import (
	"slices"

	"github.com/rtid/rtid/timesync"
)

// timeLimit delays grants and timestamp-order deliveries. To a federate this is equivalent to a slow peer, so results do not change.
type timeLimit struct {
	limit   timesync.Time // the earliest time that no federate may reach
	stopped []stoppedFederate
	onStop  func()
}

// stoppedFederate is a federate whose next message or grant is delayed only by the time limit.
type stoppedFederate struct {
	federate *Federate
	bound    timesync.Time
}

// SetTimeLimit prevents every federate from reaching t or later. [timesync.Never] removes the limit.
// onStop is called, from within the execution, when a federate stops at the limit.
func (x *Execution) SetTimeLimit(t timesync.Time, onStop func()) {
	if x.timeLimit == nil {
		x.timeLimit = &timeLimit{}
	}
	x.timeLimit.limit, x.timeLimit.onStop = t, onStop
	x.resumeBelowTimeLimit()
	if t == timesync.Never {
		x.timeLimit = nil
	}
	x.processDueFederates()
}

// NextStoppedTime returns the earliest message or grant time that the time limit delays, or [timesync.Never].
func (x *Execution) NextStoppedTime() timesync.Time {
	next := timesync.Never
	if x.timeLimit != nil {
		for _, s := range x.timeLimit.stopped {
			next = min(next, s.getNextEventTime())
		}
	}
	return next
}

// NextGrantTime returns the earliest time at or after from that a federate waits to be granted, or [timesync.Never].
func (x *Execution) NextGrantTime(from timesync.Time) timesync.Time {
	next := timesync.Never
	for _, f := range x.federates {
		if !f.time.Advancing {
			continue
		}
		if grant := f.getGrantTime(x.time.Bound(f.time)); grant >= from {
			next = min(next, grant)
		}
	}
	return next
}

// IsQuiescent reports whether every federate that could make progress before t is waiting for the RTI.
func (x *Execution) IsQuiescent(t timesync.Time) bool {
	return !slices.ContainsFunc(x.federates, func(f *Federate) bool {
		return !f.time.Advancing && (f.time.Constrained || f.time.Regulating && f.time.Promise() < t)
	})
}

// Now is the latest time granted to a constrained federate, or else to any.
func (x *Execution) Now() timesync.Time {
	latest, constrained := x.timeKind.Initial(), timesync.Time(0)
	for _, f := range x.federates {
		latest = max(latest, f.time.Now)
		if f.time.Constrained {
			constrained = max(constrained, f.time.Now)
		}
	}
	if slices.ContainsFunc(x.federates, func(f *Federate) bool { return f.time.Constrained }) {
		return constrained
	}
	return latest
}

func (f *Federate) getGrantTime(bound timesync.Time) timesync.Time {
	if f.time.Constrained && f.time.Mode == timesync.FlushQueue {
		return min(f.time.Target(), bound)
	}
	return f.time.Target()
}

func (s stoppedFederate) getNextEventTime() timesync.Time {
	_, message := s.federate.time.Queue.First()
	return min(message, s.federate.getGrantTime(s.bound))
}

// allows reports whether s may proceed. Enabling regulation or constraint is always allowed, because it advances no federate.
func (limit *timeLimit) allows(s stoppedFederate) bool {
	return !s.federate.time.Advancing || s.federate.enablingRegulation || s.getNextEventTime() < limit.limit
}

func (x *Execution) stopAtTimeLimit(f *Federate, bound timesync.Time) bool {
	limit, s := x.timeLimit, stoppedFederate{f, bound}
	if limit.allows(s) {
		return false
	}
	f.time.Paused = true
	if !limit.isStopped(f) {
		limit.stopped = append(limit.stopped, s)
		limit.onStop()
	}
	return true
}

func (limit *timeLimit) isStopped(f *Federate) bool {
	return limit != nil && slices.ContainsFunc(limit.stopped, func(s stoppedFederate) bool { return s.federate == f })
}

// resumeBelowTimeLimit resumes the stopped federates that may now proceed, for example because an earlier message has arrived for them.
func (x *Execution) resumeBelowTimeLimit() {
	x.timeLimit.stopped = slices.DeleteFunc(x.timeLimit.stopped, func(s stoppedFederate) bool {
		f := s.federate
		if !f.Resigned && x.timeLimit.allows(s) {
			f.time.Paused = false
			x.time.Update(f.time)
			return true
		}
		return f.Resigned
	})
}
