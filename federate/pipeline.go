package federate

import (
	"cmp"
	"context"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// callPipelined sends calls in one batch, and waits for all replies. The error of calls[i] is stored in pendingCalls[i].
func (c *conn) callPipelined(ctx context.Context, calls []*pb.Call, pendingCalls []*pendingCall) error {
	if err := c.awaitCapacity(ctx); err != nil {
		return err
	}
	unsent := c.unsent.Bytes
	var encoded []byte
	for i, call := range calls {
		if i == 0 || call != calls[i-1] {
			var err error
			if encoded, err = wire.AppendCall(encoded[:0], call); err != nil {
				return err
			}
		}
		unsent = append(unsent, encoded...)
	}
	c.unsent.Bytes, c.pendingCalls = unsent, append(c.pendingCalls, pendingCalls...)
	if err := c.pumpUntil(ctx, func() bool { return pendingCalls[len(pendingCalls)-1].hasReply }); err != nil {
		c.flushInBackground()
		return err
	}
	return c.takeDeferredError()
}

func findFirstError(pendingCalls []*pendingCall) (err error) {
	for _, pending := range pendingCalls {
		err = cmp.Or(err, pending.err)
	}
	return err
}

// resultQueue pairs each call with its result callback. Result callbacks arrive in the order of the calls.
type resultQueue []**pb.Callback

func (o *resultQueue) deliver(callback *pb.Callback) {
	if len(*o) > 0 {
		*(*o)[0], *o = callback, (*o)[1:]
	}
}

// callAndAwaitResult makes a call, and runs callbacks until f.results has received the call's result callback.
func (f *Federate) callAndAwaitResult(ctx context.Context, call *pb.Call) (result *pb.Callback, err error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	slot := new(*pb.Callback)
	err = f.callAndReceive(ctx, call, func() { f.results = append(f.results, slot) }, func() bool { return *slot != nil })
	return *slot, err
}
