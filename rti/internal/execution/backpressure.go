package execution

import (
	"maps"
	"slices"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// A receiver can be behind in three buffers, and a full one blocks the sender's call.
// The outbox always drains, because a blocked client keeps reading. The other two drain only
// while the receiver's own calls run, so a sender waits for them only if that closes no wait cycle.

// buffer identifies the receiver's buffer for which a call waits.
type buffer uint8

const (
	// outboxBuffer holds the events that the transport has not taken.
	outboxBuffer buffer = iota
	// clientBuffer holds the callbacks that the client has read, and not yet passed to handlers.
	clientBuffer
	// advanceBuffer holds the messages that wait for the receiver to advance.
	advanceBuffer
)

// checkpoints measures a client's buffer. The client acknowledges a checkpoint callback
// only while its buffer has capacity, so unacknowledged checkpoints bound the bytes in it.
type checkpoints struct {
	enabled        bool
	bytesSinceLast int
	unacknowledged int
}

// IsCongested reports whether f's outbox is so full that senders must wait for it.
func (f *Federate) IsCongested() bool { return f.outbox.Len() >= BacklogBytes }

func (f *Federate) isClientBufferFull() bool {
	return f.checkpoints.unacknowledged >= maxUnacknowledgedCheckpoints
}

// isBehind reports whether f gets no best-effort message, queued message or grant for now.
func (f *Federate) isBehind() bool { return f.IsCongested() || f.isClientBufferFull() }

// NeedsRetry reports whether f's blocked call can become runnable through any change to the
// execution, and not only through [Execution.Take] or a resignation.
func (f *Federate) NeedsRetry() bool { return f.BlockedBy != nil && f.blockedOn != outboxBuffer }

// Take removes the first n bytes of f's output, and reports whether that unblocks its senders.
func (x *Execution) Take(f *Federate, n int) (isUnblocked bool) {
	wasCongested := f.IsCongested()
	x.Outboxes.Take(f, n)
	if f.checkpoints.enabled {
		x.countTowardCheckpoint(f, n)
	}
	if !wasCongested || f.IsCongested() {
		return false
	}
	if f.time.Paused {
		x.runWithMOMSync(func() { x.resumeDeliveries(f) })
	}
	return true
}

func (x *Execution) resumeDeliveries(f *Federate) {
	if f.time.Paused && !f.Resigned {
		f.time.Paused = false
		x.processFederate(f)
	}
}

func (x *Execution) countTowardCheckpoint(f *Federate, byteCount int) {
	c := &f.checkpoints
	for c.bytesSinceLast += byteCount; c.bytesSinceLast >= checkpointBytes && !f.Resigned; c.bytesSinceLast -= checkpointBytes {
		c.unacknowledged++
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_Checkpoint{Checkpoint: &pb.Empty{}}})
	}
}

func (x *Execution) acknowledgeCheckpoints(f *Federate, count uint32) {
	wasFull := f.isClientBufferFull()
	f.checkpoints.enabled = true
	f.checkpoints.unacknowledged = max(0, f.checkpoints.unacknowledged-int(count))
	if wasFull {
		x.resumeDeliveries(f)
	}
}

// mustWaitFor reports whether a call of f must wait until the receiver has taken some output.
func (f *Federate) mustWaitFor(receiver *Federate) bool {
	return receiver.isBehind() && f.canBlockOn(receiver)
}

func (f *Federate) canBlockOn(receiver *Federate) bool {
	if f.Departing {
		return receiver.outbox.Len() >= departureBytes
	}
	return receiver.IsCongested() || !receiver.isBlockedBehind(f)
}

// isBlockedBehind reports whether f is target, or waits for target through full client buffers.
func (f *Federate) isBlockedBehind(target *Federate) bool {
	for range MaxFederates {
		if f == target || !f.NeedsRetry() {
			break
		}
		f = f.BlockedBy
	}
	return f == target
}

func (f *Federate) blockOn(receiver *Federate) error {
	f.BlockedBy, f.blockedOn = receiver, clientBuffer
	if receiver.IsCongested() {
		f.blockedOn = outboxBuffer
	}
	return ErrBlocked
}

