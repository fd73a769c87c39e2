package federate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Status is a snapshot of a federation.
type Status struct {
	Members []MemberStatus
	// Messages counts deliveries.
	Messages uint64
	// Digest is a hash of all deliveries since [Federate.StartDigest], and is empty before that call.
	Digest string
}

// MemberStatus describes one joined federate.
type MemberStatus struct {
	Name                               string
	Time, Lookahead                    Time
	Regulating, Constrained, Advancing bool
	// Carrier is the transport: "shm", "grpc" or "fedpro". WhyNotRings is the reason why the transport is not "shm".
	Carrier, WhyNotRings string
	// BacklogBytes is the size of the deliverable messages that the federate has not read.
	// HeldBytes is the size of the messages that are queued until the federate advances.
	BacklogBytes, HeldBytes uint64
	// Dropped counts the best-effort messages that were dropped because the federate was too slow.
	Dropped uint64
	// BlockedBy names the slow receiver that blocks the federate's calls, if any.
	BlockedBy string
	// UnachievedPoints lists the synchronization points that the federate has not achieved.
	UnachievedPoints []string
	// Paused reports that only an operator's pause or pace delays the federate's next message or grant.
	Paused bool
	// Speculative is the value that the federate last gave to [Federate.SetSpeculative].
	Speculative bool
}

// Status queries the federation's current state.
func (f *Federate) Status(ctx context.Context) (Status, error) {
	var result pb.Status
	if err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_GetStatus{GetStatus: &pb.Empty{}}}, &result, nil); err != nil {
		return Status{}, err
	}
	status := Status{Messages: result.Messages, Digest: result.Digest}
	for _, m := range result.Members {
		status.Members = append(status.Members, MemberStatus{
			Name: m.Name, Time: wire.ParseTime(m.Time.GetData(), f.timeKind), Lookahead: wire.ParseTime(m.Lookahead.GetData(), f.timeKind),
			Regulating: m.Regulating, Constrained: m.Constrained, Advancing: m.Advancing,
			Carrier: m.Carrier, WhyNotRings: m.WhyNotRings,
			BacklogBytes: m.BacklogBytes, HeldBytes: m.HeldBytes, Dropped: m.Dropped,
			BlockedBy: m.BlockedBy, UnachievedPoints: m.UnachievedPoints, Paused: m.Paused, Speculative: m.Speculative,
		})
	}
	return status, nil
}

// StartDigest resets and starts the delivery count and digest that Status reports.
func (f *Federate) StartDigest(ctx context.Context) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_StartDigest{StartDigest: &pb.Empty{}}}, nil, nil)
}

// SetActivity describes the federate's current work, such as "loading the terrain". `rtid why` shows the text
// while other federates wait for this one. The text is truncated to 256 characters, and an empty text clears it.
func (f *Federate) SetActivity(ctx context.Context, activity string) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_SetActivity{SetActivity: &pb.OfName{Name: activity}}}, nil, nil)
}

// memberPollInterval is the polling interval of AwaitMembers.
const memberPollInterval = 10 * time.Millisecond

// AwaitMembers waits until the named federates have joined. For a synchronized start, register [StartPoint] before
// those federates start, and call Synchronize on it after AwaitMembers.
func (f *Federate) AwaitMembers(ctx context.Context, names ...string) error {
	for missing := slices.Clone(names); ; {
		status, err := f.Status(ctx)
		if err != nil {
			return fmt.Errorf("waiting for %q to join: %w", missing, err)
		}
		for _, m := range status.Members {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == m.Name })
		}
		if len(missing) == 0 {
			return nil
		}
		syncutil.Sleep(ctx, memberPollInterval)
	}
}

// OnLost sets the handler for federates that crash or whose host is lost. The handler runs before any grant that the loss enables.
func (f *Federate) OnLost(ctx context.Context, handler func(name, reason string)) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_WatchLosses{WatchLosses: &pb.Empty{}}}, nil, func() { f.onLost = handler })
}
