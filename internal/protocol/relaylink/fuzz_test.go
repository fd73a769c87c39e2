package relaylink

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"testing"

	"github.com/rtid/rtid/internal/protocol/wire"
)

func FuzzFrameRoundTrip(f *testing.F) {
	item := wire.AppendItem(nil, []byte("event"))
	f.Add(Frame{Events, 300, nil}.Append(Frame{Events, 1, item}.Append(nil)))
	f.Add(datagramItem{item, []Address{{1, 2}, {300, 0}}}.encodeFrames())
	f.Add([]byte("\x05\x01\xff\xff\xff\xff\x0f"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		ForEachItem(stream, func(_ Address, item []byte) {
			if _, size, _ := wire.NextItem(item); size != len(item) || size == 0 {
				t.Errorf("ForEachItem visited %x, which is not one item", item)
			}
		})
		frame, size, _ := ParseFrame(stream)
		if size == 0 {
			return
		}
		if _, partialSize, err := ParseFrame(stream[:size-1]); partialSize != 0 || err != nil {
			t.Errorf("a partial frame returned size %d and %v", partialSize, err)
		}
		if reparsed, _, err := ParseFrame(frame.Append(nil)); err != nil || !reflect.DeepEqual(reparsed, frame) || frame.Kind > Close {
			t.Errorf("%v became %v, %v", frame, reparsed, err)
		}
	})
}

// unpackNaive never trims its history, and so is equivalent to an Unpacker with a short history.
func unpackNaive(history, body []byte) (events []byte, valid bool) {
	for rest := bytes.NewBuffer(body); rest.Len() > 0; {
		header, err := binary.ReadUvarint(rest)
		distance := uint64(0)
		if err == nil && header&1 == 1 {
			distance, err = binary.ReadUvarint(rest)
		} else if header>>1 <= uint64(rest.Len()) {
			history, distance = append(history, rest.Next(int(header>>1))...), header>>1
		}
		if err != nil || header>>1 == 0 || distance > uint64(len(history)) || header>>1 > distance {
			return nil, false
		}
		events = append(events, history[uint64(len(history))-distance:][:header>>1]...)
	}
	return events, true
}

func FuzzUnpackMatchesNaiveImplementation(f *testing.F) {
	f.Add([]byte("\x06abc\x05\x04\x03\x09"))
	f.Add([]byte("\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		var u Unpacker
		history, _ := u.Unpack(nil, []byte("\x0cbefore"))
		body = body[:min(len(body), 4096)] // so that the output cannot exceed maxFrameBytes
		expected, valid := unpackNaive(history, body)
		if got, err := u.Unpack(nil, body); (err == nil) != valid || !bytes.Equal(got, expected) {
			t.Errorf("got %q and %v, expected %q", got, err, expected)
		}
	})
}
