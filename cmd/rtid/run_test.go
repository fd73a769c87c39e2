//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rtid/rtid/cmd/rtid/internal/launcher"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// rtidBinary is the path of a built rtid, which runs outside the checkout.
type rtidBinary string

func TestInstalledBinary(t *testing.T) {
	binary := rtidBinary(filepath.Join(t.TempDir(), "rtid"))
	if output, err := exec.Command("go", "build", "-o", string(binary), ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	// These tests set environment variables, create network namespaces or measure memory, so they do not run in parallel.
	t.Run("demo", binary.testDemo)
	t.Run("saves", binary.testSaves)
	t.Run("default addresses", binary.testDefaultAddresses)
	t.Run("bench", binary.testBench)
	t.Run("another host", binary.testAnotherHost)
	t.Run("three hosts", binary.testThreeHosts)

	t.Run("edited demo", inParallel(binary.testEditedDemo))
	t.Run("demo killed midway", inParallel(binary.testKilledDemo))
	t.Run("daemon shutdown", inParallel(binary.testDaemonShutdown))
	t.Run("console of a daemon", inParallel(binary.testDaemonConsole))
	t.Run("console of the demo", inParallel(binary.testDemoConsole))
	t.Run("service", inParallel(binary.testService))
	t.Run("admin", inParallel(binary.testAdmin))
	t.Run("killed relay", inParallel(binary.testKilledRelay))
	t.Run("killed leader", inParallel(binary.testKilledLeader))
	t.Run("terminated nodes", inParallel(binary.testTerminatedNodes))
	t.Run("stopped nodes", inParallel(binary.testStoppedNodes))
	t.Run("killed bootstrap node", inParallel(binary.testKilledBootstrapNode))
	t.Run("sim", inParallel(binary.testSim))
	t.Run("blocked receivers", inParallel(binary.testBlockedReceivers))
	t.Run("hosts on one daemon", inParallel(binary.testHostsOnOneDaemon))
	t.Run("three nodes", inParallel(binary.testThreeNodes))
	t.Run("recordings", inParallel(binary.testRecordings))
	t.Run("limits", inParallel(binary.testLimits))
	t.Run("bad arguments", inParallel(binary.testBadArguments))
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run("no process survives when "+signal.String(), inParallel(func(t *testing.T) { binary.testNoProcessSurvives(t, signal) }))
	}
}

func inParallel(test func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) {
		t.Parallel()
		test(t)
	}
}

func (b rtidBinary) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(string(b), args...)
	cmd.Dir = filepath.Dir(string(b))
	cmd.Env = append(cmd.Environ(), "CC=cc -Wall -Wextra -Werror")
	return cmd
}

// runForResult also returns standard error, which has the programs' output.
func (b rtidBinary) runForResult(t *testing.T, args ...string) (result launcher.Result, output string) {
	t.Helper()
	var stderr strings.Builder
	cmd := b.newCommand(append(args, "--json")...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil || json.Unmarshal(stdout, &result) != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, stdout, &stderr)
	}
	return result, stderr.String()
}

func (b rtidBinary) testBadArguments(t *testing.T) {
	for expected, args := range map[string][]string{
		"absent.yaml: no such file":              {"run", "absent.yaml"},
		`--via is shm, grpc or fedpro, not "ip"`: {"demo", "--via", "ip"},
		"--pace is a factor":                     {"demo", "--pace", "NaN"},
		"needs credentials":                      {"serve", "--listen", ":0"},
		"ping takes 2":                           {"bench", "ping", "--federates", "3"},
		"--http: a console on":                   {"serve", "--listen", "127.0.0.1:0", "--http", ":0"},
		"not a directory":                        {"demo", string(b)},
	} {
		if output, err := b.newCommand(args...).CombinedOutput(); err == nil || !strings.Contains(string(output), expected) {
			t.Errorf("%v: got %q, %v; expected %q", args, output, err, expected)
		}
	}
}

// processTreeFile has a federate that starts a child, and one under timeout(1), which leads a process group of its own.
const processTreeFile = `step: 10ms
until: 100h
federates:
  - {name: a, command: [sh, -c, 'trap "" TERM; sleep 600 & echo $$ $!; exec "$0" demo-target', %q]}
  - {name: b, command: [timeout, 600, sh, -c, 'sleep 600 & echo $PPID $$ $!; wait']}
`

func (b rtidBinary) testNoProcessSurvives(t *testing.T, signal syscall.Signal) {
	address := Serve(t, rti.New(rti.Config{}))

	path := filepath.Join(t.TempDir(), "family.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, processTreeFile, b), 0o600); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := b.newCommand("run", path, "--rti", address)
	cmd.Stderr = &stderr
	pids := startAndReadPids(t, cmd, 5)
	_ = cmd.Process.Signal(signal)
	if err := cmd.Wait(); err == nil || signal == syscall.SIGINT && !strings.Contains(stderr.String(), "the run was stopped") {
		t.Errorf("got %v, %q", err, &stderr)
	}
	awaitExits(t, pids)
	daemon, err := federate.Dial(t.Context(), federate.WithRTI(address))
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	WaitFor(t, "the federation to be destroyed", func() bool {
		federations, err := daemon.Federations(t.Context())
		return err == nil && len(federations) == 0
	})
}

func startAndReadPids(t *testing.T, cmd *exec.Cmd, count int) (pids []int) {
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	words := bufio.NewScanner(stdout)
	for words.Split(bufio.ScanWords); len(pids) < count; {
		if !words.Scan() {
			t.Fatalf("rtid ended after naming %v: %v\n%s", pids, cmd.Wait(), cmd.Stderr)
		}
		if pid, err := strconv.Atoi(words.Text()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func awaitExits(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		WaitFor(t, fmt.Sprintf("process %d to end", pid), func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}
