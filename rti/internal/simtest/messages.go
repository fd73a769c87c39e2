package simtest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/test/historycheck"
	"github.com/rtid/rtid/timesync"
)

// A flood exceeds the total capacity of the queues between a sender and a receiver.
const floodBytes, floodMessages = 300 << 10, 24

// randomPayload is the source of every payload. A message's tag identifies its slice by sender, size and sequence number.
var randomPayload = func() []byte {
	b := make([]byte, floodBytes+256)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}()

var sizeMarks = map[bool]byte{false: 's', true: 'L'}

func getPayload(seq uint64, large bool) []byte {
	if large {
		return randomPayload[seq%256:][:floodBytes]
	}
	return randomPayload[seq%256:][:1+seq*37%200]
}

// sentMessage is a message that its sender may try to retract.
type sentMessage struct {
	seq, number uint64
	time        int64
}

func (m *modelHandles) listPlainClasses() []class { return []class{m.order, m.report, m.bestEffort} }

func (f *federate) sendInteraction() {
	c := pickRandom(f.rand, getModel().order, getModel().report)
	f.sendMessage(&wire.Message{Class: c.handle}, c.name, c.field)
}

func (f *federate) isFlooding() bool { return f.sim.flood && f.index == 0 && f.seq < floodMessages }

// sendBestEffort sends best-effort messages, which cross a link as datagrams once the leader has seen one.
func (f *federate) sendBestEffort() {
	c := getModel().bestEffort
	f.sendMessage(&wire.Message{Class: c.handle, BestEffort: true}, c.name, c.field)
}

// sendMessage sends m with a time, a tag and, unless the handle value is 0, a payload.
func (f *federate) sendMessage(m *wire.Message, channel string, value uint32) {
	f.seq++
	e := historycheck.Entry{Kind: historycheck.Send, Name: channel, Seq: f.seq, ServiceMode: historycheck.Unordered}
	if m.BestEffort {
		e.ServiceMode = historycheck.BestEffort
	} else if !f.enabling && !f.isFlooding() && (f.sim.repeatable || f.rand.IntN(4) > 0) {
		f.setTimestamp(m, &e)
	}
	large := f.isFlooding()
	m.Tag = binary.AppendUvarint([]byte{f.name[0], sizeMarks[large]}, f.seq)
	var values []wire.Value
	if value != 0 {
		values = []wire.Value{{Handle: value, Bytes: getPayload(f.seq, large)}}
	}
	f.appendLog(e)
	f.outputBuffer, f.hasUnconfirmedSends = wire.AppendSend(f.outputBuffer, m, values, wire.ValuesSize(values)), true
}

func (f *federate) setTimestamp(m *wire.Message, e *historycheck.Entry) {
	e.Time = max(f.now, f.getEarliestOutputTime()) + pickRandom[int64](f.rand, 0, 0, 1, 2, 6)
	m.Timed, m.Time = true, timesync.Time(e.Time)
	f.timedSends++
	if f.regulating {
		e.ServiceMode, f.retractable = historycheck.Ordered, append(f.retractable, sentMessage{e.Seq, f.timedSends, e.Time})
	}
}

func (f *federate) onMessage(callback wire.Number, body []byte) {
	var m wire.Message
	switch err := m.ParseReceive(callback, body, timesync.IntegerTime); {
	case err != nil:
		f.sim.failf("%s got a malformed message: %v", f.name, err)
	case m.Retraction.Sender == 0:
		f.incrementCount("management messages")
	case f.frozen:
		f.sim.failf("%s got a message during a save or restore", f.name)
	case len(m.Tag) > 0:
		f.receiveMessage(&m)
	}
	if m.Kind == wire.Deletion {
		f.removeInstance(m.Object)
	}
}

func (f *federate) receiveMessage(m *wire.Message) {
	seq, _ := binary.Uvarint(m.Tag[2:])
	e := historycheck.Entry{Kind: historycheck.Receive, Name: string(m.Tag[:1]), Seq: seq, Time: int64(m.Time), ServiceMode: historycheck.Unordered}
	if m.ArrivedInTime {
		e.ServiceMode = historycheck.Ordered
		f.source.Seed(f.rand.Uint64(), seq<<8|uint64(m.Tag[0]))
	}
	if m.SentInOrder {
		f.retractions[m.Retraction] = e
	}
	if v, _ := m.Values.Cut(); m.Kind != wire.Deletion && !bytes.Equal(v.Bytes, getPayload(seq, m.Tag[1] == sizeMarks[true])) {
		f.sim.failf("%s got other bytes than were sent: %v", f.name, e)
	}
	f.appendLog(e)
	f.countDelivery(m, e.ServiceMode)
}

func (f *federate) countDelivery(m *wire.Message, how historycheck.ServiceMode) {
	f.incrementCount(string(how) + " deliveries")
	switch {
	case m.Kind == wire.Update:
		f.incrementCount("reflections")
	case m.Kind == wire.Deletion:
		f.incrementCount("removals")
	case m.Class == getModel().regional.handle:
		f.incrementCount("deliveries in regions")
	}
}

// retractMessage retracts a recent message, whose timestamp may by now be too early for that.
func (f *federate) retractMessage() {
	if len(f.retractable) == 0 {
		return
	}
	i := max(0, len(f.retractable)-1-f.rand.IntN(3))
	m, allowed := f.retractable[i], f.retractable[i].time > f.getEarliestOutputTime()
	f.retractable = slices.Delete(f.retractable, i, i+1)
	call := &pb.Call{Call: &pb.Call_Retract{Retract: &pb.OfHandle{Handle: wire.Retraction{Sender: f.handle, Number: m.number}.Handle()}}}
	f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Retract, Seq: m.seq}, call, func() {
		f.appendLog(historycheck.Entry{Kind: historycheck.Retracted, Seq: m.seq})
		f.incrementCount("retractions")
	}).onError = func(err error) {
		f.appendLog(historycheck.Entry{Kind: historycheck.RetractRejected, Seq: m.seq})
		if allowed && !f.hadRejectedSend {
			f.sim.failf("%s could not retract message %d: %v", f.name, m.seq, err)
		}
	}
}

func (f *federate) subscribeClass(i int) {
	c := getModel().listPlainClasses()[i]
	call := &pb.Call{Call: &pb.Call_SubscribeInteraction{SubscribeInteraction: newHandleArgument(c.handle)}}
	f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Subscribe, Name: c.name}, call, func() { f.subscribed[i] = true })
}

func (f *federate) toggleSubscription() {
	i := f.rand.IntN(len(f.subscribed))
	if !f.subscribed[i] {
		f.subscribeClass(i)
		return
	}
	c := getModel().listPlainClasses()[i]
	call := &pb.Call{Call: &pb.Call_UnsubscribeInteraction{UnsubscribeInteraction: newHandleArgument(c.handle)}}
	f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Unsubscribe, Name: c.name}, call, func() { f.subscribed[i] = false })
}
