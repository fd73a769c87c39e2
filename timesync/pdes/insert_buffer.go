package pdes

const insertBufferLen = 64

// insertBuffer holds the latest sends until the next bucket is opened. A handler's store to a bucket would depend on the
// computed delay, and stall the next event. The address of the buffer's next slot is known in advance.
type insertBuffer[M any] struct {
	events  []event[M]
	minTime float64 // an earlier event could be due before the buffer is flushed
}

// reserveSlot returns a slot for the caller to fill with an event, or nil if the caller must use push.
func (q *calendarQueue[M]) reserveSlot(time float64) *event[M] {
	t, n := &q.insertBuffer, len(q.insertBuffer.events)
	if n == cap(t.events) || time < t.minTime {
		return nil
	}
	q.len++
	t.events = t.events[:n+1]
	return &t.events[n]
}

// flushInsertBuffer computes all bucket offsets first, so that the CPU can overlap those computations.
func (q *calendarQueue[M]) flushInsertBuffer() {
	events, buckets, scale := q.insertBuffer.events, q.buckets, q.bucketScale
	if len(events) == 0 {
		return
	}
	var offsets [insertBufferLen]int32 // zero beyond the ring
	for i := range events {
		if bucketOffset := scale.getBucketOffset(events[i].time); bucketOffset < float64(len(buckets)) {
			offsets[i] = int32(bucketOffset)
		}
	}
	for i := range events {
		if offsets[i] == 0 {
			q.insertEvent(&events[i], infinity)
			continue
		}
		*q.appendSlot(&buckets[(scale.currentBucket+int(offsets[i]))&(len(buckets)-1)]) = events[i]
	}
	q.insertBuffer.events = events[:0]
}

// getTimeAfterCurrentBucket returns a time just after the current bucket, or infinity if rounding prevents that.
func (r *bucketScale) getTimeAfterCurrentBucket() float64 {
	if time := r.origin + (float64(r.currentBucket)+0.001)/r.scale; r.getBucketOffset(time) >= 1 {
		return time
	}
	return infinity
}
