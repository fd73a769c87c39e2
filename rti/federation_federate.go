package rti

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
)

// joinedFederate associates a federate with its session. The federation's lock guards it.
type joinedFederate struct {
	federation *federation
	federate   *execution.Federate
	session    *session
	transport  io.Writer // non-blocking; may write partially
	rings      *rings    // nil unless offered

	input     wire.Queue // calls not yet run
	isWaiting bool       // on a slow receiver, or on a call that runs outside the lock
	hasFailed bool
	// isDisconnected means that the federate's output is discarded while its last calls run.
	isDisconnected bool

	blockedSince, loggedBlockedSince time.Time
}

// runStreamCalls runs calls from the stream, and returns the calls that follow a resignation.
func (m *joinedFederate) runStreamCalls(calls []byte) (rest []byte, err error) {
	fed := m.federation
	fed.mu.Lock()
	defer fed.mu.Unlock()
	if m.isOnRings() {
		return nil, newInvalidArgumentError(errors.New("a call came on the stream after the move to rings"))
	}
	m.beginCallsLocked(calls)
	return m.finishCallsLocked()
}

// tryRunCalls is the non-blocking part of runStreamCalls. If it returns false, the caller must call finishCalls.
func (m *joinedFederate) tryRunCalls(calls []byte) bool {
	m.federation.mu.Lock()
	defer m.federation.mu.Unlock()
	m.beginCallsLocked(calls)
	return m.isRunnable() && m.input.Len() == 0
}

func (m *joinedFederate) finishCalls() (rest []byte, err error) {
	m.federation.mu.Lock()
	defer m.federation.mu.Unlock()
	return m.finishCallsLocked()
}

func (m *joinedFederate) beginCallsLocked(calls []byte) {
	m.input = wire.Queue{Bytes: calls}
	m.runInput()
	m.federation.flushOutput()
}

func (m *joinedFederate) finishCallsLocked() (rest []byte, err error) {
	fed := m.federation
	for m.isWaiting && err == nil {
		fed.mu.Unlock()
		err = m.session.awaitWakeup()
		fed.mu.Lock()
	}
	switch {
	case err != nil || m.isOnRings():
		return nil, err
	case m.federate.Resigned:
		m.forceOutput()
		delete(fed.federates, m.federate)
		m.session.joined.Store(nil)
		m.releaseRings()
		return m.input.Pending(), nil
	case m.input.Len() > 0:
		return nil, newInvalidArgumentError(wire.ErrMalformed)
	}
	return nil, nil
}

func (m *joinedFederate) isRunnable() bool {
	return !m.isWaiting && !m.hasFailed && !m.federate.Resigned
}

// runInput runs the complete calls in m.input until one has to wait.
func (m *joinedFederate) runInput() {
	for m.isRunnable() {
		call, size, err := wire.NextItem(m.input.Pending())
		if size > 0 {
			err = m.federation.execution.Call(m.federate, call)
		} else if err == nil {
			return
		}
		if err != nil {
			m.handleCallError(err, call, size)
			return
		}
		m.input.Drop(size)
		m.blockedSince = time.Time{}
		if m.federate.Resigned {
			m.federation.log.Info("federate resigned", "federate", m.federate.Name)
			m.federation.handleResignation(m)
		}
	}
}

func (m *joinedFederate) handleCallError(callErr error, encoded []byte, size int) {
	var call pb.Call
	switch {
	case errors.Is(callErr, errMoved):
	case errors.Is(callErr, errJoinRejected):
		m.input.Drop(size)
	case errors.Is(callErr, execution.ErrBlocked):
		m.isWaiting = true
		m.federation.addBlocked(m)
	case errors.Is(callErr, execution.ErrUnhandledCall) && proto.Unmarshal(encoded, &call) == nil:
		number, _ := wire.ParseOneof(encoded)
		m.isWaiting = true
		m.input.Drop(size)
		m.federation.server.goroutines.Go(func() { m.runServerCall(number, &call) })
	default:
		m.failSession(callErr)
	}
}

// runServerCall runs a call that the server handles instead of the execution, and then the calls queued behind it.
func (m *joinedFederate) runServerCall(number wire.Number, call *pb.Call) {
	if err := decompressModules(call); err != nil {
		m.federation.updateAndFlush(func() { m.failSession(err) })
		return
	}
	events := m.federation.server.handleManagementCall(number, call)
	m.federation.updateAndFlush(func() {
		if m.federate.Resigned {
			return
		}
		if events == nil {
			events = m.buildReply(number, call)
		}
		m.federation.execution.Post(m.federate, events)
		if call.GetChooseCarrier().GetRings() && m.rings != nil {
			m.moveToRings()
		}
		m.resumeInput()
	})
}

func (m *joinedFederate) buildReply(number wire.Number, call *pb.Call) []byte {
	switch {
	case call.GetOfferRings() != nil:
		ticket, err := m.offerRings()
		return wire.AppendReply(nil, number, &pb.OfName{Name: ticket}, err)
	case call.GetChooseCarrier() != nil:
		return wire.AppendReply(nil, number, nil, m.chooseTransport(call.GetChooseCarrier()))
	case getConnectRequest(call) != nil:
		return wire.AppendFailure(nil, number, errAlreadyConnected)
	case call.GetDisconnect() != nil:
		return wire.AppendFailure(nil, number, exception.FederateIsExecutionMember.Errorf("resign from %q first", m.federation.name))
	case getJoinRequest(call) != nil:
		return wire.AppendFailure(nil, number, exception.FederateAlreadyExecutionMember.Errorf("resign from %q first", m.federation.name))
	}
	return encodeUnsupportedReply(number)
}

// resumeInput continues after a wait, and wakes the goroutine that reads the federate's next calls.
func (m *joinedFederate) resumeInput() {
	m.isWaiting = false
	m.runInput()
	if !m.isWaiting {
		syncutil.Signal(m.session.wakeup)
		m.wakePoller()
	}
	if c := m.session.channel; c != nil {
		c.creditCalls(m)
	}
}

// failSession ends the session of a peer that broke the protocol.
func (m *joinedFederate) failSession(err error) { m.endSession(newInvalidArgumentError(err)) }

func (m *joinedFederate) endSession(cause error) {
	m.hasFailed = true
	m.session.cancel(cause)
	syncutil.Signal(m.session.wakeup)
}

// forceOutput sends all output so far on the session's stream.
func (m *joinedFederate) forceOutput() {
	fed, output := m.federation, m.federate.Output()
	m.session.writer.ForceWrite(output)
	fed.retryPending = fed.execution.Take(m.federate, len(output)) || fed.retryPending
}

// getEndCause returns the server's own reason for ending the session if there is one, and otherwise the stream's cause.
func (m *joinedFederate) getEndCause(cause error) error {
	if m.hasFailed {
		return context.Cause(m.session.ctx)
	}
	return cause
}
