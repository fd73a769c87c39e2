package federate

import (
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

const (
	readChunkBytes = 64 << 10
	// checkpointBacklogBytes is the backlog of callbacks at which the client stops acknowledging checkpoints.
	// The RTI then blocks this federate's senders, unless this federate's own calls wait for them.
	checkpointBacklogBytes = 16 << 20
	// maxBacklogBytes bounds the callbacks that accumulate in such a wait cycle.
	maxBacklogBytes = 64 << 20
	// backlogTimeout is how long a call with a full backlog waits for another goroutine to dequeue callbacks.
	backlogTimeout      = 5 * time.Second
	backlogPollInterval = 10 * time.Millisecond
)

// read reads once without blocking. After a connection loss, read still returns the data that arrived before the loss.
func (c *conn) read() bool {
	if c.isBacklogFull() {
		return false
	}
	if !c.isInHandler {
		c.inbox.Compact()
	}
	n, err := c.link.Read(c.inbox.Reserve(readChunkBytes))
	c.inbox.Extend(n)
	if n > 0 {
		err = c.processEvents()
	}
	c.disconnect(err)
	c.acknowledgeIfDue()
	return n > 0 && err == nil
}

// processEvents handles new replies and rejections immediately, and leaves callbacks queued.
func (c *conn) processEvents() error {
	for {
		event, size, err := wire.NextItem(c.inbox.Pending()[c.callbackBytes:])
		if size == 0 {
			return err
		}
		isCheckpoint := wire.IsCheckpoint(event)
		if wire.IsCallback(event) && !isCheckpoint {
			c.callbackBytes += size
			if c.isClosing {
				c.dropCallbacks()
			}
			continue
		}
		switch kind, body := wire.ParseOneof(event); {
		case isCheckpoint:
			c.checkpointCount++
		case kind == wire.Reply && len(c.pendingCalls) > 0:
			c.handleReply(body)
		case kind == wire.Refusal:
			c.handleRejection(body)
		default:
			return wire.ErrMalformed
		}
		c.inbox.Remove(c.callbackBytes, size)
	}
}

func (c *conn) handleReply(reply []byte) {
	pending := c.pendingCalls[0]
	c.pendingCalls = c.pendingCalls[1:]
	pending.hasReply, pending.err = true, wire.ParseReply(reply, pending.result)
	if pending.err == nil && pending.onAccepted != nil {
		pending.onAccepted()
	}
}

// dequeueCallback removes the first callback. The bytes are valid until the next read, or while isInHandler is set.
func (c *conn) dequeueCallback() []byte {
	event, size, _ := wire.NextItem(c.inbox.Pending())
	c.inbox.Drop(size)
	c.callbackBytes -= size
	c.dequeuedCount++
	c.acknowledgeIfDue()
	_, callback := wire.ParseOneof(event)
	return callback
}

func (c *conn) dropCallbacks() {
	c.inbox.Drop(c.callbackBytes)
	c.callbackBytes = 0
	c.dequeuedCount++
}

func (c *conn) acknowledgeIfDue() {
	if c.checkpointCount > 0 && c.callbackBytes < checkpointBacklogBytes {
		c.acknowledgeCheckpoints()
	}
}

func (c *conn) acknowledgeCheckpoints() {
	c.callAsync(&pb.Call{Call: &pb.Call_AcknowledgeCheckpoints{AcknowledgeCheckpoints: &pb.OfNumber{Number: c.checkpointCount}}})
	c.checkpointCount = 0
}

func (c *conn) isBacklogFull() bool { return c.callbackBytes >= maxBacklogBytes }

// waitForBacklogDrain fails if no goroutine dequeues callbacks, because two federates that only send to each other
// would otherwise deadlock.
func (c *conn) waitForBacklogDrain() error {
	if c.stalledSince.IsZero() || c.stalledAtCount != c.dequeuedCount {
		c.stalledSince, c.stalledAtCount = time.Now(), c.dequeuedCount
	}
	// A handler cannot call Poll, so its timeout is longer, which lets the other federate of the cycle fail first.
	switch stallDuration := time.Since(c.stalledSince); {
	case c.isInHandler && stallDuration > 2*backlogTimeout:
		return exception.LimitExceeded.Errorf("%d MiB of messages wait for this federate's handler, whose own messages wait for their senders", maxBacklogBytes>>20)
	case !c.isInHandler && stallDuration > backlogTimeout:
		return exception.LimitExceeded.Errorf("%d MiB of messages wait for this federate while it sends; call Poll between sends", maxBacklogBytes>>20)
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	time.Sleep(backlogPollInterval)
	return nil
}

func (c *conn) countCallbacks() (n uint64) {
	for remaining := c.inbox.Pending()[:c.callbackBytes]; len(remaining) > 0; n++ {
		_, size, _ := wire.NextItem(remaining)
		remaining = remaining[size:]
	}
	return n
}

// hasCallback reads without blocking until a callback is queued or no data is left.
func (c *conn) hasCallback() bool {
	for c.callbackBytes == 0 {
		if !c.read() {
			return false
		}
	}
	return true
}
