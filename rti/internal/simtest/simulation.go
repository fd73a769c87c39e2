package simtest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/test/historycheck"
)

const (
	// tick is how far the clock moves when nothing else can.
	tick = 250 * time.Millisecond
	// A run that lasts longer than either of these is stuck.
	maxDuration = 3 * time.Minute
	maxSteps    = 1_000_000
)

// simulation is one run.
type simulation struct {
	runPlan
	rand      *rand.Rand // decides the schedule
	product   Product
	table     *resume.Table
	disk      disk
	startTime time.Time

	tasks       []task
	federates   []*federate
	connections []*connection
	hosts       []host
	// timelines holds each federate's log. A restore starts a new timeline.
	timelines [][][]historycheck.Entry
	progress

	stepCount  int
	trace      *xxhash.Digest
	counts     Counts
	failure    error
	closing    chan struct{}
	goroutines sync.WaitGroup
}

// task is a unit that the scheduler can advance. step reports whether the task made progress.
type task struct {
	step  func() bool
	speed float64
}

func newSimulation(p runPlan, schedule uint64, counts Counts) *simulation {
	w := &simulation{
		runPlan: p, rand: rand.New(rand.NewPCG(p.seed, schedule)), table: resume.NewTable(resume.DefaultGrace), startTime: time.Now(),
		hosts: make([]host, hostCount), timelines: [][][]historycheck.Entry{make([][]historycheck.Entry, maxFederates)},
		trace: xxhash.New(), counts: counts, closing: make(chan struct{}),
	}
	w.disk = disk{sim: w, results: make(chan error), saves: map[string]*save{}}
	return w
}

func (w *simulation) addTask(step func() bool) {
	w.tasks = append(w.tasks, task{step, pickRandom(w.rand, 1, 1, 1, 0.5, 0.1)})
}

func (w *simulation) failf(format string, args ...any) {
	w.failure = cmp.Or(w.failure, fmt.Errorf("step %d: "+format, append([]any{w.stepCount}, args...)...))
}

func (w *simulation) runSimulation(start Start) (err error) {
	if w.product, err = start(w, getModel().module); err != nil {
		return err
	}
	defer w.close()
	w.addTask(w.disk.runStep)
	w.addTask(w.injectFault)
	for _, i := range w.rand.Perm(w.initialFederateCount) {
		w.joinFederate(i)
	}
	w.runScheduler()
	if w.repeatable && w.failure == nil {
		w.federates[slices.IndexFunc(w.federates, (*federate).isPresent)].requestDigest()
		w.runScheduler()
	}
	historyErr := w.checkHistories() // may set w.failure
	return cmp.Or(historyErr, w.failure)
}

// runScheduler runs until the simulation is quiescent. The clock advances when no task can progress, and occasionally at random.
func (w *simulation) runScheduler() {
	for w.failure == nil {
		switch {
		case w.stepCount > maxSteps || time.Since(w.startTime) > maxDuration:
			w.failf("the simulation does not become quiescent: %v", w.findActiveConnection())
		case w.rand.IntN(200) == 0 && w.lag < maxLag:
			w.lag += tick
			w.advanceClock()
		case w.runRound(false) || w.runRound(true):
		case w.findActiveConnection() != nil:
			w.advanceClock()
		case !w.cancelScheduledSave():
			return
		}
	}
}

func (w *simulation) advanceClock() {
	time.Sleep(tick)
	synctest.Wait()
	if w.product.Blocked() {
		w.counts["senders held up"]++
	}
}

// runRound steps a random subset of the tasks or, if force is set, tries all until one makes progress.
func (w *simulation) runRound(force bool) (moved bool) {
	first, count := w.rand.IntN(len(w.tasks)), len(w.tasks)
	for i := 0; i < count && (!force || !moved); i++ {
		if t := w.tasks[(first+i)%count]; (force || w.rand.Float64() < 0.8*t.speed) && t.step() {
			moved = true
			w.stepCount++
		}
	}
	return moved
}

// findActiveConnection returns a connection for which time must pass before the run can end, or nil.
func (w *simulation) findActiveConnection() fmt.Stringer {
	if i := slices.IndexFunc(w.connections, (*connection).isActive); i >= 0 {
		return w.connections[i]
	}
	return nil
}

// traceBatch adds a batch that an endpoint took to the trace.
func (w *simulation) traceBatch(batch []byte) {
	var head [16]byte
	binary.LittleEndian.PutUint64(head[:], uint64(w.stepCount))
	binary.LittleEndian.PutUint64(head[8:], uint64(time.Since(w.startTime)))
	_, _ = w.trace.Write(head[:])
	_, _ = w.trace.Write(batch)
}

func (w *simulation) close() {
	close(w.closing)
	for _, c := range w.connections {
		c.close()
	}
	w.table.Close()
	w.goroutines.Wait()
	w.product.Close()
}

func pickRandom[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
