// Package timesync holds logical time and the rule by which it is granted.
// It is pure: it has no goroutine, lock, wall clock or input.
package timesync

import (
	"math"
	"strconv"
	"time"
)

// Time is a logical time or interval of either standard kind, and never negative.
//
// An integer time is its own value, so 10 and Time(5*time.Millisecond) are both
// times. A float time is made by [Float]. Times of one kind compare with the
// ordinary operators; add them with [Time.Add].
type Time uint64

// A float time is its IEEE 754 bits with the unused sign bit set. Non-negative
// floats order like their bits, so one comparison serves both kinds.
const floatTag Time = 1 << 63

// Never is later than every time of either kind.
const Never Time = math.MaxUint64

// Float returns an HLAfloat64Time. A negative, infinite or NaN x gives [Never],
// which no service accepts.
func Float(x float64) Time {
	if !(x >= 0 && x <= math.MaxFloat64) {
		return Never
	}
	return Time(math.Float64bits(x)) | floatTag
}

// Kind is the representation that t has.
func (t Time) Kind() Kind { return Kind(t >> 63) }

// Bits is the standard's encoding of t, which does not say its kind.
func (t Time) Bits() uint64 { return uint64(t &^ floatTag) }

// Float64 is the value of a time of either kind.
func (t Time) Float64() float64 {
	if t.Kind() == IntegerTime {
		return float64(t)
	}
	return math.Float64frombits(t.Bits())
}

// Duration reads an integer time as nanoseconds and a float time as seconds.
// It gives the longest Duration for what is longer still.
func (t Time) Duration() time.Duration {
	if t.Kind() == IntegerTime {
		return time.Duration(t)
	}
	if nanoseconds := math.Round(t.Float64() * 1e9); nanoseconds < math.MaxInt64 {
		return time.Duration(nanoseconds)
	}
	return math.MaxInt64
}

// Add returns t plus an interval of the same kind, or [Never] past the final time.
func (t Time) Add(interval Time) Time {
	if t.Kind() == FloatTime {
		return Float(t.Float64() + interval.Float64())
	}
	if sum := t + interval; sum.Kind() == IntegerTime && sum >= t {
		return sum
	}
	return Never
}

// getSuccessor returns the minimum time later than t. Past the final time, the result is valid only for comparison.
func (t Time) getSuccessor() Time { return max(t, t+1) }

func (t Time) String() string {
	switch {
	case t == Never:
		return "never"
	case t.Kind() == FloatTime:
		return strconv.FormatFloat(t.Float64(), 'g', -1, 64)
	}
	return strconv.FormatUint(uint64(t), 10)
}

// Kind is one of the standard's two representations of time.
type Kind uint8

// The kinds of time.
const (
	IntegerTime Kind = iota
	FloatTime
)

// String is the standard's name for k.
func (k Kind) String() string { return [...]string{"HLAinteger64Time", "HLAfloat64Time"}[k] }

// KindNamed is the inverse of [Kind.String].
func KindNamed(name string) (Kind, bool) {
	if name == FloatTime.String() {
		return FloatTime, true
	}
	return IntegerTime, name == IntegerTime.String()
}

// Initial is time zero.
func (k Kind) Initial() Time { return Time(k) << 63 }

// Final is the latest time.
func (k Kind) Final() Time {
	if k == FloatTime {
		return Float(math.MaxFloat64)
	}
	return math.MaxInt64
}

// Holds reports whether t is a valid time of this kind.
func (k Kind) Holds(t Time) bool { return t >= k.Initial() && t <= k.Final() }

// FromBits is the inverse of [Time.Bits]. It gives [Never] for what is not a valid time.
func (k Kind) FromBits(bits uint64) Time {
	if k == FloatTime {
		return Float(math.Float64frombits(bits))
	}
	if bits > math.MaxInt64 {
		return Never
	}
	return Time(bits)
}

// FromDuration is the inverse of [Time.Duration]. It gives [Never] for a negative d.
func (k Kind) FromDuration(d time.Duration) Time {
	if k == FloatTime {
		return Float(d.Seconds())
	}
	return k.FromBits(uint64(d))
}
