package federate

import "time"

const (
	// lingerTime is the maximum delay of a send in a burst, which lets the send share a TCP segment with later sends.
	lingerTime = time.Millisecond
	// batchBytes is the number of bytes that [WithBatching] collects for one write.
	batchBytes = 32 << 10
)

// burst decides which sends on a network transport may be delayed, in the kernel (corking) or with [WithBatching]
// in the client. A send is delayed only if it directly follows another send. An isolated send sets no timer, which
// would cost more than a write.
type burst struct {
	timer       *time.Timer // nil on rings
	isTimerSet  bool
	followsSend bool // the client has not waited or made another call since its last send
	hasDeferred bool // a send has been delayed since the timer was set
}

// recordSend records a send, and reports whether that send may be delayed.
func (b *burst) recordSend() (mayWait bool) {
	mayWait = b.followsSend && b.isTimerSet
	if b.followsSend && !b.isTimerSet {
		b.setTimer()
	}
	b.followsSend, b.hasDeferred = true, b.hasDeferred || mayWait
	return mayWait
}

func (b *burst) setTimer() {
	b.timer.Reset(lingerTime)
	b.isTimerSet = true
}

// enableBursts enables delayed sends, for a federate that stays on a network transport.
func (c *conn) enableBursts(isBatching bool) {
	c.burst.timer = time.AfterFunc(lingerTime, c.onLingerTimeout)
	if isBatching {
		c.maxBatchBytes = batchBytes
	}
}

func (c *conn) onLingerTimeout() {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := &c.burst
	b.isTimerSet = false
	if !b.hasDeferred || c.lostErr != nil {
		return
	}
	followsSend := b.followsSend
	c.write()
	c.flushInBackground()
	b.followsSend, b.hasDeferred = followsSend, false
	b.setTimer()
}

// write passes the unsent calls to the link, and transmits every send that a burst has delayed.
func (c *conn) write() (progressed bool) {
	if !c.burst.followsSend {
		return c.writeUnsent()
	}
	c.burst.followsSend = false
	writer := c.stream.connector.writer.Load()
	writer.SetCorking(false)
	defer writer.Uncork()
	return c.writeUnsent()
}

// writeSend replaces write when the last unsent call is a send. The result reports whether the send stays in the client's batch.
func (c *conn) writeSend() (isBatched bool) {
	if c.burst.timer != nil {
		mayWait := c.burst.recordSend()
		if mayWait && c.unsent.Len() <= c.maxBatchBytes {
			return true
		}
		c.stream.connector.writer.Load().SetCorking(mayWait)
	}
	c.writeUnsent()
	return false
}
