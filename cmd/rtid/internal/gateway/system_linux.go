package gateway

import (
	"errors"
	"io"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// descriptor is a non-blocking socket or serial line. Descriptors are kept out of Go's poller, which would wake a thread for each packet.
type descriptor int

const socketFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC

func listenUDP(address netip.AddrPort) (descriptor, error) {
	return openSocket(address, unix.SOCK_DGRAM, func(fd int) error { return unix.Bind(fd, toSockaddr(address)) })
}

func listenTCP(address netip.AddrPort) (descriptor, error) {
	return openSocket(address, unix.SOCK_STREAM, func(fd int) error {
		if err := errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), setNoDelay(fd), unix.Bind(fd, toSockaddr(address))); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
}

func dialTCP(address netip.AddrPort) (descriptor, error) {
	return openSocket(address, unix.SOCK_STREAM, func(fd int) error {
		if err := unix.Connect(fd, toSockaddr(address)); err != nil && !errors.Is(err, unix.EINPROGRESS) {
			return err
		}
		return setNoDelay(fd)
	})
}

func setNoDelay(fd int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) }

func openSocket(address netip.AddrPort, socketType int, setUp func(fd int) error) (descriptor, error) {
	family := unix.AF_INET6
	if address.Addr().Is4() {
		family = unix.AF_INET
	}
	fd, err := unix.Socket(family, socketType|socketFlags, 0)
	return setUpDescriptor(fd, err, setUp)
}

// setUpDescriptor calls setUp on a new descriptor, and closes the descriptor if setUp fails.
func setUpDescriptor(fd int, err error, setUp func(fd int) error) (descriptor, error) {
	if err != nil {
		return -1, err
	}
	if err := setUp(fd); err != nil {
		descriptor(fd).close()
		return -1, err
	}
	return descriptor(fd), nil
}

func toSockaddr(address netip.AddrPort) unix.Sockaddr {
	if address.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	return &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

func toAddrPort(sockaddr unix.Sockaddr) (addrPort netip.AddrPort) {
	switch a := sockaddr.(type) {
	case *unix.SockaddrInet4:
		addrPort = netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		addrPort = netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
	}
	return addrPort
}

func normalizeIOResult(n int, err error) (int, error) {
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		err = errWouldBlock
	}
	return max(n, 0), err
}

func (d descriptor) read(p []byte) (int, error) {
	n, err := normalizeIOResult(unix.Read(int(d), p))
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (d descriptor) write(p []byte) (int, error) { return normalizeIOResult(unix.Write(int(d), p)) }

func (d descriptor) sendTo(p []byte, to netip.AddrPort) error {
	return unix.Sendto(int(d), p, 0, toSockaddr(to))
}

func (d descriptor) receiveFrom(p []byte) (int, netip.AddrPort, error) {
	n, from, err := unix.Recvfrom(int(d), p, 0)
	n, err = normalizeIOResult(n, err)
	return n, toAddrPort(from), err
}

func (d descriptor) accept() (descriptor, netip.AddrPort, error) {
	fd, from, err := unix.Accept4(int(d), socketFlags)
	return descriptor(fd), toAddrPort(from), err
}

// getConnectResult returns the outcome of dialTCP, or errWouldBlock.
func (d descriptor) getConnectResult() error {
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(d), Events: unix.POLLOUT}}, 0); n <= 0 {
		return errWouldBlock
	}
	code, err := unix.GetsockoptInt(int(d), unix.SOL_SOCKET, unix.SO_ERROR)
	if code != 0 {
		return unix.Errno(code)
	}
	return err
}

func (d descriptor) duplicate() (descriptor, error) {
	fd, err := unix.FcntlInt(uintptr(d), unix.F_DUPFD_CLOEXEC, 0)
	return descriptor(fd), err
}

func (d descriptor) countKernelDrops() uint64 {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(d), unix.SOL_SOCKET, unix.SO_MEMINFO, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	return uint64(info[unix.SK_MEMINFO_DROPS])
}

// The calls below fail only on a serial line, or on a connection that is already broken, which the next read reports.

func (d descriptor) shutdown() { _ = unix.Shutdown(int(d), unix.SHUT_WR) }
func (d descriptor) close()    { _ = unix.Close(int(d)) }

func (d descriptor) resetOnClose() {
	_ = unix.SetsockoptLinger(int(d), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
}
