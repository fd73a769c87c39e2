// Package launcher runs a federation file: the RTI, the adapters, the equipment and the ordinary federates.
package launcher

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/gateway"
	"github.com/rtid/rtid/cmd/rtid/internal/realtime"
	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/shmadapter"
	"github.com/rtid/rtid/timesync"
)

// Options holds the settings of a run that are not in the federation file.
type Options struct {
	// RTI is a daemon's address. If empty, the run uses an embedded RTI.
	RTI string
	// OnRTI, if set, is called with the RTI's address before any federate joins.
	OnRTI func(address string) error
	// Listen is the address of the embedded RTI. The default is a free port on loopback.
	Listen string
	// Via is the transport of every federate. The default is shared memory.
	Via string
	// Stdout and Stderr receive the programs' output. Stderr also receives the launcher's notices.
	Stdout, Stderr io.Writer
	// Progress shows a bar on Stderr, which must be a terminal.
	Progress bool
	// StallNoticeDelay is how long a run may stall before a notice gives the reason. Zero means 2 s.
	StallNoticeDelay time.Duration
	// Pace is the ratio of simulated time to wall-clock time. Zero means real time with a gateway, and full speed otherwise.
	Pace timesync.Pace
	// Debugger, if set, disables the timeout, the progress bar and stall notices.
	Debugger *Debugger
	// Record names the files that record all the federation's deliveries, including those on other hosts.
	Record recorder.Files
	Replay Replay
}

// Result summarizes a run.
type Result struct {
	SimSeconds float64 `json:"sim_seconds"`
	// WallSeconds is measured from when every federate was ready.
	WallSeconds float64 `json:"wall_seconds"`
	Messages    uint64  `json:"messages"`
	Digest      string  `json:"digest"`
	// Dropped counts datagrams that found a full socket buffer, and Unreachable those that found no socket.
	Dropped     uint64 `json:"dropped"`
	Unreachable uint64 `json:"unreachable"`
	// Lost counts the messages lost on simulated links.
	Lost uint64 `json:"lost"`
	// Pacing is set if the run was paced, and Gateways if the run had gateways.
	Pacing   *realtime.Report `json:"pacing,omitempty"`
	Gateways []gateway.Stats  `json:"gateways,omitempty"`
	// Divergence is set if a replay differs from its recording, which is side A.
	Divergence *recordfile.Difference `json:"divergence,omitempty"`
}

// run is one execution of a federation file. The first failure cancels the run's context, and is its cause.
type run struct {
	Options
	file    *federationfile.File
	console *console
	cancel  context.CancelCauseFunc

	replayState         *replayState // nil unless the run is a replay
	settings            *recordfile.RunSettings
	recorders           []*recorder.Recorder
	server              *rti.Server
	admin               *federate.Admin
	observer            *federate.Federate
	joinedOwnFederation bool // false while the observer may be in an unrelated federation
	allHostsJoined      bool // every host has joined
	groups              map[string]*group
	gateways            []*gateway.Gateway
	clocks              []*realtime.Clock
	inProcessFederates  []*federate.Federate // excludes the observer
	processes           []*program

	callbackLoop sync.WaitGroup // runs the observer's handlers
	goroutines   sync.WaitGroup
	activeCount  atomic.Int32  // adapters and federates that have not finished
	taskFinished chan struct{} // signalled when activeCount decreases
	started      atomic.Bool
}

type group struct {
	*shmadapter.Adapter
	federate *federate.Federate
}

// Run runs a federation to its end, or only the processes of file.Host if that is
// set. Everything that Run started has stopped when it returns, even with an error.
func Run(ctx context.Context, file *federationfile.File, options Options) (Result, error) {
	if options.Debugger != nil {
		if err := options.Debugger.validate(file); err != nil {
			return Result{}, err
		}
		fileCopy := *file
		file, fileCopy.Network.Timeout, options.StallNoticeDelay, options.Progress = &fileCopy, -1, math.MaxInt64, false
	}
	r := &run{Options: options, file: file, settings: getRunSettings(*file), groups: map[string]*group{}, taskFinished: make(chan struct{}, 1)}
	r.StallNoticeDelay, r.Via = cmp.Or(r.StallNoticeDelay, 2*time.Second), cmp.Or(r.Via, wire.TransportSHM)
	r.console = newConsole(file, options)
	ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.close()
	result, err := r.execute(ctx)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		r.broadcastFailure(err)
		return Result{}, err
	}
	return result, nil
}

