// Package simplex joins two TCP connections, one for each direction, into one [net.Conn].
//
// When a process exits, the kernel goes on sending what it wrote only on a socket that receives no data:
// any input that is unread, or arrives later, resets the connection. A socket that the server
// never writes to is therefore the one place where a client can batch writes that must outlive it.
//
// The client starts both connections with a preface: [FirstByte], the direction and a random token.
// The server responds with one byte on the downstream connection, which carries both directions if the
// upstream one has not arrived. Any protocol follows, TLS included.
package simplex

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"time"
)

const (
	// FirstByte distinguishes the preface from the other protocols on a port.
	FirstByte = 'S'
	// The directions: the client writes upstream, and the server downstream.
	upstream, downstream = 'U', 'D'
	// The responses.
	paired, unpaired = 'P', 'N'
	// tokenBytes makes the preface longer than that of HTTP/2, so that other servers reject it at once.
	tokenBytes = 30
	// pairingTimeout is how long the server waits for a connection's counterpart, which a load balancer may have sent elsewhere.
	pairingTimeout = 2 * time.Second
	// responseTimeout is how long the client waits for a server that neither accepts nor rejects the preface.
	responseTimeout = 2 * pairingTimeout
	// responseRoundTrips extends responseTimeout, for the second connection and the response.
	responseRoundTrips = 3
)

// ErrUnsupported reports that the server accepted the TCP connection, but not the preface.
var ErrUnsupported = errors.New("the server does not pair connections")

// Conn reads from one connection and writes to another. Its addresses are those of the reading one.
type Conn struct {
	net.Conn
	// Output is the connection that is only written.
	Output net.Conn
	// Closed, on the server, ends when the client has closed Output's connection. Input may still be unread.
	Closed context.Context
}

func (c *Conn) Write(p []byte) (int, error) { return c.Output.Write(p) }

// SetWriteDeadline applies to Output.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.Output.SetWriteDeadline(t) }

// Close closes both connections.
func (c *Conn) Close() error { return errors.Join(c.Output.Close(), c.Conn.Close()) }

// Dial opens two connections with dial, and returns a *[Conn]. If the second does not reach the same server, Dial returns the first alone.
func Dial(ctx context.Context, dial func(context.Context) (net.Conn, error)) (net.Conn, error) {
	dialStart := time.Now()
	input, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, responseTimeout+responseRoundTrips*time.Since(dialStart))
	defer cancel()
	output, err := dial(ctx)
	if err != nil {
		return input, nil // one connection is enough
	}
	pair := &Conn{Conn: input, Output: output}
	switch response, err := pair.requestPairing(ctx); response {
	case paired:
		return pair, nil
	case unpaired:
		_ = output.Close()
		return input, nil
	default:
		_ = pair.Close()
		return nil, errors.Join(ErrUnsupported, err)
	}
}

func (c *Conn) requestPairing(ctx context.Context) (response byte, err error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	var token [tokenBytes]byte
	_, _ = rand.Read(token[:])
	// The response shows whether each write arrived.
	_, _ = c.Conn.Write(append([]byte{FirstByte, downstream}, token[:]...))
	_, _ = c.Output.Write(append([]byte{FirstByte, upstream}, token[:]...))
	var buffer [1]byte
	_, err = io.ReadFull(c.Conn, buffer[:])
	return buffer[0], err
}
