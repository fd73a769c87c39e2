package shm

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A goroutine keeps its Go runtime processor (P) during sched_yield. A poller is a goroutine that waits by yielding.
var processors struct {
	sync.Mutex
	pollerCount   int
	reservedCount int // processors reserved for other goroutines; 0 leaves GOMAXPROCS unchanged
	// spareCount is GOMAXPROCS minus the number of registered pollers.
	spareCount            atomic.Int32
	hasUnregisteredPoller atomic.Bool
}

func init() { adjustPollerCount(0) }

// ManageGOMAXPROCS makes GOMAXPROCS follow the number of registered pollers, so that
// each has a processor and other goroutines are not starved. It is for a program that
// shares its host with federates: other goroutines get one processor fewer than there are cores,
// because the runtime wakes a thread at each hand-off while a processor is idle.
func ManageGOMAXPROCS() {
	processors.Lock()
	defer processors.Unlock()
	if processors.reservedCount == 0 {
		processors.reservedCount = max(1, runtime.GOMAXPROCS(0)-1)
	}
	adjustPollerCount(0)
}

// RegisterPoller declares a goroutine that will wait on rings, until unregister is called.
func RegisterPoller() (unregister func()) {
	adjust := func(delta int) {
		processors.Lock()
		defer processors.Unlock()
		adjustPollerCount(delta)
	}
	adjust(+1)
	return func() { adjust(-1) }
}

func adjustPollerCount(delta int) {
	p := &processors
	p.pollerCount += delta
	if p.reservedCount > 0 {
		runtime.GOMAXPROCS(p.reservedCount + p.pollerCount)
	}
	p.spareCount.Store(int32(runtime.GOMAXPROCS(0) - p.pollerCount))
}

// SetUnregisteredPoller sets whether a goroutine that is not registered waits by yielding.
// That goroutine gets no processor of its own, because an idle one makes every hand-off wake a thread.
func SetUnregisteredPoller(present bool) {
	if processors.hasUnregisteredPoller.Load() != present {
		processors.hasUnregisteredPoller.Store(present)
	}
}

// yield also lets other goroutines run, if the pollers could occupy every processor.
func yield() {
	if spareCount := processors.spareCount.Load(); spareCount <= 0 || spareCount == 1 && processors.hasUnregisteredPoller.Load() {
		runtime.Gosched()
	}
	schedYield()
}
