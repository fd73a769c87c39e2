package wire

import (
	"github.com/rtid/rtid/proto/exception"
)

// The numbers of the callbacks that end an acquisition.
const (
	Acquired    Number = 51
	Unavailable Number = 52
)

// The numbers of the calls whose answer depends on the callbacks that the federate has handled.
const (
	IsOwned            Number = 88
	enableRegulation   Number = 89
	disableRegulation  Number = 90
	enableConstrained  Number = 91
	disableConstrained Number = 92
	QueryTime          Number = 101
	QueryLITS          Number = 102
	modifyLookahead    Number = 103
	QueryLookahead     Number = 104
	retract            Number = 105
	GetKnownClass      Number = 128
	GetObjectHandle    Number = 129
	GetObjectName      Number = 130
)

// IsTimedReceive reports whether callback delivers a message with a timestamp.
func IsTimedReceive(callback Number) bool {
	return IsReceive(callback) && (callback-firstReceive)%2 == 1
}

// IsTimeCallback reports whether callback ends an advance, or the enabling of regulation or of the constraint.
func IsTimeCallback(callback Number) bool { return callback >= RegulationEnabled && callback <= Grant }

// ChangesView reports whether callback counts in a view with SCOPE_ALL.
func ChangesView(callback Number) bool {
	switch callback {
	case Discover, layouts[Deletion].callback, Acquired, Unavailable, InitiateSave, InitiateSaveWithTime, InitiateRestore, notSaved, notRestored:
		return true
	}
	return IsTimedReceive(callback) || IsTimeCallback(callback)
}

// TimeCallbacks holds the index of a federate's latest time callback of each kind, among those that count
// in its view. Indexes start at 1. A callback is pending while its index is above the count of those begun.
type TimeCallbacks struct{ Regulation, Constraint, Grant uint64 }

// Record sets the index of a callback for which [IsTimeCallback] holds.
func (t *TimeCallbacks) Record(callback Number, index uint64) {
	switch callback {
	case RegulationEnabled:
		t.Regulation = index
	case ConstrainedEnabled:
		t.Constraint = index
	default:
		t.Grant = index
	}
}

// IsClockPending reports whether a callback that sets the federate's logical time is pending.
func (t *TimeCallbacks) IsClockPending(begunCount uint64) bool {
	return max(t.Regulation, t.Grant) > begunCount
}

// CheckCall returns the exception of a call that is illegal before one of the pending callbacks.
func (t *TimeCallbacks) CheckCall(call Number, begunCount uint64) error {
	regulation, constraint, grant := t.Regulation > begunCount, t.Constraint > begunCount, t.Grant > begunCount
	switch {
	case regulation && (IsAdvance(call) || call == enableRegulation):
		return exception.RequestForTimeRegulationPending.Errorf(pendingCallbackFormat, "timeRegulationEnabled")
	case regulation && (call == disableRegulation || call == modifyLookahead || call == QueryLookahead || call == retract):
		return exception.TimeRegulationIsNotEnabled.Errorf(pendingCallbackFormat, "timeRegulationEnabled")
	case constraint && (IsAdvance(call) || call == enableConstrained):
		return exception.RequestForTimeConstrainedPending.Errorf(pendingCallbackFormat, "timeConstrainedEnabled")
	case constraint && call == disableConstrained:
		return exception.TimeConstrainedIsNotEnabled.Errorf(pendingCallbackFormat, "timeConstrainedEnabled")
	case grant && (IsAdvance(call) || call == enableRegulation || call == enableConstrained || call == modifyLookahead):
		return exception.InTimeAdvancingState.Errorf(pendingCallbackFormat, "timeAdvanceGrant")
	}
	return nil
}

const pendingCallbackFormat = "the federate has not reached its %s callback, because an earlier callback is unacknowledged"

// ClearProducer overwrites with zeros the producer handle of an event that [AppendReceive] wrote.
func ClearProducer(event []byte, kind Kind) {
	item, _, _ := NextItem(event)
	_, callback := ParseOneof(item)
	_, fields := ParseOneof(callback)
	sender := layouts[kind].sender
	for n := Number(1); n < sender; n++ {
		_, fields = consumeBytes(fields, n)
	}
	clear(fields[handleSize-4 : handleSize])
}
