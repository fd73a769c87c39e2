package pdes

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func TestQueueAgreesWithHeap(t *testing.T) {
	delays := []func(*rand.Rand) float64{
		(*rand.Rand).ExpFloat64,
		func(r *rand.Rand) float64 { return float64(r.IntN(3)) },
		func(r *rand.Rand) float64 { return math.Pow(10, float64(r.IntN(600)-320)) },
		func(r *rand.Rand) float64 { return r.Float64() * math.Pow(1e9, float64(r.IntN(2))) },
		func(r *rand.Rand) float64 { return r.Float64() - 0.3 }, // stragglers
		func(*rand.Rand) float64 { return 0 },
	}
	rapid.Check(t, func(t *rapid.T) {
		q, reference := newQueue(func([]event[int]) {}), heap[int]{}
		q.rebuild(nil)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var now float64
		var serial uint64
		for range 4 {
			delay, size := rapid.SampledFrom(delays).Draw(t, "delays"), rapid.SampledFrom([]int{1, 50, 2000}).Draw(t, "size")
			for range 4000 {
				if len(reference) < size && random.IntN(8) > 0 {
					serial++
					e := event[int]{eventKey: eventKey{time: max(0, now+delay(random)), slot: random.Uint32N(4), eventID: eventID{serial: serial}}}
					if slot := q.reserveSlot(e.time); slot != nil {
						*slot = e
					} else {
						q.push(&e)
					}
					reference.push(&e)
				} else if got := q.peek(); got == nil != (len(reference) == 0) || got != nil && *got != reference[0] {
					t.Fatalf("got %v, with %d in the heap", got, len(reference))
				} else if got != nil {
					now = got.time
					q.pop()
					reference.pop()
				}
			}
		}
	})
}
