package replay

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/timesync"
)

// reorderBuffer accepts a federate's messages in delivery order, and returns them in send order.
// The two orders differ little, so only a few pages are in memory at once.
type reorderBuffer struct {
	store *pageStore
	pages []page
}

type page struct {
	extent
	pending          []byte // the page's messages, until the page is full and written
	minSerial        uint64 // the lowest serial
	earliestDeadline timesync.Time
}

// scheduledMessage is a message with its send time: its timestamp, or the earliest deadline of any later message if that is smaller.
type scheduledMessage struct {
	recordfile.Record
	sendTime timesync.Time
}

// add appends r, and returns the change in memory use in bytes.
func (o *reorderBuffer) add(r *recordfile.Record) (addedBytes int, err error) {
	if len(o.pages) == 0 || o.pages[len(o.pages)-1].pending == nil {
		o.pages, addedBytes = append(o.pages, page{minSerial: r.Serial, earliestDeadline: timesync.Never}), entryOverhead
	}
	p := &o.pages[len(o.pages)-1]
	addedBytes -= len(p.pending)
	p.pending, p.minSerial, p.earliestDeadline = o.store.packRecord(p.pending, r), min(p.minSerial, r.Serial), min(p.earliestDeadline, getSendDeadline(r.Flags, r.Time))
	if len(p.pending) >= o.store.pageBytes {
		p.extent, err = o.store.writePage(p.pending)
		p.pending = nil
	}
	return addedBytes + len(p.pending), err
}

// getSendDeadline is the time by which a message must be sent.
func getSendDeadline(flags recordfile.Flags, t timesync.Time) timesync.Time {
	if flags.Has(recordfile.SentInOrder) {
		return t
	}
	return timesync.Never
}

// sortPages sorts the pages by minSerial, and lowers each earliestDeadline to the minimum over the following pages.
func (o *reorderBuffer) sortPages() {
	slices.SortFunc(o.pages, func(a, b page) int { return cmp.Compare(a.minSerial, b.minSerial) })
	for i := len(o.pages) - 2; i >= 0; i-- {
		o.pages[i].earliestDeadline = min(o.pages[i].earliestDeadline, o.pages[i+1].earliestDeadline)
	}
}

// iterateMessages yields the messages in send order. Each is valid only until the next iteration.
func (o *reorderBuffer) iterateMessages() iter.Seq2[*scheduledMessage, error] {
	return func(yield func(*scheduledMessage, error) bool) {
		var m scheduledMessage
		for pageMerger := (merger{store: o.store, unread: o.pages}); len(pageMerger.unread) > 0; {
			if err := pageMerger.fillBuffer(); err != nil {
				yield(nil, err)
				return
			}
			for i, sendTime := range pageMerger.computeSendTimes() {
				o.store.unpackRecord(pageMerger.buffered[i], &m.Record)
				m.sendTime = sendTime
				if !yield(&m, nil) {
					return
				}
			}
		}
	}
}

// merger holds the sorted messages of the pages read so far. The first readyCount of them precede all unread messages.
type merger struct {
	store      *pageStore
	unread     []page
	buffered   []packedRecord
	readyCount int
}

// fillBuffer reads at least as many bytes as remain buffered, so that sorting stays cheap however the pages overlap.
func (m *merger) fillBuffer() error {
	m.buffered = slices.Delete(m.buffered, 0, m.readyCount)
	bytes := sumBytes(m.buffered)
	for targetBytes := 2 * bytes; len(m.unread) > 0 && bytes <= targetBytes; {
		before := len(m.buffered)
		if err := m.readPage(); err != nil {
			return err
		}
		bytes += sumBytes(m.buffered[before:])
		if bytes > maxMemoryBytes {
			return errLimitExceeded
		}
	}
	slices.SortFunc(m.buffered, func(a, b packedRecord) int { return cmp.Compare(a.serial, b.serial) })
	m.readyCount = len(m.buffered)
	if len(m.unread) > 0 {
		m.readyCount, _ = slices.BinarySearchFunc(m.buffered, m.unread[0].minSerial, func(p packedRecord, serial uint64) int { return cmp.Compare(p.serial, serial) })
	}
	return nil
}

func sumBytes(messages []packedRecord) (bytes int) {
	for _, m := range messages {
		bytes += len(m.rest) + entryOverhead
	}
	return bytes
}

func (m *merger) readPage() (err error) {
	p := m.unread[0]
	m.unread = m.unread[1:]
	if p.pending == nil {
		p.pending, err = m.store.readPage(p.extent)
	}
	for f := fieldReader(p.pending); len(f) > 0; {
		if message := f.readRecord(); !m.store.retracted.Has(message.serial) {
			m.buffered = append(m.buffered, message)
		}
	}
	return err
}

// computeSendTimes returns the send times of the ready messages.
func (m *merger) computeSendTimes() []timesync.Time {
	sendTimes, latest := make([]timesync.Time, len(m.buffered)), timesync.Never
	if len(m.unread) > 0 {
		latest = m.unread[0].earliestDeadline
	}
	for i, message := range slices.Backward(m.buffered) {
		sendTimes[i], latest = min(latest, message.time), min(latest, getSendDeadline(message.Flags, message.time))
	}
	return sendTimes[:m.readyCount]
}
