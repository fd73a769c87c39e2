package rti

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tcp"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/execution"
)

// federation feeds calls to an execution and distributes its events. The
// goroutine that reads a call does all the resulting work, with no hand-off.
type federation struct {
	server        *Server
	log           *slog.Logger
	name          string
	isTransient   bool          // destroyed when the last federate resigns
	hasRelayLinks atomic.Bool   // has had federates on more than one node
	hub           tcp.EventLoop // reads the connections of Federate Protocol federates

	mu           sync.Mutex
	execution    backend
	state        *execution.Execution // nil in a relay federation
	isDestroyed  bool
	federates    map[*execution.Federate]*joinedFederate
	blocked      []*joinedFederate // longest wait first
	retryQueue   []*joinedFederate
	retryPending bool // a blocked call may now succeed
	// needsRetry means that any change may unblock one of the blocked calls.
	needsRetry      bool
	monitor         monitor
	timeControl     timeControl
	poller          *poller
	datagramBatches map[*leaderLink]*relaylink.DatagramBatch
}

func newFederation(s *Server, name string, x backend) *federation {
	return &federation{
		server: s, log: s.log.With("federation", name), name: name,
		execution: x, federates: map[*execution.Federate]*joinedFederate{}, datagramBatches: map[*leaderLink]*relaylink.DatagramBatch{},
	}
}

// updateAndFlush runs change under the lock, and flushes the resulting output.
func (fed *federation) updateAndFlush(change func()) {
	fed.mu.Lock()
	defer fed.mu.Unlock()
	change()
	fed.flushOutput()
}

func (fed *federation) admitFederate(s *session, number wire.Number, request *pb.Join, modules []*fom.Module) error {
	if err := fed.server.checkNotDraining(); err != nil {
		fed.destroyIfEmpty()
		return err
	}
	f, err := fed.state.Join(request.Name, request.Type, modules)
	if err != nil {
		fed.destroyIfEmpty()
		return err
	}
	fed.state.SetTransport(f, s.getTransportName(), "")
	f.Host = s.getHost()
	// Datagrams would bring replies out of order.
	f.Acknowledged = s.isFedPro
	if s.channel != nil && !s.isFedPro {
		f.Datagrams = &execution.DatagramState{}
	}
	fed.addFederate(s, f)
	result := &pb.Joined_Result{Federate: wire.EncodeHandle(f.Handle), TimeKind: fed.state.Kind().String()}
	s.writer.ForceWrite(wire.AppendReply(nil, number, &pb.Joined{Result: result}, nil))
	fed.log.Info("federate joined", "federate", f.Name)
	fed.flushOutput()
	return nil
}

func (fed *federation) addFederate(s *session, f *execution.Federate) {
	m := &joinedFederate{federation: fed, federate: f, session: s, transport: s.writer}
	fed.federates[f] = m
	if s.channel != nil || fed.state == nil {
		fed.hasRelayLinks.Store(true)
	}
	s.joined.Store(m)
	if s.disconnected.Err() != nil {
		m.disconnect()
	}
}

func (fed *federation) handleResignation(m *joinedFederate) {
	if count := m.federate.RejectedSends(); count > 0 {
		fed.log.Warn("sends were rejected", "federate", m.federate.Name, "count", count)
	}
	fed.retryPending = true
	fed.destroyIfEmpty()
}

func (fed *federation) destroyIfEmpty() {
	if fed.isTransient && len(fed.state.Federates()) == 0 {
		fed.server.removeFederation(fed)
	}
}

// flushOutput writes all new output, and retries the blocked senders for which that freed capacity.
func (fed *federation) flushOutput() {
	fed.retryPending = fed.retryPending || fed.needsRetry
	for {
		fed.startStorageRequest()
		for f := fed.execution.PopReady(); f != nil; f = fed.execution.PopReady() {
			m := fed.federates[f]
			if f.Datagrams != nil && len(f.Datagrams.Output) > 0 && m != nil {
				fed.collectDatagrams(m)
			}
			fed.pushOutput(m)
			if f.Resigned && f.ForcedResignReason != "" && m != nil {
				m.handleForcedResignation()
			}
		}
		if len(fed.datagramBatches) > 0 {
			fed.flushDatagrams()
			continue
		}
		if !fed.retryPending {
			return
		}
		fed.retryPending = false
		fed.retryBlocked()
	}
}

func (fed *federation) pushOutput(m *joinedFederate) {
	// A closing server resigns its federates one by one, which must not release grants to the remaining ones.
	if m == nil || m.hasFailed || len(m.federate.Output()) == 0 || fed.server.ctx.Err() != nil {
		return
	}
	output := m.federate.Output()
	if m.isDisconnected {
		fed.retryPending = fed.execution.Take(m.federate, len(output)) || fed.retryPending
		return
	}
	n, err := m.transport.Write(output)
	if err != nil {
		m.failSession(err)
	}
	if n < len(output) {
		m.wakePoller()
	}
	if fed.execution.Take(m.federate, n) {
		fed.retryPending = true
	}
}

// retryBlocked retries every blocked sender once. A sender that makes no progress keeps its queue position.
func (fed *federation) retryBlocked() {
	fed.blocked, fed.retryQueue = fed.retryQueue[:0], fed.blocked
	fed.needsRetry = false
	progressed := false
	for _, m := range fed.retryQueue {
		blockedSince := m.blockedSince
		m.resumeInput()
		progressed = progressed || m.blockedSince != blockedSince
	}
	fed.retryPending = fed.retryPending || progressed && fed.needsRetry
	clear(fed.retryQueue)
	slices.SortStableFunc(fed.blocked, func(a, b *joinedFederate) int { return a.blockedSince.Compare(b.blockedSince) })
}

func (fed *federation) addBlocked(m *joinedFederate) {
	if m.blockedSince.IsZero() {
		m.blockedSince = time.Now()
	}
	fed.blocked = append(fed.blocked, m)
	fed.needsRetry = fed.needsRetry || m.federate.NeedsRetry()
}

// backend is the part of [execution.Execution] that a federation uses. A forwarder implements it too.
type backend interface {
	Call(f *execution.Federate, call []byte) error
	Post(f *execution.Federate, events []byte)
	PopReady() *execution.Federate
	Take(f *execution.Federate, n int) (retryPending bool)
	SetTransport(f *execution.Federate, transport, whyNotRings string)
	ResignLost(f *execution.Federate, reason string)
}
