package pdes

import (
	"cmp"
	"math"
	"math/bits"
	"runtime"
	"unsafe"
)

// createWorkers replaces the kernel's workers with the given number of new ones.
func (k *kernel[M]) createWorkers(workers int) {
	k.workers, k.oversubscribed, k.lookahead = make([]*worker[M], workers), workers > runtime.GOMAXPROCS(0), k.model.Lookahead
	if k.options.Mode == Sequential || workers < k.options.Workers {
		k.lookahead = infinity
	}
	k.sharedGVT, k.output.releasedBounds = sharedGVT{workerReports: make([]paddedReport, workers)}, make([]instant, workers)
	k.assignLPs()
}

// assignLPs gives each LP a worker and a slot. A worker's slots are in the order of its LPs.
func (k *kernel[M]) assignLPs() {
	workers := k.kernelCount * len(k.workers)
	counts := make([]uint32, workers)
	if k.options.Mode == Sequential {
		workers = 1
	}
	k.locations = make([]lpLocation, k.model.count)
	for _, t := range k.model.types {
		for i := range t.getGroup().Count {
			lp := t.getGroup().At(i)
			owner := uint32(int64(lp) * int64(workers) / int64(len(k.locations)))
			if t.isPinned() || workers == 1 {
				owner = 0
			} else if k.options.Mapping.Workers != nil {
				owner = uint32(k.options.Mapping.Workers[lp])
			}
			k.locations[lp] = lpLocation{owner, counts[owner]}
			counts[owner]++
		}
	}
	for i := range k.workers {
		id := k.firstWorker + i
		k.workers[i] = &worker[M]{kernel: k, id: id, locations: k.locations, processes: make([]process, counts[id])}
	}
	seed := mixBits((k.options.Seed + 1) * wyrandIncrement)
	for lp, location := range k.locations {
		if w := k.getLocalWorker(int(location.worker)); w != nil {
			w.processes[location.slot] = process{counter: mixBits(seed+uint64(lp)*wyrandIncrement) >> 1, lp: LP(lp)}
		}
	}
	for _, w := range k.workers {
		w.allocateStructures()
	}
}

// maxHistoryBytes bounds a worker's history when states are large.
const maxHistoryBytes = 64 << 20

func (k *kernel[M]) getHistoryCapacity() int {
	if !k.options.Mode.Speculates() || len(k.workers) < k.options.Workers {
		return 2 // for the check mode
	}
	bytes := maxHistoryBytes
	if k.options.MemoryBytes > 0 {
		bytes = min(bytes, k.options.MemoryBytes/(4*k.kernelCount*k.options.Workers))
	}
	return min(maxHistoryLen, 1<<bits.Len(uint(bytes/k.recordBytes/2)))
}

func (w *worker[M]) allocateStructures() {
	k := w.kernel
	capacity := k.getHistoryCapacity()
	w.queue, w.history = newQueue(w.prefetchLPs), newHistory[M](capacity, w.assignKPs())
	w.tombstones.set = map[eventID]struct{}{}
	w.setContext(Context[M]{worker: w})
	w.callShapes = map[callShape]uint{}
	if l := computeLayout[M](); !l.isEmpty() {
		w.messageLayout = l
	}
	w.fastPath = !k.options.Check && (w.messageLayout == nil || len(w.messageLayout.strings) == 0)
	w.outboxes, w.inbox.wakeChannel = make([]messageBatch[M], k.kernelCount*len(k.workers)), make(chan struct{}, 1)
	w.safe, w.speculativeFrom, w.nextInstant = minInstant, minInstant, minInstant
	w.committed, w.latestExecuted = minInstant, minInstant
	w.speculationLimit, w.countedPhaseEnd = minInstant.time, minInstant.time
	w.minSendInstant, w.inputBound, w.maxEvents = maxInstant, infinity, cmp.Or(k.options.MemoryBytes, math.MaxInt)/int(unsafe.Sizeof(event[M]{}))
	w.throttle = throttle{historyLimit: capacity, capacity: capacity, batchSize: maxBatchSize / 4}
	w.createStores(capacity)
}

// createStores never moves a state, because the model may hold its address. After resizeWorkers,
// one worker refers to the states in the original stores, and several workers take those stores back.
func (w *worker[M]) createStores(historyCapacity int) {
	k := w.kernel
	resized := k.originalStores != nil
	if resized && len(k.workers) > 1 {
		w.stores = k.originalStores[w.id]
		return
	}
	var end uint32
	for _, t := range k.model.types {
		first := end
		for int(end) < len(w.processes) && t.getGroup().Index(w.processes[end].lp) < t.getGroup().Count {
			end++
		}
		if count := int(end - first); count > 0 && resized {
			w.stores = append(w.stores, storeRange[M]{t.newIndirectStore(count), first, end})
		} else if count > 0 {
			w.stores = append(w.stores, storeRange[M]{t.newStore(k, count, historyCapacity), first, end})
		}
	}
}

// maxKPs bounds a worker's default number of KPs, so that their data fit in its cache.
const maxKPs = 1 << 11

func (w *worker[M]) assignKPs() (count int) {
	mappedKPs, numbers := w.kernel.options.Mapping.KPs, map[int32]uint32{}
	for slot := range w.processes {
		p := &w.processes[slot]
		if mappedKPs == nil {
			p.kp = uint32(slot / (len(w.processes)/maxKPs + 1))
		} else if kp, known := numbers[mappedKPs[p.lp]]; known {
			p.kp = kp
		} else {
			p.kp, numbers[mappedKPs[p.lp]] = uint32(count), uint32(count)
		}
		count = max(count, int(p.kp)+1)
	}
	return count
}

func (w *worker[M]) initializeLPs() {
	c := w.context
	c.inInit = true
	c.setAccess(accessHandle)
	for slot := range w.processes {
		if slot%1024 == 0 && w.kernel.ctx.Err() != nil {
			return
		}
		c.process = &w.processes[slot]
		c.event.eventKey = eventKey{slot: uint32(slot), eventID: eventID{sender: -1}}
		store, index := w.getStore(uint32(slot))
		c.counter = c.process.counter
		if w.kernel.options.Check {
			w.checkInit()
		} else {
			store.init(c, index)
		}
		c.process.counter = c.counter
	}
	c.inInit = false
	c.setAccess(accessNone)
	w.retireContext()
	w.markStarted()
}

// markStarted prepares a worker to run, once its LPs have their states and events.
func (w *worker[M]) markStarted() {
	w.context.lookahead, w.started = w.kernel.model.Lookahead, true
	w.queue.rebuild(nil)
}