// checkReceiverCapacity blocks f if any of the receivers is too far behind.
func (f *Federate) checkReceiverCapacity(receivers ...*Federate) error {
	if i := slices.IndexFunc(receivers, f.mustWaitFor); i >= 0 {
		return f.blockOn(receivers[i])
	}
	return nil
}

// checkCapacity blocks or rejects a send of p that does not fit the buffers of all its receivers.
func (x *Execution) checkCapacity(f *Federate, p *messagePart) error {
	if f.canRetract(&p.messageContent) && f.retractable.bytes+p.getRetractableSize(len(p.receivers)) > HeldBytes {
		return exception.LimitExceeded.Errorf("%s was not sent: %s has %d MiB of messages that it can still retract, and must advance first",
			p.describe(), f.Name, HeldBytes>>20)
	}
	if p.BestEffort {
		return nil
	}
	cost := p.getSize()
	for _, r := range p.receivers {
		if f.mustWaitFor(r) {
			return f.blockOn(r)
		}
		if r.queuedBytes+cost > HeldBytes && r.mustQueue(&p.messageContent) {
			if err := x.checkAdvanceBuffer(f, r, &p.messageContent); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAdvanceBuffer decides a message that takes the receiver past HeldBytes. The capacity above that
// limit serves the senders that cannot wait, so that one sender far ahead causes no rejections for the others.
func (x *Execution) checkAdvanceBuffer(sender, receiver *Federate, c *messageContent) error {
	fits := receiver.queuedBytes+c.getSize() <= MaxHeldBytes
	switch {
	case fits && sender.Departing:
		return nil
	case !x.drainDependsOn(receiver, sender):
		sender.BlockedBy, sender.blockedOn = receiver, advanceBuffer
		return ErrBlocked
	case fits:
		return nil
	}
	return exception.LimitExceeded.Errorf("%s was not sent: %d MiB of messages wait for %s, which cannot take them until %s proceeds",
		c.describe(), MaxHeldBytes>>20, receiver.Name, sender.Name)
}

// drainDependsOn searches the wait-for graph for a path from the receiver's advance buffer to the sender.
func (x *Execution) drainDependsOn(receiver, sender *Federate) bool {
	visited := map[*Federate]bool{}
	for pending := x.appendDrainDependencies(nil, receiver); len(pending) > 0; {
		f := pending[0]
		pending = pending[1:]
		if f == sender {
			return true
		}
		if !visited[f] {
			visited[f] = true
			pending = x.appendCallDependencies(pending, f)
		}
	}
	return false
}

// appendDrainDependencies appends the federates whose calls must run before the receiver gets its next queued message.
func (x *Execution) appendDrainDependencies(dependencies []*Federate, receiver *Federate) []*Federate {
	_, next := receiver.time.Queue.First()
	if s := x.saveState.scheduled; s != nil && (!s.timed || next > s.time) {
		return append(dependencies, x.federates...)
	}
	for _, f := range x.federates {
		if f == receiver || receiver.receiveOrderQueue.Len() == 0 && f.time.Regulating && f.time.Promise() <= next {
			dependencies = append(dependencies, f)
		}
	}
	return dependencies
}

// appendCallDependencies appends the federates whose calls must run before f requests more time.
func (x *Execution) appendCallDependencies(dependencies []*Federate, f *Federate) []*Federate {
	switch {
	case f.frozen:
		return append(dependencies, x.federates...)
	case f.NeedsRetry() && f.blockedOn == advanceBuffer:
		return x.appendDrainDependencies(dependencies, f.BlockedBy)
	case f.NeedsRetry():
		return append(dependencies, f.BlockedBy)
	}
	// A federate that has achieved a synchronization point usually waits there for the others.
	for _, p := range x.syncPoints {
		if !p.awaited[f] && !f.time.Advancing && slices.Contains(p.federates, f) {
			dependencies = slices.AppendSeq(dependencies, maps.Keys(p.awaited))
		}
	}
	return dependencies
}
