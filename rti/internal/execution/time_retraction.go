package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// retractableMessages holds a sender's messages whose timestamps are beyond its lookahead.
type retractableMessages struct {
	byNumber map[uint64]*message
	byTime   timesync.Heap[*message]
	bytes    int
}

func (r *retractableMessages) add(m *message) {
	if r.byNumber == nil {
		r.byNumber = map[uint64]*message{}
	}
	r.bytes += m.getRetractableSize(m.receiverCount)
	m.referenceCount++
	if first := r.byNumber[m.Retraction.Number]; first != nil {
		first.sibling = m
		return
	}
	r.byNumber[m.Retraction.Number] = m
	m.expiry.Value, m.expiry.Sequence = m, m.Retraction.Number
	r.byTime.Set(&m.expiry, m.Time)
}

func (x *Execution) removeRetractable(r *retractableMessages, m *message) {
	delete(r.byNumber, m.Retraction.Number)
	r.byTime.Remove(&m.expiry)
	for m != nil {
		part := m
		m, r.bytes = m.sibling, r.bytes-m.getRetractableSize(m.receiverCount)
		x.releaseMessage(part)
	}
}

// expireRetractable drops the records of f's messages up to time t.
func (x *Execution) expireRetractable(f *Federate, t timesync.Time) {
	for m, time := f.retractable.byTime.First(); m != nil && time <= t; m, time = f.retractable.byTime.First() {
		x.removeRetractable(&f.retractable, m.Value)
	}
}

// retractByHandle removes a message from its queues, and sends RequestRetraction to the federates that have received it.
func (x *Execution) retractByHandle(f *Federate, handle wire.Retraction) error {
	if err := f.checkRegulating(); err != nil {
		return err
	}
	if handle.Sender != f.Handle || handle.Number == 0 || handle.Number > f.timedSendCount {
		return exception.InvalidMessageRetractionHandle.Errorf("%s sent no such message", f.Name)
	}
	m := f.retractable.byNumber[handle.Number]
	if m == nil || m.Time <= f.time.Earliest() {
		return exception.MessageCanNoLongerBeRetracted.Errorf("only a timestamp-order message later than %v can be retracted, and only once", f.time.Earliest())
	}
	x.retractMessage(f, m)
	x.processDueFederates()
	return nil
}

// retractAll also retracts the messages before a pending request's time, if an incoming message could still have caused an earlier grant.
func (x *Execution) retractAll(f *Federate) {
	x.expireRetractable(f, x.time.Floor(f.time))
	for m, _ := f.retractable.byTime.First(); m != nil; m, _ = f.retractable.byTime.First() {
		x.retractMessage(f, m.Value)
	}
}

func (x *Execution) retractMessage(f *Federate, m *message) {
	request := &pb.Callback{Callback: &pb.Callback_RequestRetraction{RequestRetraction: &pb.OfHandle{Handle: m.Retraction.Handle()}}}
	notified := map[*Federate]bool{}
	for part := m; part != nil; part = part.sibling {
		for i := range part.deliveries {
			if d := &part.deliveries[i]; d.queue != nil {
				x.dequeueDelivery(d)
				x.time.Update(d.receiver.time)
			} else if d.delivered && !d.receiver.Resigned && !notified[d.receiver] {
				notified[d.receiver] = true
				x.sendCallback(d.receiver, request)
				x.notifyTapsOfRetraction(d.receiver, m)
			}
		}
	}
	if m.Kind == wire.Deletion {
		x.undoDeletion(m.object)
	}
	x.removeRetractable(&f.retractable, m)
}
