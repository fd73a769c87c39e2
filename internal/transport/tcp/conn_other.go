//go:build !linux

package tcp

import (
	"errors"
	"net"
	"time"
)

func wrapConn(conn *net.TCPConn, _ bool, _ time.Duration) net.Conn { return conn }

// LimitPeerTimeout has an effect only on Linux.
func LimitPeerTimeout(net.Conn, time.Duration) {}

// Direct sockets exist only on Linux.
type Direct struct{ net.Conn }

// Detach returns nil.
func Detach(net.Conn) *Direct { return nil }

// TryRead is never called.
func (*Direct) TryRead([]byte) (int, error) { return 0, errors.ErrUnsupported }

// TryWrite is never called.
func (*Direct) TryWrite([]byte) (int, error) { return 0, errors.ErrUnsupported }

// Acknowledge is never called.
func (*Direct) Acknowledge() {}

// Park is never called.
func (*Direct) Park() {}

// EventLoop exists only on Linux.
type EventLoop struct{}

// Serve is never called.
func (*EventLoop) Serve(*Direct, func() bool) {}
