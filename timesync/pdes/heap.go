package pdes

// heap is a binary heap of events.
type heap[M any] []event[M]

func (h *heap[M]) push(e *event[M]) {
	*h = append(*h, *e)
	events, i := *h, len(*h)-1
	for ; i > 0 && e.isBefore(&events[(i-1)/2].eventKey); i = (i - 1) / 2 {
		events[i] = events[(i-1)/2]
	}
	events[i] = *e
}

func (h *heap[M]) pop() {
	events, i := (*h)[:len(*h)-1], 0
	last := &(*h)[len(events)]
	for child := 1; child < len(events); i, child = child, 2*child+1 {
		if child+1 < len(events) && events[child+1].isBefore(&events[child].eventKey) {
			child++
		}
		if !events[child].isBefore(&last.eventKey) {
			break
		}
		events[i] = events[child]
	}
	(*h)[i] = *last
	*h = events
}
