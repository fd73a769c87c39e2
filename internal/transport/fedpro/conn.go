package fedpro

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tcp"
)

const readBufferBytes = 64 << 10

// Conn is one of the successive connections of a session.
type Conn struct {
	stream io.ReadWriter
	base   io.Closer
	direct *tcp.Direct // nil unless the connection can be read without blocking
	// tryWrite is nil unless the connection can be written without blocking.
	tryWrite  func([]byte) (int, error)
	closeOnce sync.Once
	broken    context.Context
	// SetBroken ends the context of Broken.
	SetBroken context.CancelFunc
	in        wire.Queue
	// backgroundRead is not nil while a goroutine of ReceiveTimed reads into in.
	backgroundRead chan error
	// The frameWriter's lock guards isWriting, and chunk belongs to the write loop.
	isWriting bool
	chunk     []byte
}

// NewConn returns a connection on stream, which is base itself or a protocol layer over base.
func NewConn(stream io.ReadWriter, base io.Closer) *Conn {
	c := &Conn{stream: stream, base: base}
	c.broken, c.SetBroken = context.WithCancel(context.Background())
	return c
}

// Broken ends when the connection can no longer be written. The connection stays open until its input has been read to the end.
func (c *Conn) Broken() context.Context { return c.broken }

// Detach switches the connection to direct I/O on socket's descriptor, if possible. No layer above socket may hold buffered data.
func (c *Conn) Detach(socket net.Conn) {
	if direct := tcp.Detach(socket); direct != nil {
		c.stream, c.base, c.direct, c.tryWrite = direct, direct, direct, direct.TryWrite
	}
}

// DetachInput is Detach for a connection that reads from input, and writes to another socket.
func (c *Conn) DetachInput(input net.Conn) {
	if direct := tcp.Detach(input); direct != nil {
		c.direct, c.stream = direct, struct {
			io.Reader
			io.Writer
		}{direct, c.stream}
	}
}

// SetTryWrite sets the function that writes as much as the stream accepts without blocking.
func (c *Conn) SetTryWrite(tryWrite func([]byte) (int, error)) { c.tryWrite = tryWrite }

// Direct returns the socket of a detached connection, or nil.
func (c *Conn) Direct() *tcp.Direct { return c.direct }

// Close never blocks.
func (c *Conn) Close() {
	c.closeOnce.Do(func() {
		if c.direct != nil {
			_ = c.direct.Close()
		}
		_ = c.base.Close()
	})
}

// ReadFrame reads one small frame, and nothing beyond it.
func (c *Conn) ReadFrame() (Frame, error) {
	b := make([]byte, 4)
	_, err := io.ReadFull(c.stream, b)
	if err == nil {
		_, _, err = ParseFrame(b, MaxHandshakeBytes)
	}
	if err != nil {
		return Frame{}, err
	}
	b = append(b, make([]byte, binary.BigEndian.Uint32(b)-4)...)
	_, err = io.ReadFull(c.stream, b[4:])
	f, _ := ParseTrustedFrame(b)
	return f, err
}

// readOnce reads into c.in. Only a direct connection supports wait == false.
func (c *Conn) readOnce(wait bool) (n int, err error) {
	c.in.Compact()
	if buffer := c.in.Reserve(readBufferBytes); wait {
		n, err = c.stream.Read(buffer)
	} else {
		n, err = c.direct.TryRead(buffer)
	}
	c.in.Extend(n)
	if n > 0 {
		return n, nil // the next read returns the error again
	}
	return 0, err
}
