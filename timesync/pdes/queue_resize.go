package pdes

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// A bucket should hold 1/bucketLenDivisor of the queue, so that few new events fall into the current bucket.
	bucketLenDivisor = 4
	// A bucket should hold enough events to amortize opening it, and few enough to sort in the L1 cache.
	minBucketLen, maxBucketLen = 4, 1024
	// ringSpanFactor is the capacity of the bucket ring as a multiple of the queue's length.
	ringSpanFactor = 16

	sampleSize = 256
)

func newQueue[M any](onOpen func([]event[M])) calendarQueue[M] {
	// The scale is zero until the first resize, so all events fall in one bucket.
	return calendarQueue[M]{onOpen: onOpen, buckets: make([]bucket[M], 2), insertBuffer: insertBuffer[M]{make([]event[M], 0, insertBufferLen), infinity}}
}

// rebuild resizes the queue for its current events, and removes those for which shouldDrop is true. Each chunk is reused as
// soon as it is empty, so rebuilding never doubles the memory of a long queue.
func (q *calendarQueue[M]) rebuild(shouldDrop func(*event[M]) bool) {
	unbucketed, buckets := q.listUnbucketedSlices(), slices.DeleteFunc(slices.Clone(q.buckets), func(b bucket[M]) bool { return b.len == 0 })
	q.resizeBuckets(q.listEventSlices())
	q.insertBuffer = insertBuffer[M]{q.insertBuffer.events[:0], infinity}
	q.len, q.sorted, q.next, q.nearHeap, q.farHeap = 0, q.sorted[:0], 0, nil, nil
	for _, events := range unbucketed {
		q.pushAll(events, shouldDrop)
	}
	for _, b := range buckets {
		for c, events := b.first, b.getEvents(b.first); c != nil; {
			q.pushAll(events, shouldDrop)
			c.next, q.freeChunks, c = q.freeChunks, c, c.next
			if c != nil {
				events = c.events[:]
			}
		}
	}
	q.usefulSteps, q.wastedSteps = 0, 0
}

func (q *calendarQueue[M]) pushAll(events []event[M], shouldDrop func(*event[M]) bool) {
	for i := range events {
		if shouldDrop == nil || !shouldDrop(&events[i]) {
			q.push(&events[i])
		}
	}
}

// resizeBuckets makes empty buckets, which fit the density of the earliest quarter of the events.
func (q *calendarQueue[M]) resizeBuckets(eventSlices [][]event[M]) {
	q.targetBucketLen = min(max(q.len/bucketLenDivisor, minBucketLen), maxBucketLen)
	count := 1 << bits.Len(uint(ringSpanFactor*(q.len/q.targetBucketLen+1)))
	q.buckets = slices.Grow(q.buckets[:0], count)[:count]
	clear(q.buckets)
	var sample []float64
	q.origin, sample = sampleTimes(eventSlices, q.len)
	q.currentBucket = 0
	for i := len(sample) / 4; i < len(sample); i++ {
		before := float64(q.len) * float64(i+1) / float64(len(sample))
		if scale := before / float64(q.targetBucketLen) / (sample[i] - q.origin); scale < infinity && scale > 0 {
			q.scale = scale
			return
		}
	}
	if q.scale == 0 {
		q.scale = 1
	}
}

// sampleTimes returns the earliest time of the count events, and a sorted sample of times taken at even strides.
func sampleTimes[M any](eventSlices [][]event[M], count int) (earliest float64, sample []float64) {
	earliest, sample = math.MaxFloat64, make([]float64, 0, min(count, sampleSize))
	seen, next := 0, 0
	for _, events := range eventSlices {
		for i := range events {
			earliest = min(earliest, events[i].time)
			if seen == next {
				sample = append(sample, events[i].time)
				next = len(sample) * count / cap(sample)
			}
			seen++
		}
	}
	slices.Sort(sample)
	return earliest, sample
}
