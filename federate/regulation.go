package federate

import (
	"cmp"
	"context"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// EnableRegulation makes the federate time-regulating: constrained federates wait for it, and its timestamps must
// be at least its logical time plus lookahead.
// The logical time of a late joiner is advanced to that of the other federates; see [Federate.Now].
func (f *Federate) EnableRegulation(ctx context.Context, lookahead Time) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.enableRegulation(ctx, lookahead)
}

func (f *Federate) enableRegulation(ctx context.Context, lookahead Time) error {
	lookahead = f.normalizeTime(lookahead)
	if err := validate.Lookahead(&f.clock, lookahead); err != nil {
		return err
	}
	call := &pb.Call{Call: &pb.Call_EnableRegulation{EnableRegulation: &pb.OfTime{Time: wire.EncodeTime(lookahead)}}}
	isComplete := func() bool { return f.clock.Regulating == f.isRegulationRequested }
	if isResumed := !isComplete() && lookahead == f.clock.Lookahead; isResumed {
		return f.receiveUntil(ctx, isComplete)
	}
	return f.callAndReceive(ctx, call, func() { f.isRegulationRequested, f.clock.Lookahead = true, lookahead }, isComplete)
}

// DisableRegulation undoes EnableRegulation.
func (f *Federate) DisableRegulation(ctx context.Context) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DisableRegulation{DisableRegulation: &pb.Empty{}}}, nil, func() {
		f.isRegulationRequested, f.clock.Regulating = false, false
	})
}

// EnableConstrained makes the federate wait for regulating federates, and receive their messages in timestamp order.
// If the wait fails, the request stays pending, and repeating the call resumes the wait.
func (f *Federate) EnableConstrained(ctx context.Context) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.enableConstrained(ctx)
}

func (f *Federate) enableConstrained(ctx context.Context) error {
	call := &pb.Call{Call: &pb.Call_EnableConstrained{EnableConstrained: &pb.Empty{}}}
	isComplete := func() bool { return f.isConstrained == f.isConstraintRequested }
	if isResumed := !isComplete(); isResumed {
		return f.receiveUntil(ctx, isComplete)
	}
	return f.callAndReceive(ctx, call, func() { f.isConstraintRequested = true }, isComplete)
}

// DisableConstrained undoes EnableConstrained. Queued messages then arrive in receive order.
func (f *Federate) DisableConstrained(ctx context.Context) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DisableConstrained{DisableConstrained: &pb.Empty{}}}, nil, func() {
		f.isConstraintRequested, f.isConstrained = false, false
	})
}

// enableTime enables regulation and the time constraint, skipping whichever is already enabled.
func (f *Federate) enableTime(ctx context.Context, lookahead Time) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.retryAfterSave(ctx, func() error {
		if !f.clock.Regulating {
			if err := f.enableRegulation(ctx, lookahead); err != nil {
				return err
			}
		}
		if f.isConstrained {
			return nil
		}
		return f.enableConstrained(ctx)
	})
}

// SetLookahead changes the lookahead. An increase takes effect immediately, and a decrease gradually as logical time advances.
func (f *Federate) SetLookahead(ctx context.Context, lookahead Time) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	lookahead = f.normalizeTime(lookahead)
	if err := cmp.Or(validate.Lookahead(&f.clock, lookahead), validate.Granted(&f.clock)); err != nil {
		return err
	}
	call := &pb.Call{Call: &pb.Call_ModifyLookahead{ModifyLookahead: &pb.OfTime{Time: wire.EncodeTime(lookahead)}}}
	return f.conn.call(ctx, call, nil, func() { f.clock.SetLookahead(lookahead) })
}

// EnableAsynchronousDelivery lets a constrained federate receive receive-order messages between advances.
func (f *Federate) EnableAsynchronousDelivery(ctx context.Context) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_EnableAsynchronousDelivery{EnableAsynchronousDelivery: &pb.Empty{}}}, nil, nil)
}

// DisableAsynchronousDelivery undoes EnableAsynchronousDelivery.
func (f *Federate) DisableAsynchronousDelivery(ctx context.Context) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DisableAsynchronousDelivery{DisableAsynchronousDelivery: &pb.Empty{}}}, nil, nil)
}

// Lookahead queries the effective lookahead.
func (f *Federate) Lookahead(ctx context.Context) (Time, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	var result pb.OfTime
	if err := f.conn.call(ctx, &pb.Call{Call: &pb.Call_QueryLookahead{QueryLookahead: &pb.Empty{}}}, &result, nil); err != nil {
		return 0, err
	}
	if f.clock.Advancing { // the RTI may have sent the grant
		return f.clock.ActualLookahead(), nil
	}
	return wire.ParseTime(result.Time.GetData(), f.timeKind), nil
}

// GALT queries the greatest available logical time: the minimum timestamp that other federates could still send.
// The result is [timesync.Never] if no other federate is regulating.
func (f *Federate) GALT(ctx context.Context) (Time, error) {
	return f.queryBound(ctx, &pb.Call{Call: &pb.Call_QueryGalt{QueryGalt: &pb.Empty{}}})
}

// LITS queries the least incoming timestamp: the minimum of GALT and the timestamps of the queued messages.
func (f *Federate) LITS(ctx context.Context) (Time, error) {
	bound, err := f.queryBound(ctx, &pb.Call{Call: &pb.Call_QueryLits{QueryLits: &pb.Empty{}}})
	if err != nil {
		return bound, err
	}
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return min(bound, f.getEarliestPending()), nil
}

func (f *Federate) queryBound(ctx context.Context, call *pb.Call) (Time, error) {
	var result pb.OptionalTime
	if err := f.conn.lockAndCall(ctx, call, &result, nil); err != nil {
		return timesync.Never, err
	}
	return wire.ParseTime(result.Result.GetTime().GetData(), f.timeKind), nil
}
