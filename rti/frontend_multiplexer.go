package rti

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rtid/rtid/internal/transport/simplex"
)

// The first byte of each protocol that shares the port. A Federate
// Protocol frame starts with the high byte of its length, which is small.
const (
	tlsHandshake = 0x16
	http2Preface = 'P'
	httpGet      = 'G'
)

// acceptedConn is a connection whose protocol is known.
type acceptedConn struct {
	clientInfo
	socket, conn net.Conn // conn carries the protocol: socket itself, or the TLS connection over it
	firstByte    byte     // of conn
}

// protocolMultiplexer serves every transport on one port, with and without TLS. It does no authorization.
type protocolMultiplexer struct {
	credentials.TransportCredentials
	server *Server
	tls    *tls.Config // nil without credentials
}

func newProtocolMultiplexer(s *Server) protocolMultiplexer {
	multiplexer := protocolMultiplexer{TransportCredentials: insecure.NewCredentials(), server: s}
	if s.config.Credentials != nil {
		multiplexer.tls = s.config.Credentials.ServerConfig()
		multiplexer.tls.NextProtos = []string{"h2", "http/1.1"}
	}
	return multiplexer
}

// ServerHandshake returns gRPC connections to the gRPC server, and dispatches all others.
func (b protocolMultiplexer) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	a, err := b.detectProtocol(conn)
	if err == nil && a.firstByte == simplex.FirstByte && a.tlsState == nil {
		a, err = b.detectPairProtocol(a)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case a.firstByte == http2Preface && a.tlsState != nil:
		return b.server.grpcConns.Wrap(a.conn), credentials.TLSInfo{State: *a.tlsState, CommonAuthInfo: credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity}}, nil
	case a.firstByte == http2Preface || a.firstByte == tlsHandshake:
		return b.TransportCredentials.ServerHandshake(b.server.grpcConns.Wrap(a.conn))
	}
	_ = conn.SetDeadline(time.Time{}) // a failure shows at the first read
	b.server.goroutines.Go(func() { b.server.serveFedPro(a) })
	return nil, nil, credentials.ErrConnDispatched
}

func (b protocolMultiplexer) detectProtocol(conn net.Conn) (a acceptedConn, err error) {
	// The deadline that gRPC has set is too short for the Federate Protocol. A failure to set one shows at the first read.
	_ = conn.SetDeadline(time.Now().Add(connectTimeout))
	defer func() { _ = conn.SetDeadline(time.Now().Add(handshakeTimeout)) }()
	defer context.AfterFunc(b.server.ctx, func() { _ = conn.Close() })()
	a.socket, a.address = conn, conn.RemoteAddr()
	a.conn, a.firstByte, err = peekFirstByte(conn)
	if err != nil || a.firstByte != tlsHandshake || b.tls == nil {
		return a, err
	}
	tlsConn := tls.Server(a.conn, b.tls)
	a.conn, a.firstByte, err = peekFirstByte(tlsConn)
	a.tlsState = new(tlsConn.ConnectionState())
	return a, err
}

// detectPairProtocol identifies the protocol on a pair of simplex connections, of which half is one.
// The handshake of the upstream connection continues for both.
func (b protocolMultiplexer) detectPairProtocol(half acceptedConn) (acceptedConn, error) {
	pair, err := b.server.pairs.Accept(b.server.ctx, half.socket, half.conn)
	if err != nil {
		return acceptedConn{}, err
	}
	if pair == nil {
		return acceptedConn{}, credentials.ErrConnDispatched
	}
	a, err := b.detectProtocol(pair)
	if err != nil {
		_ = pair.Close()
	}
	return a, err
}

// peekFirstByte buffers fewer bytes than any first frame has.
func peekFirstByte(conn net.Conn) (_ net.Conn, first byte, err error) {
	peeked := peekedConn{conn, bufio.NewReaderSize(conn, 1)}
	head, err := peeked.reader.Peek(1)
	if err != nil {
		return nil, 0, err
	}
	return peeked, head[0], nil
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// isRawSocket reports whether frames are sent directly on the socket, without TLS or WebSocket.
func (a acceptedConn) isRawSocket() bool { return a.firstByte != httpGet && a.tlsState == nil }
