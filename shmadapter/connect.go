package shmadapter

import (
	"cmp"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
)

// connectState is the state of a TCP socket's connect calls.
type connectState struct {
	// started means that the program has called connect, and confirmed that connect has reported success.
	started, confirmed bool
	attemptCount       int
	retryTime          time.Duration
}

func (s *socket) connectStream(peer netip.AddrPort) syscall.Errno {
	switch {
	case s.confirmed || s.hasAnyFlag(isListening):
		return syscall.EISCONN
	case s.hasAnyFlag(isConnecting):
		return syscall.EALREADY
	case s.started:
		return s.finishConnect()
	case peer.Addr().IsMulticast() || s.host.isBroadcast(peer.Addr()):
		return syscall.ENETUNREACH
	case !s.autoBind() || s.host.connections[connectionKey{s.local.Port(), s.host.resolveAddress(peer)}] != nil:
		return syscall.EADDRNOTAVAIL
	}
	s.setPeer(peer)
	s.connectState = connectState{started: true}
	s.host.connections[s.getConnectionKey()] = s
	s.host.router.connecting = append(s.host.router.connecting, s)
	s.updateFlags(isConnecting, isReadShut|isWriteShut|hasEOF|hasError)
	s.sendConnect()
	return syscall.EINPROGRESS
}

// finishConnect returns the outcome of the attempt. A socket that never connected may try again.
func (s *socket) finishConnect() syscall.Errno {
	s.confirmed = s.sendLimit > 0
	if s.confirmed {
		return 0
	}
	s.started = false
	s.updateFlags(0, isReadShut|isWriteShut)
	return cmp.Or(s.takeError(), syscall.ECONNABORTED)
}

// sendConnect schedules the retry after the round trip, so that a request that gets a reply is never repeated.
func (s *socket) sendConnect() {
	r, connect := s.host.router, s.newSegment(federate.MsgConnect, nil)
	r.route(connect)
	s.retryTime = r.getReplyDeadline(&connect) + simnet.InitialRetryTimeout<<s.attemptCount
	s.attemptCount++
}

// retryConnects retransmits or times out the connection attempts that are due.
func (r *router) retryConnects() {
	for _, s := range slices.Backward(r.connecting) { // an attempt that times out is removed from the list
		switch {
		case s.retryTime > r.now:
		case s.attemptCount < simnet.MaxConnectAttempts:
			s.sendConnect()
		default:
			s.failConnection(syscall.ETIMEDOUT)
		}
	}
}

// handleConnectReply ignores stale segments from an earlier connection between the same ports.
func (s *socket) handleConnectReply(kind federate.MsgType) {
	switch kind {
	case federate.MsgAccept:
		s.detach()
		s.markEstablished()
	case federate.MsgRefuse:
		s.failConnection(syscall.ECONNREFUSED)
	}
}

// shutdownUnconnected is shutdown on a socket that listens or is connecting.
func (s *socket) shutdownUnconnected(d direction) {
	switch {
	case s.hasAnyFlag(isConnecting):
		s.detach()
		s.setError(syscall.ECONNRESET)
		s.started = false
	case d&reading != 0:
		s.stopListening()
	}
}

func (s *socket) listen(backlog int64) syscall.Errno {
	switch {
	case !s.hasAnyFlag(isStream):
		return syscall.EOPNOTSUPP
	case s.started || s.confirmed:
		return syscall.EINVAL
	case !s.autoBind() || !s.hasAnyFlag(isListening) && s.host.hasBindConflict(s, s.local):
		return syscall.EADDRINUSE
	}
	s.acceptCapacity = int(min(backlog, socketLimit)) + 1 // Linux admits one more than was asked for
	s.updateFlags(isListening, isReadShut|isWriteShut)
	return 0
}

func (s *socket) stopListening() {
	for _, conn := range s.acceptQueue {
		conn.close()
	}
	s.acceptQueue = nil
	s.updateFlags(0, isListening|hasPendingConnection)
}

// handleConnect handles a request to connect. The host may still have an old connection with the same addresses.
func (h *host) handleConnect(m *federate.BaseMsg, old *socket) {
	listener := h.lookupSocket(true, m.SendSockAddr, m.RecvSockAddr)
	if listener == nil || old != nil && old.hasAnyFlag(isConnecting) {
		h.router.queueReject(m, federate.MsgRefuse)
		return
	}
	if old != nil {
		old.reset()
	}
	if len(listener.acceptQueue) < listener.acceptCapacity {
		listener.enqueueConnection(m.SendSockAddr)
	}
}

// enqueueConnection does nothing if the program has no free socket: the peer retries.
func (s *socket) enqueueConnection(peer netip.AddrPort) {
	conn := s.program.newSocket(true)
	if conn == nil {
		return
	}
	conn.setOptions(s.options)
	s.host.assignAddress(conn, s.local)
	conn.setPeer(peer)
	conn.confirmed = true
	conn.markEstablished()
	s.host.router.queueReply(conn.newSegment(federate.MsgAccept, nil))
	s.acceptQueue = append(s.acceptQueue, conn)
	s.updateFlags(hasPendingConnection, 0)
}

func (s *socket) accept() *socket {
	conn := s.acceptQueue[0]
	s.acceptQueue = slices.Delete(s.acceptQueue, 0, 1)
	if len(s.acceptQueue) == 0 {
		s.updateFlags(0, hasPendingConnection)
	}
	conn.hasDescriptor = true
	return conn
}
