package pcap

import (
	"encoding/binary"
	"net/netip"
)

// Protocols that IPv4 carries.
const (
	protocolICMP = 1
	protocolTCP  = 6
	protocolUDP  = 17
)

const ipHeaderBytes, udpHeaderBytes, tcpHeaderBytes = 20, 8, 20

var networkOrder = binary.BigEndian

// flow is the source and destination of a packet.
type flow struct{ from, to netip.AddrPort }

func (r flow) reverse() flow { return flow{r.to, r.from} }

func (r flow) appendPorts(b []byte) []byte {
	return networkOrder.AppendUint16(networkOrder.AppendUint16(b, r.from.Port()), r.to.Port())
}

// appendIP appends an IPv4 packet (RFC 791) around what body appends.
func (w *writer) appendIP(b []byte, r flow, protocol byte, body func([]byte) []byte) []byte {
	const versionAndWords, timeToLive = 0x45, 64
	w.packetCount++
	start, from, to := len(b), r.from.Addr().As4(), r.to.Addr().As4()
	b = append(b, versionAndWords, 0, 0, 0, byte(w.packetCount>>8), byte(w.packetCount), 0, 0, timeToLive, protocol, 0, 0)
	b = body(append(append(b, from[:]...), to[:]...))
	packet := b[start:]
	networkOrder.PutUint16(packet[2:], uint16(len(packet)))
	networkOrder.PutUint16(packet[10:], computeChecksum(0, packet[:ipHeaderBytes]))
	setTransportChecksum(packet, protocol)
	return b
}

// setTransportChecksum sets the ICMP, TCP or UDP checksum of an IPv4 packet.
func setTransportChecksum(packet []byte, protocol byte) {
	body := packet[ipHeaderBytes:]
	pseudoHeader := sumWords(packet[12:ipHeaderBytes]) + uint32(protocol) + uint32(len(body))
	switch protocol {
	case protocolICMP:
		networkOrder.PutUint16(body[2:], computeChecksum(0, body))
	case protocolTCP:
		networkOrder.PutUint16(body[16:], computeChecksum(pseudoHeader, body))
	case protocolUDP:
		value := computeChecksum(pseudoHeader, body)
		if value == 0 {
			value = 0xffff // zero means "no checksum" in UDP
		}
		networkOrder.PutUint16(body[6:], value)
	}
}

func (w *writer) appendUDP(b []byte, r flow, content []byte) []byte {
	return w.appendIP(b, r, protocolUDP, func(b []byte) []byte {
		b = networkOrder.AppendUint16(r.appendPorts(b), uint16(udpHeaderBytes+len(content)))
		return append(append(b, 0, 0), content...)
	})
}

// appendUnreachable appends an ICMP port unreachable message for a datagram in the reverse direction of r.
func (w *writer) appendUnreachable(b []byte, r flow) []byte {
	const destinationUnreachable, portUnreachable = 3, 3
	return w.appendIP(b, r, protocolICMP, func(b []byte) []byte {
		return w.appendUDP(append(b, destinationUnreachable, portUnreachable, 0, 0, 0, 0, 0, 0), r.reverse(), nil)
	})
}

// computeChecksum returns the RFC 1071 checksum of b, starting from the partial sum initial.
func computeChecksum(initial uint32, b []byte) uint16 {
	total := initial + sumWords(b)
	total = total>>16 + total&0xffff
	return ^uint16(total + total>>16)
}

func sumWords(b []byte) (total uint32) {
	for ; len(b) >= 2; b = b[2:] {
		total += uint32(networkOrder.Uint16(b))
	}
	if len(b) == 1 {
		total += uint32(b[0]) << 8
	}
	return total
}
