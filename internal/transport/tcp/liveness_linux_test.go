package tcp_test

import (
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/rtid/rtid/internal/transport/tcp"
	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

const (
	peerTimeout = 2 * time.Second
	// backlogBytes exceeds the buffers of both sockets.
	backlogBytes = 32 << 20
)

// connectThroughTunnel returns the accepted end of a connection, detached if direct is set, and the client's end.
func connectThroughTunnel(t *testing.T, direct bool) (accepted io.ReadWriteCloser, client net.Conn, tunnel *faultnet.Tunnel) {
	tunnel = faultnet.NewTunnel(t, faultnet.Shape{})
	config := tcp.ListenConfig{MaxConnections: 2, PeerTimeout: peerTimeout, Logger: slog.New(slog.DiscardHandler)}
	listener := tcp.Listen(Must(net.Listen("tcp", faultnet.Host+":0")), config)
	defer listener.Close()
	client = Must(net.Dial("tcp", listener.Addr().String()))
	conn := Must(listener.Accept())
	accepted = conn
	if direct {
		accepted = tcp.Detach(conn)
	}
	t.Cleanup(func() { _, _ = accepted.Close(), client.Close() })
	return accepted, client, tunnel
}

func startWrite(conn io.Writer) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := conn.Write(make([]byte, backlogBytes))
		result <- err
	}()
	return result
}

func expectFailure(t *testing.T, result <-chan error) {
	t.Helper()
	WaitFor(t, "the connection to fail", func() bool { return len(result) > 0 })
	if <-result == nil {
		t.Fatal("the write succeeded")
	}
}

func TestZeroWindowTimesOutOnlyAfterHostLoss(t *testing.T) {
	for name, direct := range map[string]bool{"polled": false, "direct": true} {
		t.Run(name, func(t *testing.T) {
			faultnet.RunInNamespace(t, func() {
				accepted, client, tunnel := connectThroughTunnel(t, direct)
				written := startWrite(accepted)
				time.Sleep(6 * peerTimeout) // the client is stopped
				Must(io.CopyN(io.Discard, client, backlogBytes))
				OK(<-written)

				written = startWrite(accepted)
				time.Sleep(peerTimeout) // the window closes again
				tunnel.BlackHole()
				expectFailure(t, written)
			})
		})
	}
}

func TestUnacknowledgedDataTimesOut(t *testing.T) {
	faultnet.RunInNamespace(t, func() {
		accepted, _, tunnel := connectThroughTunnel(t, false)
		tunnel.BlackHole()
		expectFailure(t, startWrite(accepted))
	})
}
