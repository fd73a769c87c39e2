package recordfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rtid/rtid/timesync"
)

// Comparison is the outcome of [Diff].
type Comparison struct {
	Equal bool `json:"equal"`
	// Messages counts the deliveries of each recording.
	Messages [2]uint64   `json:"messages"`
	First    *Difference `json:"first,omitempty"`
}

// Difference is the first delivery to one receiver at which two recordings diverge.
type Difference struct {
	Receiver string `json:"receiver"`
	// Number is the index among the receiver's deliveries, from 1.
	Number uint64 `json:"number"`
	// A or B is nil if the receiver got no more in that recording.
	A *Line `json:"a"`
	B *Line `json:"b"`
	// Time is the earlier of the two deliveries' times.
	Time timesync.Time `json:"-"`
}

// FormatLine describes one side of a [Difference].
func FormatLine(line *Line) string {
	if line == nil {
		return "no more"
	}
	return line.String()
}

// Diff compares what the digest covers: each receiver's deliveries in order, however they interleave with those of others.
// Diff reports a truncated recording through warn, and compares its readable part, which differs from any longer recording.
func Diff(ctx context.Context, a, b string, warn func(error)) (Comparison, error) {
	m := matcher{receivers: map[string]*receiverState{}}
	if err := m.compareFiles(ctx, [2]string{a, b}, warn); err != nil {
		return Comparison{}, err
	}
	divergences := m.findDivergences()
	if len(divergences) == 0 {
		return Comparison{Equal: true, Messages: m.counts}, nil
	}
	for side, path := range []string{a, b} {
		if err := loadDivergentRecords(divergences, side, path); err != nil {
			return Comparison{}, err
		}
	}
	first := slices.MinFunc(slices.Collect(maps.Values(divergences)), func(p, q *Difference) int {
		return cmp.Or(cmp.Compare(p.Time, q.Time), cmp.Compare(p.Receiver, q.Receiver))
	})
	return Comparison{Messages: m.counts, First: first}, nil
}

// matcher reads two recordings in lockstep, and keeps only the hashes of deliveries that the other has not matched yet.
type matcher struct {
	receivers map[string]*receiverState
	counts    [2]uint64
	scratch   []byte
}

// receiverState is the progress of the comparison for one receiver.
type receiverState struct {
	matchedCount uint64
	unmatched    [2][]uint64
	diverged     bool
}

func (m *matcher) compareFiles(ctx context.Context, paths [2]string, warn func(error)) error {
	var readers [2]*Reader
	for side, path := range paths {
		r, err := Open(path)
		if err != nil {
			return err
		}
		defer r.Close()
		readers[side] = r
	}
	for more := [2]bool{true, true}; (more[0] || more[1]) && ctx.Err() == nil; {
		for side, r := range readers {
			more[side] = r.Next()
			if more[side] && r.record.IsInDigest() {
				m.addRecord(side, &r.record, more[1-side])
			}
		}
	}
	return cmp.Or(ctx.Err(), IgnoreTruncation(readers[0].Err(), warn), IgnoreTruncation(readers[1].Err(), warn))
}

func (m *matcher) addRecord(side int, r *Record, otherHasMore bool) {
	t := m.receivers[r.Receiver]
	m.counts[side]++
	if t == nil {
		t = &receiverState{}
		m.receivers[r.Receiver] = t
	}
	switch other := t.unmatched[1-side]; {
	case t.diverged:
	case len(other) == 0 && otherHasMore:
		t.unmatched[side] = append(t.unmatched[side], m.hashRecord(r))
	case len(other) > 0 && other[0] == m.hashRecord(r):
		t.unmatched[1-side], t.matchedCount = other[1:], t.matchedCount+1
	default:
		*t = receiverState{matchedCount: t.matchedCount, diverged: true}
	}
}

func (m *matcher) hashRecord(r *Record) uint64 {
	b := m.scratch[:0]
	b = append(b, byte(r.Kind), byte(r.Flags&Timed))
	if r.Has(Timed) {
		b = binary.AppendUvarint(b, uint64(r.Time))
	}
	b = appendStrings(binary.AppendUvarint(b, r.Object.Key), r.Object.Class, r.Sender, r.Class)
	b = protowire.AppendBytes(b, r.Tag)
	for _, v := range r.Values {
		b = protowire.AppendBytes(protowire.AppendString(b, v.Name), v.Bytes)
	}
	m.scratch = b
	return xxhash.Sum64(b)
}

func (m *matcher) findDivergences() map[string]*Difference {
	divergences := map[string]*Difference{}
	for receiver, t := range m.receivers {
		if t.diverged || len(t.unmatched[0])+len(t.unmatched[1]) > 0 {
			divergences[receiver] = &Difference{Receiver: receiver, Number: t.matchedCount + 1, Time: timesync.Never}
		}
	}
	return divergences
}

// loadDivergentRecords reads a recording again, to get the deliveries at which it diverges from the other.
func loadDivergentRecords(divergences map[string]*Difference, side int, path string) error {
	reader, err := Open(path)
	if err != nil {
		return err
	}
	defer reader.Close()
	counts := map[string]uint64{}
	for r := range reader.Records() {
		if d := divergences[r.Receiver]; d != nil && r.IsInDigest() {
			counts[r.Receiver]++
			if counts[r.Receiver] == d.Number {
				*[2]**Line{&d.A, &d.B}[side], d.Time = r.Line(), min(d.Time, r.Time)
			}
		}
	}
	return IgnoreTruncation(reader.Err(), func(error) {})
}
