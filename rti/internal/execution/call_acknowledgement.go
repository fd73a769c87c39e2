package execution

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// maxLateReplies bounds the sends and advances that are acknowledged to a federate while it is behind.
const maxLateReplies = 1 << 18

// runAcknowledgedCall runs a send or an advance of a federate with Acknowledged set, and
// inserts the reply before the callbacks that the call caused.
func (x *Execution) runAcknowledgedCall(f *Federate, number wire.Number, body []byte) error {
	if !f.IsCongested() {
		f.lateReplyCount = 0
	} else if f.lateReplyCount >= maxLateReplies && f.mustWaitFor(f) {
		return f.blockOn(f)
	}
	replyOffset, timedSendCount := len(f.outbox.Bytes), f.timedSendCount
	if err := x.sendOrAdvance(f, number, body); err != nil {
		return err
	}
	f.lateReplyCount++
	var scratch [64]byte
	reply := wire.AppendSuccess(scratch[:0], number)
	if f.timedSendCount != timedSendCount {
		reply = wire.AppendSent(scratch[:0], number, wire.Retraction{Sender: f.Handle, Number: f.timedSendCount}, f.sentInOrder)
	}
	x.setOutput(f, slices.Insert(f.outbox.Bytes, replyOffset, reply...))
	return nil
}
