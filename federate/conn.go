package federate

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// A link is a byte stream to and from the RTI, guarded by conn.mu.
type link interface {
	// Read and Write never block.
	Read(p []byte) (int, error)
	Write(p []byte) (int, error)
	// isCommitted reports whether all bytes that Write has accepted would reach the RTI if this process exited now.
	isCommitted() bool
	// wait releases the lock until the link may be readable or writable, or the connection is lost.
	wait(ctx context.Context, reason shm.WakeReason) error
}

// conn is a session with the RTI. There is no dispatcher goroutine: a waiting caller does the I/O itself, which
// saves a wake-up. The methods require mu, unless documented otherwise.
type conn struct {
	mu      sync.Mutex
	link    link
	stream  *streamLink
	rings   *ringLink
	lostErr error

	unsent        wire.Queue
	writtenBytes  uint64
	burst         burst
	maxBatchBytes int // 0 without WithBatching

	isFlushing   bool           // a background goroutine is flushing unsent
	pendingCalls []*pendingCall // calls that await a reply, oldest first
	// deferredErr is the error that the next call reports, once. The error includes rejections.
	deferredErr       error
	rejections        *RejectionError
	onAdvanceRejected func()

	inbox         wire.Queue
	callbackBytes int    // the length of the complete callbacks at the start of inbox; a partial event may follow
	dequeuedCount uint64 // the number of dequeued callbacks
	isInHandler   bool   // a handler is running, and may reference the bytes of inbox
	// checkpointCount counts the checkpoints that have not been acknowledged.
	checkpointCount uint32
	stalledSince    time.Time // when the backlog was first seen full with dequeuedCount == stalledAtCount
	stalledAtCount  uint64
	isClosing       bool // callbacks are discarded
}

type pendingCall struct {
	result     proto.Message
	onAccepted func() // runs in event order, even if the caller has stopped waiting
	hasReply   bool
	err        error
}

// lockAndCall acquires mu and runs call.
func (c *conn) lockAndCall(ctx context.Context, call *pb.Call, result proto.Message, onAccepted func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.call(ctx, call, result, onAccepted)
}

// call sends a call and waits for its reply.
func (c *conn) call(ctx context.Context, call *pb.Call, result proto.Message, onAccepted func()) error {
	err := c.awaitCapacity(ctx)
	if err == nil {
		c.unsent.Bytes, err = wire.AppendCall(c.unsent.Bytes, call)
	}
	if err != nil {
		return err
	}
	pending := &pendingCall{result: result, onAccepted: onAccepted}
	c.pendingCalls = append(c.pendingCalls, pending)
	if err := c.pumpUntil(ctx, func() bool { return pending.hasReply }); err != nil {
		pending.result = nil // the caller may read the result while another goroutine handles the reply
		c.flushInBackground()
		return err
	}
	if deferredErr := c.takeDeferredError(); deferredErr != nil {
		return errors.Join(deferredErr, pending.err)
	}
	return pending.err
}

// awaitCapacity returns nil once a call may be added to unsent.
func (c *conn) awaitCapacity(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.unsent.Len() > c.maxBatchBytes {
		if err := c.pumpUntil(ctx, c.isAllSent); err != nil {
			return err
		}
	}
	return c.lostErr
}

func (c *conn) isAllSent() bool { return c.unsent.Len() == 0 }

func (c *conn) isCommitted() bool { return c.isAllSent() && c.link.isCommitted() }

// commitSend takes c.unsent.Bytes with one send appended, and waits until the send would survive the exit of the process.
// If the wait ends early, commitSend withdraws a send of which no byte has been written. Any other send, and any
// send with batching, is completed in the background.
func (c *conn) commitSend(ctx context.Context, unsent []byte) error {
	size, startOffset := len(unsent)-len(c.unsent.Bytes), c.writtenBytes+uint64(c.unsent.Len())
	c.unsent.Bytes = unsent
	isBatched := c.writeSend()
	if isBatched || c.isCommitted() {
		return nil
	}
	err := c.pumpUntil(ctx, c.isCommitted)
	if err == nil {
		return nil
	}
	defer c.flushInBackground()
	if c.writtenBytes > startOffset || c.maxBatchBytes > 0 {
		return c.lostErr
	}
	c.unsent.Remove(int(startOffset-c.writtenBytes), size)
	return err
}

func (c *conn) flushInBackground() {
	if c.lostErr != nil || c.isFlushing || c.isCommitted() {
		return
	}
	c.isFlushing = true
	c.stream.goroutines.Go(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		_ = c.pumpUntil(context.Background(), c.isCommitted) // the next call reports the same failure
		c.isFlushing = false
	})
}

// pumpUntil writes and reads until done returns true.
func (c *conn) pumpUntil(ctx context.Context, done func() bool) error {
	for !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		hasWritten := c.write()
		hasRead := c.read()
		if hasRead || hasWritten {
			continue
		}
		if err := c.waitForLink(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) waitForLink(ctx context.Context) error {
	switch {
	case c.lostErr != nil:
		return c.lostErr
	case c.isBacklogFull():
		return c.waitForBacklogDrain()
	case c.isAllSent():
		return c.link.wait(ctx, shm.Readable)
	}
	return c.link.wait(ctx, shm.Readable|shm.Writable)
}

func (c *conn) writeUnsent() bool {
	if c.isAllSent() || c.lostErr != nil {
		return false
	}
	n, err := c.link.Write(c.unsent.Pending())
	c.writtenBytes += uint64(n)
	c.unsent.Drop(n)
	c.unsent.Compact()
	c.disconnect(err)
	return n > 0
}

// disconnect ends the connection, unless cause is nil.
func (c *conn) disconnect(cause error) {
	if cause == nil || c.lostErr != nil {
		return
	}
	c.lostErr = cause
	if !errors.Is(cause, exception.Unauthorized) {
		c.lostErr = exception.NotConnected.Errorf("%v", cause)
	}
	c.stream.interrupt()
	if c.rings != nil {
		c.rings.interrupt()
	}
}

// close releases all resources, in the background once ctx has ended. The caller must not hold mu.
func (c *conn) close(ctx context.Context) {
	c.mu.Lock()
	c.disconnect(errors.New("the connection to the RTI has been closed"))
	c.isClosing = true
	c.dropCallbacks()
	if c.rings != nil {
		c.rings.release()
	}
	c.mu.Unlock()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		c.stream.close()
	}()
	select {
	case <-closed:
	case <-ctx.Done():
	}
}

// callAsync sends a call without waiting for its reply. The call must have no string field, so that encoding cannot fail.
func (c *conn) callAsync(call *pb.Call) {
	c.unsent.Bytes, _ = wire.AppendCall(c.unsent.Bytes, call)
	c.pendingCalls = append(c.pendingCalls, &pendingCall{})
	c.write()
	c.flushInBackground()
}
