//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

// startNode starts a node with a short grace period, for tests that wait for it to expire.
func (b rtidBinary) startNode(t *testing.T, name string, extraFlags ...string) daemon {
	return b.startServer(t, append([]string{"--node", name, "--gossip", NewLoopbackAddress(), "--grace", "2s"}, extraFlags...)...)
}

// startLongGraceNode starts a node whose grace period exceeds any delay on a loaded machine.
func (b rtidBinary) startLongGraceNode(t *testing.T, name string, extraFlags ...string) daemon {
	return b.startNode(t, name, append(extraFlags, "--grace", "24h")...)
}

func (d daemon) kill() {
	_ = d.Process.Kill()
	_ = d.Wait()
}

func expectConnectionLost(t *testing.T, f *federate.Federate) {
	t.Helper()
	if granted, err := f.Advance(t.Context(), 5); !errors.Is(err, exception.NotConnected) {
		t.Fatalf("got a grant to %v, and %v", granted, err)
	}
}

func (b rtidBinary) testKilledRelay(t *testing.T) {
	leader := b.startNode(t, "home", "--gossip", "127.0.0.1:0")
	relay := b.startNode(t, "relay", "--join", strings.Replace(leader.gossip, "127.0.0.1", "localhost", 1))
	local, remote := leader.join(t, "near", federate.WithLookahead(1)), relay.join(t, "far", federate.WithLookahead(1))
	var lossReport string
	if err := local.OnLost(t.Context(), func(name, reason string) { lossReport = name + ": " + reason }); err != nil {
		t.Fatal(err)
	}
	relay.kill()
	expectConnectionLost(t, remote)
	if granted, err := local.Advance(t.Context(), 5); granted != 5 || err != nil || !strings.HasPrefix(lossReport, "far: its host is lost") {
		t.Fatalf("the survivor got %v, %v, and the loss report %q", granted, err, lossReport)
	}
	b.startNode(t, "relay", "--join", leader.gossip).join(t, "far")
	if status, err := local.Status(t.Context()); err != nil || len(status.Members) != 2 {
		t.Fatalf("after the restart: %+v, %v", status, err)
	}
}

func (b rtidBinary) testKilledLeader(t *testing.T) {
	bootstrap := b.startNode(t, "founder")
	leader := b.startNode(t, "home", "--join", bootstrap.gossip)
	leader.join(t, "near", federate.WithLookahead(1))
	remote := []*federate.Federate{bootstrap.join(t, "rings", federate.WithLookahead(1)), bootstrap.join(t, "grpc", federate.WithLookahead(1), federate.WithoutRings())}
	leader.kill()
	for _, f := range remote {
		expectConnectionLost(t, f)
	}
	if _, err := federate.Join(t.Context(), "f", "late", federate.WithRTI(bootstrap.address)); err == nil || !strings.Contains(err.Error(), "home") {
		t.Fatalf("joining a federation whose leader is unreachable returned %v", err)
	}
	_, err := federate.Join(t.Context(), "f", "late", federate.WithRTI(bootstrap.address), federate.WithoutCreating())
	if !errors.Is(err, exception.FederationExecutionDoesNotExist) || !strings.Contains(err.Error(), `["home"] did not answer`) {
		t.Fatalf("a join that does not create gave %v", err)
	}
	b.startNode(t, "home", "--join", bootstrap.gossip)
	WaitFor(t, "the name to be free", func() bool {
		f, err := federate.Join(t.Context(), "f", "late", federate.WithRTI(bootstrap.address))
		if err == nil {
			f.Close()
		}
		return err == nil
	})
}

func (b rtidBinary) testKilledBootstrapNode(t *testing.T) {
	bootstrap := b.startNode(t, "founder")
	leader := b.startNode(t, "home", "--join", bootstrap.gossip)
	relay := b.startNode(t, "relay", "--join", bootstrap.gossip)
	local := leader.join(t, "near")
	bootstrap.kill()
	if granted, err := relay.join(t, "far", federate.WithLookahead(1)).Advance(t.Context(), 5); granted != 5 || err != nil {
		t.Fatalf("without the bootstrap node: %v, %v", granted, err)
	}
	ctx := NewTestContext(t)
	var creators sync.WaitGroup
	for i := range 64 { // run sequentially, the joins would exceed ctx's deadline
		creators.Go(func() {
			if _, err := federate.Join(ctx, fmt.Sprint("new-", i%32), "", federate.WithRTI(leader.address)); err == nil || !strings.Contains(err.Error(), "founder") {
				t.Errorf("creation without the bootstrap node gave %v", err)
			}
		})
	}
	creators.Wait()
	b.startNode(t, "founder", "--gossip", bootstrap.gossip).join(t, "returned")
	if status, err := local.Status(t.Context()); err != nil || len(status.Members) != 3 {
		t.Fatalf("the restarted bootstrap node's federate is not in the same federation execution: %+v, %v", status, err)
	}
}

