package shmadapter

import (
	"net/netip"
	"slices"
	"syscall"

	"github.com/rtid/rtid/federate"
)

// membershipLimit is how many multicast groups one socket may join, as on Linux.
const membershipLimit = 20

// connectDatagram is connect on a UDP socket.
func (s *socket) connectDatagram(peer netip.AddrPort) syscall.Errno {
	switch {
	case !s.autoBind():
		return syscall.EAGAIN
	case s.host.isBroadcast(peer.Addr()) && !s.hasOption(optBroadcast):
		return syscall.EACCES
	}
	s.setPeer(peer)
	s.updateFlags(isConnected, 0)
	return 0
}

// disconnectDatagram undoes connectDatagram, and restores the address passed to bind.
func (s *socket) disconnectDatagram() {
	if s.requested.Port() == 0 {
		s.host.releasePort(s)
	}
	s.local = s.requested
	s.updateFlags(0, isConnected)
}

func (s *socket) joinGroup(group netip.Addr) syscall.Errno {
	switch {
	case s.hasAnyFlag(isStream):
		return syscall.EPROTO
	case !group.IsMulticast():
		return syscall.EINVAL
	case slices.Contains(s.groups, group):
		return syscall.EADDRINUSE
	case len(s.groups) == membershipLimit:
		return syscall.ENOBUFS
	}
	s.groups = append(s.groups, group)
	s.host.memberCounts[group]++
	return 0
}

func (s *socket) leaveGroup(group netip.Addr) syscall.Errno {
	if !slices.Contains(s.groups, group) {
		return syscall.EADDRNOTAVAIL
	}
	s.groups = removeItem(s.groups, group)
	s.host.memberCounts[group]--
	if s.host.memberCounts[group] == 0 {
		delete(s.host.memberCounts, group)
	}
	return 0
}

// sendDatagram sends to the connected peer if the port of to is zero.
func (s *socket) sendDatagram(to netip.AddrPort, content []byte) {
	h, r := s.host, s.host.router
	if !s.autoBind() {
		r.counts.dropped.Add(1)
		return
	}
	if to.Port() == 0 {
		to = s.peer
	}
	m := federate.BaseMsg{SendSockAddr: s.getSourceAddress(), RecvSockAddr: h.resolveAddress(to), MsgContent: content}
	class := r.selectClass(m.RecvSockAddr.Addr())
	switch {
	case h.isBroadcast(to.Addr()):
		m.CommType, class = federate.Broadcast, r.class
	case to.Addr().IsMulticast():
		m.CommType = federate.Multicast
		h.loopDisabled[s.local.Port()] = !s.hasOption(optMulticastLoop)
		if !s.hasOption(optMulticastTTL) {
			class = r.class
		}
	}
	r.send(class, m)
}

// submitDatagram delivers a datagram that arrived on the group's class, if inGroup, or else on _Outer.
func (r *router) submitDatagram(m *federate.BaseMsg, inGroup bool) {
	from, to := m.SendSockAddr, m.RecvSockAddr
	if h := r.hostsByAddress[to.Addr()]; h != nil {
		h.submitUnicast(m)
		return
	}
	// A program's multicast comes on the group's class only if it must not leave its host.
	hostLocal := inGroup && r.hostsByAddress[from.Addr()] != nil
	for _, h := range r.hosts {
		isSender := from.Addr() == h.address
		isRecipient := h.memberCounts[to.Addr()] > 0 && (isSender && !h.loopDisabled[from.Port()] || !isSender && !hostLocal)
		if isRecipient || inGroup && h.isBroadcast(to.Addr()) {
			h.submitToAll(m)
		}
	}
}

func (h *host) submitUnicast(m *federate.BaseMsg) {
	if s := h.lookupSocket(false, m.SendSockAddr, m.RecvSockAddr); s != nil {
		s.submitDatagram(m)
		return
	}
	h.router.counts.unreachable.Add(1)
	if h.router.owners[m.SendSockAddr.Addr()] == ownerEquipment {
		h.router.queueReject(m, federate.MsgRefuse)
	}
}

func (h *host) submitToAll(m *federate.BaseMsg) {
	to := m.RecvSockAddr
	for _, s := range h.ports[portKey{false, to.Port()}] {
		isRecipient := !to.Addr().IsMulticast() || s.hasOption(optMulticastAll) || slices.Contains(s.groups, to.Addr())
		if isRecipient && s.matchesAddresses(m.SendSockAddr, to) {
			s.submitDatagram(m)
		}
	}
}

// submitDatagram drops a datagram that does not fit, but an empty buffer takes any one datagram.
func (s *socket) submitDatagram(m *federate.BaseMsg) {
	header := datagram{from: toEndpoint(m.SendSockAddr), to: toEndpoint(m.RecvSockAddr), arrivalTime: max(m.EventTime, s.host.router.now)}
	header.from.length = uint16(len(m.MsgContent))
	backlog, size := s.getUnreadBytes(), len(asBytes(&header))+len(m.MsgContent)
	if backlog > 0 && int64(backlog+size) > min(s.options[optReceiveBuffer], bufferBytes) {
		s.host.router.counts.dropped.Add(1)
		return
	}
	s.appendReceived(asBytes(&header))
	s.appendReceived(m.MsgContent)
}

// handlePortUnreachable sets ECONNREFUSED on a connected socket whose peer's port is not bound.
func (h *host) handlePortUnreachable(m *federate.BaseMsg) {
	if s := h.lookupSocket(false, m.SendSockAddr, m.RecvSockAddr); s != nil && s.hasAnyFlag(isConnected) {
		s.setError(syscall.ECONNREFUSED)
	}
}
