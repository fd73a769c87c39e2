package pcap

import (
	"net/netip"
	"slices"
	"time"

	"github.com/rtid/rtid/proto/basemsg"
)

// The simulated network has no sequence numbers or acknowledgements, so they are synthesised here: each segment is acknowledged as it arrives.

// maxSegmentBytes fills an IPv4 packet.
const maxSegmentBytes = 65535 - ipHeaderBytes - tcpHeaderBytes

// endpoint is one end of a connection.
type endpoint struct {
	address            netip.AddrPort
	peer               *endpoint
	nextSequence       uint32 // sequence number
	connecting, closed bool
}

// The flags of a segment.
const (
	fin = 1 << iota
	syn
	rst
	psh
	ack
)

// synOptions are the TCP options of a SYN: the maximum segment size, and a window scale at which no segment fills the window.
var synOptions = []byte{2, 4, maxSegmentBytes >> 8, maxSegmentBytes & 0xff, 1, 3, 3, 2}

func (w *writer) writeTCPMessage(m *message) {
	switch m.MsgType {
	case basemsg.Connect:
		w.writeConnect(m)
	case basemsg.Accept:
		s := w.getSender(m)
		s.peer.connecting = false
		w.writeAckedSegment(m.arrival, s, syn, nil)
	case basemsg.Data:
		for content := range slices.Chunk(m.MsgContent, maxSegmentBytes) {
			w.writeAckedSegment(m.arrival, w.getSender(m), psh, content)
		}
	case basemsg.Close:
		s := w.getSender(m)
		w.writeAckedSegment(m.arrival, s, fin, nil)
		s.closed = true
		if s.peer.closed {
			w.removeConnection(s)
		}
	case basemsg.Refuse, basemsg.Reset:
		// The connection state is kept for the peer's data in flight.
		s := w.getSender(m)
		s.peer.connecting = false
		w.writeSegment(m.arrival, s, rst|ack, nil)
	}
}

// writeConnect writes the SYN of a new connection, or a retransmission if the previous SYN is unanswered.
func (w *writer) writeConnect(m *message) {
	s := w.getSender(m)
	if s.connecting {
		s.nextSequence--
	} else {
		w.removeConnection(s)
		s = w.getSender(m)
	}
	s.connecting = true
	w.writeSegment(m.arrival, s, syn, nil)
}

func (w *writer) getSender(m *message) *endpoint {
	from, to := m.SendSockAddr, m.RecvSockAddr
	s := w.connections[flow{from, to}]
	if s == nil {
		initialSequence := w.packetCount*2654435761 + 1 // far from those of an earlier connection between the same ports
		s = &endpoint{address: from, nextSequence: initialSequence}
		s.peer = &endpoint{address: to, nextSequence: initialSequence, peer: s}
		w.connections[flow{to, from}], w.connections[flow{from, to}] = s.peer, s
	}
	return s
}

func (w *writer) removeConnection(s *endpoint) {
	delete(w.connections, s.getFlow())
	delete(w.connections, s.peer.getFlow())
}

// writeAckedSegment writes a segment and its acknowledgement.
func (w *writer) writeAckedSegment(at time.Duration, s *endpoint, flags byte, content []byte) {
	w.writeSegment(at, s, flags|ack, content)
	w.writeSegment(at, s.peer, ack, nil)
}

func (w *writer) writeSegment(at time.Duration, s *endpoint, flags byte, content []byte) {
	w.writePacket(at, func(b []byte) []byte {
		return w.appendIP(b, s.getFlow(), protocolTCP, func(b []byte) []byte { return append(s.appendHeader(b, flags), content...) })
	})
	s.nextSequence += uint32(len(content))
	if flags&(syn|fin) != 0 {
		s.nextSequence++
	}
}

func (s *endpoint) getFlow() flow { return flow{s.address, s.peer.address} }

// appendHeader follows RFC 9293, and leaves the checksum zero.
func (s *endpoint) appendHeader(b []byte, flags byte) []byte {
	var acknowledged uint32
	var options []byte
	if flags&ack != 0 {
		acknowledged = s.peer.nextSequence
	}
	if flags&syn != 0 {
		options = synOptions
	}
	b = networkOrder.AppendUint32(networkOrder.AppendUint32(s.getFlow().appendPorts(b), s.nextSequence), acknowledged)
	b = append(b, byte(tcpHeaderBytes+len(options))/4<<4, flags, 0xff, 0xff, 0, 0, 0, 0)
	return append(b, options...)
}
