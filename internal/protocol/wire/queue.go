package wire

// maxRetainedBytes is the maximum capacity that an empty queue keeps for reuse.
const maxRetainedBytes = 8 << 20

// ResetBuffer returns b with length 0, or nil if its capacity exceeds maxRetainedBytes.
func ResetBuffer(b []byte) []byte {
	if cap(b) > maxRetainedBytes {
		return nil
	}
	return b[:0]
}

// Queue is a FIFO of bytes. Append to Bytes, and consume with Drop.
type Queue struct {
	Bytes []byte
	start int
}

// Len is the number of bytes not yet dropped.
func (q *Queue) Len() int { return len(q.Bytes) - q.start }

// Pending returns the bytes not yet dropped. They do not move until Compact.
func (q *Queue) Pending() []byte { return q.Bytes[q.start:] }

// Drop discards the first n pending bytes.
func (q *Queue) Drop(n int) { q.start += n }

// Remove deletes n pending bytes at offset. The bytes before offset do not move.
func (q *Queue) Remove(offset, n int) {
	if offset == 0 {
		q.Drop(n)
		return
	}
	position := q.start + offset
	q.Bytes = append(q.Bytes[:position], q.Bytes[position+n:]...)
}

// Compact reclaims the space of dropped bytes, if that copies no more than it frees.
func (q *Queue) Compact() {
	switch {
	case q.Len() == 0 && cap(q.Bytes) > maxRetainedBytes:
		*q = Queue{}
	case q.Len() <= q.start:
		q.Bytes, q.start = q.Bytes[:copy(q.Bytes, q.Pending())], 0
	}
}

// Reserve returns n bytes of spare capacity, for Extend to add once they are filled.
// If it has to reallocate, it leaves the old array unchanged.
func (q *Queue) Reserve(n int) []byte {
	if cap(q.Bytes)-len(q.Bytes) < n {
		q.Bytes, q.start = append(make([]byte, 0, q.Len()+max(2*n, q.Len()/2)), q.Pending()...), 0
	}
	return q.Bytes[len(q.Bytes) : len(q.Bytes)+n]
}

// Extend adds the first n of the reserved bytes.
func (q *Queue) Extend(n int) { q.Bytes = q.Bytes[:len(q.Bytes)+n] }