// steppingFederate is a federate that advances until it fails.
type steppingFederate struct {
	steps atomic.Int64
	ended chan error
}

func (d daemon) startSteppingFederate(t *testing.T, name string) *steppingFederate {
	f, s := d.join(t, name, federate.WithLookahead(1)), &steppingFederate{ended: make(chan error, 1)}
	go func() {
		var err error
		for ; err == nil; s.steps.Add(1) {
			_, err = f.Advance(t.Context(), f.Now()+1)
		}
		s.ended <- err
	}()
	return s
}

func (s *steppingFederate) expectProgress(t *testing.T) {
	t.Helper()
	targetSteps := s.steps.Load() + 100
	WaitFor(t, "more steps", func() bool { return s.steps.Load() > targetSteps || len(s.ended) > 0 })
	if len(s.ended) > 0 {
		t.Fatal(<-s.ended)
	}
}

func (d daemon) terminate(t *testing.T, disconnected ...*steppingFederate) {
	t.Helper()
	if err := errors.Join(d.Process.Signal(syscall.SIGTERM), d.Wait()); err != nil {
		t.Fatal(err)
	}
	for _, s := range disconnected {
		if err := <-s.ended; !errors.Is(err, exception.NotConnected) || !strings.Contains(err.Error(), "shut") {
			t.Errorf("a federate ended with %v", err)
		}
	}
}

func (b rtidBinary) testTerminatedNodes(t *testing.T) {
	leader := b.startLongGraceNode(t, "home", "--drain", "50ms")
	first, second := b.startLongGraceNode(t, "first", "--join", leader.gossip, "--drain", "50ms"), b.startLongGraceNode(t, "second", "--join", leader.gossip)
	local, early, late := leader.startSteppingFederate(t, "near"), first.startSteppingFederate(t, "early"), second.startSteppingFederate(t, "late")
	early.expectProgress(t)
	first.terminate(t, early)
	late.expectProgress(t)
	leader.terminate(t, local, late)
}

func (b rtidBinary) testStoppedNodes(t *testing.T) {
	SkipUnlessSystemTests(t, "is long")
	leader := b.startLongGraceNode(t, "home")
	relay := b.startLongGraceNode(t, "relay", "--join", leader.gossip)
	local, remote := leader.startSteppingFederate(t, "near"), relay.startSteppingFederate(t, "far")
	for _, d := range []daemon{leader, relay} {
		_ = d.Process.Signal(syscall.SIGSTOP)
		time.Sleep(10 * time.Second) // longer than the default grace period
		_ = d.Process.Signal(syscall.SIGCONT)
		local.expectProgress(t)
		remote.expectProgress(t)
	}
	relay.join(t, "late")
}

func (b rtidBinary) testDefaultAddresses(t *testing.T) {
	SkipUnlessSystemTests(t, "needs root and iproute2")
	hosts, keys := newTwoHosts(t), filepath.Join(t.TempDir(), "keys")
	b.runForResult(t, "credentials", keys)
	first := startChild(t, b.newCommandOnHost(hosts[0], "serve", "--listen", ":15160", "--credentials", keys, "--gossip", "192.0.2.1:7946", "--node", "one"))
	second := []string{"serve", "--credentials", keys, "--join", "192.0.2.1", "--node", "two"}
	if p := startChild(t, b.newCommandOnHost(hosts[1], second...)); p.Wait() == nil || !strings.Contains(p.readStderr(), "this node is on loopback") {
		t.Errorf("a node that no other host can reach logged:\n%s", p.readStderr())
	}
	ready := filepath.Join(t.TempDir(), "ready")
	startChild(t, b.newCommandOnHost(hosts[1], append(second, "--listen", ":15160", "--ready-file", ready)...))
	WaitFor(t, "the second node to be known at its address, and to serve C++ and Java", func() bool {
		content, _ := os.ReadFile(ready)
		return strings.Contains(string(content), defaultFedProAddress) && strings.Contains(first.readStderr(), "node=two address=192.0.2.2:15160")
	})
}
