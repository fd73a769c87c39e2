// Package federate joins a Go program to a federation.
//
// Start with [Join], subscribe, and then either step with [Federate.Run] or use
// the time services directly. Errors carry the standard's exception names; see
// the package [github.com/rtid/rtid/proto/exception].
//
// Handlers run one at a time, on the goroutine of a receiving call: Receive, Poll, Evoke, Run, Ready, and the
// methods that wait for a time grant or a synchronization point. Only one receiving call may be in progress,
// so a handler cannot make one. Every other method may be called from a handler or from any goroutine.
//
// Sends do not wait for the RTI's reply, but a send that returns nil is delivered even if the process then exits
// (except with [WithBatching], and for a message that had partly left when the send's context ended). A send that returns
// an error was not made, unless the error is NotConnected. If the RTI rejects sends, a later call
// returns a [RejectionError] that lists all of them, at the latest the next blocking call.
package federate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// Handle identifies a joined federate.
type Handle uint32

// Federate is a joined federate, and its connection to the RTI.
type Federate struct {
	conn     conn // conn.mu guards the following fields
	handle   Handle
	timeKind timesync.Kind

	isReceiving     bool
	received        Interaction // reused for every handler call
	classesByName   map[string]*Class
	classesByHandle map[uint32]*Class
	scratchValues   []wire.Value // reused for every send
	sendCount       uint

	clock          timesync.Clock
	requestedTime  Time
	isConstrained  bool
	timedSendCount uint64
	onRetract      func(Retraction)
	onLost         func(name, reason string)
	// These flags track the replies to enable and disable calls. A reply can overtake the callback that completes an enable call.
	isRegulationRequested, isConstraintRequested bool

	objects      objectTable
	results      resultQueue
	points       syncPoints
	saves        saveState
	launcherLoop Loop // the launcher's Step and Until
}

// Join connects to the RTI and joins a federation under the given name. The RTI generates a name if name is empty.
// If the federation does not exist, Join creates one that lasts until its last federate leaves.
// Join retries the connection until ctx's deadline, or for ten seconds if ctx has no deadline.
func Join(ctx context.Context, federation, name string, options ...Option) (*Federate, error) {
	s, err := buildSettings(options)
	if err != nil {
		return nil, err
	}
	s.isFederate = true
	f := &Federate{classesByName: map[string]*Class{}, classesByHandle: map[uint32]*Class{}, points: syncPoints{announced: map[string][]byte{}, achieved: map[string]bool{}, barrierToken: make(chan struct{}, 1)}}
	f.objects = newObjectTable()
	f.conn.onAdvanceRejected = func() { f.clock.Advancing = false }
	if err := f.conn.connect(ctx, s); err != nil {
		return nil, err
	}
	if err = f.join(ctx, &pb.Join{Name: name, Type: s.federateType, Federation: federation, Modules: &s.modules}, s); err == nil {
		err = f.applySettings(ctx, s)
	}
	if err != nil {
		f.conn.close(ctx)
		return nil, err
	}
	return f, nil
}

// JoinFromEnv joins the federation that `rtid run` specifies in the environment variables.
// The federate is regulating and constrained, and its [Loop] needs no Step or Until.
func JoinFromEnv(ctx context.Context, options ...Option) (*Federate, error) {
	var loop Loop
	var latency time.Duration
	for variable, d := range map[string]*time.Duration{EnvStep: &loop.Step, EnvUntil: &loop.Until, EnvLatency: &latency} {
		var err error
		if *d, err = time.ParseDuration(os.Getenv(variable)); err != nil {
			return nil, fmt.Errorf("this program is meant to be started by `rtid run`, which sets %s: %w", variable, err)
		}
	}
	options = append([]Option{WithoutCreating(), WithLookahead(Time(latency))}, options...)
	f, err := Join(ctx, os.Getenv(EnvFederation), os.Getenv(EnvName), options...)
	if err == nil {
		f.launcherLoop = loop
	}
	return f, err
}

