package federate_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/simplex"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

func init() {
	// The sender never receives what it subscribes to. It sends until a count or a timeout,
	// prints how many sends returned nil, and kills itself.
	roles["killed sender"] = func(ctx context.Context, first *federate.Federate) error {
		OK(first.Resign(ctx))
		var options []federate.Option
		if os.Getenv("TEST_RESUME") == "true" {
			options = append(options, federate.AsIfRemote())
		}
		f := Must(federate.Join(ctx, "test", "sender", options...))
		note := Must(f.Publish(ctx, "Note"))
		text, payload := Must(note.Parameter("Text")), make([]byte, 200)
		OK(f.SubscribeMsg(ctx, federate.Outer, func(*federate.BaseMsg) {}))
		maxCount, timeout := Must(strconv.Atoi(os.Getenv("TEST_COUNT"))), Must(time.ParseDuration(os.Getenv("TEST_TIMEOUT")))
		sentCount := 0
		for ; sentCount < maxCount; sentCount++ {
			binary.BigEndian.PutUint64(payload, uint64(sentCount))
			sendCtx, cancel := context.WithTimeout(ctx, timeout)
			err := f.Send(sendCtx, note, text.With(payload))
			cancel()
			if err != nil {
				break
			}
		}
		fmt.Print(sentCount)
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
}

type senderConfig struct {
	address   string
	isResumed bool
	maxCount  int
	timeout   time.Duration
}

// runKilledSender returns the number of sends that returned nil.
func (fx *fixture) runKilledSender(config senderConfig) int {
	cmd := exec.CommandContext(fx.ctx, os.Args[0])
	cmd.Env = append(os.Environ(), "TEST_ROLE=killed sender", federate.EnvRTI+"="+config.address, federate.EnvVia+"="+fx.transport,
		fmt.Sprint("TEST_RESUME=", config.isResumed), fmt.Sprint("TEST_COUNT=", config.maxCount), fmt.Sprint("TEST_TIMEOUT=", config.timeout))
	cmd.Stderr = os.Stderr
	output, _ := cmd.Output() // the exit status is that of SIGKILL
	return Must(strconv.Atoi(string(output)))
}

// runOnEachSendPath runs a test on each transport, with and without resume, and on a relay.
func runOnEachSendPath(t *testing.T, test func(*fixture, senderConfig)) {
	t.Parallel()
	for _, path := range []struct {
		transport string
		isResumed bool
	}{{"shm", false}, {"grpc", false}, {"grpc", true}, {"fedpro", false}, {"fedpro", true}} {
		t.Run(fmt.Sprint(path), func(t *testing.T) {
			fx := newFixture(t, path.transport)
			fx.startServer(rti.Config{Grace: time.Second})
			test(fx, senderConfig{address: fx.address, isResumed: path.isResumed})
		})
	}
	t.Run("relay", func(t *testing.T) {
		fx := newCluster(t, "grpc", 2)
		test(fx, senderConfig{address: fx.nodes[1]})
	})
}

func (fx *fixture) checkAllReceived(receiver *sequencePeer, awaitLoss func() string, sentCount int) {
	fx.Helper()
	if reason := awaitLoss(); receiver.receivedCount != sentCount || sentCount == 0 {
		fx.Errorf("received %d messages before the loss (%s), expected %d", receiver.receivedCount, reason, sentCount)
	}
}

// Unread input makes the kernel reset a socket at exit, and discard its output.
func TestSendsOutliveProcessWithUnreadInput(t *testing.T) {
	runOnEachSendPath(t, func(fx *fixture, config senderConfig) {
		receiver, source := fx.joinSequencePeer("receiver"), fx.joinPublisher("source")
		awaitLoss := fx.awaitLoss(receiver)
		ctx, cancel := context.WithCancel(fx.ctx)
		awaitSource := runInBackground(func() error {
			for tick := time.Tick(100 * time.Microsecond); ; <-tick {
				if err := source.SendMsg(ctx, federate.Outer, &federate.BaseMsg{}); err != nil {
					return err
				}
			}
		})
		config.maxCount, config.timeout = 2000, time.Minute
		fx.checkAllReceived(receiver, awaitLoss, fx.runKilledSender(config))
		cancel()
		fx.expectError(awaitSource(), context.Canceled)
	})
}

// Every buffer between the sender and the receiver is full when the sender dies.
func TestSendsOutliveBlockedProcess(t *testing.T) {
	runOnEachSendPath(t, func(fx *fixture, config senderConfig) {
		receiver, observer := fx.joinSequencePeer("receiver"), fx.joinPublisher("observer")
		awaitLoss := fx.awaitLoss(receiver)
		config.maxCount, config.timeout = 1e9, 300*time.Millisecond
		sentCount := fx.runKilledSender(config)
		fx.awaitMember(observer, "sender", func(m federate.MemberStatus) bool { return m.Name == "" })
		fx.checkAllReceived(receiver, awaitLoss, sentCount)
	})
}

// startSingleConnectionProxy forwards all but simplex connections, as a gRPC proxy does.
func startSingleConnectionProxy(t *testing.T, target string) (address string) {
	listener := ListenLoopback()
	t.Cleanup(func() { _ = listener.Close() })
	forward := func(client net.Conn) {
		defer client.Close()
		input := bufio.NewReader(client)
		if first, err := input.Peek(1); err != nil || first[0] == simplex.FirstByte {
			return
		}
		server := Must(net.Dial("tcp", target))
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, input)
		_ = server.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	return listener.Addr().String()
}

func TestSendsOutliveProcessOnSingleConnection(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx := newFixture(t, transport)
		receiver := fx.joinSequencePeer("receiver")
		awaitLoss := fx.awaitLoss(receiver)
		config := senderConfig{address: startSingleConnectionProxy(t, fx.address), maxCount: 2000, timeout: time.Minute}
		fx.checkAllReceived(receiver, awaitLoss, fx.runKilledSender(config))
	})
}

func TestResignHonoursContextWhileDaemonIsStopped(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx, remote, proxy := joinAsRemote(t, transport, time.Hour)
		proxy.BlackHole()
		ctx, cancel := context.WithTimeout(fx.ctx, 50*time.Millisecond)
		defer cancel()
		fx.expectError(remote.Resign(ctx), context.DeadlineExceeded)
	})
}
