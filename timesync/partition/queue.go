package partition

import "math"

// gainQueue is a binary heap of vertices by gain. Equal gains are in LIFO order, which keeps a search local. Entries are not
// updated, so the caller of pop must check that the gain is still current.
type gainQueue struct {
	entries []entry
	serial  uint32
}

type entry struct {
	key    int64
	vertex int32
}

func (q *gainQueue) clear() { q.entries, q.serial = q.entries[:0], 0 }

func (q *gainQueue) isEmpty() bool { return len(q.entries) == 0 }

func (q *gainQueue) push(v, gain int32) {
	q.serial++
	q.entries = append(q.entries, entry{})
	q.siftUp(len(q.entries)-1, entry{int64(gain)<<32 | int64(q.serial), v})
}

func (q *gainQueue) siftUp(i int, e entry) {
	for ; i > 0 && q.entries[(i-1)/2].key < e.key; i = (i - 1) / 2 {
		q.entries[i] = q.entries[(i-1)/2]
	}
	q.entries[i] = e
}

func (q *gainQueue) pop() (v, gain int32) {
	h, last, hole := q.entries, len(q.entries)-1, 0
	top := h[0]
	for child := 1; child < last; child = 2*hole + 1 {
		if h[child+1].key > h[child].key {
			child++
		}
		h[hole], hole = h[child], child
	}
	q.siftUp(hole, h[last])
	q.entries = h[:last]
	return top.vertex, int32(top.key >> 32)
}

// convertToGain maps non-negative numbers to gains in the same order.
func convertToGain(x float64) int32 { return int32(math.Float32bits(float32(x))) }
