// Package grpcstream makes the messages of a gRPC stream outlive the client's process.
//
// grpc-go's client returns from a send while the message is still in its own buffers, and its server discards
// the messages that it has buffered when the connection ends. [Client] and [Registry] close those two gaps.
package grpcstream

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"sync"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/rtid/rtid/internal/protocol/wire"
)

const (
	// streamID is that of a connection's first stream.
	streamID = 1
	// The HTTP/2 defaults, from RFC 9113.
	frameHeaderBytes   = 9
	maxFrameBytes      = 16 << 10
	initialWindowBytes = 1<<16 - 1
	headerTableBytes   = 4096
	// messageHeaderBytes is gRPC's compression flag and message length.
	messageHeaderBytes = 5
	readBufferBytes    = 32 << 10
)

// Client is the only stream of an HTTP/2 connection. It implements grpc.ClientStream for [wire.Batch] messages.
// It has no goroutine: SendMsg writes on its caller's, and the server's frames are processed by Header and RecvMsg.
type Client struct {
	ctx        context.Context
	conn       net.Conn
	onWritable func()
	receiver

	mu                       sync.Mutex
	writer                   *http2.Framer // writes to frames
	frames                   bytes.Buffer
	unsent                   wire.Queue // stream data that exceeds the flow-control windows
	connWindow, streamWindow int
	initialStreamWindow      int
	isClosing, isClosed      bool
	isWriterWaiting          bool
}

// Call identifies the method that a [Client] calls.
type Call struct{ Scheme, Authority, Method string }

// Open starts a call with ctx's outgoing metadata. The connection's Write must not block, and it is closed when ctx ends.
// The client calls onWritable, on a new goroutine, when a false result of IsFlushed or a short Write may have changed.
func Open(ctx context.Context, conn net.Conn, call Call, onWritable func()) *Client {
	c := &Client{conn: conn, onWritable: onWritable, connWindow: initialWindowBytes, streamWindow: initialWindowBytes, initialStreamWindow: initialWindowBytes}
	c.ctx = peer.NewContext(ctx, &peer.Peer{Addr: conn.RemoteAddr(), LocalAddr: conn.LocalAddr()})
	c.reader, c.writer = http2.NewFramer(nil, bufio.NewReaderSize(conn, readBufferBytes)), http2.NewFramer(&c.frames, nil)
	c.reader.SetReuseFrames()
	c.reader.SetMaxReadFrameSize(maxFrameBytes)
	c.reader.ReadMetaHeaders = hpack.NewDecoder(headerTableBytes, nil)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c.writeFrames(func() {
		c.frames.WriteString(http2.ClientPreface)
		_ = c.writer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: wire.WindowBytes})
		_ = c.writer.WriteWindowUpdate(0, wire.WindowBytes-initialWindowBytes)
		_ = c.writer.WriteHeaders(http2.HeadersFrameParam{StreamID: streamID, BlockFragment: encodeHeaders(ctx, call), EndHeaders: true})
	})
	return c
}

func encodeHeaders(ctx context.Context, call Call) []byte {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	addField := func(name, value string) { _ = encoder.WriteField(hpack.HeaderField{Name: name, Value: value}) }
	addField(":method", "POST")
	addField(":scheme", call.Scheme)
	addField(":path", call.Method)
	addField(":authority", call.Authority)
	addField("content-type", "application/grpc")
	addField("te", "trailers")
	outgoing, _ := metadata.FromOutgoingContext(ctx)
	for name, values := range outgoing {
		for _, value := range values {
			addField(name, value)
		}
	}
	return block.Bytes()
}

// Context carries the connection's addresses.
func (c *Client) Context() context.Context { return c.ctx }

// SendMsg takes a *[wire.Batch], and never blocks: it queues what exceeds the flow-control windows.
func (c *Client) SendMsg(batch any) error {
	c.writeFrames(func() { c.appendMessage(*batch.(*wire.Batch)) })
	return nil
}

// Write sends a batch as one message. It returns 0 instead of queueing a batch that the windows will have capacity for later.
func (c *Client) Write(batch []byte) (n int, err error) {
	c.writeFrames(func() {
		// A server reopens its window in steps, so only a part of the window is certain to become free.
		requiredWindow := min(messageHeaderBytes+len(batch), c.initialStreamWindow/2)
		if c.unsent.Len() > 0 || c.streamWindow < requiredWindow {
			c.isWriterWaiting = true
			return
		}
		c.appendMessage(batch)
		n = len(batch)
	})
	return n, nil
}

// IsFlushed reports whether all messages have been written to the connection.
func (c *Client) IsFlushed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isWriterWaiting = c.isWriterWaiting || c.unsent.Len() > 0
	return c.unsent.Len() == 0
}

// CloseSend ends the client's half of the stream, after the queued messages.
func (c *Client) CloseSend() error {
	c.writeFrames(func() { c.isClosing = true })
	return nil
}

func (c *Client) appendMessage(batch []byte) {
	c.unsent.Bytes = append(binary.BigEndian.AppendUint32(append(c.unsent.Bytes, 0), uint32(len(batch))), batch...)
}

// writeFrames runs update under the lock. It then writes update's frames, and the data that the windows allow, at once.
func (c *Client) writeFrames(update func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	update()
	for size := c.getNextFrameSize(); size > 0; size = c.getNextFrameSize() {
		_ = c.writer.WriteData(streamID, false, c.unsent.Pending()[:size])
		c.unsent.Drop(size)
		c.connWindow, c.streamWindow = c.connWindow-size, c.streamWindow-size
	}
	c.unsent.Compact()
	if c.isClosing && !c.isClosed && c.unsent.Len() == 0 {
		c.isClosed = true
		_ = c.writer.WriteData(streamID, true, nil)
	}
	if c.frames.Len() > 0 {
		_, _ = c.conn.Write(c.frames.Bytes()) // RecvMsg reports a broken connection, with the server's status if there is one
		c.frames.Reset()
	}
}

func (c *Client) getNextFrameSize() int {
	return min(c.unsent.Len(), c.connWindow, c.streamWindow, maxFrameBytes)
}

// growWindows needs the lock.
func (c *Client) growWindows(connBytes, streamBytes int) {
	c.connWindow, c.streamWindow = c.connWindow+connBytes, c.streamWindow+streamBytes
	if c.isWriterWaiting {
		c.isWriterWaiting = false
		go c.onWritable()
	}
}
