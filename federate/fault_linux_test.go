package federate_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

func init() {
	// The slow role blocks time advance until it reads a line, and then takes one step.
	roles["slow"] = func(ctx context.Context, f *federate.Federate) error {
		OK(f.EnableRegulation(ctx, 1))
		fmt.Println("ready")
		Must(bufio.NewReader(os.Stdin).ReadString('\n'))
		Must(f.Advance(ctx, 10))
		return f.Receive(ctx)
	}
	// The owner role blocks time advance, and registers three objects.
	roles["owner"] = func(ctx context.Context, f *federate.Federate) error {
		OK(f.EnableRegulation(ctx, 1))
		tug := Must(f.PublishObjects(ctx, "Craft.Tug"))
		for _, name := range []string{"ada", "bob", "cy"} {
			Must(f.RegisterNamed(ctx, tug, name))
		}
		fmt.Println("ready")
		return getError(bufio.NewReader(os.Stdin).ReadString('\n'))
	}
	// The corrupter role overwrites its shared memory, including the federation's doorbell.
	roles["corrupter"] = func(ctx context.Context, f *federate.Federate) error {
		OK(f.EnableRegulation(ctx, 1))
		fmt.Println("ready")
		Must(bufio.NewReader(os.Stdin).ReadString('\n'))
		for _, entry := range Must(os.ReadDir("/proc/self/fd")) {
			path := "/proc/self/fd/" + entry.Name()
			if target, _ := os.Readlink(path); strings.HasPrefix(target, "/memfd:rtid") {
				garbage := make([]byte, Must(os.Stat(path)).Size())
				Must(rand.Read(garbage))
				Must(Must(os.OpenFile(path, os.O_WRONLY, 0)).Write(garbage))
			}
		}
		select {}
	}
}

type childProcess struct {
	*os.Process
	proceed func()
}

func (fx *fixture) startChild(role string) childProcess {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "TEST_ROLE="+role, federate.EnvRTI+"="+fx.address, federate.EnvVia+"="+fx.transport)
	input, output := Must(cmd.StdinPipe()), Must(cmd.StdoutPipe())
	OK(cmd.Start())
	fx.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	Must(bufio.NewReader(output).ReadString('\n'))
	return childProcess{cmd.Process, func() { Must(input.Write([]byte("\n"))) }}
}

func TestOthersContinueWhenFederateIsKilled(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		peers := []*objectPeer{fx.joinObjectPeer("A", federate.WithLookahead(1)), fx.joinObjectPeer("B", federate.WithLookahead(1))}
		victim := fx.startChild("owner")
		OK(peers[0].RegisterPoint(fx.ctx, "S", nil))
		for _, p := range peers {
			Must(p.SubscribeObjects(fx.ctx, "Craft", federate.Observer{OnRemove: func(c *federate.Change) { p.appendLog("remove", c.Object().Name()) }}))
			p.OnSynchronized(func(label string, _ []federate.Handle) { p.log = append(p.log, label) })
			OK(errors.Join(p.Request(fx.ctx, timesync.TimeAdvance, 10), p.Achieve(fx.ctx, "S", true))) // the reply shows that both have run
		}
		OK(victim.Kill())
		for _, p := range peers {
			fx.expectTime(Must(p.AwaitGrant(fx.ctx)), 10)
			fx.expectLog(p.peer, "remove ada", "remove bob", "remove cy", "S")
		}
		fx.joinSubscriber("child")
	})
}

func TestStoppedFederateStaysJoined(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a := fx.joinSubscriber("A", federate.WithLookahead(1))
		slowChild := fx.startChild("slow")
		OK(errors.Join(slowChild.Signal(syscall.SIGSTOP), a.Request(fx.ctx, timesync.TimeAdvance, 10)))
		Must(syscall.Wait4(slowChild.Pid, nil, syscall.WUNTRACED, nil))
		slowChild.proceed()
		fx.expectTime(Must(a.GALT(fx.ctx)), 1)
		OK(slowChild.Signal(syscall.SIGCONT))
		fx.expectTime(Must(a.AwaitGrant(fx.ctx)), 10)
		fx.expectTime(Must(a.GALT(fx.ctx)), 11)
	})
}

func TestCorruptRingClosesOnlyItsConnection(t *testing.T) {
	fx := newFixture(t, "shm")
	a, c := fx.joinSubscriber("A", federate.WithLookahead(1)), fx.joinSubscriber("C")
	fx.startChild("corrupter").proceed()
	fx.expectTime(Must(a.Advance(fx.ctx, 10)), 10)
	fx.expectError(getError(a.HandleOf(fx.ctx, "child")), exception.NameNotFound)
	OK(a.Send(fx.ctx, a.note, a.newTextValue("unharmed")))
	fx.expectLog(c, "unharmed")
}

func TestLostRTIGivesErrorsAndNoGrant(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		blocker := fx.joinSubscriber("blocker", federate.WithLookahead(1))
		var waits []func() error
		for i := range 4 {
			p := fx.joinSubscriber(fmt.Sprint(i), federate.WithLookahead(1))
			waits = append(waits, runInBackground(func() error { return getError(p.Advance(fx.ctx, 10)) }))
			fx.awaitMember(blocker, fmt.Sprint(i), func(m federate.MemberStatus) bool { return m.Advancing })
		}
		fx.server.Close()
		for _, wait := range waits {
			fx.expectError(wait(), exception.NotConnected)
		}
		fx.expectError(blocker.Receive(fx.ctx), exception.NotConnected)
		fx.expectError(blocker.Poll(), exception.NotConnected)
		fx.expectError(blocker.Send(fx.ctx, blocker.note), exception.NotConnected)
	})
}
