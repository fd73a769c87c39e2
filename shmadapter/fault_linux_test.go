package shmadapter

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
	"unsafe"

	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/proto/exception"
)

func TestUnsimulatedFeatureFailsRun(t *testing.T) {
	for _, cause := range []string{
		"flags 0x1", "socket option", "ioctl", "only UDP and TCP", "splice", "O_ASYNC", "ptrace", "passing a socket", "clone with flags",
	} {
		fx := newFixture(t, ms, time.Second)
		fx.addScenario("p", "1.1", "unsimulated", cause)
		fx.expectFailure("p", cause)
	}
}

func TestStallErrorNamesProgramAndStep(t *testing.T) {
	t.Parallel()
	const stalled = "it has run without waiting for 1s of wall-clock time, "
	for scenario, cause := range map[string]string{
		"stuck_at_start":   "step 0 (at 0s): " + stalled + "before its first WaitingForEnterOnStep",
		"stuck_in_step":    "step 3 (at 30ms): " + stalled + "and has not called ExitOnStep",
		"stuck_after_step": "step 0 (at 0s): " + stalled + "and has not called WaitingForEnterOnStep",
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			fx := newFixture(t, ms, time.Second)
			fx.Timeout = time.Second
			fx.addScenario("stuck", "1.1", scenario)
			fx.expectFailure("stuck", cause)
		})
	}
}

func TestStallErrorNamesThreadInUnsimulatedCall(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, ms, time.Second)
	fx.Timeout = time.Second
	fx.addScenario("stuck", "1.1", "stuck_at_start")
	fx.expectFailure("stuck", `"scenarios", is blocked in system call`)
}

func TestProgramStalledAfterEndIsKilled(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, ms, 20*ms)
	fx.Timeout = time.Second
	fx.addScenario("stuck", "1.1", "stuck_at_end")
	fx.run().expectOutput("stuck", "spinning")
}

func TestErrorNamesFailedCommand(t *testing.T) {
	scenarios := testLibrary.Dir + "/scenarios "
	for script, cause := range map[string]string{
		scenarios + "failing": "step 2 (at 20ms): exit status 3",
		"true":                "never loaded librtid.so",
		scenarios + "abrupt_exit; " + scenarios + "steps": "started two equipment programs",
	} {
		fx := newFixture(t, ms, time.Second)
		fx.addScenario("valid", "1.1", "steps")
		fx.addCommand("faulty", "1.2", exec.Command("sh", "-c", script))
		fx.expectFailure("faulty", cause)
	}
}

// Only the kill can end these runs: one program blocks time advance, and the timeout is disabled.
func TestWaitingAdapterDetectsKilledProgram(t *testing.T) {
	for _, host := range []string{"1.1", "2.1"} {
		fx := newFixture(t, ms, time.Hour)
		fx.Timeout = -1
		victim := fx.addScenario("victim", "1.1", "paused")
		onOutput(fx.addScenario("stuck", host, "stuck_in_step"), func() { _ = victim.Process.Kill() })
		fx.expectFailure("victim", "signal: killed")
	}
}

func TestLoopWaitDetectsLostRTI(t *testing.T) {
	fx := newFixture(t, ms, time.Hour)
	fx.Timeout = -1
	onOutput(fx.addScenario("stuck", "1.1", "stuck_in_step"), func() { fx.server.Close() })
	if err := fx.tryRun(); !errors.Is(err, exception.NotConnected) {
		t.Errorf("the run ended with %v, expected NotConnected", err)
	}
}

func TestCorruptSharedMemoryFailsProgram(t *testing.T) {
	for _, cursor := range []struct {
		segment string
		offset  uintptr
	}{{"link", shm.ToServerOffset}, {"table", unsafe.Offsetof(table{}.slots) + shm.HeadOffset}} {
		fx := newFixture(t, ms, time.Second)
		fx.addScenario("valid", "1.2", "steps")
		fx.addScenario("corrupter", "1.1", "corrupt_cursor", cursor.segment, cursor.offset)
		fx.expectFailure("corrupter", "garbage")
	}
}

// The programs inherit a pipe, which reaches EOF when they and the adapter's process have all exited.
func TestProgramsExitWithAdapterProcess(t *testing.T) {
	if os.Getenv(envTestLibrary) != "" {
		fx := newFixture(t, ms, time.Hour)
		fx.Timeout = -1
		fx.addScenario("paused", "1.1", "paused").Stdout = os.Stdout
		fx.addCommand("wrapped", "1.1", exec.Command("sh", "-c", testLibrary.Dir+"/scenarios stuck_in_step; true")).Stdout = os.Stdout
		fx.run()
	}
	from, to, err := os.Pipe()
	launcher := newSelfCommand(t.Name())
	launcher.Stdout = to
	if err := errors.Join(err, launcher.Start(), to.Close(), from.SetDeadline(time.Now().Add(20*time.Second))); err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	spinning := false
	for lines := bufio.NewScanner(from); !spinning && lines.Scan(); {
		spinning = lines.Text() == "spinning"
	}
	_, _ = launcher.Process.Kill(), launcher.Wait()
	if _, err := io.ReadAll(from); err != nil || !spinning {
		t.Errorf("the programs started: %t; waiting for their end: %v", spinning, err)
	}
}
