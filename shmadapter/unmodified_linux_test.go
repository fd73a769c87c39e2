package shmadapter

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
)

func areSystemTestsEnabled() bool { return os.Getenv("RTID_TEST_SYSTEM") == "1" }

// loadEveryCore keeps the machine busy until the test ends.
func loadEveryCore(t *testing.T) {
	for range runtime.NumCPU() {
		busyLoop := exec.CommandContext(t.Context(), "sh", "-c", "while kill -0 $PPID; do :; done")
		if err := busyLoop.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = busyLoop.Wait() })
	}
}

// pauseOnOutput stops the command's process for a while when it prints.
func pauseOnOutput(cmd *exec.Cmd) {
	pause := 100 * ms
	if areSystemTestsEnabled() {
		pause = 5 * time.Second
	}
	onOutput(cmd, func() {
		_ = cmd.Process.Signal(syscall.SIGSTOP)
		time.Sleep(pause)
		_ = cmd.Process.Signal(syscall.SIGCONT)
	})
}

func TestUnmodifiedProgramSendsAtSimulatedTimesAtAnySpeed(t *testing.T) {
	for name, disturb := range map[string]func(*testing.T, *exec.Cmd){
		"undisturbed": func(*testing.T, *exec.Cmd) {},
		"under load":  func(t *testing.T, _ *exec.Cmd) { loadEveryCore(t) },
		"paused":      func(_ *testing.T, cmd *exec.Cmd) { pauseOnOutput(cmd) },
	} {
		t.Run(name, func(t *testing.T) {
			fx := newFixture(t, 3*ms, 10*time.Second)
			disturb(t, fx.addUnmodified("ticker", "1.1", "equipment", "ticker", externalAddress.Addr().String(), "20", "100"))
			received := fx.addSubscriber(federate.Outer, doNothing)
			fx.run()
			if len(*received) != 500 {
				t.Errorf("the federate received %d messages, expected 500", len(*received))
			}
			for i, m := range *received {
				sent, clock := time.Duration(i)*20*ms, time.Duration(binary.NativeEndian.Uint64(m.MsgContent))*time.Microsecond
				if clock != sent || m.CurrentTime != sent || m.EventTime != sent+fx.Latency {
					t.Fatalf("message %d is %+v, expected one sent at %v", i, m, sent)
				}
			}
		})
	}
}

func TestPauseDoesNotDelayInputOrFireWatchdog(t *testing.T) {
	fx := newFixture(t, 3*ms, 10*time.Second)
	pauseOnOutput(fx.addUnmodified("ticker", "1.1", "equipment", "ticker", "watchdog", "20", "100"))
	fx.addUnmodified("watchdog", "2.1", "equipment", "watchdog", "21")
	fx.addUnmodified("timed_out", "2.2", "equipment", "watchdog", "21")
	var expected []string
	for sent := 0; sent < 10_000_000; sent += 20_000 {
		expected = append(expected, fmt.Sprint(sent, " at ", sent+3000))
	}
	fx.run().expectOutput("watchdog", strings.Join(expected, "\n"))
	fx.expectOutput("timed_out", "watchdog 14 at 21000")
}

func runRacingThreads(t *testing.T, seed uint64) string {
	fx := newFixture(t, ms, 400*ms)
	fx.Seed = seed
	fx.addUnmodified("a", "1.1", "equipment", "racing_threads", "b")
	fx.addUnmodified("b", "2.1", "equipment", "racing_threads", "a")
	if sent := fx.run().adapters["A"].Stats().Sent; sent < 70 {
		t.Fatalf("a sent %d messages, expected one every 5 ms: %v", sent, fx.outputs)
	}
	return fx.status.Digest
}

func TestThreadsAndChildrenAreDeterministic(t *testing.T) {
	first, runs := runRacingThreads(t, 1), 3
	if runRacingThreads(t, 2) == first {
		t.Error("another seed gives the same digest")
	}
	if areSystemTestsEnabled() {
		runs = 20
		loadEveryCore(t)
	}
	for range runs {
		if digest := runRacingThreads(t, 1); digest != first {
			t.Fatalf("the digest is %s, but was %s", digest, first)
		}
	}
}

func TestReceiverThreadRunsBetweenSteps(t *testing.T) {
	fx := newFixture(t, ms, 40*ms)
	fx.addScenario("p", "1.1", "receiving_and_stepping")
	fx.addScenario("sender", "2.1", "beacon", "127.0.1.1", 7, 100, 4000)
	fx.run().expectOutput("p", "0 3 5 8 stopped joined")
}

