package tcp

import (
	"os"

	"golang.org/x/sys/unix"
)

// Park is AwaitData for one goroutine that waits often. It holds no thread, because a blocking system call keeps
// the runtime's sysmon thread busy. The runtime's network poller watches the socket, but only during the call.
func (d *Direct) Park() {
	if !d.acquire() {
		return
	}
	defer d.release()
	if d.poller == nil {
		d.poller = newOneShotPoller(d.fd)
	}
	if d.poller == nil || !d.poller.awaitReadable(d.fd) {
		d.AwaitData()
	}
}

// oneShotPoller is an epoll set of one socket, which reports the socket once each time that it is armed.
type oneShotPoller struct{ *os.File }

// newOneShotPoller returns nil if a system call fails.
func newOneShotPoller(socket int) *oneShotPoller {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil
	}
	if unix.SetNonblock(epoll, true) != nil || unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, socket, &unix.EpollEvent{Events: unix.EPOLLONESHOT}) != nil {
		_ = unix.Close(epoll)
		return nil
	}
	return &oneShotPoller{os.NewFile(uintptr(epoll), "alarm")}
}

func (p *oneShotPoller) awaitReadable(socket int) bool {
	raw, err := p.SyscallConn()
	if err != nil {
		return false
	}
	armed := false
	return raw.Read(func(epoll uintptr) bool {
		if !armed {
			armed, err = true, unix.EpollCtl(int(epoll), unix.EPOLL_CTL_MOD, socket, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT})
		}
		return err != nil || pollEvents(int(epoll), make([]unix.EpollEvent, 1)) > 0
	}) == nil && err == nil
}
