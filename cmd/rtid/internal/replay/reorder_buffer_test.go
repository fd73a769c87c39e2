package replay

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/timesync"
)

func newFilledBuffer(s *pageStore, records []recordfile.Record) (*reorderBuffer, error) {
	o := &reorderBuffer{store: s}
	for i := range records {
		if _, err := o.add(&records[i]); err != nil {
			return nil, err
		}
	}
	o.sortPages()
	return o, nil
}

func computeReferenceSendTime(from []recordfile.Record) timesync.Time {
	sendTime := from[0].Time
	for _, r := range from {
		if r.Has(recordfile.SentInOrder) {
			sendTime = min(sendTime, r.Time)
		}
	}
	return sendTime
}

func TestReorderBufferRestoresSendOrderAndTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.SliceOfN(rapid.Make[recordfile.Record](), 0, 30).Draw(t, "sent")
		for i := range sent {
			sent[i].Kind, sent[i].Serial = sent[i].Kind%(recordfile.Deletion+1), uint64(i)
		}
		s := newPageStore(rapid.IntRange(1, 2000).Draw(t, "page"))
		defer s.close()
		o, err := newFilledBuffer(s, rapid.Permutation(sent).Draw(t, "delivered"))
		if err != nil {
			t.Fatal(err)
		}
		for got, err := range o.iterateMessages() {
			if expected := (scheduledMessage{sent[0], computeReferenceSendTime(sent)}); err != nil || fmt.Sprint(*got) != fmt.Sprint(expected) {
				t.Fatalf("got %v, %v; expected %v", got, err, expected)
			}
			sent = sent[1:]
		}
		if len(sent) > 0 {
			t.Fatalf("%d are missing", len(sent))
		}
	})
}

func newNumberedRecords(count int) []recordfile.Record {
	records := make([]recordfile.Record, count)
	for i := range records {
		records[i].Serial = uint64(i)
	}
	return records
}

func TestRetractedMessagesAreOmittedFromEveryPage(t *testing.T) {
	s := newPageStore(30)
	defer s.close()
	o, _ := newFilledBuffer(s, newNumberedRecords(10))
	for _, serial := range []uint64{0, 1, 2, 3, 5, 9} {
		s.retracted.Add(serial)
	}
	var got []uint64
	for m, err := range o.iterateMessages() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, m.Serial)
	}
	if expected := []uint64{4, 6, 7, 8}; !slices.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestBufferStaysSmallWhenFirstMessageIsDeliveredLast(t *testing.T) {
	s, records := newPageStore(1000), newNumberedRecords(20000)
	defer s.close()
	o, _ := newFilledBuffer(s, append(records[1:], records[0]))
	for m := (merger{store: s, unread: o.pages}); len(m.unread) > 0; {
		if err := m.fillBuffer(); err != nil || len(m.buffered) > 300 {
			t.Fatalf("%d messages are held: %v", len(m.buffered), err)
		}
	}
}

func TestTemporaryFileIsNamedInErrorsAndRemoved(t *testing.T) {
	dir, s := filepath.Join(t.TempDir(), "later"), newPageStore(1)
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, dir)
	}
	if _, err := newFilledBuffer(s, newNumberedRecords(1)); err == nil || !strings.Contains(err.Error(), "temporary folder") || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
	_ = os.Mkdir(dir, 0o700)
	_, err := newFilledBuffer(s, newNumberedRecords(1))
	s.close()
	if remaining, _ := os.ReadDir(dir); err != nil || len(remaining) > 0 {
		t.Errorf("got %v, and left %v", err, remaining)
	}
}
