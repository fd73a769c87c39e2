package tcp

import (
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxDirectSockets bounds the direct sockets of a process, because each wait on one occupies a thread.
const maxDirectSockets = 4096

var directSocketCount atomic.Int32

// Direct is a socket outside the runtime's network poller, so that a packet wakes only a thread that waits for it.
type Direct struct {
	fd int
	// refCount counts the calls in progress, and one more until Close. The last release closes fd.
	refCount atomic.Int32
	closed   atomic.Bool
	poller   *oneShotPoller // nil until Park
}

// Detach replaces a connection of this package by a direct one. If it cannot, it returns nil and changes nothing.
func Detach(c net.Conn) *Direct {
	wrapped, ok := unwrap(c).(*yieldingConn)
	if !ok || directSocketCount.Load() >= maxDirectSockets {
		return nil
	}
	d := &Direct{fd: -1}
	_ = wrapped.raw.Control(func(fd uintptr) { d.fd, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if d.fd < 0 {
		return nil
	}
	directSocketCount.Add(1)
	d.refCount.Store(1)
	_ = c.Close()
	if wrapped.peerTimeout > 0 {
		monitorPeer(d.control, wrapped.peerTimeout)
	}
	return d
}

// control is a [controlFunc].
func (d *Direct) control(f func(fd uintptr)) error {
	if !d.acquire() {
		return net.ErrClosed
	}
	defer d.release()
	f(uintptr(d.fd))
	return nil
}

func (d *Direct) acquire() bool {
	for n := d.refCount.Load(); n > 0 && !d.closed.Load(); n = d.refCount.Load() {
		if d.refCount.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (d *Direct) release() {
	if d.refCount.Add(-1) == 0 {
		_ = unix.Close(d.fd)
		if d.poller != nil {
			_ = d.poller.Close()
		}
		directSocketCount.Add(-1)
	}
}

// Close also ends every wait.
func (d *Direct) Close() error {
	if !d.closed.Swap(true) {
		_ = unix.Shutdown(d.fd, unix.SHUT_RDWR)
		d.release()
	}
	return nil
}

// TryRead returns 0 and no error if nothing has arrived.
func (d *Direct) TryRead(p []byte) (int, error) { return d.tryTransfer(unix.SYS_RECVFROM, p) }

// TryWrite writes as much of p as the socket accepts without blocking.
func (d *Direct) TryWrite(p []byte) (int, error) { return d.tryTransfer(unix.SYS_SENDTO, p) }

func (d *Direct) tryTransfer(syscallNumber uintptr, p []byte) (int, error) {
	if !d.acquire() {
		return 0, net.ErrClosed
	}
	defer d.release()
	switch n, errno := transfer(syscallNumber, uintptr(d.fd), p); {
	case errno == syscall.EAGAIN:
		return 0, nil
	case errno != 0:
		return 0, os.NewSyscallError("socket", errno)
	case n == 0:
		return 0, io.EOF
	default:
		return n, nil
	}
}

func (d *Direct) Read(p []byte) (n int, err error) {
	for n, err = d.TryRead(p); n == 0 && err == nil; n, err = d.TryRead(p) {
		d.AwaitData()
	}
	return n, err
}

func (d *Direct) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		d.awaitEvents(unix.POLLOUT)
		n, err = d.TryWrite(p[written:])
		written += n
	}
	return written, err
}

// Acknowledge sends a TCP acknowledgement now, and not with the next write or after the 40 ms delayed-ACK timer.
func (d *Direct) Acknowledge() {
	if d.acquire() {
		defer d.release()
		_ = unix.SetsockoptInt(d.fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) // only an optimization
	}
}

// AwaitData blocks until a read may return data or an error.
func (d *Direct) AwaitData() { d.awaitEvents(unix.POLLIN) }

func (d *Direct) awaitEvents(events int16) {
	if d.acquire() {
		defer d.release()
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(d.fd), Events: events}}, -1) // the caller tries again
	}
}
