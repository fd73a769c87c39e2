//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
)

type simResult struct {
	Committed  uint64
	RolledBack *uint64 `json:"rolled_back"`
	Seconds    float64
	Digest     string
	Runs       []struct{ Jammed, Struck, Cycle int }
}

func (b rtidBinary) runSim(t *testing.T, args string) (result simResult) {
	t.Helper()
	output, err := b.newCommand(strings.Fields("sim --json " + args)...).CombinedOutput()
	if err != nil || json.Unmarshal(output, &result) != nil || result.Committed == 0 || result.RolledBack == nil || result.Seconds <= 0 {
		t.Fatalf("%s: %v: %s", args, err, output)
	}
	return result
}

func (b rtidBinary) testSim(t *testing.T) {
	t.Run("federates", b.testSimFederates)
	t.Run("files", b.testSimFiles)
	t.Run("bad arguments", b.testSimBadArguments)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run("no worker survives when "+signal.String(), func(t *testing.T) { b.testNoSimWorkerSurvives(t, signal) })
	}
}

func (b rtidBinary) testSimFederates(t *testing.T) {
	leader := b.startLongGraceNode(t, "home")
	address := leader.address
	nodes := address + "," + b.startLongGraceNode(t, "relay", "--join", leader.gossip).address
	for _, model := range []string{"phold --lps 50 --until 10", "phold --lps 8 --lookahead 0 --until 5", "radar --missiles 6 --until 22", "ooda --until 5"} {
		expected := b.runSim(t, model+" --mode sequential")
		for _, options := range []string{"--mode all --federates 3", "--federates 2 --workers 2 --memory 2MB --rti " + address, "--rti " + address, "--federates 3 --rti " + nodes, "--federates 2 --workers 2 --map auto"} {
			if got := b.runSim(t, model+" "+options); got.Digest != expected.Digest || got.Runs[0] != expected.Runs[0] {
				t.Errorf("%s %s: got %+v, expected %+v", model, options, got, expected)
			}
		}
	}
}

func (b rtidBinary) testSimFiles(t *testing.T) {
	b.runSim(t, "ooda --until 2.5 --runs 2 --mode window,Phase --csv runs.csv --survivors survivors.csv --chart chart.svg")
	for name, expected := range map[string]string{"runs.csv": "\nooda,phase,2,", "survivors.csv": "\n2,2,100,100\n", "chart.svg": "survivors by cycle"} {
		if content, err := os.ReadFile(filepath.Join(filepath.Dir(string(b)), name)); !strings.Contains(string(content), expected) {
			t.Errorf("%s lacks %q: %s, %v", name, expected, content, err)
		}
	}
}

func (b rtidBinary) testSimBadArguments(t *testing.T) {
	for args, expected := range map[string]string{
		"tanks":                             "name a model",
		"radar --lps 3":                     "unknown flag: --lps",
		"radar --missiles 0":                "--missiles is from 1",
		"ooda --mode fast":                  `no mode "fast"`,
		"ooda --runs 0":                     "--runs is from 1",
		"ooda --federates 65":               "--federates is from 1 to 64",
		"ooda --until NaN":                  "--until is a positive time",
		"ooda --memory lots":                "--memory is a size",
		"ooda --check --mode phase":         "--check runs in the sequential mode",
		"ooda --csv absent/runs.csv":        "no such file",
		"ooda --csv same --chart ./same":    "named twice",
		"phold --remote 2":                  "--remote is from 0 to 1",
		"phold --lps 1000000 --events 1000": "--lps times --events",
		"phold --memory 1kB":                "the memory budget is 1000",
		"phold --lookahead 0 --mode conservative --federates 2": "needs a model with a positive Lookahead",
	} {
		if output, err := b.newCommand(strings.Fields("sim " + args)...).CombinedOutput(); err == nil || !strings.Contains(string(output), expected) {
			t.Errorf("%s: got %q, %v; expected %q", args, output, err, expected)
		}
	}
}

// The daemon is external to the command, so the workers cannot be exiting merely because the daemon did.
func (b rtidBinary) testNoSimWorkerSurvives(t *testing.T, signal syscall.Signal) {
	d := b.startServer(t)
	cmd := b.newCommand("sim", "phold", "--until", "1e9", "--federates", "2", "--rti", d.address)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	var pids []int
	WaitFor(t, "the federates to start", func() bool {
		pids = listChildPIDs(cmd)
		return len(pids) == 2
	})
	_ = cmd.Process.Signal(signal)
	if cmd.Wait() == nil {
		t.Error("a stopped run succeeded")
	}
	awaitExits(t, pids)
}

func listChildPIDs(cmd *exec.Cmd) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(cmd.Process.Pid)+"\n") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}
