package rti

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/internal/execution"
)

// Best-effort interactions in receive order cross a link as datagrams. The relay reports their
// counts on the stream, so that the leader can count the lost ones. The stream also carries each
// epoch ([execution.Epoch]) to the relay, which keeps a datagram from crossing a save or restore.

func (s *Server) onDatagram(datagram []byte) {
	var token relaylink.Token
	frames := datagram[copy(token[:], datagram):]
	if receive, ok := s.datagramHandlers.Load(token); ok {
		receive.(func([]byte))(frames)
	}
}

// handleHello handles the relay's first frame.
func (l *leaderLink) handleHello(body []byte) {
	l.relayName = string(body[copy(l.token[:], body):])
	l.server.datagramHandlers.Store(l.token, l.onDatagram)
}

func (l *leaderLink) findFederate(channel uint64) *joinedFederate {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.channels[channel]; c != nil {
		return c.session.joined.Load()
	}
	return nil
}

func (l *leaderLink) onDatagram(frames []byte) {
	relaylink.ForEachItem(frames, func(from relaylink.Address, item []byte) {
		if m := l.findFederate(from.Channel); m != nil {
			call, _, _ := wire.NextItem(item)
			m.federation.updateAndFlush(func() {
				if m.federate.Datagrams != nil {
					m.federation.state.SendDatagram(m.federate, execution.Epoch(from.Epoch), call)
				}
			})
		}
	})
}

// permitDatagrams notifies the relay that a class may be sent by datagram, as of the calls run so far.
func (c *relayChannel) permitDatagrams(f *execution.Federate) {
	if f.Datagrams != nil && f.Datagrams.Class != 0 {
		c.sendFrame(relaylink.DatagramClass, binary.AppendUvarint(binary.AppendUvarint(nil, uint64(f.Datagrams.Class)), c.callsRun))
		f.Datagrams.Class = 0
	}
}

// sendEpoch needs the link's lock too. The relay must receive the close of an epoch before any
// event of the next epoch, and the opening of an epoch after all events of the previous one.
func (c *relayChannel) sendEpoch(drained bool) {
	m := c.session.joined.Load()
	if m == nil || m.federate.Datagrams == nil {
		return
	}
	if drained {
		m.federate.OpenEpoch()
	}
	if epoch := m.federate.Datagrams.Epoch; epoch != c.epoch {
		c.epoch = epoch
		c.link.sendFrameLocked(relaylink.Epoch, c.cursor.Channel, binary.AppendUvarint(nil, uint64(c.epoch)))
	}
}

// collectDatagrams batches a federate's datagram output for flushDatagrams.
func (fed *federation) collectDatagrams(m *joinedFederate) {
	c, datagrams := m.session.channel, m.federate.Datagrams
	if fed.datagramBatches[c.link] == nil {
		fed.datagramBatches[c.link] = &relaylink.DatagramBatch{}
	}
	fed.datagramBatches[c.link].Add(relaylink.Address{Channel: c.cursor.Channel, Epoch: uint64(datagrams.Epoch)}, datagrams.Output)
	datagrams.Output = datagrams.Output[:0]
}

func (fed *federation) flushDatagrams() {
	for link, datagramBatches := range fed.datagramBatches {
		delete(fed.datagramBatches, link)
		datagramBatches.Flush(link.token, link.sendDatagram, func(to relaylink.Address, event []byte, sent bool) {
			switch m := link.findFederate(to.Channel); {
			case m == nil:
			case sent || execution.Epoch(to.Epoch) != m.federate.Datagrams.Epoch:
				m.federate.Datagrams.Unconfirmed++
			default:
				fed.execution.Post(m.federate, event)
			}
		})
	}
}

// onDatagram drops the events for a congested federate, as the leader would.
func (x *forwarder) onDatagram(frames []byte) {
	arrived := map[uint64]int64{}
	relaylink.ForEachItem(frames, func(to relaylink.Address, event []byte) {
		if g := x.channels[to.Channel]; g != nil && g.getAddress() == to && !g.federate.Resigned && !g.isJoining && !g.federate.IsCongested() {
			x.Post(g.federate, event)
			arrived[to.Channel]--
		}
	})
	x.sendDatagramCounts(arrived)
}

// sendDatagramCounts iterates in channel order, so that the same input always gives the same frames.
func (x *forwarder) sendDatagramCounts(counts map[uint64]int64) {
	for _, channel := range slices.Sorted(maps.Keys(counts)) {
		x.queueFrame(x.channels[channel], relaylink.DatagramCount, binary.AppendVarint(nil, counts[channel]))
	}
}

// applyDatagramPermit applies the leader's permit for a class, unless a later call may have changed the class.
func (g *relayedFederate) applyDatagramPermit(body []byte) {
	class, n := binary.Uvarint(body)
	if callOffset, _ := binary.Uvarint(body[max(n, 0):]); callOffset >= g.lastCommandOffset && g.epoch.IsOpen() {
		g.datagramClasses = append(g.datagramClasses, uint32(class))
		slices.Sort(g.datagramClasses)
		g.datagramClasses = slices.Compact(g.datagramClasses)
	}
}

// setEpoch clears the permits, since a restore may change any class.
func (g *relayedFederate) setEpoch(body []byte) {
	epoch, _ := binary.Uvarint(body)
	g.epoch, g.datagramClasses = execution.Epoch(epoch), nil
}

func (g *relayedFederate) getAddress() relaylink.Address {
	return relaylink.Address{Channel: g.channel, Epoch: uint64(g.epoch)}
}

func (g *relayedFederate) isDatagramCall(number wire.Number, body []byte) bool {
	var in wire.Message
	return len(g.datagramClasses) > 0 && number == wire.Send && in.ParseSend(number, body, 0) == nil && slices.Contains(g.datagramClasses, in.Class)
}

func (x *forwarder) flushDatagrams() {
	if x.datagramBatches.IsEmpty() {
		return
	}
	counts := map[uint64]int64{}
	x.datagramBatches.Flush(x.token, x.sendDatagram, func(from relaylink.Address, item []byte, sent bool) {
		if call, _, _ := wire.NextItem(item); sent {
			counts[from.Channel]++
		} else {
			x.forwardCall(x.channels[from.Channel], call)
		}
	})
	x.sendDatagramCounts(counts)
}
