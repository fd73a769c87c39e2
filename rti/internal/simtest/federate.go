package simtest

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/test/historycheck"
)

// maxActions is how many actions a federate takes.
const maxActions = 30

// federate is a client that speaks the wire protocol, acts at random within the rules, and keeps a log.
type federate struct {
	sim         *simulation
	index, host int
	name        string
	handle      uint32 // 0 until it has joined
	connection  *connection
	// The federate's choices depend on its seed and on the ordered messages that it receives.
	source *rand.PCG
	rand   *rand.Rand

	federateState
	epoch, actionCount int
	seq                uint64
	retractions        map[wire.Retraction]historycheck.Entry // of the received messages

	outputBuffer        []byte
	pending             *pendingCall
	hasUnconfirmedSends bool // set by a send, cleared by a reply
	hadRejectedSend     bool // a rejected send cannot be retracted
	readPausedUntil     time.Time
	exitCause           error
	saveState
}

// federateState is what a save keeps.
type federateState struct {
	clock
	script      []func() // setup calls
	started     bool
	announced   []string
	achieved    int // points that have not been reached
	subscribed  [3]bool
	prepared    [2]bool // for regions, and for the management model
	regions     []uint32
	instances   []objectInstance
	timedSends  uint64
	retractable []sentMessage
}

func (s federateState) clone() federateState {
	s.announced, s.regions, s.instances, s.retractable = slices.Clone(s.announced), slices.Clone(s.regions), slices.Clone(s.instances), slices.Clone(s.retractable)
	return s
}

// pendingCall is the call whose reply a federate waits for.
type pendingCall struct {
	call     *pb.Call
	logIndex int // the call's index in the log, or -1
	// onSuccess receives the reply. Without onError, only a save or restore may make the call fail.
	onSuccess func(reply []byte)
	onError   func(error)
	scripted  bool
}

func newFederate(w *simulation, index int) *federate {
	// The names are in neither the order of joining nor that of the index.
	f := &federate{sim: w, index: index, name: "dbhfaceig"[index : index+1], retractions: map[wire.Retraction]historycheck.Entry{}}
	f.source = rand.NewPCG(w.seed, uint64(100+index))
	f.rand, f.started = rand.New(f.source), w.started
	f.script = f.buildSetupScript()
	return f
}

func (f *federate) isPresent() bool { return f.exitCause == nil }

func (f *federate) getLog() *[]historycheck.Entry { return &f.sim.timelines[f.epoch][f.index] }

func (f *federate) appendLog(e historycheck.Entry) { *f.getLog() = append(*f.getLog(), e) }

func (f *federate) incrementCount(counterName string) { f.sim.counts[counterName]++ }

// sendCall sends a call that gets a reply.
func (f *federate) sendCall(sendCall *pb.Call) *pendingCall {
	f.outputBuffer, f.pending = must(wire.AppendCall(f.outputBuffer, sendCall)), &pendingCall{call: sendCall, logIndex: -1}
	return f.pending
}

// sendLoggedCall is sendCall for a call that is recorded in the log.
func (f *federate) sendLoggedCall(e historycheck.Entry, call *pb.Call, onSuccess func()) *pendingCall {
	p := f.sendCall(call)
	p.logIndex, p.onSuccess = len(*f.getLog()), func([]byte) { onSuccess() }
	f.appendLog(e)
	return p
}

// tryCall is sendCall for a call that may be rejected, because it can race with other federates.
func (f *federate) tryCall(call *pb.Call) *pendingCall {
	f.sendCall(call).onError = func(error) {}
	return f.pending
}

func (f *federate) runStep() bool {
	switch {
	case !f.isPresent() || f.pending != nil || len(f.outputBuffer) > 1<<16:
		return false
	case f.frozen || len(f.queuedCalls) > 0:
		return f.sendQueuedCall()
	case len(f.announced) > 0 && (f.started || len(f.script) == 0):
		f.achievePoint()
	case len(f.script) > 0 && !f.isWaiting():
		f.script[0]()
		f.pending.scripted = true
	default:
		return f.started && len(f.script) == 0 && f.runActions()
	}
	return true
}

func (f *federate) onReply(reply []byte) {
	p, err := f.pending, wire.ParseReply(reply, nil)
	if p == nil {
		f.sim.failf("%s got a reply to no call", f.name)
		return
	}
	f.pending = nil
	if f.hasUnconfirmedSends {
		f.hasUnconfirmedSends = false
		f.appendLog(historycheck.Entry{Kind: historycheck.Confirmed})
	}
	if err != nil {
		f.onFailure(p, err)
		return
	}
	if p.scripted {
		f.script = f.script[1:]
	}
	if p.onSuccess != nil {
		p.onSuccess(reply)
	}
}

func (f *federate) onFailure(p *pendingCall, err error) {
	switch {
	case isSaveOrRestoreInProgress(err) && p.logIndex >= 0:
		(*f.getLog())[p.logIndex] = historycheck.Entry{}
	case p.onError != nil:
		p.onError(err)
	case !isSaveOrRestoreInProgress(err):
		f.sim.failf("%s was refused %v: %v", f.name, p.call, err)
	}
}

func isSaveOrRestoreInProgress(err error) bool {
	return errors.Is(err, exception.SaveInProgress) || errors.Is(err, exception.RestoreInProgress)
}

// recordIdle ends the log of a federate that is still joined when the simulation is quiescent.
func (f *federate) recordIdle() {
	if f.pending != nil || f.frozen || f.achieved > 0 || !f.started {
		f.sim.failf("%s is left waiting: for a reply %v, frozen %t, at %d points, started %t", f.name, f.pending, f.frozen, f.achieved, f.started)
	}
	f.appendLog(historycheck.Entry{Kind: historycheck.Idle})
	if f.isWaiting() {
		f.incrementCount("left waiting")
	}
}

// Output is part of [Endpoint], as are the next three.
func (f *federate) Output() (calls []byte) {
	calls, f.outputBuffer = f.outputBuffer, nil
	return calls
}

func (f *federate) Input(events []byte) bool {
	if time.Now().Before(f.readPausedUntil) {
		return false
	}
	for len(events) > 0 && f.isPresent() {
		event, size, err := wire.NextItem(events)
		if size == 0 {
			f.sim.failf("%s got a batch that is not whole events: %v", f.name, err)
			break
		}
		f.onEvent(wire.ParseOneof(event))
		events = events[size:]
	}
	return true
}

func (f *federate) Ended() error { return f.exitCause }

func (f *federate) End(cause error) {
	if !f.isPresent() || errors.Is(cause, errSimulationEnded) {
		return
	}
	f.exitCause = cause
	f.incrementCount("lost connections")
	wasForcedToResign := strings.Contains(cause.Error(), "through the management model") // and too far behind to get the callback
	f.appendLog(historycheck.Entry{Kind: historycheck.Lost})
	if !wasForcedToResign && !f.mayBeLost() {
		f.sim.failf("%s lost its connection, though no link was down for the grace: %v", f.name, cause)
	}
}

func (f *federate) markExited() { f.exitCause = io.EOF }
