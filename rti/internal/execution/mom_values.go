package execution

import (
	"encoding/binary"

	"github.com/rtid/rtid/internal/protocol/hlacodec"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// namedValues are encoded attributes or parameters, by name.
type namedValues map[string][]byte

// toWireValues returns the values of the given fields, in field order. It omits a value that would exceed wire.MaxPayloadBytes.
func (v namedValues) toWireValues(fields []*fom.Member) (list wire.Values) {
	for _, field := range fields {
		if value, ok := v[field.Name]; ok && len(list)+len(value) < wire.MaxPayloadBytes {
			list = list.Append(wire.Value{Handle: uint32(field.Handle), Bytes: value})
		}
	}
	return list
}

func encodeCount[N ~int | ~int32 | ~int64 | ~uint32 | ~uint64](n N) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(min(uint64(n), 1<<31-1)))
}

// encodeBool encodes an HLAboolean or an HLAswitch.
func encodeBool(on bool) []byte {
	var w hlacodec.Writer
	w.Bool(on)
	return w.Bytes
}

func encodeText(text string) []byte {
	var w hlacodec.Writer
	w.Unicode(text)
	return w.Bytes
}

func encodeBytes(data []byte) []byte { return append(encodeCount(len(data)), data...) }

func encodeHandle[H ~uint32](h H) []byte { return encodeBytes(wire.EncodeHandle(h).Data) }

// encodeTime returns an empty array for an undefined time.
func encodeTime(t timesync.Time) []byte {
	if t == timesync.Never {
		return encodeBytes(nil)
	}
	return encodeBytes(wire.EncodeTime(t).Data)
}

// encodeRecord relies on all the MOM's fields having a boundary of four bytes.
func encodeRecord(fields ...[]byte) []byte {
	var w hlacodec.Writer
	for _, field := range fields {
		w.Align(4)
		w.Bytes = append(w.Bytes, field...)
	}
	return w.Bytes
}

func encodeList[T any](items []T, encode func(T) []byte) []byte {
	fields := [][]byte{encodeCount(len(items))}
	for _, item := range items {
		fields = append(fields, encode(item))
	}
	return encodeRecord(fields...)
}

func encodeHandles(handles []fom.Handle) []byte { return encodeList(handles, encodeHandle) }

// The editions number two enumerations from different starts, and 2010 gives a transportation by its name.

func (x *Execution) getFirstResignAction() uint32 { return x.selectByEdition(1, 0) }

func (x *Execution) getFirstOrder() uint32 { return x.selectByEdition(0, 1) }

func (x *Execution) selectByEdition(in2010, in2025 uint32) uint32 {
	if x.model.Is2025() {
		return in2025
	}
	return in2010
}

func (x *Execution) encodeTransportation(bestEffort bool) []byte {
	if x.model.Is2025() {
		return encodeHandle(wire.GetTransportationHandle(bestEffort))
	}
	return encodeText(transportationNames[wire.GetTransportationHandle(bestEffort)])
}
