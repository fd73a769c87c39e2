package leakcheck

import (
	"bytes"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/test/testutil"
)

const (
	// LapCount is the number of laps in a soak. The first half of them fill the buffers and the bounded histories.
	LapCount = 10
	// heapSlack is for buffers that grow with the largest burst so far.
	heapSlack = 1 << 20
	// objectSlack is for the runtime's caches and the names of resigned federates. One object lost in each cycle of a full soak is far more.
	objectSlack = 2500
	// gossipSlack is for the goroutines and sockets of the nodes' probes, which are transient.
	gossipSlack = 4
)

// Usage is the resource usage and cumulative CPU time of a process.
type Usage struct {
	Heap, Objects, Goroutines, Descriptors, Mappings int
	CPU                                              time.Duration
}

// Measure returns the usage of this process.
func Measure() Usage {
	var memory runtime.MemStats
	var times syscall.Rusage
	runtime.GC()
	runtime.GC() // a sync.Pool releases its items at the second collection
	runtime.ReadMemStats(&memory)
	testutil.OK(syscall.Getrusage(syscall.RUSAGE_SELF, &times))
	return Usage{
		Heap: int(memory.HeapAlloc), Objects: int(memory.HeapObjects), Goroutines: runtime.NumGoroutine(),
		Descriptors: len(testutil.Must(os.ReadDir("/proc/self/fd"))), Mappings: bytes.Count(testutil.Must(os.ReadFile("/proc/self/maps")), []byte("/memfd:")),
		CPU: time.Duration(times.Utime.Nano() + times.Stime.Nano()),
	}
}

func (u Usage) isWithinSlack(before Usage) bool {
	return u.Heap <= before.Heap+heapSlack && u.Objects <= before.Objects+objectSlack && u.Mappings <= before.Mappings &&
		u.Goroutines <= before.Goroutines+gossipSlack && u.Descriptors <= before.Descriptors+gossipSlack
}

// Gauge samples the usage of one process during a soak.
type Gauge struct {
	Name    string
	Measure func() Usage
	samples []Usage
}

// recordSample measures the process after a lap.
func (g *Gauge) recordSample(t *testing.T) {
	u := g.Measure()
	t.Logf("lap %2d, %-6s: %5d kB in %5d objects, %3d goroutines, %2d descriptors, %2d mappings; it took %v", len(g.samples), g.Name,
		u.Heap/1000, u.Objects, u.Goroutines, u.Descriptors, u.Mappings, (u.CPU - g.samples[len(g.samples)-1].CPU).Round(time.Millisecond))
	g.samples = append(g.samples, u)
}

// CheckNoGrowth runs the laps, and fails if this process or another then holds more than it did halfway.
func CheckNoGrowth(t *testing.T, others []*Gauge, lap func()) {
	gauges := append([]*Gauge{{Name: "test", Measure: Measure}}, others...)
	for _, g := range gauges {
		g.samples = []Usage{g.Measure()}
	}
	for range LapCount {
		lap()
		for _, g := range gauges {
			g.recordSample(t)
		}
	}
	for _, g := range gauges {
		if !testutil.WaitUntil(func() bool { return g.Measure().isWithinSlack(g.samples[LapCount/2]) }) {
			t.Errorf("the %s has grown from %+v to %+v", g.Name, g.samples[LapCount/2], g.Measure())
		}
	}
}
