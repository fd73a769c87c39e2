package federate

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// A reply overtakes the callbacks that wait for their handlers, so the RTI's state can be ahead of the federate's.

// reportRemovals makes the RTI treat an object as known until its removal has been dispatched.
// The report is written before the next call, or when the federate next waits.
func (f *Federate) reportRemovals() {
	view := &pb.View{Scope: pb.View_SCOPE_REMOVALS, CallbackCount: f.objects.removalCount}
	f.conn.unsent.Bytes, _ = wire.AppendCall(f.conn.unsent.Bytes, &pb.Call{Call: &pb.Call_ReportView{ReportView: view}}) // cannot fail: the call has no string field
	f.conn.pendingCalls = append(f.conn.pendingCalls, &pendingCall{})
}

// listPendingCallbacks yields the number and body of each callback that has arrived and has not been dispatched.
func (c *conn) listPendingCallbacks() iter.Seq2[wire.Number, []byte] {
	return func(yield func(wire.Number, []byte) bool) {
		for remaining := c.inbox.Pending()[:c.callbackBytes]; len(remaining) > 0; {
			event, size, _ := wire.NextItem(remaining)
			if _, callback := wire.ParseOneof(event); !yield(wire.ParseOneof(callback)) {
				return
			}
			remaining = remaining[size:]
		}
	}
}

// getEarliestPending returns the least timestamp of the pending messages in timestamp order, or [timesync.Never].
func (f *Federate) getEarliestPending() timesync.Time {
	earliest := timesync.Never
	for number, body := range f.conn.listPendingCallbacks() {
		var m wire.Message
		if wire.IsTimedReceive(number) && m.ParseReceive(number, body, f.timeKind) == nil && m.ArrivedInTime {
			earliest = min(earliest, m.Time)
		}
	}
	return earliest
}

// isAcquisitionPending reports whether the notification that the federate owns attribute a of o is pending.
func (f *Federate) isAcquisitionPending(o *Object, a Attribute) bool {
	for number, body := range f.conn.listPendingCallbacks() {
		var acquired pb.SetAndTag
		if number == wire.Acquired && proto.Unmarshal(body, &acquired) == nil &&
			decodeHandle(acquired.Handle) == o.handle && slices.Contains(decodeAttributes(acquired.Set), a) {
			return true
		}
	}
	return false
}
