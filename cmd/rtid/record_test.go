//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rtid/rtid/cmd/rtid/internal/demo"
	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

// expectOutput runs a command, checks its exit status and output, and returns the combined standard output and error.
func (b rtidBinary) expectOutput(t *testing.T, status int, pattern string, args ...string) string {
	t.Helper()
	cmd := b.newCommand(args...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).Match(output) {
		t.Fatalf("%q: got %v; expected %d and %s\n%.2000s", args, cmd.ProcessState, status, pattern, output)
	}
	return string(output)
}

// recordingFixture is a short demo, with a recording and a capture of it.
type recordingFixture struct {
	rtidBinary
	file, recording, capture, digest string
}

func (b rtidBinary) testRecordings(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	dir := t.TempDir()
	if err := demo.Write(dir); err != nil {
		t.Fatal(err)
	}
	r := recordingFixture{b, filepath.Join(dir, demo.FileName), filepath.Join(dir, "a.rec"), filepath.Join(dir, "a.pcapng"), ""}
	editDemo(t, r.file, "until: 800s", "until: 5s")
	result, _ := b.runForResult(t, "demo", dir, "--record", r.recording, "--pcap", r.capture)
	r.digest = result.Digest
	if plain, _ := b.runForResult(t, "run", r.file); plain.Digest != r.digest {
		t.Errorf("recording changed the digest from %s to %s", plain.Digest, r.digest)
	}
	if lines := strings.Count(b.expectOutput(t, 0, "", "print", r.recording, "--format", "jsonl"), "\n"); uint64(lines) != result.Messages {
		t.Errorf("%d of %d messages were recorded", lines, result.Messages)
	}
	t.Run("partial replay", r.testPartialReplay)
	t.Run("three nodes", r.testThreeNodes)
	t.Run("rejected arguments", r.testRejectedArguments)
	t.Run("tshark", r.testTshark)
	t.Run("crash", r.testCrash)
	t.Run("edited", r.testEdited)
}

func (r recordingFixture) testPartialReplay(t *testing.T) {
	replayedPath := filepath.Join(t.TempDir(), "b.rec")
	for only, others := range map[string]string{"tracker": "post|target", "post": "target", "B": "target", "target": "post", "radar,vehicle": "post|target"} {
		result, output := r.runForResult(t, "run", r.file, "--replay", r.recording, "--only", only, "--record", replayedPath, "--force", "--via", "grpc")
		if result.Digest != r.digest || regexp.MustCompile(`(?m)^(`+others+`) +\|`).MatchString(output) {
			t.Errorf("only %s: got %+v\n%s", only, result, output)
		}
		r.expectOutput(t, 0, "^equal", "diff", r.recording, replayedPath)
	}
}

// The radar program is missing, so the edited program's input can come only from the recording.
func (r recordingFixture) testEdited(t *testing.T) {
	dir, replayedPath := filepath.Dir(r.file), filepath.Join(t.TempDir(), "b.rec")
	editDemo(t, r.file, "[./radar]", "[./absent]")
	editDemo(t, filepath.Join(dir, "post.c"), "CLOSING_SPEED 12.0", "CLOSING_SPEED 20.0")
	r.expectOutput(t, 0, `the replay diverges from \S+ at message \d+ to "group B"`, "demo", dir, "--replay", r.recording, "--only", "post", "--record", replayedPath)
	r.expectOutput(t, 1, `the runs part at message \d+ to "group B"(?s:.*) 127.0.2.1:5000 > 127.0.2.2:5000`, "diff", r.recording, replayedPath)
}

