package grpcstream

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"sync"
	"sync/atomic"

	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// Registry holds a server's connections. The zero value is ready.
type Registry struct {
	conns sync.Map // from the remote *net.TCPAddr, which is unique to a connection and all that a handler knows of it
}

// serverConn lets a handler receive every message that arrived before its connection failed.
//
// It hides the failure from grpc-go, ends the stream with a frame of its own, and reports the failure
// once the handler has read up to that frame. It does so only for a connection with a single stream.
type serverConn struct {
	net.Conn
	registry *Registry

	reader         *bufio.Reader
	remainingBytes int // of the preface or of the current frame, all of which are in reader
	hasOtherStream bool
	isStreamEnded  bool
	endFrame       bytes.Buffer

	failed     context.Context // its cause is the read error
	setFailed  context.CancelCauseFunc
	drained    context.Context
	setDrained context.CancelFunc
	isDraining atomic.Bool
	// hasWritten orders a write before the frame that responds to it. grpc-go relies on that order for the
	// pings of a graceful stop, and raw system calls on two sockets do not establish it in Go's memory model.
	hasWritten atomic.Bool
}

// Wrap returns a connection to give to grpc-go, for one on which the HTTP/2 client preface is the next input. It buffers reads.
func (r *Registry) Wrap(conn net.Conn) net.Conn {
	c := &serverConn{Conn: conn, registry: r, reader: bufio.NewReaderSize(conn, readBufferBytes), remainingBytes: len(http2.ClientPreface)}
	c.failed, c.setFailed = context.WithCancelCause(context.Background())
	c.drained, c.setDrained = context.WithCancel(context.Background())
	if address, isTCP := conn.RemoteAddr().(*net.TCPAddr); isTCP {
		r.conns.Store(address, c)
	}
	return c
}

// Read passes on whole frames only, so that the end frame never follows a truncated one.
func (c *serverConn) Read(p []byte) (int, error) {
	if c.remainingBytes == 0 && c.failed.Err() == nil {
		if err := c.bufferFrame(); err != nil {
			c.handleFailure(err)
		}
	}
	switch {
	case c.remainingBytes > 0:
		n, err := c.reader.Read(p[:min(len(p), c.remainingBytes)])
		c.remainingBytes -= n
		return n, err
	case c.endFrame.Len() > 0:
		return c.endFrame.Read(p)
	}
	<-c.drained.Done()
	return 0, context.Cause(c.failed)
}

func (c *serverConn) bufferFrame() error {
	header, err := c.reader.Peek(frameHeaderBytes)
	if err != nil {
		return err
	}
	size := frameHeaderBytes + int(binary.BigEndian.Uint32(header)>>8)
	frameType, flags, id := http2.FrameType(header[3]), http2.Flags(header[4]), binary.BigEndian.Uint32(header[5:])
	if _, err := c.reader.Peek(size); err != nil {
		return err
	}
	c.hasWritten.Load()
	c.remainingBytes = size
	c.hasOtherStream = c.hasOtherStream || id > streamID
	c.isStreamEnded = c.isStreamEnded || frameType == http2.FrameData && flags.Has(http2.FlagDataEndStream)
	return nil
}

func (c *serverConn) handleFailure(err error) {
	c.setFailed(err)
	switch {
	case c.hasOtherStream || !c.isDraining.Load():
		c.setDrained()
	case !c.isStreamEnded:
		_ = http2.NewFramer(&c.endFrame, nil).WriteData(streamID, true, nil)
	}
}

// Write hides a failure, on which grpc-go would close the connection with its input unread. Read meets the same failure.
func (c *serverConn) Write(p []byte) (int, error) {
	c.hasWritten.Store(true)
	_, _ = c.Conn.Write(p)
	return len(p), nil
}

// Close also ends the wait for the handler.
func (c *serverConn) Close() error {
	c.setDrained()
	c.registry.conns.Delete(c.RemoteAddr())
	return c.Conn.Close()
}

// ServeStream runs a handler on a stream. The context of the handler's stream
// ends when the connection fails, but RecvMsg reports the failure only after the last message.
func (r *Registry) ServeStream(stream grpc.ServerStream, handle func(grpc.ServerStream) error) error {
	client, _ := peer.FromContext(stream.Context())
	stored, isRegistered := r.conns.Load(client.Addr)
	if !isRegistered {
		return handle(stream)
	}
	c := stored.(*serverConn)
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(c.failed, cancel)()
	defer c.setDrained()
	c.isDraining.Store(true)
	return handle(&drainingStream{ServerStream: stream, ctx: ctx, conn: c})
}

type drainingStream struct {
	grpc.ServerStream
	ctx  context.Context
	conn *serverConn
}

func (s *drainingStream) Context() context.Context { return s.ctx }

func (s *drainingStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if err == nil {
		return nil
	}
	s.conn.setDrained()
	if s.conn.failed.Err() != nil && !s.conn.isStreamEnded {
		return status.Errorf(codes.Unavailable, "the connection was closed: %v", context.Cause(s.conn.failed))
	}
	return err
}
