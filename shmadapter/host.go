package shmadapter

import (
	"net/netip"
	"slices"
	"syscall"

	"github.com/rtid/rtid/internal/protocol/simnet"
)

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// host is one address of the group, with the ports of all the programs that share it.
type host struct {
	router     *router
	replayed   bool // its programs are replayed, so the host sends no replies
	address    netip.Addr
	broadcasts [4]netip.Addr // of the networks /24, /16, /8 and /0 around it

	ports         map[portKey][]*socket // in the order of binding
	connections   map[connectionKey]*socket
	memberCounts  map[netip.Addr]int // how many sockets have joined a multicast group
	loopDisabled  map[uint16]bool    // ports whose last multicast was not for this host
	nextEphemeral int
}

type portKey struct {
	stream bool
	number uint16
}

type connectionKey struct {
	port uint16
	peer netip.AddrPort
}

func newHost(r *router, address netip.Addr) *host {
	h := &host{
		router: r, address: address, ports: map[portKey][]*socket{}, connections: map[connectionKey]*socket{},
		memberCounts: map[netip.Addr]int{}, loopDisabled: map[uint16]bool{},
	}
	for i := range h.broadcasts {
		h.broadcasts[i] = uint32ToAddress(addressToUint32(address) | ^uint32(0)>>(24-8*i))
	}
	return h
}

// isAlias reports whether address is 127.0.0.1 and no host owns it, which makes it an alias for this host.
func (h *host) isAlias(address netip.Addr) bool {
	return address == localhost && h.router.owners[localhost] == ownerNone
}

func (h *host) isBroadcast(address netip.Addr) bool { return slices.Contains(h.broadcasts[:], address) }

// resolveAddress converts an address that a program of this host used to its routable form.
func (h *host) resolveAddress(name netip.AddrPort) netip.AddrPort {
	if name.Addr().IsUnspecified() || h.isAlias(name.Addr()) {
		return netip.AddrPortFrom(h.address, name.Port())
	}
	return name
}

func (s *socket) getPortKey() portKey { return portKey{s.hasAnyFlag(isStream), s.local.Port()} }

// getSourceAddress is the socket's routable address.
func (s *socket) getSourceAddress() netip.AddrPort {
	return netip.AddrPortFrom(s.host.address, s.local.Port())
}

func (s *socket) bind(name netip.AddrPort) syscall.Errno {
	h, address := s.host, name.Addr()
	switch {
	case h.resolveAddress(name).Addr() != h.address && !address.IsMulticast() && !h.isBroadcast(address):
		return syscall.EADDRNOTAVAIL
	case s.local.Port() != 0:
		return syscall.EINVAL
	case name.Port() != 0 && h.hasBindConflict(s, name), !h.assignAddress(s, name):
		return syscall.EADDRINUSE
	}
	s.requested = name
	return 0
}

// autoBind gives the socket a port if it has none, and reports whether it has one now.
func (s *socket) autoBind() bool { return s.local.Port() != 0 || s.host.assignAddress(s, s.local) }

// assignAddress binds s to name. Port zero selects an ephemeral port, and the result is false if none is free.
func (h *host) assignAddress(s *socket, name netip.AddrPort) bool {
	if name.Port() == 0 {
		name = netip.AddrPortFrom(name.Addr(), h.allocateEphemeralPort(s.hasAnyFlag(isStream)))
	}
	if name.Port() == 0 {
		return false
	}
	s.local = name
	h.ports[s.getPortKey()] = append(h.ports[s.getPortKey()], s)
	return true
}

// allocateEphemeralPort allocates round-robin, so that a port is not reused while old messages may refer to it.
func (h *host) allocateEphemeralPort(stream bool) uint16 {
	for range simnet.EphemeralPortCount {
		number := uint16(simnet.FirstEphemeralPort + h.nextEphemeral)
		h.nextEphemeral = (h.nextEphemeral + 1) % simnet.EphemeralPortCount
		if h.ports[portKey{stream, number}] == nil {
			return number
		}
	}
	return 0
}

func (h *host) releasePort(s *socket) {
	if rest := removeItem(h.ports[s.getPortKey()], s); len(rest) > 0 {
		h.ports[s.getPortKey()] = rest
	} else {
		delete(h.ports, s.getPortKey())
	}
}

func removeItem[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// hasBindConflict reports whether another socket prevents s from binding to name.
func (h *host) hasBindConflict(s *socket, name netip.AddrPort) bool {
	return slices.ContainsFunc(h.ports[portKey{s.hasAnyFlag(isStream), name.Port()}], func(other *socket) bool {
		a, b := name.Addr(), other.local.Addr()
		overlap := a.IsUnspecified() || b.IsUnspecified() || h.resolveAddress(name) == h.resolveAddress(other.local)
		shared := s.hasOption(optReusePort) && other.hasOption(optReusePort) ||
			s.hasOption(optReuseAddress) && other.hasOption(optReuseAddress) && !other.hasAnyFlag(isListening)
		return other != s && overlap && !shared
	})
}

// matchesAddresses reports whether the socket accepts a message with this source and destination.
func (s *socket) matchesAddresses(from, to netip.AddrPort) bool {
	h, address := s.host, s.local.Addr()
	switch {
	case s.hasAnyFlag(isStream) && !s.hasAnyFlag(isListening), s.hasAnyFlag(isConnected) && h.resolveAddress(s.peer) != from:
		return false
	case h.isAlias(address):
		return from.Addr() == h.address && to.Addr() == h.address
	}
	return address.IsUnspecified() || address == to.Addr()
}

// lookupSocket returns the socket that receives a datagram or a connection request, or nil. Like Linux, it prefers
// the most specific match, and then the last socket to bind, except that senders are hashed across sockets with
// SO_REUSEPORT.
func (h *host) lookupSocket(stream bool, from, to netip.AddrPort) *socket {
	var buffer [8]*socket
	best, bestScore := buffer[:0], 0
	for _, s := range h.ports[portKey{stream, to.Port()}] {
		if score := s.computeScore(); score >= bestScore && s.matchesAddresses(from, to) {
			if score > bestScore || !s.hasOption(optReusePort) {
				best = best[:0]
			}
			best, bestScore = append(best, s), score
		}
	}
	if len(best) == 0 {
		return nil
	}
	return best[(addressToUint32(from.Addr())+uint32(from.Port()))%uint32(len(best))]
}

func (s *socket) computeScore() int {
	switch {
	case s.hasAnyFlag(isConnected):
		return 2
	case !s.local.Addr().IsUnspecified():
		return 1
	}
	return 0
}

// setPeer sets the socket's peer and, if unspecified, its local address.
func (s *socket) setPeer(peer netip.AddrPort) {
	s.peer = peer
	if peer.Addr().IsUnspecified() {
		s.peer = s.host.resolveAddress(peer)
	}
	if s.local.Addr().IsUnspecified() {
		s.local = s.getSourceAddress()
	}
}
