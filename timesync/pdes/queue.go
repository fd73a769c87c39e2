package pdes

// calendarQueue holds a worker's pending events. Most are stored unsorted in a ring of equal-width buckets, and a bucket is
// sorted when it becomes current. Heaps hold the few events before or beyond the ring, so that no delay distribution costs
// more than O(log n).
type calendarQueue[M any] struct {
	len             int
	sorted          []event[M] // the current bucket, in order
	next            int
	nearHeap        heap[M] // events no later than the current bucket
	farHeap         heap[M]
	firstInNearHeap bool // the first event is in nearHeap

	insertBuffer insertBuffer[M]
	buckets      []bucket[M]
	bucketScale
	freeChunks *chunk[M]
	scratch    []uint32
	tieSorter  tieSorter[M]

	// The queue is resized once wastedSteps amortizes the cost of resizing.
	targetBucketLen, usefulSteps, wastedSteps int
	onOpen                                    func([]event[M])
}

// bucketScale maps times to bucket numbers, which start from 1 at origin.
type bucketScale struct {
	origin, scale float64
	currentBucket int
}

const chunkLen = 32

type chunk[M any] struct {
	events [chunkLen]event[M]
	next   *chunk[M]
}

// bucket is a list of chunks, of which only the first may have free capacity.
type bucket[M any] struct {
	first *chunk[M]
	len   int
}

// heapCost is how many wasted steps an event in a heap counts for.
const heapCost = 2

func (q *calendarQueue[M]) push(e *event[M]) {
	if len(q.insertBuffer.events) == insertBufferLen {
		q.flushInsertBuffer()
	}
	q.len++
	q.insertEvent(e, q.getBucketOffset(e.time))
}

// getBucketOffset returns the distance, in buckets, from the start of the current bucket to time.
func (r *bucketScale) getBucketOffset(time float64) float64 {
	// Only the last step depends on the current bucket, and that step is exact.
	return float64((time-r.origin)*r.scale) + 1 - float64(r.currentBucket)
}

// insertEvent stores an event, which q.len already counts, in its bucket or heap.
func (q *calendarQueue[M]) insertEvent(e *event[M], bucketOffset float64) {
	if bucketOffset >= 1 && bucketOffset < float64(len(q.buckets)) {
		*q.appendSlot(&q.buckets[(q.currentBucket+int(bucketOffset))&(len(q.buckets)-1)]) = *e
		return
	}
	q.usefulSteps, q.wastedSteps = q.usefulSteps+1, q.wastedSteps+heapCost
	switch {
	case bucketOffset >= 1:
		q.farHeap.push(e)
	case q.next > 0 && len(q.sorted)-q.next <= maxShiftCount && len(q.nearHeap) == 0 && !q.needsResizeCheck():
		q.insertSorted(e)
	default:
		q.nearHeap.push(e)
	}
}

// maxShiftCount is the maximum number of events in the current bucket for which shifting is faster than merging with a heap.
const maxShiftCount = 64

// insertSorted inserts e into the current bucket, by shifting the earlier events into the slot of a popped event.
func (q *calendarQueue[M]) insertSorted(e *event[M]) {
	q.next--
	sorted, i := q.sorted[q.next:], 0
	for ; i+1 < len(sorted) && sorted[i+1].isBefore(&e.eventKey); i++ {
		sorted[i] = sorted[i+1]
	}
	sorted[i] = *e
}

// appendSlot extends b by one event, and returns the event for the caller to fill.
func (q *calendarQueue[M]) appendSlot(b *bucket[M]) *event[M] {
	i := uint(b.len) % chunkLen
	b.len++
	if i == 0 {
		c := q.freeChunks
		if c == nil {
			c = new(chunk[M])
		}
		q.freeChunks, c.next, b.first = c.next, b.first, c
	}
	return &b.first.events[i]
}

