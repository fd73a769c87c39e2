package pdes

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
)

// Mode is a synchronization protocol for the workers.
type Mode int

// The modes.
const (
	// Optimistic runs events speculatively, and rolls back on a straggler (Time Warp). It throttles its optimism adaptively.
	Optimistic Mode = iota
	// Sequential runs every event in order, on one worker.
	Sequential
	// Conservative runs only the events that the lookahead proves safe.
	Conservative
	// Window is optimistic up to a fixed distance past global virtual time (GVT).
	Window
	// Phase is optimistic up to the end of the current phase, and computes GVT once per phase.
	Phase
)

var modeNames = []string{"optimistic", "sequential", "conservative", "window", "phase"}

func (m Mode) String() string {
	if m < 0 || int(m) >= len(modeNames) {
		return fmt.Sprintf("mode %d", int(m))
	}
	return modeNames[m]
}

// ParseMode is the inverse of [Mode.String].
func ParseMode(name string) (Mode, error) {
	if i := slices.Index(modeNames, name); i >= 0 {
		return Mode(i), nil
	}
	return 0, fmt.Errorf("there is no mode %q; the modes are %q", name, modeNames)
}

// Speculates reports whether the mode runs events that may have to be undone.
func (m Mode) Speculates() bool { return m != Sequential && m != Conservative }

// MaxWorkers bounds the workers of a run, in all its federates together.
const MaxWorkers = 1024

// Options specifies how to run a model. Only Seed and Until change what is committed.
type Options struct {
	Mode Mode
	// Workers is the number of threads, in each federate if there are several. Zero means one
	// for each processor, or one in each of several federates, whose hosts may differ.
	Workers int
	// KeepWorkers prevents the optimistic mode from switching to one worker when one is faster.
	KeepWorkers bool
	Seed        uint64
	// Until ends the run before the events at that time. Zero means when the events run out.
	Until float64
	// Window is the window mode's distance.
	Window float64
	// MemoryBytes, if set, bounds the events and history of all workers. At the bound the kernel gives up
	// optimism. It fails only if the events of the sequential run would not fit.
	MemoryBytes int
	// Mapping assigns the LPs to workers. The zero value assigns equal blocks.
	Mapping Mapping
	// AutoMap finds the mapping by a pilot run first. See [NewPlan].
	AutoMap bool
	// Check runs sequentially, and repeats every Init and event, to find a wrong
	// Reverse or Clone, dependence on map iteration order, or state that is kept outside its LP.
	Check bool
	// Progress, if set, is called with the committed time about ten times a second.
	Progress func(now float64)
}

// Mapping assigns each LP, by its number, to a worker and a kernel process.
type Mapping struct {
	// Workers holds each LP's worker. Those of the second federate follow those of the first, and so on.
	Workers []int32
	// KPs, if set, holds each LP's kernel process: a worker's LPs with the same number roll back together.
	KPs []int32
}

// Result describes a finished run, over all its federates.
type Result struct {
	Committed  uint64  `json:"committed"`
	RolledBack uint64  `json:"rolled_back"`
	Seconds    float64 `json:"seconds"` // of wall-clock time, after the LPs' Init
	// Digest is a hash of each LP's committed events and final state.
	Digest string `json:"digest"`
	// Exhausted is true if the events ran out, and false if Until was reached.
	Exhausted bool   `json:"exhausted"`
	Rounds    uint64 `json:"gvt_rounds"`
	// PeakBytes is the sum of each worker's peak memory in events and history.
	PeakBytes uint64 `json:"peak_bytes"`
	// Alone is how many of the committed events one worker ran in place of several. See Options.KeepWorkers.
	Alone uint64 `json:"on_one_worker"`
	// ShallowClone, if set, names a reference that a Clone shared with its state in this process.
	// The result is correct, but the events of that type then ran only once they were safe.
	ShallowClone string `json:"shallow_clone,omitempty"`
	// Plan is what Options.AutoMap found.
	Plan *Plan `json:"mapping,omitempty"`
}

// Efficiency is the fraction of the executed events that were not rolled back.
func (r Result) Efficiency() float64 {
	if r.RolledBack == 0 {
		return 1
	}
	return float64(r.Committed) / float64(r.Committed+r.RolledBack)
}

// withDefaults returns o with the defaults for a run of kernelCount kernels.
func (o Options) withDefaults(kernelCount int) Options {
	if o.Check {
		o.Mode = Sequential
	}
	if o.Workers == 0 && kernelCount > 1 {
		o.Workers = 1
	} else if o.Workers == 0 {
		o.Workers = min(runtime.GOMAXPROCS(0), MaxWorkers)
	}
	if o.Mode == Sequential {
		o.Workers, o.Mapping = min(o.Workers, 1), Mapping{}
	}
	if o.Until == 0 {
		o.Until = infinity
	}
	return o
}

func validate[M any](model *Model[M], o Options, kernelCount int) error {
	switch {
	case o.Mode < Optimistic || o.Mode > Phase:
		return fmt.Errorf("there is no %v", o.Mode)
	case o.Workers < 1 || o.Workers > MaxWorkers/kernelCount:
		return fmt.Errorf("%d workers in each of %d federates is not from 1 to %d in all", o.Workers, kernelCount, MaxWorkers)
	case !(o.Until > 0):
		return fmt.Errorf("the end time is %v, not zero or more", o.Until)
	case o.MemoryBytes < 0:
		return errors.New("the memory budget is negative")
	case o.Mode == Conservative && model.Lookahead == 0:
		return errors.New("the conservative mode needs a model with a positive Lookahead")
	case o.Mode == Phase && len(model.Phases) == 0:
		return errors.New("the phase mode needs a model that declares its Phases")
	case o.Mode == Window && !(o.Window > 0):
		return errors.New("the window mode needs a positive Window")
	}
	if err := model.validate(o.Mode.Speculates() || o.Check); err != nil {
		return err
	}
	return o.Mapping.validate(model.count, o.Workers*kernelCount)
}

func (m Mapping) validate(lps, workers int) error {
	for _, list := range [][]int32{m.Workers, m.KPs} {
		if list != nil && len(list) != lps {
			return fmt.Errorf("the mapping places %d LPs, but the model has %d", len(list), lps)
		}
	}
	for lp, worker := range m.Workers {
		if worker < 0 || int(worker) >= workers {
			return fmt.Errorf("the mapping puts LP %d on worker %d, but the workers are 0 to %d", lp, worker, workers-1)
		}
	}
	return nil
}
