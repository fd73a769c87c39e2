package execution

import (
	"slices"
	"strings"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// enqueueDelivery queues d. Equal timestamps are ordered by sender name and then send order, never by arrival.
func (x *Execution) enqueueDelivery(d *delivery, sender *Federate) {
	m, r := d.message, d.receiver
	m.referenceCount++
	r.queuedBytes += m.getSize()
	if !m.SentInOrder || !r.time.Constrained {
		d.enqueue(&r.receiveOrderQueue, x.sequence)
		return
	}
	if !x.isRankingCurrent {
		x.rankFederatesByName()
	}
	d.Name, d.Rank, d.Sequence = sender.Name, sender.rank, uint64(x.sequence)
	_, first := r.time.Queue.First()
	d.enqueue(&r.time.Queue, m.Time)
	if r.time.Advancing && m.Time < first {
		x.time.Update(r.time)
	}
}

// rankFederatesByName starts a new ranking generation, because queued messages keep their ranks from the previous one.
func (x *Execution) rankFederatesByName() {
	x.isRankingCurrent, x.rankingGeneration = true, x.rankingGeneration+1
	for i, f := range slices.SortedFunc(slices.Values(x.federates), func(a, b *Federate) int { return strings.Compare(a.Name, b.Name) }) {
		f.rank = timesync.Rank{Roll: x.rankingGeneration, Place: uint32(i)}
	}
}

func (d *delivery) enqueue(queue *timesync.Queue[*delivery], key timesync.Time) {
	d.queue = queue
	queue.Add(&d.Node, key)
}

// dequeueDelivery removes d from its queue. d is invalid afterwards.
func (x *Execution) dequeueDelivery(d *delivery) {
	d.queue.Remove(&d.Node)
	d.queue = nil
	d.receiver.queuedBytes -= d.message.getSize()
	x.releaseMessage(d.message)
}

func (x *Execution) deliverQueued(d *delivery) {
	d.delivered = x.deliverMessage(d.receiver, &d.message.messageContent, int(d.receiverIndex), d.queue == &d.receiver.time.Queue)
	x.dequeueDelivery(d)
}

// discardQueued drops f's queued messages for which shouldDiscard returns true.
func (x *Execution) discardQueued(f *Federate, shouldDiscard func(*delivery) bool) {
	for _, d := range slices.AppendSeq(slices.Collect(f.receiveOrderQueue.Values()), f.time.Queue.Values()) {
		if shouldDiscard(d) {
			x.dequeueDelivery(d)
		}
	}
}

// processFederate sends the messages and grants that a change to f has made due, first to f and then to all federates.
func (x *Execution) processFederate(f *Federate) {
	x.deliverUnordered(f)
	x.processDueFederates()
}

func (x *Execution) deliverUnordered(f *Federate) {
	for f.receiveOrderQueue.Len() > 0 && f.acceptsReceiveOrder() && !f.updatePaused() {
		first, _ := f.receiveOrderQueue.First()
		x.deliverQueued(first.Value)
	}
	x.time.Update(f.time)
}

// processDueFederates sends every message and grant that the grant rule allows.
func (x *Execution) processDueFederates() {
	if x.timeLimit != nil {
		x.resumeBelowTimeLimit()
	}
	if x.saveState.scheduled != nil {
		x.processScheduledSave()
	} else {
		x.deliverAndGrantAll()
	}
}

func (x *Execution) deliverAndGrantAll() {
	for m, bound := x.time.Due(); m != nil; m, bound = x.time.Due() {
		x.deliverAndGrant(m.Federate, bound)
		x.time.Update(m)
	}
}

// updatePaused pauses deliveries and grants while f is behind or frozen, so that they do
// not accumulate in its outbox. It reports whether f is paused.
func (f *Federate) updatePaused() bool {
	f.time.Paused = f.isBehind() || f.frozen
	return f.time.Paused
}

func (x *Execution) deliverAndGrant(f *Federate, bound timesync.Time) {
	for {
		if f.updatePaused() || x.saveState.scheduled != nil && x.pauseAtSavePoint(f) || x.timeLimit != nil && x.stopAtTimeLimit(f, bound) {
			return
		}
		if !x.switches.NonRegulatedGrant && x.lacksRegulator(f, bound) {
			if f.pauseForRegulator() {
				return
			}
			bound = f.time.Standstill()
		}
		if (x.switches.DelaySubscriptionEvaluation || f.isNextMessageForUnknownObject()) && x.skipUnsubscribed(f, bound) {
			continue
		}
		next := f.time.Deliver(bound)
		if next == nil {
			break
		}
		x.deliverQueued(next.Value)
	}
	f.recordClock()
	if target := f.time.Target(); f.time.TryGrant(bound) {
		x.sendGrant(f, target)
		x.expireRetractable(f, f.time.Earliest())
	}
	if f.time.TryConstrain(bound) {
		f.view.recordTimeCallback(wire.ConstrainedEnabled)
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_ConstrainedEnabled{ConstrainedEnabled: wrapTime(f.time.Now)}})
	}
}

func (x *Execution) sendGrant(f *Federate, target timesync.Time) {
	switch {
	case f.enablingRegulation:
		f.enablingRegulation = false
		f.view.recordTimeCallback(wire.RegulationEnabled)
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_RegulationEnabled{RegulationEnabled: wrapTime(f.time.Now)}})
	case f.time.Mode == timesync.FlushQueue:
		f.view.recordTimeCallback(wire.FlushGrant)
		x.setOutput(f, wire.AppendFlushGrant(f.outbox.Bytes, f.time.Now, target))
	default:
		f.view.recordTimeCallback(wire.Grant)
		x.setOutput(f, wire.AppendGrant(f.outbox.Bytes, f.time.Now))
	}
}