func (f *Federate) join(ctx context.Context, join *pb.Join, s *settings) error {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	call := &pb.Call{Call: &pb.Call_Enter{Enter: &pb.Enter{Join: join, TimeKind: s.timeKind}}}
	if s.mustExist {
		call.Call = &pb.Call_JoinWithModules{JoinWithModules: join}
	}
	var joined pb.Joined
	if err := f.conn.call(ctx, call, &joined, nil); err != nil {
		return err
	}
	f.handle = Handle(wire.ParseHandle(joined.Result.GetFederate().GetData()))
	f.timeKind, _ = timesync.KindNamed(joined.Result.GetTimeKind())
	f.clock = timesync.NewClock(f.timeKind)
	f.reportRemovals()
	if err := f.conn.chooseTransport(ctx, s); err != nil {
		return err
	}
	if f.conn.rings == nil {
		f.conn.enableBursts(s.isBatching)
	}
	f.conn.acknowledgeCheckpoints() // the first acknowledgement enables checkpoints
	return nil
}

func (f *Federate) applySettings(ctx context.Context, s *settings) error {
	if err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_FollowSaves{FollowSaves: &pb.FollowSaves{ReportsReadiness: true}}}, nil, nil); err != nil {
		return err
	}
	// The points that were open at the join have been announced by now.
	if err := f.Poll(); err != nil {
		return err
	}
	_, f.points.hasStartBarrier = f.points.announced[StartPoint]
	if s.hasEcho {
		if err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_SetEcho{SetEcho: &pb.OfFlag{Flag: true}}}, nil, nil); err != nil {
			return err
		}
	}
	if s.lookahead == nil {
		return nil
	}
	return f.enableTime(ctx, *s.lookahead)
}

// Handle returns this federate's handle. A restore may change the handle.
func (f *Federate) Handle() Handle {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	return f.handle
}

// HandleOf returns the handle of the joined federate with the given name.
func (f *Federate) HandleOf(ctx context.Context, name string) (Handle, error) {
	var result pb.OfHandle
	err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_GetFederateHandle{GetFederateHandle: &pb.OfName{Name: name}}}, &result, nil)
	if err != nil {
		return 0, err
	}
	return Handle(wire.ParseHandle(result.Handle.GetData())), nil
}

// NameOf returns the name of the joined federate with handle h.
func (f *Federate) NameOf(ctx context.Context, h Handle) (string, error) {
	return f.queryName(ctx, &pb.Call{Call: &pb.Call_GetFederateName{GetFederateName: &pb.OfHandle{Handle: wire.EncodeHandle(h)}}})
}

// SenderName is like NameOf, but also resolves the last 4,096 federates that left, whose messages may still arrive.
func (f *Federate) SenderName(ctx context.Context, h Handle) (string, error) {
	return f.queryName(ctx, &pb.Call{Call: &pb.Call_GetSenderName{GetSenderName: &pb.OfHandle{Handle: wire.EncodeHandle(h)}}})
}

func (f *Federate) queryName(ctx context.Context, call *pb.Call) (string, error) {
	var result pb.OfName
	if err := f.conn.lockAndCall(ctx, call, &result, nil); err != nil {
		return "", err
	}
	return result.Name, nil
}

// Resign deletes the federate's objects and leaves the federation, even while an advance is pending.
// The connection is closed even if Resign returns an error. A nil result means that the RTI accepted every send.
func (f *Federate) Resign(ctx context.Context) error {
	c := &f.conn
	defer c.close(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isClosing = true
	c.dropCallbacks()
	err := c.call(ctx, &pb.Call{Call: &pb.Call_Resign{Resign: &pb.OfResignAction{Action: pb.ResignAction_RESIGN_ACTION_CANCEL_THEN_DELETE_THEN_DIVEST}}}, nil, nil)
	return errors.Join(c.takeDeferredError(), err)
}

// closeTimeout is how long Close waits for pending sends.
const closeTimeout = 500 * time.Millisecond

// Close closes the connection without resigning, so the RTI treats the federate as lost. Close first waits up to
// half a second for pending sends, but only Resign reports whether they were delivered. After Resign, Close does
// nothing.
func (f *Federate) Close() { f.closeWithin(closeTimeout) }

func (f *Federate) closeWithin(timeout time.Duration) {
	c := &f.conn
	defer c.close(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	// The RTI still reads the data in a ring after the connection closes.
	if c.isClosing || f.sendCount == 0 || c.rings != nil && c.isAllSent() {
		return
	}
	c.isClosing = true
	c.dropCallbacks()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	// Any reply shows that the RTI has run the preceding calls.
	_ = c.call(ctx, &pb.Call{Call: &pb.Call_GetAutomaticResign{GetAutomaticResign: &pb.Empty{}}}, nil, nil)
}
