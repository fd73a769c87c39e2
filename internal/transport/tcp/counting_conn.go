package tcp

import (
	"net"
	"sync/atomic"
)

// countingConn counts the bytes that it has read, so that a partial message is evidence of a live peer.
type countingConn struct {
	net.Conn
	receivedBytes atomic.Uint64
}

func (c *countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.receivedBytes.Add(uint64(n))
	return n, err
}

// localAddress carries the counter, because addresses are all that gRPC exposes of a stream's connection.
type localAddress struct {
	net.Addr
	receivedBytes *atomic.Uint64
}

func (c *countingConn) LocalAddr() net.Addr {
	return localAddress{c.Conn.LocalAddr(), &c.receivedBytes}
}

// GetReceivedBytes returns how many bytes have been read from the connection whose LocalAddr is local.
// It returns 0 for a connection that this package did not open.
func GetReceivedBytes(local net.Addr) uint64 {
	if address, ok := local.(localAddress); ok {
		return address.receivedBytes.Load()
	}
	return 0
}

// unwrap returns the connection below this package's counters.
func unwrap(conn net.Conn) net.Conn {
	for {
		switch wrapper := conn.(type) {
		case *acceptedConn:
			conn = wrapper.Conn
		case *countingConn:
			conn = wrapper.Conn
		case interface{ NetConn() net.Conn }:
			conn = wrapper.NetConn()
		default:
			return conn
		}
	}
}
