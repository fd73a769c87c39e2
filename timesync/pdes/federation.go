package pdes

import "context"

// Federation connects a kernel to the other kernels that share its model, and to external inputs. The package
// federate/optimistic implements it on an RTI.
type Federation[M any] interface {
	// Rank returns this kernel's number, from 0, and how many kernels there are.
	Rank() (rank, kernelCount int)
	// Send transmits data to another kernel's [Port.Deliver], reliably and in order. Any goroutine may call it.
	Send(rank int, data []byte) error
	// Exchange processes all received data. If wait is set and there is none, Exchange blocks until data arrives, Wake is called or ctx ends.
	Exchange(ctx context.Context, port Port[M], wait bool) error
	// Wake interrupts the current or next wait of Exchange. Any goroutine may call it.
	Wake()
}

// RunFederated runs one kernel's share of a model. All kernels must be given the same model and options.
// To verify that, each of several kernels first runs Init and Handle for a sample of the LPs.
func RunFederated[M any](ctx context.Context, model *Model[M], options Options, federation Federation[M]) (Result, error) {
	if _, kernelCount := federation.Rank(); options.AutoMap {
		return runWithAutoMap(ctx, model, options, kernelCount, func(o Options) (Result, error) { return RunFederated(ctx, model, o, federation) })
	}
	k, err := newKernel(model, options, federation)
	if err != nil {
		return Result{}, err
	}
	if k.kernelCount > 1 {
		k.fingerprint = k.computeFingerprint(ctx)
	}
	return k.run(ctx)
}

// Port is the federation's interface to a kernel, valid during Exchange.
type Port[M any] struct{ w *worker[M] }

// Input is an event from outside the model. Those at one time run in the order of Source and then Number.
type Input[M any] struct {
	To      LP
	Time    float64
	Source  uint32 // of which the low 30 bits count
	Number  uint64 // unique for the source
	Message M
}

func (p Port[M]) buildEvent(in Input[M]) (e event[M], owner int) {
	location := p.w.locations[in.To]
	return event[M]{in.Message, eventKey{in.Time, 0, location.slot, eventID{serial: in.Number, sender: -2 - LP(in.Source%(1<<30))}}}, int(location.worker)
}

// Inject schedules an input for one of the model's LPs, at a time that is still open.
func (p Port[M]) Inject(in Input[M]) {
	e, owner := p.buildEvent(in)
	p.w.created++
	if owner == p.w.id {
		p.w.enqueue(&e)
	} else {
		*p.w.getOutbox(owner, e.getInstant()).addEvent() = e
	}
	p.w.inputs++
}

// Retract cancels an input whose time is still open.
func (p Port[M]) Retract(in Input[M]) {
	e, owner := p.buildEvent(in)
	p.w.cancelSend(&e.eventKey, owner)
	p.w.processCancellations()
	p.w.inputs++
}

// Open declares that no more input before t will be injected or retracted. No event at or after t commits. A federation that
// has inputs must call Open in its first Exchange.
func (p Port[M]) Open(t float64) {
	p.w.inputBound = t
	p.w.inputs++
}

// GVT is the time of the earliest unprocessed event, assuming no further input. The result is current if it reflects every
// call of Inject, Retract and Open.
func (p Port[M]) GVT() (t float64, current bool) {
	return p.w.gvt.time, p.w.rounds > 0 && p.w.coveredInputs == p.w.inputs
}

// Committed is the time before which everything is committed.
func (p Port[M]) Committed() float64 { return min(p.w.committed.time, p.w.kernel.options.Until) }

// isFederationWorker reports whether this is the worker that serves the federation.
func (w *worker[M]) isFederationWorker() bool {
	return w.kernel.federation != nil && w.id == w.kernel.firstWorker
}

func (w *worker[M]) callExchange(wait bool) {
	w.hook = inExchange
	if err := w.kernel.federation.Exchange(w.kernel.ctx, Port[M]{w}, wait); err != nil {
		panic(fatalError{err})
	}
	w.hook = ""
}

// waitForLocalWorkers keeps the federation worker exchanging until the kernel's other workers have received their last markers.
func (w *worker[M]) waitForLocalWorkers() {
	k := w.kernel
	k.finishedWorkerCount.Add(1)
	if !w.isFederationWorker() {
		k.workers[0].wake()
		return
	}
	for w.inbox.sleeping.Store(true); int(k.finishedWorkerCount.Load()) < len(k.workers) && k.ctx.Err() == nil; w.inbox.sleeping.Store(true) {
		w.callExchange(true)
	}
}
