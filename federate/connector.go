package federate

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/transport/simplex"
	"github.com/rtid/rtid/internal/transport/tcp"
	"github.com/rtid/rtid/proto/exception"
)

// redialInterval is the delay between attempts to connect to an RTI that is not running yet.
const redialInterval = 50 * time.Millisecond

// connector opens the successive connections of one session.
type connector struct {
	address      string
	tlsConfig    *tls.Config // nil for plaintext
	onWritable   func()
	prefersPair  bool // sends will use the network, so a pair of simplex connections is worth its cost
	alwaysResume bool

	isPaired bool                       // the session's first connection was a pair
	writer   atomic.Pointer[tcp.Writer] // the writer of the newest connection
}

// connection is a connection to the RTI whose Write never blocks.
type connection struct {
	// Conn is the TLS connection, if there is one.
	net.Conn
	// input is the socket that is read.
	input net.Conn
	// sockets closes the socket or the pair, without a TLS alert.
	sockets net.Conn
}

func (c *connection) Close() error { return c.sockets.Close() }

// NetConn returns the socket whose liveness is monitored.
func (c *connection) NetConn() net.Conn { return c.input }

type nonBlockingConn struct {
	net.Conn
	writer *tcp.Writer
}

func (c nonBlockingConn) Write(p []byte) (int, error) { return c.writer.Write(p) }

func newConnector(s *settings, onWritable func()) (*connector, error) {
	config, err := s.loadTLSConfig()
	return &connector{
		address: s.address, tlsConfig: config, onWritable: onWritable, alwaysResume: s.alwaysResume,
		prefersPair: s.isFederate && (s.usesFedPro || s.withoutRings || !s.isLoopback()),
	}, err
}

// handshakeFunc starts a protocol's session on a connection, which is closed if ctx ends first.
type handshakeFunc func(ctx context.Context, c *connection) error

// connectFirst repeats a connection attempt, which ends with the protocol's handshake, until one succeeds or ctx ends.
func (d *connector) connectFirst(ctx context.Context, handshake handshakeFunc) error {
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, connectTimeout)
		defer cancel()
	}
	var failure error
	for {
		tcpConnected, err := d.tryFirstConnection(ctx, handshake)
		if err == nil || errors.Is(err, exception.Unauthorized) {
			return err
		}
		if mismatch := detectCredentialMismatch(err, d.address); mismatch != nil {
			return mismatch
		}
		if failure == nil || ctx.Err() == nil { // an attempt that ctx cancelled is less informative than the previous one
			failure = newConnectError(d.address, tcpConnected, err)
		}
		if !syncutil.Sleep(ctx, redialInterval) {
			return failure
		}
	}
}

func (d *connector) tryFirstConnection(ctx context.Context, handshake handshakeFunc) (tcpConnected bool, err error) {
	sockets, err := d.dial(ctx, d.prefersPair)
	if errors.Is(err, simplex.ErrUnsupported) {
		tcpConnected = true
		sockets, err = d.dial(ctx, false)
	}
	if err != nil {
		return tcpConnected, err
	}
	_, d.isPaired = sockets.(*simplex.Conn)
	stop := context.AfterFunc(ctx, func() { _ = sockets.Close() })
	c, err := d.wrapConnection(ctx, sockets)
	if err == nil {
		err = handshake(ctx, c)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = sockets.Close()
	}
	return true, err
}

// reconnect opens a connection of the same kind as the first.
func (d *connector) reconnect(ctx context.Context) (*connection, error) {
	sockets, err := d.dial(ctx, d.isPaired)
	if err != nil {
		return nil, err
	}
	return d.wrapConnection(ctx, sockets)
}

// shouldResume is false on the RTI's host, where a disconnect means that a process has died, and silence may be a debugger pause.
func (d *connector) shouldResume(c *connection) bool { return d.alwaysResume || tcp.IsRemote(c.input) }

func (d *connector) dial(ctx context.Context, asPair bool) (net.Conn, error) {
	dialSocket := func(ctx context.Context) (net.Conn, error) { return tcp.Dial(ctx, d.address) }
	if asPair {
		return simplex.Dial(ctx, dialSocket)
	}
	return dialSocket(ctx)
}

func (d *connector) wrapConnection(ctx context.Context, sockets net.Conn) (*connection, error) {
	input, output := sockets, sockets
	pair, isPair := sockets.(*simplex.Conn)
	if isPair {
		input, output = pair.Conn, pair.Output
	}
	writer := tcp.NewWriter(output, isPair, d.onWritable)
	d.writer.Store(writer)
	c := &connection{Conn: nonBlockingConn{sockets, writer}, input: input, sockets: sockets}
	if d.tlsConfig == nil {
		return c, nil
	}
	tlsConn := tls.Client(c.Conn, d.tlsConfig)
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		_ = sockets.Close()
		return nil, err
	}
	c.Conn = tlsConn
	return c, nil
}
