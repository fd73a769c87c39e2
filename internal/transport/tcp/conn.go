// Package tcp provides the low-latency TCP connections under the network transports.
package tcp

import (
	"context"
	"net"
	"time"
)

const (
	// dialPeerTimeout is how long a dialled host's kernel may fail to respond. The kernel
	// responds for its process, so one that is stopped or computes for a long time stays connected.
	dialPeerTimeout = 8 * time.Second
	// keepAliveInterval is the minimum time between keep-alive probes, and maxKeepAliveProbes is below Linux's limit of 127.
	keepAliveInterval  = time.Second
	maxKeepAliveProbes = 100
)

func configureConn(conn net.Conn, yields bool, peerTimeout time.Duration) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return &countingConn{Conn: conn}
	}
	if tcp.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
		peerTimeout = 0
	} else {
		interval := max(keepAliveInterval, peerTimeout/maxKeepAliveProbes)
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: interval, Interval: interval, Count: max(int(peerTimeout/interval)-1, 2)})
	}
	return &countingConn{Conn: wrapConn(tcp, yields, peerTimeout)}
}

// IsRemote reports whether conn's peer is on another host.
func IsRemote(conn net.Conn) bool {
	local, _ := unwrap(conn).LocalAddr().(*net.TCPAddr)
	remote, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	return isTCP && !remote.IP.IsLoopback() && !remote.IP.Equal(local.IP)
}

// Dial opens a connection whose reader yields adaptively before it sleeps.
func Dial(ctx context.Context, address string) (net.Conn, error) { return dial(ctx, address, true) }

// DialNode opens a server's outgoing connection, whose reader yields only when its [readCounter] allows it.
func DialNode(ctx context.Context, address string) (net.Conn, error) {
	return dial(ctx, address, false)
}

func dial(ctx context.Context, address string, yields bool) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return configureConn(conn, yields, dialPeerTimeout), nil
}
