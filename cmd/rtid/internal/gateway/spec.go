// Package gateway connects real UDP, TCP and serial endpoints to the simulated network, paced by the wall clock.
package gateway

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Spec describes a gateway: one host of the simulated network, whose ports map to real devices.
type Spec struct {
	Name    string
	Address netip.Addr
	// Period is the interval at which the gateway polls the devices.
	Period time.Duration
	UDP    []UDP
	TCP    []TCP
	Serial []Serial
}

// UDP maps a simulated UDP port to a real one.
type UDP struct {
	Port   uint16
	Listen netip.AddrPort
	Peers  Peers
	// To receives the peers' datagrams. If To is not valid, they go to the last sender to Port.
	To netip.AddrPort
	// Join, if valid, is a multicast group whose datagrams for Port also go to the peers.
	Join netip.Addr
}

// TCP forwards connections in one direction: from Port to the device at Connect, or from Peers that connect to Listen, to To.
type TCP struct {
	Port    uint16
	Connect netip.AddrPort

	Listen netip.AddrPort
	Peers  Peers
	To     netip.AddrPort
}

// Serial maps a simulated port to a serial line.
type Serial struct {
	Port uint16
	// Stream selects a TCP port that accepts one connection at a time, instead of a UDP port.
	Stream bool
	// To is as for [UDP].
	To     netip.AddrPort
	Device string
	Baud   uint32
	Frame  Frame
}

// Frame is the character format of a serial line.
type Frame struct {
	DataBits, StopBits int
	// Parity is 'N', 'E' or 'O'.
	Parity byte
}

func (f Frame) String() string { return fmt.Sprintf("%d%c%d", f.DataBits, f.Parity, f.StopBits) }

func (f Frame) hasParity() bool { return f.Parity != 'N' }

// Peers is the allowlist of real endpoints. Port zero matches any port.
type Peers []netip.AddrPort

// findIndex returns the index of the entry that matches endpoint, or -1.
func (p Peers) findIndex(endpoint netip.AddrPort) int {
	if i := slices.Index(p, endpoint); i >= 0 {
		return i
	}
	return slices.Index(p, netip.AddrPortFrom(endpoint.Addr(), 0))
}

// Stats holds a gateway's traffic counters.
type Stats struct {
	Name string `json:"name"`
	// BytesIn came from the devices, and BytesOut went to them.
	BytesIn  uint64 `json:"bytes_in"`
	BytesOut uint64 `json:"bytes_out"`
	// RejectedPeers counts datagrams and connections from endpoints that are not in Peers.
	RejectedPeers uint64 `json:"strangers"`
	// Dropped counts datagrams that found a full buffer or had no destination.
	Dropped uint64 `json:"dropped"`
	// CorruptBytes counts the input that lines with parity discarded, for a parity or framing error or a break.
	CorruptBytes uint64 `json:"corrupt_bytes"`
}
