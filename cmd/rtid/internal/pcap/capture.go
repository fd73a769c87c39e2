// Package pcap writes the socket traffic of a recording as pcapng, with simulated addresses and times.
package pcap

import (
	"bufio"
	"cmp"
	"io"
	"iter"
	"net/netip"
	"slices"
	"time"

	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/internal/protocol/simnet"
	"github.com/rtid/rtid/proto/basemsg"
)

// Receivers run ahead of each other, so messages are sorted in a window of this many, or this many bytes.
const windowMessages, windowBytes = 1 << 14, 64 << 20

type message struct {
	basemsg.Msg
	arrival time.Duration
	sender  string
	serial  uint64
}

type writer struct {
	file        *bufio.Writer
	start       time.Time
	buffer      []byte
	connections map[flow]*endpoint
	packetCount uint32
	err         error

	window        []message
	bufferedBytes int
}

// Write writes the packets of each message once, regardless of the number of receivers. Their timestamp is start plus the arrival time.
func Write(output io.Writer, start time.Time, records iter.Seq[*recordfile.Record]) error {
	w := &writer{file: bufio.NewWriterSize(output, 64<<10), start: start, connections: map[flow]*endpoint{}}
	w.writeHeader()
	seen := recordfile.Serials{}
	for r := range records {
		if r.IsInDigest() && seen.Add(r.Serial) {
			w.bufferMessage(r)
		}
		if w.err != nil {
			return w.err
		}
	}
	w.flushMessages(len(w.window))
	return w.file.Flush()
}

func (w *writer) bufferMessage(r *recordfile.Record) {
	m, ok := r.BaseMsg()
	if !m.SendSockAddr.IsValid() {
		m.SendSockAddr = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	}
	if !ok || !m.SendSockAddr.Addr().Is4() || !m.RecvSockAddr.Addr().Is4() {
		return // the simulated network does not carry this message
	}
	w.window, w.bufferedBytes = append(w.window, message{m, r.Time.Duration(), r.Sender, r.Serial}), w.bufferedBytes+len(m.MsgContent)
	if len(w.window) >= windowMessages || w.bufferedBytes >= windowBytes {
		w.flushMessages((len(w.window) + 1) / 2)
	}
}

// flushMessages writes the first n messages, in the order in which a receiver gets them.
func (w *writer) flushMessages(n int) {
	slices.SortFunc(w.window, func(a, b message) int {
		return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.sender, b.sender), cmp.Compare(a.serial, b.serial))
	})
	for _, m := range w.window[:n] {
		w.bufferedBytes -= len(m.MsgContent)
		if m.CommType == basemsg.TCP {
			w.writeTCPMessage(&m)
		} else {
			w.writeDatagram(&m)
		}
	}
	w.window = slices.Delete(w.window, 0, n)
}

func (w *writer) writeDatagram(m *message) {
	switch r := (flow{m.SendSockAddr, m.RecvSockAddr}); {
	case m.MsgType == basemsg.Data && len(m.MsgContent) <= simnet.MaxDatagramBytes:
		w.writePacket(m.arrival, func(b []byte) []byte { return w.appendUDP(b, r, m.MsgContent) })
	case m.MsgType == basemsg.Refuse:
		w.writePacket(m.arrival, func(b []byte) []byte { return w.appendUnreachable(b, r) })
	}
}
