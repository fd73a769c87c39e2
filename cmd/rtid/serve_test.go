//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rtid/rtid/cmd/rtid/internal/bench"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

type daemon struct {
	*exec.Cmd
	address, fedpro, http, gossip, readyFile string
}

func (b rtidBinary) startServer(t *testing.T, flags ...string) daemon {
	d := daemon{readyFile: filepath.Join(t.TempDir(), "ready")}
	d.Cmd = b.newCommand(append([]string{"serve", "--listen", NewLoopbackAddress(), "--ready-file", d.readyFile}, flags...)...)
	// If a process group with a stopped process is orphaned, all its processes receive SIGHUP.
	d.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := d.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = d.Process.Kill()
		_ = d.Wait()
	})
	var ready readyInfo
	WaitFor(t, "the daemon to serve", func() bool {
		content, err := os.ReadFile(d.readyFile)
		if err == nil && json.Unmarshal(content, &ready) != nil {
			t.Fatalf("the ready file holds %q", content)
		}
		return err == nil
	})
	d.address, d.fedpro, d.http, d.gossip = ready.GRPC, ready.FedPro, ready.HTTP, ready.Gossip
	return d
}

func (d daemon) join(t *testing.T, name string, options ...federate.Option) *federate.Federate {
	f, err := federate.Join(t.Context(), "f", name, append(options, federate.WithRTI(d.address))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func (d daemon) expectPeakMemoryBelow(t *testing.T, megabytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Process.Pid))
	if kilobytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])); kilobytes*1024 > megabytes*1e6 {
		t.Errorf("the daemon's peak resident memory is %d kB", kilobytes)
	}
}

func (b rtidBinary) testDaemonShutdown(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		d := b.startServer(t, "--drain", "10ms")
		federates := []*federate.Federate{d.join(t, "rings"), d.join(t, "grpc", federate.WithoutRings())}
		_ = d.Process.Signal(signal)
		for _, f := range federates {
			if err := f.Receive(t.Context()); !errors.Is(err, exception.NotConnected) {
				t.Errorf("%v: %v", signal, err)
			}
		}
		err := d.Wait()
		if _, gone := os.Stat(d.readyFile); signal == syscall.SIGTERM && (err != nil || gone == nil) {
			t.Errorf("the daemon ended with %v, and its ready file with %v", err, gone)
		}
	}
}

func (b rtidBinary) testBench(t *testing.T) {
	d := b.startServer(t)
	b.runBench(t, "step --federates 32 --rti "+d.address)
	b.runBench(t, "exchange --federates 32 --rti "+d.address)
	d.expectPeakMemoryBelow(t, 64)
	b.runBench(t, "ping")
	b.runBench(t, "exchange --federates 8 --via fedpro")
	for _, name := range bench.Cases() {
		for _, options := range []string{" --size 0", " --size 5000 --via grpc", " --via fedpro"} {
			b.runBench(t, name+options+" --rti "+d.address)
		}
	}
	d.expectPeakMemoryBelow(t, 96) // the floods fill gRPC's windows
}

func (b rtidBinary) runBench(t *testing.T, args string) {
	var result bench.Result
	output, err := b.newCommand(strings.Fields("bench --json --duration 20ms " + args)...).CombinedOutput()
	if err != nil || json.Unmarshal(output, &result) != nil || result.Rate <= 0 || result.Lost != 0 || (result.P99 > 0) != strings.HasPrefix(args, "ping") {
		t.Errorf("%s: %v: %s", args, err, output)
	}
}

// Neither receiver reads. One has deliverable messages queued, and the other has messages with future timestamps.
func (b rtidBinary) testBlockedReceivers(t *testing.T) {
	d := b.startServer(t)
	sender := d.join(t, "sender", federate.WithLookahead(1))
	flood := func(ctx context.Context, class string, receiver *federate.Federate) (err error) {
		err = receiver.SubscribeMsg(ctx, class, func(*federate.BaseMsg) {})
		for m := (&federate.BaseMsg{MsgContent: make([]byte, 1024)}); err == nil; {
			err = sender.SendMsg(ctx, class, m)
		}
		return err
	}
	if err := flood(t.Context(), "BaseMsg.A_Inter", d.join(t, "constrained", federate.WithLookahead(1))); !errors.Is(err, exception.LimitExceeded) {
		t.Fatal(err)
	}
	sender = d.join(t, "second sender")
	frozen, observer := d.join(t, "frozen"), d.join(t, "observer")
	go func() { _ = flood(t.Context(), "BaseMsg.B_Inter", frozen) }()
	WaitFor(t, "the sender to be blocked", func() bool {
		status, err := observer.Status(t.Context())
		return err == nil && status.Members[2].BlockedBy == "frozen"
	})
	d.expectPeakMemoryBelow(t, 256)
}
