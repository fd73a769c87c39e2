package pdes

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"unsafe"
)

func TestQueueRebuildReusesChunks(t *testing.T) {
	const events = 200_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	q, random := newQueue(func([]event[int]) {}), rand.New(rand.NewPCG(1, 1))
	for range events {
		q.push(&event[int]{eventKey: eventKey{time: random.ExpFloat64()}})
	}
	q.rebuild(nil)
	q.rebuild(nil)
	runtime.ReadMemStats(&after)
	if got, eventBytes := after.TotalAlloc-before.TotalAlloc, events*uint64(unsafe.Sizeof(event[int]{})); got > 2*eventBytes || q.len != events {
		t.Errorf("%d events of %d bytes in all took %d", q.len, eventBytes, got)
	}
}
