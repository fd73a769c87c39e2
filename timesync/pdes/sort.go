package pdes

import (
	"math/bits"
	"slices"
)

// maxInsertionSortLen is the maximum number of events in a bin that are left to insertion sort.
const maxInsertionSortLen = 24

// sortBucket fills q.sorted from b: by a counting sort into narrow bins, and then by insertion sort.
func (q *calendarQueue[M]) sortBucket(b *bucket[M]) {
	q.sorted, q.next = slices.Grow(q.sorted[:0], b.len)[:b.len], 0
	q.scratch = slices.Grow(q.scratch[:0], 3*b.len+1)[:3*b.len+1]
	sorted, binOf, bins := q.sorted, q.scratch[:b.len], q.scratch[b.len:]
	clear(bins)
	for c, rest := b.first, binOf; c != nil; c = c.next {
		rest = findBins(b.getEvents(c), rest, q.bucketScale, float64(2*b.len))
	}
	maxCount := findBinStarts(binOf, bins)
	for c, rest := b.first, binOf; c != nil; c = c.next {
		rest = scatterEvents(b.getEvents(c), rest, bins, sorted)
	}
	if maxCount > maxInsertionSortLen {
		sortLargeBins(sorted, bins, q.tieSorter.sort)
	}
	insertionSort(sorted)
}

// The passes are not inlined, because together they would run out of registers.
//
//go:noinline
func findBins[M any](events []event[M], binOf []uint32, r bucketScale, width float64) (rest []uint32) {
	for i := range binOf[:len(events)] {
		binOf[i] = uint32(int(r.getBucketOffset(events[i].time) * width))
	}
	return binOf[len(events):]
}

//go:noinline
func findBinStarts(binOf, bins []uint32) (maxCount uint32) {
	for _, bin := range binOf {
		bins[bin]++
	}
	return computePrefixSums(bins)
}

//go:noinline
func scatterEvents[M any](events []event[M], binOf, starts []uint32, sorted []event[M]) (rest []uint32) {
	for i, bin := range binOf[:len(events)] {
		index := starts[bin]
		starts[bin] = index + 1
		sorted[index] = events[i]
	}
	return binOf[len(events):]
}

// computePrefixSums converts counts into start indexes, and returns an approximation of the maximum count.
func computePrefixSums(bins []uint32) (maxCount uint32) {
	var start uint32
	for i, count := range bins {
		bins[i], start, maxCount = start, start+count, maxCount|count
	}
	return maxCount
}

func sortLargeBins[M any](events []event[M], ends []uint32, sort func([]event[M])) {
	var start uint32
	for _, end := range ends {
		if end-start > maxInsertionSortLen {
			sort(events[start:end])
		}
		start = end
	}
}

func comparisonSort[M any](events []event[M]) {
	slices.SortFunc(events, func(a, b event[M]) int { return a.compare(&b.eventKey) })
}

// tieSorter holds the buffers for sorting simultaneous events, which dominate in a time-stepped model.
type tieSorter[M any] struct {
	events []event[M]
	bins   []uint32
}

// sort orders events by a counting sort on their receivers. The caller's insertion sort completes the order.
func (t *tieSorter[M]) sort(events []event[M]) {
	low, high := events[0].slot, events[0].slot
	for i := range events {
		if events[i].getInstant() != events[0].getInstant() {
			comparisonSort(events)
			return
		}
		low, high = min(low, events[i].slot), max(high, events[i].slot)
	}
	shift := bits.Len32((high - low) / uint32(2*len(events)))
	t.events, t.bins = append(t.events[:0], events...), append(t.bins[:0], make([]uint32, (high-low)>>shift+1)...)
	for i := range events {
		t.bins[(events[i].slot-low)>>shift]++
	}
	computePrefixSums(t.bins)
	for i := range t.events {
		index := &t.bins[(t.events[i].slot-low)>>shift]
		events[*index] = t.events[i]
		*index++
	}
	sortLargeBins(events, t.bins, comparisonSort)
}

func insertionSort[M any](events []event[M]) {
	for i := 1; i < len(events); i++ {
		if events[i].time > events[i-1].time {
			continue
		}
		e, j := events[i], i
		for ; j > 0 && e.isBefore(&events[j-1].eventKey); j-- {
			events[j] = events[j-1]
		}
		events[j] = e
	}
}
