package wire

import "github.com/rtid/rtid/timesync"

// The numbers of the first of the five advance calls, and of the callbacks that carry a time.
const (
	timeAdvance        Number = 93
	RegulationEnabled  Number = 58
	ConstrainedEnabled Number = 59
	FlushGrant         Number = 60
	Grant              Number = 61
)

// IsAdvance reports whether call requests a time advance.
func IsAdvance(call Number) bool {
	return call >= timeAdvance && call <= timeAdvance+Number(timesync.FlushQueue)
}

// AppendAdvance adds a time advance request to a batch.
func AppendAdvance(b []byte, mode timesync.Mode, t timesync.Time) []byte {
	return appendTime(appendCallHeader(b, timeAdvance+Number(mode), timeSize), 1, t)
}

// ParseAdvance reads a time advance request. An invalid time is returned as timesync.Never.
func ParseAdvance(call Number, body []byte, kind timesync.Kind) (timesync.Mode, timesync.Time) {
	return timesync.Mode(call - timeAdvance), ParseGrant(body, kind)
}

// AppendGrant adds a time advance grant to a batch.
func AppendGrant(b []byte, t timesync.Time) []byte {
	return appendTime(appendEventHeader(b, Callback, Grant, timeSize), 1, t)
}

// AppendFlushGrant adds a flush queue grant to a batch.
func AppendFlushGrant(b []byte, t, optimistic timesync.Time) []byte {
	return appendTime(appendTime(appendEventHeader(b, Callback, FlushGrant, 2*timeSize), 1, t), 2, optimistic)
}

// ParseGrant reads the time of a time callback. An invalid time is returned as timesync.Never.
func ParseGrant(body []byte, kind timesync.Kind) timesync.Time {
	t, _ := consumeTime(body, 1, kind)
	return t
}
