package rti

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"

	"github.com/coder/websocket"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/transport/fedpro"
)

// acceptWebSocket answers the HTTP request on conn, and returns a port on its WebSocket. Closing base must end conn.
func acceptWebSocket(conn net.Conn, base io.Closer) (*fedpro.Conn, error) {
	var socket *websocket.Conn
	err, done := errors.New("it made no HTTP request"), make(chan struct{}, 1)
	server := &http.Server{
		MaxHeaderBytes: fedpro.MaxHandshakeBytes,
		ErrorLog:       log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if socket, err = upgradeToWebSocket(w, request); err == nil {
				syncutil.Signal(done)
			}
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				syncutil.Signal(done)
			}
		},
	}
	server.SetKeepAlivesEnabled(false)
	_ = server.Serve(&singleConnListener{conn, conn.LocalAddr()}) // returns once conn is accepted
	<-done
	if err != nil {
		return nil, err
	}
	stream := webSocketStream{websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket, base}
	return fedpro.NewConn(stream, stream), nil
}

// upgradeToWebSocket extends the library's same-origin check against DNS rebinding: a page can make its own
// name resolve to this host, so a request with an Origin must have an IP address or localhost as its host.
func upgradeToWebSocket(w http.ResponseWriter, request *http.Request) (*websocket.Conn, error) {
	host := (&url.URL{Host: request.Host}).Hostname()
	if request.Header.Get("Origin") != "" && host != "localhost" && net.ParseIP(host) == nil {
		const refusal = "a page of another origin may not open this WebSocket"
		http.Error(w, refusal, http.StatusForbidden)
		return nil, errors.New(refusal)
	}
	return websocket.Accept(w, request, nil)
}

// webSocketStream reads a WebSocket as a stream, and writes each frame as a message.
type webSocketStream struct {
	net.Conn
	socket *websocket.Conn
	base   io.Closer
}

func (m webSocketStream) Write(frames []byte) (n int, err error) {
	for _, size := fedpro.ParseTrustedFrame(frames); size > 0 && err == nil; _, size = fedpro.ParseTrustedFrame(frames[n:]) {
		_, err = m.Conn.Write(frames[n : n+size])
		n += size
	}
	return n, err
}

// Close does not wait for the client's close frame.
func (m webSocketStream) Close() error { return errors.Join(m.base.Close(), m.socket.CloseNow()) }

type singleConnListener struct {
	conn    net.Conn
	address net.Addr
}

func (l *singleConnListener) Accept() (conn net.Conn, err error) {
	conn, l.conn = l.conn, nil
	if conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *singleConnListener) Close() error   { return nil }
func (l *singleConnListener) Addr() net.Addr { return l.address }