func (r *run) execute(ctx context.Context) (Result, error) {
	for _, stage := range []func(context.Context) error{
		r.loadReplay, r.startEmbeddedRTI, r.reportRTIAddress, r.connectAdmin, r.startObserver, r.startRecording, r.recordReplay, r.openGateways,
		r.joinGroups, r.startPacing, r.startReplayFederates, r.startEquipment, r.startFederates,
	} {
		if err := stage(ctx); err != nil {
			return Result{}, err
		}
	}
	timeManaged, err := r.awaitReady(ctx)
	if err != nil {
		return Result{}, err
	}
	start := time.Now()
	if err := r.awaitEndTime(ctx, timeManaged); err != nil {
		return Result{}, err
	}
	wallTime := time.Since(start)
	if err := r.endFederates(ctx); err != nil {
		return Result{}, err
	}
	if err := r.awaitHostBarrier(ctx, endPoint); err != nil {
		return Result{}, err
	}
	result, err := r.buildResult(ctx, wallTime)
	stopErr := r.stopRecording()
	if err = cmp.Or(err, stopErr); err != nil {
		return Result{}, err
	}
	result.Divergence, err = r.findDivergence(ctx)
	if err != nil {
		return Result{}, err
	}
	return result, r.awaitHostBarrier(ctx, leavePoint)
}

func (r *run) startEmbeddedRTI(context.Context) error {
	if r.RTI != "" {
		return nil
	}
	if r.spansHosts() {
		return errors.New("a host's part cannot run on an embedded RTI: name the host's daemon with --rti")
	}
	listener, err := rti.Listen(cmp.Or(r.Listen, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	r.RTI, r.server = listener.Addr().String(), rti.New(rti.Config{})
	go func() { r.cancel(r.server.Serve(listener)) }()
	return nil
}

func (r *run) reportRTIAddress(context.Context) error {
	if r.OnRTI == nil {
		return nil
	}
	return r.OnRTI(r.RTI)
}

func (r *run) connectAdmin(context.Context) (err error) {
	r.admin, err = federate.NewAdmin(federate.WithRTI(r.RTI))
	return err
}

// superviseTask runs the task of one federate in a goroutine. An error from task fails the run.
func (r *run) superviseTask(task func() error) {
	r.activeCount.Add(1)
	r.goroutines.Go(func() {
		if err := task(); err != nil {
			r.cancel(err)
		}
		r.activeCount.Add(-1)
		syncutil.Signal(r.taskFinished)
	})
}

func (r *run) buildResult(ctx context.Context, wallTime time.Duration) (Result, error) {
	status, err := r.getStatus(ctx)
	result := Result{
		SimSeconds: r.file.Network.Until.Seconds(), WallSeconds: wallTime.Seconds(),
		Messages: status.Messages, Digest: status.Digest, Pacing: realtime.Summarize(r.clocks),
	}
	for _, g := range r.groups {
		stats := g.Stats()
		result.Dropped += stats.Dropped
		result.Unreachable += stats.Unreachable
		result.Lost += stats.Lost
	}
	for _, g := range r.gateways {
		result.Gateways = append(result.Gateways, g.Stats)
	}
	return result, err
}

// close stops the processes first, so that none of them reports a lost RTI connection.
func (r *run) close() {
	r.cancel(nil)
	r.stopProcesses()
	_ = r.stopRecording() // only a failed run still has recorders
	r.goroutines.Wait()
	r.callbackLoop.Wait()
	for _, f := range r.inProcessFederates {
		f.Close()
	}
	for _, g := range r.gateways {
		g.Close()
	}
	for _, g := range r.groups {
		_ = g.Close() // a failure to unmap memory cannot be handled
	}
	if r.replayState != nil {
		r.replayState.close()
	}
	if r.observer != nil {
		r.resignObserver()
	}
	if r.admin != nil {
		r.admin.Close()
	}
	if r.server != nil {
		r.server.Close()
	}
	r.console.hideProgress()
}
