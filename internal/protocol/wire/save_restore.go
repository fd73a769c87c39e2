package wire

import (
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// The callbacks that a federate must answer for a save or restore to proceed.
const (
	InitiateSave         Number = 10
	InitiateSaveWithTime Number = 11
	InitiateRestore      Number = 18
)

// The callbacks that end a save or restore before every federate has reported.
const (
	notSaved    Number = 13
	notRestored Number = 20
)

// EncodeTimeState encodes s.
func EncodeTimeState(s timesync.State) *pb.TimeState {
	return &pb.TimeState{
		Now: uint64(s.Now), Lookahead: uint64(s.Lookahead), Requested: uint64(s.Requested), Floor: uint64(s.Floor),
		Limit: uint64(s.Limit), Reached: uint64(s.Reached), Horizon: uint64(s.Horizon), Mode: uint32(s.Mode),
		Regulating: s.Regulating, Advancing: s.Advancing, Constrained: s.Constrained, Constraining: s.Constraining,
	}
}

// DecodeTimeState is the inverse of [EncodeTimeState].
func DecodeTimeState(s *pb.TimeState) timesync.State {
	if s == nil {
		return timesync.State{}
	}
	return timesync.State{
		Now: timesync.Time(s.Now), Lookahead: timesync.Time(s.Lookahead), Requested: timesync.Time(s.Requested), Floor: timesync.Time(s.Floor),
		Limit: timesync.Time(s.Limit), Reached: timesync.Time(s.Reached), Horizon: timesync.Time(s.Horizon), Mode: timesync.Mode(s.Mode),
		Regulating: s.Regulating, Advancing: s.Advancing, Constrained: s.Constrained, Constraining: s.Constraining,
	}
}
