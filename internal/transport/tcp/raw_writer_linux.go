package tcp

import (
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawWriter makes the system calls of a [Writer]. Only awaitWritable may be called concurrently with another method.
type rawWriter struct {
	raw syscall.RawConn
	// These pass the arguments and results of the two functions below, which are bound once so that a call does not allocate.
	data       []byte
	flags      uintptr
	sentBytes  uintptr
	errno      syscall.Errno
	writable   bool
	send, poll func(fd uintptr)
}

// newRawWriter returns nil unless c is a TCP connection of this package.
// With awaitsTransmission, the socket is writable only while it has transmitted all that was written.
func newRawWriter(c net.Conn, awaitsTransmission bool) *rawWriter {
	wrapped, ok := unwrap(c).(*yieldingConn)
	if !ok {
		return nil
	}
	w := &rawWriter{raw: wrapped.raw}
	w.poll = func(fd uintptr) { w.writable = isWritable(fd) }
	w.send = func(fd uintptr) {
		w.sentBytes, _, w.errno = unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(unsafe.SliceData(w.data))), uintptr(len(w.data)), w.flags, 0, 0)
	}
	if awaitsTransmission {
		w.enableOption(unix.TCP_NOTSENT_LOWAT)
	}
	return w
}

// tryWrite writes as much of p as the socket accepts without blocking.
func (w *rawWriter) tryWrite(p []byte, isCorked bool) (int, error) {
	w.data, w.flags = p, unix.MSG_NOSIGNAL
	if isCorked {
		w.flags |= unix.MSG_MORE
	}
	err := w.raw.Control(w.send)
	w.data = nil
	switch {
	case err != nil || w.errno == unix.EAGAIN:
		return 0, err
	case w.errno != 0:
		return 0, os.NewSyscallError("write", w.errno)
	}
	return int(w.sentBytes), nil
}

// uncork relies on a side effect of setting TCP_NODELAY, which tcp(7) documents.
func (w *rawWriter) uncork() { _ = w.raw.Control(setNoDelay) }

func setNoDelay(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) }

func (w *rawWriter) enableOption(option int) {
	_ = w.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, option, 1) })
}

// isWritable is also true for a socket that has failed.
func (w *rawWriter) isWritable() bool { return w.raw.Control(w.poll) != nil || w.writable }

func (w *rawWriter) awaitWritable() { _ = w.raw.Write(isWritable) }

func isWritable(fd uintptr) bool {
	request, timeout := unix.PollFd{Fd: int32(fd), Events: unix.POLLOUT}, unix.Timespec{}
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&request)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	return request.Revents != 0
}
