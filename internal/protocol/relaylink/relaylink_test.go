package relaylink

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func makeEvent(label uint64, size int) []byte {
	body := append(binary.AppendUvarint(nil, label), make([]byte, size)...)
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), body)
}

type codecPair struct {
	*testing.T
	packer   Packer
	unpacker Unpacker
}

func (p *codecPair) roundTrip(cursor *Cursor, events []byte) int {
	p.Helper()
	body := p.packer.Pack(nil, cursor, events)
	if got, err := p.unpacker.Unpack(nil, body); err != nil || !bytes.Equal(got, events) {
		p.Fatalf("%d bytes were unpacked as %d different bytes: %v", len(events), len(got), err)
	}
	return len(body)
}

func TestPackUnpackRoundTrip(t *testing.T) {
	for seed := range uint64(10) {
		random, p := rand.New(rand.NewPCG(seed, 1)), &codecPair{T: t}
		cursors := []*Cursor{{Channel: 1}, {Channel: 2}, {Channel: 3}}
		for range 500 {
			var events []byte
			first := random.Uint64N(300)
			for i := range random.Uint64N(12) {
				label := first + i*random.Uint64N(3)
				events = append(events, makeEvent(label, int(label%7*label%5)*3000)...)
			}
			p.roundTrip(cursors[random.IntN(len(cursors))], events)
		}
		if p.packer.start == 0 || p.packer.start != p.unpacker.start {
			t.Fatalf("the histories start at %d and %d", p.packer.start, p.unpacker.start)
		}
	}
}

func TestRepeatedBatchPacksToReferences(t *testing.T) {
	for name, next := range map[string]func(i uint64) []byte{
		"distinct":          func(i uint64) []byte { return makeEvent(i, 64) },
		"identical":         func(uint64) []byte { return makeEvent(0, 64) },
		"above the history": func(i uint64) []byte { return makeEvent(i, 2*HistoryBytes) },
	} {
		p, cursors, label := &codecPair{T: t}, []*Cursor{{Channel: 1}, {Channel: 2}, {Channel: 3}}, uint64(0)
		for range 5 {
			var events []byte
			for ; len(events) < 50_000; label++ {
				events = append(events, next(label)...)
			}
			p.roundTrip(cursors[0], events)
			for _, cursor := range cursors[1:] {
				if packedSize := p.roundTrip(cursor, events); packedSize > 20 {
					t.Fatalf("%s: a later subscriber cost %d bytes", name, packedSize)
				}
			}
		}
	}
}

func TestUnpackRejectsMalformedBodies(t *testing.T) {
	for _, body := range [][]byte{{0x80}, {8, 1}, {3}, {3, 9}, {3, 0}} {
		if _, err := new(Unpacker).Unpack(nil, body); err == nil {
			t.Errorf("malformed body %x was accepted", body)
		}
	}
}

func TestPartialFrameIsNotParsed(t *testing.T) {
	expected := Frame{Calls, 300, slices.Repeat([]byte{7}, 200)}
	stream := expected.Append(nil)
	for n := range stream {
		if _, size, err := ParseFrame(stream[:n]); size != 0 || err != nil {
			t.Fatalf("%d of %d bytes returned size %d, %v", n, len(stream), size, err)
		}
	}
	if got, size, _ := ParseFrame(append(stream, 1)); size != len(stream) || !reflect.DeepEqual(got, expected) {
		t.Fatalf("got %v in %d bytes", got, size)
	}
}
