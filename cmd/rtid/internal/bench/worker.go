package bench

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/rtid/rtid/cmd/rtid/internal/transportflag"
	"github.com/rtid/rtid/federate"
)

// worker is a federate in a workload. Payloads carry sequence numbers, which the receivers check.
type worker struct {
	Task
	*federate.Federate
	dataClass, lastClass             *federate.Class
	payloadParameter, countParameter federate.Parameter
	buffer                           []byte
	sentCount, receivedCount         uint64
	expectedSequence                 []uint64 // the next sequence number from each sender, by handle
	mismatchCount                    uint64
	objects                          []*federate.Object
	attributeValues                  [4]federate.Value
	// finalCount is the count that the leader reports at its end, and math.MaxUint64 until then.
	finalCount uint64
}

// RunTask runs one federate of a measurement.
func RunTask(ctx context.Context, task Task, _ func(Result)) (Result, error) {
	if err := task.Validate(); err != nil {
		return Result{}, err
	}
	workload := workloads[task.Case]
	options := []federate.Option{federate.WithRTI(task.RTI), federate.WithoutCreating(), transportflag.Option(task.Via)}
	if task.Batching {
		options = append(options, federate.WithBatching())
	}
	if workload.timed {
		options = append(options, federate.WithLookahead(1))
	}
	f, err := federate.Join(ctx, task.Federation, task.getFederateName(), options...)
	if err != nil {
		return Result{}, err
	}
	defer f.Close()
	p := &worker{Task: task, Federate: f, buffer: make([]byte, task.Size), expectedSequence: make([]uint64, task.Federates+2), finalCount: math.MaxUint64}
	if err := p.declareClasses(ctx); err != nil {
		return Result{}, err
	}
	result, err := workload.run(p, ctx)
	if err != nil {
		return Result{}, err
	}
	result.Lost += p.mismatchCount
	return result, f.Resign(ctx)
}

func (p *worker) declareClasses(ctx context.Context) error {
	var errs [4]error
	p.dataClass, errs[0] = p.Publish(ctx, "Data")
	p.lastClass, errs[1] = p.Publish(ctx, "Last")
	_, errs[2] = p.Subscribe(ctx, "Data", p.onData)
	_, errs[3] = p.Subscribe(ctx, "Last", func(in *federate.Interaction) { p.finalCount = binary.LittleEndian.Uint64(in.Value(p.countParameter)) })
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	p.payloadParameter, errs[0] = p.dataClass.Parameter("Payload")
	p.countParameter, errs[1] = p.lastClass.Parameter("Count")
	if p.Case == "update" {
		errs[2] = p.declareObjects(ctx)
	}
	return errors.Join(errs[0], errs[1], errs[2], p.Ready(ctx))
}

// buildNextPayload returns the next payload, which starts with as many bytes of the sequence number as fit.
func (p *worker) buildNextPayload() federate.Value {
	number := encodeUint64(p.sentCount)
	copy(p.buffer, number[:])
	p.sentCount++
	return federate.Value{Parameter: p.payloadParameter, Bytes: p.buffer}
}

func (p *worker) onData(in *federate.Interaction) {
	p.checkPayload(in.Sender(), in.Value(p.payloadParameter))
}

func (p *worker) checkPayload(sender federate.Handle, payload []byte) {
	number := encodeUint64(p.expectedSequence[sender])
	if len(payload) != p.Size || !bytes.HasPrefix(payload, number[:min(len(number), p.Size)]) {
		p.mismatchCount++
	}
	p.expectedSequence[sender]++
	p.receivedCount++
}

func (p *worker) isLeader() bool   { return p.Index == 0 }
func (p *worker) isFinished() bool { return p.finalCount != math.MaxUint64 }

// buildFinalCount records total, and returns the parameter value that reports it to the other federates.
func (p *worker) buildFinalCount(total uint64) federate.Value {
	p.finalCount = total
	number := encodeUint64(total)
	return federate.Value{Parameter: p.countParameter, Bytes: number[:]}
}

func encodeUint64(n uint64) (b [8]byte) {
	binary.LittleEndian.PutUint64(b[:], n)
	return b
}
