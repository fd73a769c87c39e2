package tcp

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// maxRetransmissionTimeout is the largest value that TCP_RTO_MAX_MS accepts.
const maxRetransmissionTimeout = 2 * time.Minute

// controlFunc runs a function on a socket's descriptor, or fails once the socket is closed.
type controlFunc func(func(fd uintptr)) error

// monitorPeer shuts a socket down once the peer's kernel has not responded for timeout.
//
// Keep-alive does not probe while data is queued. TCP_USER_TIMEOUT does cover that case, but also
// aborts a connection whose peer acknowledges every zero-window probe, as a stopped process's kernel does.
func monitorPeer(control controlFunc, timeout time.Duration) {
	_ = control(func(fd uintptr) {
		// Before Linux 6.15 this fails, and zero-window probes back off to maxRetransmissionTimeout.
		probeInterval := min(max(timeout/2, time.Second), maxRetransmissionTimeout)
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_RTO_MAX_MS, int(probeInterval.Milliseconds()))
	})
	var checkPeer func()
	checkPeer = func() {
		_ = control(func(fd uintptr) {
			info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
			if err == nil && isUnresponsive(info, timeout) {
				_ = unix.Shutdown(int(fd), unix.SHUT_RDWR)
			} else {
				time.AfterFunc(keepAliveInterval, checkPeer)
			}
		})
	}
	time.AfterFunc(keepAliveInterval, checkPeer)
}

// isUnresponsive requires a repeated probe or segment, because a single one may still be in flight.
func isUnresponsive(info *unix.TCPInfo, timeout time.Duration) bool {
	idleTime := time.Duration(min(info.Last_ack_recv, info.Last_data_recv)) * time.Millisecond
	return idleTime >= timeout && (info.Retransmits > 0 || info.Probes > 1)
}

// LimitPeerTimeout lowers the time for which the host at the other end of a dialled connection may fail to respond.
func LimitPeerTimeout(dialled net.Conn, timeout time.Duration) {
	if wrapped, ok := unwrap(dialled).(*yieldingConn); ok && timeout < wrapped.peerTimeout {
		monitorPeer(wrapped.raw.Control, timeout)
	}
}
