package timesync

import (
	"iter"
	"slices"
)

// maxDisplacedNodes is the maximum number of nodes that move from the tail of the FIFO to the heap for one earlier node.
const maxDisplacedNodes = 4

// Queue is a [Heap] for nodes that mostly arrive in order, as messages do. Those nodes go to a FIFO, at constant cost, and
// only the others go to a heap. The zero value is empty.
type Queue[T any] struct {
	first slot[T]
	count int
	// fifo is sorted from head on. A node removed from the middle leaves a tombstone, but the first and last slots are never tombstones.
	fifo []slot[T]
	head int
	heap Heap[T]
}

// Len is the number of nodes.
func (q *Queue[T]) Len() int { return q.count }

// First returns the earliest node and its time, or nil and [Never].
func (q *Queue[T]) First() (*Node[T], Time) {
	if q.count == 0 {
		return nil, Never
	}
	return q.first.node, q.first.time
}

// Add takes a node that is not queued, at time t.
func (q *Queue[T]) Add(n *Node[T], t Time) {
	s := slot[T]{t, n}
	q.count++
	if q.count == 1 || s.isBefore(q.first) {
		q.first = s
	}
	if len(q.fifo) > 0 && s.isBefore(q.fifo[len(q.fifo)-1]) && !q.displaceLaterNodes(s) {
		q.heap.Set(n, t)
		return
	}
	if len(q.fifo) == cap(q.fifo) && len(q.fifo) > 2*(q.count-q.heap.Len()) {
		q.compactFIFO()
	}
	q.fifo = append(q.fifo, s)
	n.position = -len(q.fifo)
}

// displaceLaterNodes moves the nodes that are later than s from the FIFO to the heap, if they are few.
func (q *Queue[T]) displaceLaterNodes(s slot[T]) bool {
	if i := len(q.fifo) - 1 - maxDisplacedNodes; i >= q.head && (q.fifo[i].isTombstone() || s.isBefore(q.fifo[i])) {
		return false
	}
	for len(q.fifo) > 0 && s.isBefore(q.fifo[len(q.fifo)-1]) {
		last := q.fifo[len(q.fifo)-1]
		q.removeFromFIFO(last.node)
		q.heap.Set(last.node, last.time)
	}
	return true
}

func (q *Queue[T]) compactFIFO() {
	q.fifo, q.head = slices.DeleteFunc(q.fifo, slot[T].isTombstone), 0
	for i, s := range q.fifo {
		s.node.position = -1 - i
	}
}

// Remove takes n out, if it is queued.
func (q *Queue[T]) Remove(n *Node[T]) {
	if !n.Queued() {
		return
	}
	q.count--
	if n.position < 0 {
		q.removeFromFIFO(n)
	} else {
		q.heap.Remove(n)
	}
	q.first.node, q.first.time = q.heap.First()
	if len(q.fifo) > 0 && (q.first.node == nil || q.fifo[q.head].isBefore(q.first)) {
		q.first = q.fifo[q.head]
	}
}

func (q *Queue[T]) removeFromFIFO(n *Node[T]) {
	q.fifo[-1-n.position].node, n.position = nil, 0
	for q.head < len(q.fifo) && q.fifo[q.head].isTombstone() {
		q.head++
	}
	if q.head == len(q.fifo) {
		q.fifo, q.head = q.fifo[:0], 0
		return
	}
	for q.fifo[len(q.fifo)-1].isTombstone() {
		q.fifo = q.fifo[:len(q.fifo)-1]
	}
}

// Values yields the value of every node, in unspecified order.
func (q *Queue[T]) Values() iter.Seq[T] { return iterateValues(q.listSlots()) }

// Sorted yields every node with its time, earliest first.
func (q *Queue[T]) Sorted() iter.Seq2[*Node[T], Time] { return iterateSorted(q.listSlots()) }

func (q *Queue[T]) listSlots() []slot[T] {
	return slices.DeleteFunc(slices.Concat(q.fifo[q.head:], q.heap.slots), slot[T].isTombstone)
}

func (s slot[T]) isTombstone() bool { return s.node == nil }
