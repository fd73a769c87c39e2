package timesync

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// Node is an item's entry in a [Heap] or a [Queue]. Equal times are ordered by Name, then Sequence.
type Node[T any] struct {
	Name     string
	Rank     Rank
	Sequence uint64
	Value    T
	position int // from 1 in a heap, from -1 down in the FIFO of a queue, and 0 outside
}

// Rank avoids comparing names: Place is a name's index in the sorted list of names that Roll identifies. It may be left zero.
type Rank struct{ Roll, Place uint32 }

// Queued reports whether n is in a heap or a queue.
func (n *Node[T]) Queued() bool { return n.position != 0 }

// Heap is a priority queue by time, from which any node can be removed.
// The zero value is empty.
type Heap[T any] struct {
	slots []slot[T]
}

type slot[T any] struct {
	time Time
	node *Node[T]
}

func (a slot[T]) isBefore(b slot[T]) bool {
	return a.time < b.time || a.time == b.time && a.node.winsTieBreak(b.node)
}

func (n *Node[T]) winsTieBreak(other *Node[T]) bool {
	if n.Rank.Roll == other.Rank.Roll && n.Rank.Place != other.Rank.Place {
		return n.Rank.Place < other.Rank.Place
	}
	return n.isBeforeByName(other)
}

func (n *Node[T]) isBeforeByName(other *Node[T]) bool {
	order := strings.Compare(n.Name, other.Name)
	return order < 0 || order == 0 && n.Sequence < other.Sequence
}

// Len is the number of nodes.
func (h *Heap[T]) Len() int { return len(h.slots) }

// First returns the earliest node and its time, or nil and [Never].
func (h *Heap[T]) First() (*Node[T], Time) {
	if len(h.slots) == 0 {
		return nil, Never
	}
	return h.slots[0].node, h.slots[0].time
}

// Values yields the value of every node, in unspecified order.
func (h *Heap[T]) Values() iter.Seq[T] { return iterateValues(h.slots) }

func iterateValues[T any](slots []slot[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, s := range slots {
			if !yield(s.node.Value) {
				return
			}
		}
	}
}

// Sorted yields every node with its time, earliest first.
func (h *Heap[T]) Sorted() iter.Seq2[*Node[T], Time] { return iterateSorted(slices.Clone(h.slots)) }

func iterateSorted[T any](slots []slot[T]) iter.Seq2[*Node[T], Time] {
	return func(yield func(*Node[T], Time) bool) {
		sort.Slice(slots, func(i, j int) bool { return slots[i].isBefore(slots[j]) })
		for _, s := range slots {
			if !yield(s.node, s.time) {
				return
			}
		}
	}
}

// Set adds n at time t, or moves it there.
func (h *Heap[T]) Set(n *Node[T], t Time) {
	if !n.Queued() {
		h.slots = append(h.slots, slot[T]{})
		n.position = len(h.slots)
	} else if h.slots[n.position-1].time == t {
		return
	}
	h.sift(slot[T]{t, n}, n.position-1)
}

// Remove takes n out, if it is queued.
func (h *Heap[T]) Remove(n *Node[T]) {
	if !n.Queued() {
		return
	}
	end := len(h.slots) - 1
	last := h.slots[end]
	h.slots[end] = slot[T]{}
	h.slots = h.slots[:end]
	if last.node != n {
		h.sift(last, n.position-1)
	}
	n.position = 0
}

// getMinTimeExcept returns the minimum time of any node except n.
func (h *Heap[T]) getMinTimeExcept(n *Node[T]) Time {
	if n.position != 1 {
		_, earliest := h.First()
		return earliest
	}
	earliest := Never
	for _, child := range h.slots[1:min(3, len(h.slots))] {
		earliest = min(earliest, child.time)
	}
	return earliest
}

// sift moves the hole at i to where s belongs, and puts s there.
func (h *Heap[T]) sift(s slot[T], i int) {
	for i > 0 && s.isBefore(h.slots[(i-1)/2]) {
		h.setSlot(h.slots[(i-1)/2], i)
		i = (i - 1) / 2
	}
	for child := 2*i + 1; child < len(h.slots); i, child = child, 2*child+1 {
		if child+1 < len(h.slots) && h.slots[child+1].isBefore(h.slots[child]) {
			child++
		}
		if !h.slots[child].isBefore(s) {
			break
		}
		h.setSlot(h.slots[child], i)
	}
	h.setSlot(s, i)
}

func (h *Heap[T]) setSlot(s slot[T], i int) {
	h.slots[i] = s
	s.node.position = i + 1
}
