package tcp

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/internal/transport/shm"
)

// EventLoop serves many sockets from one goroutine, which yields adaptively before it sleeps.
// The zero value is ready, and has a goroutine only while it has sockets.
type EventLoop struct {
	mu       sync.Mutex
	epoll    int
	handlers map[int32]*socketHandler
}

type socketHandler struct {
	onReadable func() bool
	done       chan struct{}
}

// Serve calls onReadable whenever d is readable, until onReadable returns false. onReadable must not block.
func (l *EventLoop) Serve(d *Direct, onReadable func() bool) {
	if d.acquire() {
		defer d.release()
		handler := &socketHandler{onReadable, make(chan struct{})}
		if l.add(d.fd, handler) == nil {
			<-handler.done
			return
		}
	}
	for onReadable() {
		d.AwaitData()
	}
}

func (l *EventLoop) add(fd int, handler *socketHandler) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	idle := len(l.handlers) == 0
	if idle {
		l.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return err
		}
	}
	err = unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
	switch {
	case err == nil && idle:
		l.handlers = map[int32]*socketHandler{int32(fd): handler}
		go l.run(l.epoll)
	case err == nil:
		l.handlers[int32(fd)] = handler
	case idle:
		_ = unix.Close(l.epoll)
	}
	return err
}

func (l *EventLoop) run(epoll int) {
	defer shm.RegisterPoller()()
	defer unix.Close(epoll)
	var waiter shm.Waiter
	events, n := make([]unix.EpollEvent, 128), 0
	ready := func() bool {
		n = pollEvents(epoll, events)
		return n > 0
	}
	for {
		if !ready() && !waiter.YieldUntil(ready) {
			n, _ = unix.EpollWait(epoll, events, -1) // EINTR returns -1
		}
		for _, event := range events[:max(n, 0)] {
			if !l.getHandler(event.Fd).onReadable() && l.remove(event.Fd) == 0 {
				return
			}
		}
	}
}

// pollEvents reads the events of an epoll set without blocking, and so can bypass the runtime's system call hooks.
func pollEvents(epoll int, events []unix.EpollEvent) int {
	count, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	return int(count)
}

func (l *EventLoop) getHandler(fd int32) *socketHandler {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.handlers[fd]
}

func (l *EventLoop) remove(fd int32) (remaining int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = unix.EpollCtl(l.epoll, unix.EPOLL_CTL_DEL, int(fd), nil)
	close(l.handlers[fd].done)
	delete(l.handlers, fd)
	return len(l.handlers)
}
