//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

func (b rtidBinary) testAdmin(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"a paused run": b.testPausedRun, "a stuck program": b.testStuckProgram, "names are escaped": b.testNamesAreEscaped, "JSON logs": b.testJSONLogs,
		"unresponsive node": b.testUnresponsiveNode, "a slowly paced run": b.testSlowlyPacedRun,
	} {
		t.Run(name, inParallel(test))
	}
}

// awaitCommandOutput repeats a command until its output contains expected.
func (b rtidBinary) awaitCommandOutput(t *testing.T, d daemon, expected string, args ...string) string {
	t.Helper()
	var output []byte
	defer func() { t.Logf("%v: %s", args, output) }()
	WaitFor(t, expected, func() bool {
		output, _ = b.newCommand(append(args, "--rti", d.address)...).CombinedOutput()
		return strings.Contains(string(output), expected)
	})
	return string(output)
}

func (p *childProcess) awaitStderr(t *testing.T, text string) {
	t.Helper()
	WaitFor(t, text, func() bool { return strings.Contains(p.readStderr(), text) })
}

// The pause starts just before the end, when every federate has requested its last grant, and lasts longer than the timeout.
func (b rtidBinary) testPausedRun(t *testing.T) {
	file, digest := b.buildShortDemo(t)
	d, latch := b.startServer(t), filepath.Join(filepath.Dir(file), "latch")
	editDemo(t, file, "until: 60s", "until: 60s\ntimeout: 1900ms")
	editDemo(t, file, "rtid, demo-target", fmt.Sprintf(`sh, -c, 'until [ -e "$1" ]; do sleep 0.01; done; exec "$0" demo-target', %q, %q`, b, latch))
	run := startChild(t, b.newCommand("run", file, "--rti", d.address, "--json"))
	b.awaitCommandOutput(t, d, "chase: at 0s, pausing at 1s", "run-to", "1s")
	if err := os.WriteFile(latch, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.awaitCommandOutput(t, d, "chase: the federation is paused at 1s", "why")
	b.awaitCommandOutput(t, d, "at 1.01s", "step")
	b.awaitCommandOutput(t, d, "paced at 1000 times", "pace", "1000")
	b.awaitCommandOutput(t, d, "chase: ", "run-to", "59.995s")
	run.awaitStderr(t, "time has stood still: the federation is paused at 59.99s")
	b.awaitCommandOutput(t, d, "(pause)", "status")
	b.awaitCommandOutput(t, d, "chase: at ", "resume")
	if err := run.Wait(); err != nil || !strings.Contains(run.stdout.String(), digest) {
		t.Errorf("got %v, %s; expected the digest %s\n%s", err, &run.stdout, digest, run.readStderr())
	}
}

func (b rtidBinary) testStuckProgram(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	d, file := b.startServer(t), filepath.Join(t.TempDir(), "stuck.yaml")
	const stuck = `step: 10ms
until: 1s
timeout: 1h
equipment:
  - {name: sound, group: A, address: 127.0.1.1, command: [sleep, 10]}
  - {name: stuck, group: B, address: 127.0.2.1, command: [sh, -c, 'sleep 0.1; kill -STOP $$']}
`
	if err := os.WriteFile(file, []byte(stuck), 0o600); err != nil {
		t.Fatal(err)
	}
	run := startChild(t, b.newCommand("run", file, "--rti", d.address))
	const stallReason = `(the equipment program "stuck" has not ended its turn); its connection is alive`
	b.awaitCommandOutput(t, d, stallReason, "why")
	run.awaitStderr(t, stallReason)
}

func (b rtidBinary) testNamesAreEscaped(t *testing.T) {
	const name = "<b>\u202e"
	d := b.startServer(t)
	f := d.join(t, name, federate.WithLookahead(1))
	if err := f.SetActivity(t.Context(), "\x1b[2J\u009b\n"); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"status"}, {"why"}, {"status", "--json"}, {"remove", name + "?"}} {
		output := b.awaitCommandOutput(t, d, `\u202e`, args...)
		if strings.ContainsFunc(output, func(c rune) bool { return c != '\n' && !strconv.IsPrint(c) }) {
			t.Errorf("%v printed %q", args, output)
		}
	}
	if output, _ := b.newCommand("__complete", "remove", "--rti", d.address, "").Output(); !strings.HasPrefix(string(output), `<b>\u202e`+"\n") {
		t.Errorf("the completion is %q", output)
	}
	b.awaitCommandOutput(t, d, `there is no federation "other"`, "why", "-f", "other")
	b.awaitCommandOutput(t, d, "federates: 0", "remove", name)
	_ = d.Process.Kill()
	b.awaitCommandOutput(t, d, "no RTI answers at "+d.address, "status")
}

func (b rtidBinary) testJSONLogs(t *testing.T) {
	serving := startChild(t, b.newCommand("serve", "--listen", "127.0.0.1:0", "--log-format", "json", "--ready-file", filepath.Join(t.TempDir(), "ready")))
	WaitFor(t, "the daemon to serve", func() bool {
		_, err := os.Stat(serving.Args[len(serving.Args)-1])
		return err == nil
	})
	_ = serving.Process.Signal(os.Interrupt)
	serving.awaitStderr(t, "\n")
	var line struct{ Level, Msg string }
	if err := json.NewDecoder(strings.NewReader(serving.readStderr())).Decode(&line); err != nil || line.Msg != "draining" {
		t.Errorf("got %q, %v", serving.readStderr(), err)
	}
	if output, err := b.newCommand("version").Output(); err != nil || !strings.Contains(string(output), "built with go") {
		t.Errorf("the version is %q, %v", output, err)
	}
}

func (b rtidBinary) testUnresponsiveNode(t *testing.T) {
	first := b.startServer(t, "--node", "first", "--gossip", NewLoopbackAddress())
	second := b.startServer(t, "--node", "second", "--gossip", NewLoopbackAddress(), "--join", first.gossip)
	second.join(t, "a")
	b.awaitCommandOutput(t, first, "federates: 1; on second", "status")
	_ = second.Process.Signal(syscall.SIGSTOP)
	b.awaitCommandOutput(t, first, `the node "second" does not answer, and may have a federation`, "pause")
	b.awaitCommandOutput(t, first, "the nodes that answer have no federation\n", "why")
}

// The run's first step is due after more than two hours, so its pacer sleeps throughout the test.
func (b rtidBinary) testSlowlyPacedRun(t *testing.T) {
	file, _ := b.buildShortDemo(t)
	d := b.startServer(t)
	startChild(t, b.newCommand("run", file, "--rti", d.address, "--pace", "0.000001"))
	b.awaitCommandOutput(t, d, "chase: the federation is at 0s, and keeps to 1e-06 times real time", "why")
	b.awaitCommandOutput(t, d, "; running, ", "status")
	b.awaitCommandOutput(t, d, "paced at 1e-06 times real time (the run's own pace, which the requested 4 cannot exceed)", "pace", "4")
	b.awaitCommandOutput(t, d, "chase: at 0s, pausing at 10ms", "step")
}