func TestRandomValuesDependOnSeedAndName(t *testing.T) {
	getRandomValues := func(seed uint64, name string) string {
		fx := newFixture(t, ms, ms)
		fx.Seed = seed
		fx.addUnmodified(name, "1.1", "equipment", "random_values")
		return fx.run().outputs[name].String()
	}
	first := getRandomValues(1, "a")
	if again := getRandomValues(1, "a"); again != first || len(strings.Fields(first)) != 3 {
		t.Errorf("the same seed and name gave %q and then %q", first, again)
	}
	for _, other := range strings.Fields(getRandomValues(2, "a") + " " + getRandomValues(1, "b")) {
		if strings.Contains(first, other) {
			t.Errorf("%s is also in %q", other, first)
		}
	}
}

func TestAddressesAreDeterministic(t *testing.T) {
	if exec.Command("setarch", "-R", "true").Run() != nil {
		t.Skip("this machine does not let a process disable ASLR")
	}
	fx := newFixture(t, ms, ms)
	fx.addUnmodified("a", "1.1", "equipment", "addresses")
	fx.addUnmodified("b", "1.2", "equipment", "addresses")
	fx.run().expectMatch("a", "^0x.* 0x")
	fx.expectOutput("b", fx.outputs["a"].String())
}

func TestUnmodifiedProgramsGetSimulatedHostAndClock(t *testing.T) {
	fx := newFixture(t, ms, 48*time.Hour)
	fx.Start = time.Date(2031, time.May, 17, 8, 30, 0, 0, time.UTC)
	fx.addUnmodified("radar", "1.1", "equipment", "host_identity", "radar", "shell", "localhost", "absent.invalid")
	fx.addUnmodified("no host", "1.2", "uname", "-n")
	fx.addUnmodified("raw", "1.3", "equipment", "raw_calls")
	fx.addUnmodified("shell", "2.1", "sh", "-c", `(sleep 1d; env -i date -u +%F) & timeout 60 sleep 1h; echo $? $(date +%T); sleep 9d`)
	fx.run().expectOutput("radar", "radar: 1 lo 127.0.0.1, 2 eth0 127.0.1.1, 127.0.1.1 127.0.2.1 127.0.0.1 0.0.0.0 at 0")
	fx.expectOutput("no host", "127.0.1.2")
	fx.expectOutput("raw", fmt.Sprintf("%d %[1]d 5\n5\n", fx.Start.Unix()+5)+"syscall(SYS_io_uring_setup, 1, NULL): Function not implemented\n"+
		"get_option(syscall(SYS_socket, AF_INET, SOCK_DGRAM, 0), SOL_SOCKET, SO_DOMAIN) = 2")
	fx.expectOutput("shell", "124 08:31:00\n2031-05-18")
}

func TestStallErrorNamesSpinningThread(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, ms, time.Second)
	fx.Timeout = time.Second
	fx.addUnmodified("p", "1.1", "sh", "-c", "equipment spinning; true")
	fx.expectFailure("p", `"spinner", is computing, or spinning`)
}

func TestStaticChildFailsRunWithoutNetworkAccess(t *testing.T) {
	static := filepath.Join(t.TempDir(), "static")
	if err := compile(t.Context(), "testdata", []string{"-static", "-I../c", "equipment.c", "-pthread", "-o", static}, nil); err != nil {
		t.Skip("there is no static libc:", err)
	}
	for _, script := range []string{"exec $0 bypass", "$0 bypass; sleep 1"} {
		fx := newFixture(t, ms, time.Minute)
		fx.addUnmodified("p", "1.1", "sh", "-c", script, static)
		fx.expectFailure("p", "it ran "+static+", which did not load librtid.so")
		fx.expectOutput("p", "socket(AF_INET, SOCK_DGRAM, 0): Permission denied\nsocket(AF_INET6, SOCK_STREAM, 0): Permission denied\n"+
			"syscall(SYS_io_uring_setup, 1, NULL): Function not implemented\nsocket(AF_UNIX, SOCK_STREAM, 0) > 0 = 1")
	}
}

// The child spins, and so holds the run token when it is killed.
func TestExternallyKilledChildDoesNotHangRun(t *testing.T) {
	fx := newFixture(t, ms, time.Minute)
	fx.Timeout = -1
	cmd := fx.addUnmodified("p", "1.1", "sh", "-c", `sh -c 'echo $$; while :; do :; done'; echo $? $(date +%T) >&2`)
	cmd.Stdout = killWriter{}
	fx.run().expectMatch("p", "137 00:00:00")
}

// killWriter kills the process whose id is written to it.
type killWriter struct{}

func (killWriter) Write(p []byte) (int, error) {
	pid, err := strconv.Atoi(strings.TrimSpace(string(p)))
	if err != nil {
		return 0, err
	}
	return len(p), syscall.Kill(pid, syscall.SIGKILL)
}

func TestFailureInChildFailsRun(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.addUnmodified("p", "1.1", "sh", "-c", "scenarios unsimulated splice; sleep 1")
	fx.expectFailure("p", "splice on a socket is not simulated")
}
