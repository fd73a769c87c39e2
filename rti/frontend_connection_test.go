package rti_test

import (
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

func TestResumeRequiresClientToHoldEveryMissingFrame(t *testing.T) {
	const accepted, historyTooShort = 0, 2
	b := newFixture(t)
	client := connectClient(t, b.address, "")
	client.createAndJoin()
	client.sendFrame(fedpro.Heartbeat, nil) // has a sequence number, and is not replayed
	client.expectFrame(fedpro.HeartbeatReply)
	requestResume := func(oldest uint32) (status uint32) {
		client.setConn(Must(net.Dial("tcp", b.address)))
		Must(client.conn.Write(fedpro.Frame{Kind: fedpro.Resume, Number: fedpro.None, Session: client.session}.Append(nil, client.received, oldest)))
		return client.expectFrame(fedpro.ResumeStatus).Word(0)
	}
	for _, oldest := range []uint32{0, client.number, client.number + 1, fedpro.None} {
		if status := requestResume(oldest); status != accepted {
			t.Fatalf("oldest frame %d after frame %d: status %d", oldest, client.number, status)
		}
		b.awaitLog("session resumed")
	}
	if status := requestResume(client.number + 2); status != historyTooShort {
		t.Fatalf("one frame is missing: status %d", status)
	}
	b.awaitLog("the client holds no frame before")
}

func TestKeepAlivePingsAreAcknowledged(t *testing.T) {
	t.Parallel()
	const settings, ping, goAway = 4, 6, 7 // HTTP/2 frame types
	conn := Must(net.Dial("tcp", newFixture(t).address))
	defer conn.Close()
	OK(conn.SetDeadline(time.Now().Add(time.Minute)))
	writeFrame := func(frameType byte, countPayloadBytes byte) {
		Must(conn.Write(append([]byte{0, 0, countPayloadBytes, frameType, 0, 0, 0, 0, 0}, make([]byte, countPayloadBytes)...)))
	}
	readFrameType := func() byte {
		header := make([]byte, 9)
		Must(io.ReadFull(conn, header))
		Must(io.CopyN(io.Discard, conn, int64(binary.BigEndian.Uint32(header)>>8)))
		return header[3]
	}
	Must(io.WriteString(conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
	writeFrame(settings, 0)
	for index := range 6 { // gRPC's default policy disconnects at the fourth
		writeFrame(ping, 8)
		for frameType := readFrameType(); frameType != ping; frameType = readFrameType() {
			if frameType == goAway {
				t.Fatalf("got GOAWAY at ping %d", index)
			}
		}
		time.Sleep(250 * time.Millisecond) // the ping interval
	}
}

// exhaustedListener fails its first Accept as a process with no free descriptor does.
type exhaustedListener struct {
	net.Listener
	failed bool
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.failed {
		return l.Listener.Accept()
	}
	l.failed = true
	return nil, &net.OpError{Op: "accept", Net: "tcp", Err: os.NewSyscallError("accept4", syscall.EMFILE)}
}

func TestDescriptorExhaustionIsLogged(t *testing.T) {
	b := &fixture{T: t, ctx: NewTestContext(t), log: make(logLines, 100)}
	server := rti.New(rti.Config{Logger: slog.New(slog.NewTextHandler(b.log, nil))})
	address := ServeOn(t, server, &exhaustedListener{Listener: ListenLoopback()})
	b.awaitLog(syscall.EMFILE.Error())
	Must(federate.Dial(b.ctx, federate.WithRTI(address))).Close()
}
