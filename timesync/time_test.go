package timesync_test

import (
	"cmp"
	"iter"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/timesync"
)

func TestFloatTimesBehaveLikeTheirNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Float64Range(0, 1e300).Draw(t, "a"), rapid.Float64Range(0, 1e300).Draw(t, "b")
		x, y := timesync.Float(a), timesync.Float(b)
		if cmp.Compare(x, y) != cmp.Compare(a, b) || x.Add(y).Float64() != a+b || timesync.FloatTime.FromBits(x.Bits()) != x {
			t.Fatalf("%v and %v", x, y)
		}
	})
}

func TestTimeBoundaryValues(t *testing.T) {
	integer, float := timesync.IntegerTime, timesync.FloatTime
	for name, c := range map[string][2]timesync.Time{
		"negative zero":     {timesync.Float(math.Copysign(0, -1)), float.Initial()},
		"negative":          {timesync.Float(-1), timesync.Never},
		"NaN":               {timesync.Float(math.NaN()), timesync.Never},
		"infinity":          {timesync.Float(math.Inf(1)), timesync.Never},
		"negative duration": {integer.FromDuration(-1), timesync.Never},
		"integer overflow":  {integer.Final().Add(1), timesync.Never},
		"float overflow":    {float.Final().Add(float.Final()), timesync.Never},
		"seconds":           {float.FromDuration(1500 * time.Millisecond), timesync.Float(1.5)},
		"longest duration":  {timesync.Time(float.Final().Duration()), math.MaxInt64},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, expected %v", name, c[0], c[1])
		}
	}
	if integer.Holds(timesync.Float(1)) || float.Holds(1) || float.Holds(timesync.Never) {
		t.Error("a kind holds a foreign time")
	}
}

func TestLookaheadLostInRoundingStillClosesTime(t *testing.T) {
	clock, late := timesync.NewClock(timesync.FloatTime), timesync.Float(1e30)
	clock.Regulate(clock.Now, timesync.Float(1))
	clock.Request(timesync.TimeAdvance, late)
	clock.Grant(late)
	if clock.Earliest() <= late {
		t.Errorf("at %v the clock may send at %v", late, clock.Earliest())
	}
}

func TestHeapAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var heap timesync.Heap[int]
		nodes, times := make([]timesync.Node[int], 20), map[int]timesync.Time{}
		for i := range nodes {
			nodes[i] = timesync.Node[int]{Name: string(rune('a' + i/4)), Sequence: uint64(i), Value: i}
		}
		for range 200 {
			i := rapid.IntRange(0, len(nodes)-1).Draw(t, "node")
			if at := timesync.Time(rapid.IntRange(0, 6).Draw(t, "time")); at < 5 {
				heap.Set(&nodes[i], at)
				times[i] = at
			} else {
				heap.Remove(&nodes[i])
				delete(times, i)
			}
			sorted := slices.SortedFunc(heap.Values(), func(a, b int) int { return cmp.Or(cmp.Compare(times[a], times[b]), cmp.Compare(a, b)) })
			if first, at := heap.First(); len(sorted) != len(times) || first != nil && (first.Value != sorted[0] || at != times[sorted[0]]) {
				t.Fatalf("the first of %v is %v", times, first)
			}
		}
	})
}

// The grant rule and the core must give the same output for the same calls.
func TestPurePackagesUseNoClockRandomnessOrConcurrency(t *testing.T) {
	impure := regexp.MustCompile(`"(os|net|sync|sync/atomic|math/rand.*|crypto/rand|context)"|\btime\.(Now|Since|Sleep|After\w*)\(|\n\s*go `)
	own, _ := filepath.Glob("*.go")
	core, _ := filepath.Glob("../rti/internal/execution/*.go")
	if len(core) == 0 {
		t.Fatal("the core has moved")
	}
	for _, file := range append(own, core...) {
		source, err := os.ReadFile(file)
		if found := impure.Find(source); err != nil || found != nil && !strings.HasSuffix(file, "_test.go") {
			t.Errorf("%s: %q %v", file, found, err)
		}
	}
}

func TestQueueAgreesWithHeap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var queue timesync.Queue[int]
		var heap timesync.Heap[int]
		queued, heapNodes := make([]timesync.Node[int], 30), make([]timesync.Node[int], 30)
		disorder := rapid.IntRange(0, 20).Draw(t, "disorder")
		for now := range 300 {
			i := rapid.IntRange(-10, len(queued)-1).Draw(t, "node")
			if first, _ := heap.First(); i < 0 && first != nil {
				i = first.Value
			}
			i = max(i, 0)
			if heapNodes[i].Queued() {
				queue.Remove(&queued[i])
				queue.Remove(&queued[i]) // which changes nothing
				heap.Remove(&heapNodes[i])
			} else {
				at := timesync.Time(now/4 + rapid.IntRange(0, disorder).Draw(t, "delay"))
				queued[i] = timesync.Node[int]{Name: string(rune('a' + i/4)), Sequence: uint64(i), Value: i}
				heapNodes[i] = queued[i]
				queue.Add(&queued[i], at)
				heap.Set(&heapNodes[i], at)
			}
			if got, expected := listContents(&queue), listContents(&heap); !slices.Equal(got, expected) || queued[i].Queued() != heapNodes[i].Queued() {
				t.Fatalf("the queue has %v, and the heap %v", got, expected)
			}
		}
	})
}

// listContents lists the length, the first node and all nodes, with their times.
func listContents(q interface {
	Len() int
	First() (*timesync.Node[int], timesync.Time)
	Sorted() iter.Seq2[*timesync.Node[int], timesync.Time]
},
) []int {
	first, at := q.First()
	all := []int{q.Len(), int(at)}
	if first != nil {
		all = append(all, first.Value)
	}
	for n, at := range q.Sorted() {
		all = append(all, n.Value, int(at))
	}
	return all
}