// Each host records the whole run, and so does a standalone `rtid record --wait`.
func (r recordingFixture) testThreeNodes(t *testing.T) {
	dir := t.TempDir()
	nodes := startNodes(t, func(int) *exec.Cmd {
		return r.newCommand("serve", "--listen", NewLoopbackAddress(), "--gossip", NewLoopbackAddress())
	})
	expectDigest(t, startHostRuns(t, func(i int) *exec.Cmd {
		return r.newCommand("run", r.file, "--rti", nodes[i], "--record", filepath.Join(dir, demoHosts[i]))
	}), r.digest)
	standaloneRecorder := startChild(t, r.newCommand("record", "chase", filepath.Join(dir, "bystander"), "--wait", "--rti", nodes[0]))
	WaitFor(t, "the recorder", func() bool { return strings.Contains(standaloneRecorder.readStderr(), "waiting") })
	r.runForResult(t, "run", r.file, "--rti", nodes[0])
	if err := standaloneRecorder.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, standaloneRecorder.readStderr())
	}
	for _, name := range append([]string{"bystander"}, demoHosts[:]...) {
		r.expectOutput(t, 0, "^equal", "diff", r.recording, filepath.Join(dir, name))
	}
}

func (r recordingFixture) testRejectedArguments(t *testing.T) {
	r.expectOutput(t, 1, "a.rec exists.*--force", "run", r.file, "--record", r.recording)
	r.expectOutput(t, 1, "a.pcapng exists", "run", r.file, "--pcap", r.capture)
	r.expectOutput(t, 1, "named twice", "run", r.file, "--record", r.recording, "--force", "--replay", r.recording, "--only", "post")
	r.expectOutput(t, 1, `--only names "sonar"`, "run", r.file, "--replay", r.recording, "--only", "sonar")
	r.expectOutput(t, 1, "the recording failed.*no space left", "run", r.file, "--record", "/dev/full")
	r.expectOutput(t, 1, "the recording failed.*no space left", "run", r.file, "--pcap", "/dev/full")
	r.expectOutput(t, 1, "no space left", "bench", "stream", "--duration", "10ms", "--record", "/dev/full")
	r.expectOutput(t, 2, "not a recording", "diff", r.recording, r.capture)
	r.expectOutput(t, 0, `"equal":true`, "diff", r.recording, r.recording, "--json")
}

func (r recordingFixture) testCrash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.rec")
	run := startChild(t, r.newCommand("run", r.file, "--record", path, "--pace", "0.1"))
	WaitFor(t, "a record", func() bool {
		output, _ := r.newCommand("print", path).Output()
		return len(output) > 0
	})
	_ = run.Process.Kill()
	_ = run.Wait()
	r.expectOutput(t, 0, `^10ms (?s:.*)cut off after \d+ whole records\n$`, "print", path)
}

func (r recordingFixture) testTshark(t *testing.T) {
	SkipUnlessSystemTests(t, "needs tshark")
	tshark := func(args ...string) string {
		output, err := exec.Command("tshark", append([]string{"-n", "-r", r.capture}, args...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(output)
	}
	// The port is also that of a protocol that tshark knows, which the demo does not speak.
	if faults := tshark("-d", "udp.port==5000,data", "-o", "ip.check_checksum:TRUE", "-o", "tcp.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE",
		"-Y", "_ws.malformed || _ws.expert.severity >= warning || tcp.analysis.flags || frame.time_delta < 0"); faults != "" {
		t.Errorf("tshark reports errors in\n%.2000s", faults)
	}
	if first := tshark("-c", "1", "-T", "fields", "-e", "frame.time_epoch", "-e", "ip.src"); first != "1577836800.010000000\t127.0.1.2\n" {
		t.Errorf("the first packet is %q", first)
	}
	var sent []byte
	for line := range strings.Lines(r.expectOutput(t, 0, "", "print", r.recording, "--format", "jsonl", "--from", "127.0.1.2", "--to", "group B")) {
		var l struct{ Socket struct{ Type, Hex string } }
		if err := json.Unmarshal([]byte(line), &l); err == nil && l.Socket.Type == "data" {
			sent = append(sent, l.Socket.Hex...)
		}
	}
	followed := strings.Join(regexp.MustCompile(`(?m)^[0-9a-f]+$`).FindAllString(tshark("-q", "-z", "follow,tcp,raw,0"), -1), "")
	if len(sent) == 0 || followed != string(sent) {
		t.Errorf("tshark follows %d hex digits, and the tracker sent %d", len(followed), len(sent))
	}
	stored, _ := os.ReadFile(r.capture)
	if r.expectOutput(t, 0, "", "print", r.recording, "--format", "pcap") != string(stored) {
		t.Error("the recording gives another capture than the run did")
	}
}
