package fedpro

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tcp"
)

// closeTimeout is how long Close waits for the final frames to be written.
const closeTimeout = 100 * time.Millisecond

// Client is a federate's end of a session. Its calls and events are batches, as on the other transports.
// If IsDirect is true, the caller reads with Read and Poll, which never block; otherwise one goroutine calls RecvMsg.
type Client struct {
	frameWriter
	codec       clientCodec
	ctx         context.Context
	dial        func(context.Context) (*Conn, error)
	timeouts    tcp.Timeouts // Grace is 0 if the client never resumes
	initialConn *Conn
	events      wire.Queue
	err         error
}

// Write accepts a batch of complete calls or, if the client is full, none.
func (c *Client) Write(calls []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil || c.checkFull() {
		return 0, c.err
	}
	c.codec.encodeCalls(calls)
	c.flush()
	return len(calls), nil
}

// IsFlushed reports whether all calls have been written to a connection. If not, OnWritable will be called.
func (c *Client) IsFlushed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isWriterWaiting = c.isWriterWaiting || c.conn.isWriting
	return !c.conn.isWriting
}

// IsDirect reports whether the client can be read without blocking.
func (c *Client) IsDirect() bool { return c.initialConn.direct != nil }

// AwaitData blocks until Poll may return true.
func (c *Client) AwaitData() { c.initialConn.direct.Park() }

// Poll reports whether Read has events or an error.
func (c *Client) Poll() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.poll()
}

func (c *Client) poll() bool {
	for n := 1; n > 0 && c.events.Len() == 0 && c.err == nil; {
		n, c.err = c.initialConn.readOnce(false)
		if n > 0 {
			c.events.Bytes, c.err = c.codec.decodeEvents(c.events.Bytes, &c.initialConn.in)
		}
	}
	return c.events.Len() > 0 || c.err != nil
}

// Read copies the received events into p.
func (c *Client) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.poll()
	if c.events.Len() == 0 {
		return 0, c.err
	}
	n := copy(p, c.events.Pending())
	c.events.Drop(n)
	c.events.Compact()
	return n, nil
}

// handleWriteError drains a direct connection, so that a client that only sends gets the RTI's reason for the disconnect.
func (c *Client) handleWriteError(conn *Conn, cause error) {
	if !c.IsDirect() {
		return // RecvMsg reports the failure
	}
	c.mu.Lock()
	for n := 1; n > 0 && c.err == nil; {
		n, _ = conn.readOnce(false)
		c.events.Bytes, c.err = c.codec.decodeEvents(c.events.Bytes, &conn.in)
	}
	c.err = cmp.Or(c.err, cause)
	c.mu.Unlock()
	conn.Close()
	c.onWritable()
}

// RecvMsg waits for events, and stores them in a [wire.Batch]. It resumes the session after a disconnect.
func (c *Client) RecvMsg(batch any) (err error) {
	events := batch.(*wire.Batch)
	for *events = (*events)[:0]; len(*events) == 0 && err == nil; {
		c.mu.Lock()
		conn, failure := c.conn, c.err
		c.mu.Unlock()
		if err = failure; err != nil {
			break
		}
		if _, err = conn.readOnce(true); err != nil {
			err = c.resume(conn, err)
			continue
		}
		c.mu.Lock()
		*events, c.err = c.codec.decodeEvents(*events, &conn.in)
		c.flush()
		c.mu.Unlock()
	}
	return err
}

// Close ends the session at once.
func (c *Client) Close() {
	conn := c.finishWriting(func() {
		c.err = cmp.Or(c.err, errors.New("the session has been closed"))
		c.replay.addFrame(Terminate, nil)
	})
	c.closeConn(conn, closeTimeout, false)
}