// peek returns the earliest event, or nil. It is valid until the queue changes.
func (q *calendarQueue[M]) peek() *event[M] {
	if q.next == len(q.sorted) {
		q.refill()
		if q.len == 0 {
			return nil
		}
	}
	q.firstInNearHeap = len(q.nearHeap) > 0 && (q.next == len(q.sorted) || q.nearHeap[0].isBefore(&q.sorted[q.next].eventKey))
	if q.firstInNearHeap {
		return &q.nearHeap[0]
	}
	return &q.sorted[q.next]
}

// peekSorted is the fast path of peek. It returns nil unless the first event is clearly in the current bucket.
func (q *calendarQueue[M]) peekSorted() *event[M] {
	if q.next == len(q.sorted) || len(q.nearHeap) > 0 && q.nearHeap[0].time <= q.sorted[q.next].time {
		return nil
	}
	q.firstInNearHeap = false
	return &q.sorted[q.next]
}

// pop removes the event that peek or peekSorted has just returned.
func (q *calendarQueue[M]) pop() {
	q.len--
	if q.firstInNearHeap {
		q.nearHeap.pop()
	} else {
		q.next++
	}
}

func (q *calendarQueue[M]) refill() {
	q.flushInsertBuffer()
	for q.len > 0 {
		if q.needsResizeCheck() {
			q.resizeIfWasteful()
		}
		if q.next < len(q.sorted) || len(q.nearHeap) > 0 {
			return
		}
		q.openNextBucket()
		q.insertBuffer.minTime = q.getTimeAfterCurrentBucket()
	}
}

// needsResizeCheck takes effect once the current bucket is empty.
func (q *calendarQueue[M]) needsResizeCheck() bool { return q.wastedSteps > 1024+q.len }

// resizeIfWasteful rebuilds the queue if wasted steps are a large fraction of the recent work.
func (q *calendarQueue[M]) resizeIfWasteful() {
	if 2*q.wastedSteps > q.usefulSteps && (q.usefulSteps > q.len || q.wastedSteps > 8*q.len) {
		q.rebuild(nil)
	} else if q.usefulSteps > q.len {
		q.usefulSteps, q.wastedSteps = 0, 0
	}
}

func (q *calendarQueue[M]) openNextBucket() {
	if q.len == len(q.farHeap) {
		q.origin, q.currentBucket = q.farHeap[0].time, 0
	}
	q.currentBucket++
	q.wastedSteps++
	b := &q.buckets[q.currentBucket&(len(q.buckets)-1)]
	for len(q.farHeap) > 0 && q.getBucketOffset(q.farHeap[0].time) < float64(len(q.buckets)) {
		e := q.farHeap[0]
		q.farHeap.pop()
		q.len--
		q.push(&e)
	}
	q.usefulSteps += b.len
	if b.len > 0 {
		q.sortBucket(b)
		q.releaseChunks(b)
		q.onOpen(q.sorted)
	}
	if len(q.sorted)-q.next > 8*q.targetBucketLen {
		q.wastedSteps += len(q.sorted)
	}
}

func (q *calendarQueue[M]) releaseChunks(b *bucket[M]) {
	last := b.first
	for last.next != nil {
		last = last.next
	}
	last.next, q.freeChunks = q.freeChunks, b.first
	*b = bucket[M]{}
}

// listEventSlices returns the slices that hold all the events, without copying, in unspecified order.
func (q *calendarQueue[M]) listEventSlices() [][]event[M] {
	all := q.listUnbucketedSlices()
	for i := range q.buckets {
		for c := q.buckets[i].first; c != nil; c = c.next {
			all = append(all, q.buckets[i].getEvents(c))
		}
	}
	return all
}

// listUnbucketedSlices returns the slices of the events that are not in the bucket ring.
func (q *calendarQueue[M]) listUnbucketedSlices() [][]event[M] {
	return [][]event[M]{q.nearHeap, q.farHeap, q.sorted[q.next:], q.insertBuffer.events}
}

// getEvents returns the used part of c, which is one of b's chunks.
func (b *bucket[M]) getEvents(c *chunk[M]) []event[M] {
	if c == b.first {
		return c.events[:(b.len-1)%chunkLen+1]
	}
	return c.events[:]
}
