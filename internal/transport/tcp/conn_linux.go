package tcp

import (
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/internal/transport/shm"
)

// yieldingConn uses raw system calls, which bypass the runtime's hooks. The calls never
// block, and the hooks would wake the runtime's sysmon thread for each message.
type yieldingConn struct {
	net.Conn
	raw         syscall.RawConn
	yields      bool
	reads       readCounter
	waiter      shm.Waiter
	peerTimeout time.Duration // 0 on loopback
}

func wrapConn(tcp *net.TCPConn, yields bool, peerTimeout time.Duration) net.Conn {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return tcp
	}
	if peerTimeout > 0 {
		monitorPeer(raw.Control, peerTimeout)
	}
	return &yieldingConn{Conn: tcp, raw: raw, yields: yields, peerTimeout: peerTimeout}
}

func (c *yieldingConn) Read(p []byte) (int, error) {
	isOnlyActive := !c.yields && c.reads.recordRead()
	shm.SetUnregisteredPoller(isOnlyActive)
	if !isOnlyActive {
		return c.read(p, c.yields)
	}
	start := time.Now()
	n, err := c.read(p, true)
	c.reads.recordWait(time.Since(start))
	return n, err
}

func (c *yieldingConn) read(p []byte, yields bool) (n int, err error) {
	var errno syscall.Errno
	err = c.raw.Read(func(fd uintptr) bool {
		read := func() bool {
			if yields {
				runtime.Gosched() // the goroutines that the last read woke wait for this processor
			}
			n, errno = transfer(unix.SYS_RECVFROM, fd, p)
			return errno != unix.EAGAIN
		}
		done := read() || yields && c.waiter.YieldUntil(read)
		yields = false
		if !done || n == 0 {
			shm.SetUnregisteredPoller(false)
		}
		return done
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (c *yieldingConn) Write(p []byte) (written int, err error) {
	var errno syscall.Errno
	err = c.raw.Write(func(fd uintptr) bool {
		for errno = 0; errno == 0 && written < len(p); {
			var n int
			n, errno = transfer(unix.SYS_SENDTO, fd, p[written:])
			written += n
		}
		return errno != unix.EAGAIN
	})
	if err == nil && errno != 0 {
		err = os.NewSyscallError("write", errno)
	}
	return written, err
}

func transfer(syscallNumber, fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(syscallNumber, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
