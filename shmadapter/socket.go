package shmadapter

import (
	"net/netip"
	"syscall"

	"github.com/rtid/rtid/internal/transport/shm"
)

// socket is a simulated socket. Its slot holds a copy of its state for the program. Addresses are stored as the
// program gave them; host.resolveAddress makes them routable.
type socket struct {
	program       *program
	host          *host
	index         int
	slot          *slot
	feed          shm.Producer
	hasDescriptor bool // false while the socket is in an accept queue

	flags       flags
	options     options
	err         syscall.Errno
	local, peer netip.AddrPort
	requested   netip.AddrPort // the address passed to bind

	watchTurn uint64
	watched   direction

	groups []netip.Addr // UDP: the multicast groups that it joined
	stream              // TCP
}

// defaultOptions are those of Linux.
var defaultOptions = options{
	optReceiveBuffer: 212992, optSendBuffer: 212992, optTTL: 64,
	optMulticastLoop: 1, optMulticastAll: 1, optMulticastTTL: 1,
	optQuickAck: 1, optKeepIdle: 7200, optKeepInterval: 75, optKeepCount: 9,
}

var wildcard = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)

// newSocket returns nil if the program has socketLimit of them.
func (p *program) newSocket(stream bool) *socket {
	i := p.allocateSocketIndex()
	if i < 0 {
		return nil
	}
	t := p.link.table
	s := &socket{
		program: p, host: p.host, index: i, slot: &t.slots[i],
		feed:  shm.NewProducer(&t.slots[i].received, t.buffers[i][:]),
		local: wildcard, peer: wildcard, requested: wildcard,
	}
	if stream {
		s.flags = isStream
	}
	s.slot.flags, s.slot.sent, s.slot.sendLimit, s.slot.nonblocking, s.slot.polled = s.flags, 0, 0, 0, 0
	s.slot.eventCount++
	s.setOptions(defaultOptions)
	p.sockets[i] = s
	return s
}

// handleAsyncRequest handles a request that gets no reply. The program keeps running meanwhile, so no state that
// it can read may change.
func (s *socket) handleAsyncRequest(r *request, content []byte) error {
	valid := true
	switch r.op {
	case opSend:
		valid = s.program.chargeSendBudget(len(content)) && s.send(r.to.toAddrPort(), content)
	case opConsumed:
		valid = s.handleConsumed(r.value)
	case opWatch:
		s.watch(direction(r.value))
	case opClose:
		s.close()
	default:
		valid = false
	}
	if !valid {
		return errCorruptMemory
	}
	return nil
}

// handleSyncRequest handles a request whose reply the program waits for.
func (s *socket) handleSyncRequest(r *request) (reply, error) {
	switch {
	case r.op == opBind:
		return makeErrnoReply(s.bind(r.to.toAddrPort())), nil
	case r.op == opListen:
		return makeErrnoReply(s.listen(r.value)), nil
	case r.op == opAccept && s.hasAnyFlag(hasPendingConnection):
		conn := s.accept()
		return reply{result: int32(conn.index), name: toEndpoint(conn.peer)}, nil
	case r.op == opConnect && s.hasAnyFlag(isStream):
		return makeErrnoReply(s.connectStream(r.to.toAddrPort())), nil
	case r.op == opConnect:
		return makeErrnoReply(s.connectDatagram(r.to.toAddrPort())), nil
	case r.op == opDisconnect && !s.hasAnyFlag(isStream):
		s.disconnectDatagram()
		return reply{}, nil
	case r.op == opShutdown:
		return makeErrnoReply(s.shutdown(direction(r.value))), nil
	case r.op == opLocalName:
		return reply{name: toEndpoint(s.local)}, nil
	case r.op == opPeerName && s.hasAnyFlag(isConnected):
		return reply{name: toEndpoint(s.peer)}, nil
	case r.op == opPeerName:
		return makeErrnoReply(syscall.ENOTCONN), nil
	case r.op == opTakeError:
		return makeErrnoReply(s.takeError()), nil
	case r.op == opSetOption && r.option < optionCount:
		s.options[r.option], s.slot.options[r.option] = r.value, r.value
		return reply{}, nil
	case r.op == opJoin:
		return makeErrnoReply(s.joinGroup(r.to.toAddrPort().Addr())), nil
	case r.op == opLeave:
		return makeErrnoReply(s.leaveGroup(r.to.toAddrPort().Addr())), nil
	}
	return reply{}, errCorruptMemory
}

// hasAnyFlag reports whether the socket has any of the flags.
func (s *socket) hasAnyFlag(mask flags) bool { return s.flags&mask != 0 }

func (s *socket) hasOption(option int) bool { return s.options[option] != 0 }

func (s *socket) setOptions(o options) { s.options, s.slot.options = o, o }

// updateFlags sets and clears flags, which wakes any watcher.
func (s *socket) updateFlags(set, cleared flags) {
	s.flags = s.flags&^cleared | set
	s.slot.flags = s.flags
	s.recordEvent()
	if s.watchTurn == s.program.turn || s.program.polling {
		s.program.wake()
	}
}

// watch lasts until the program's next turn.
func (s *socket) watch(d direction) {
	if s.watchTurn != s.program.turn {
		s.watchTurn, s.watched = s.program.turn, 0
	}
	s.watched |= d
}

func (s *socket) notifyReady(d direction) {
	s.recordEvent()
	if s.watchTurn == s.program.turn && s.watched&d != 0 || s.program.polling && direction(s.slot.polled)&d != 0 {
		s.program.wake()
	}
}

func (s *socket) recordEvent() {
	s.slot.eventCount++
	if p := s.program; !p.isChanged[s.index] {
		p.isChanged[s.index], p.changed = true, append(p.changed, uint16(s.index))
	}
}

func (s *socket) setError(err syscall.Errno) {
	s.err = err
	s.updateFlags(hasError, 0)
}

func (s *socket) takeError() (err syscall.Errno) {
	err, s.err = s.err, 0
	s.updateFlags(0, hasError)
	return err
}

// send reports whether the request was valid.
func (s *socket) send(to netip.AddrPort, content []byte) bool {
	if s.hasAnyFlag(isStream) {
		return s.sendSegment(content)
	}
	s.sendDatagram(to, content)
	return true
}

// getUnreadBytes returns the bytes that the program has yet to read.
func (s *socket) getUnreadBytes() int {
	n, err := s.feed.Backlog()
	if err != nil {
		s.program.markCorrupt()
	}
	return n
}

// appendReceived appends content to the receive ring. The caller has checked that it fits.
func (s *socket) appendReceived(content []byte) {
	if s.feed.Append(content) != nil {
		s.program.markCorrupt()
	}
	s.notifyReady(reading)
}

func (s *socket) shutdown(d direction) syscall.Errno {
	if s.hasAnyFlag(isListening | isConnecting) {
		s.shutdownUnconnected(d)
		return 0
	}
	connected := s.hasAnyFlag(isConnected)
	if d&reading != 0 {
		s.updateFlags(isReadShut, 0)
	}
	if d&writing != 0 {
		s.shutdownWrite()
	}
	if !connected {
		return syscall.ENOTCONN
	}
	return 0
}

func (s *socket) close() {
	if s.hasAnyFlag(isStream) {
		s.closeStream()
	}
	for len(s.groups) > 0 {
		_ = s.leaveGroup(s.groups[0])
	}
	s.host.releasePort(s)
	s.program.sockets[s.index] = nil
}
