//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rtid/rtid/cmd/rtid/internal/demo"
	"github.com/rtid/rtid/test/equipmenttest"
)

var demoCatchPattern = regexp.MustCompile(`target +\| caught at .*`)

func (b rtidBinary) testDemo(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	result, output := b.runForResult(t, "demo")
	// In each of 80,000 steps there is an echo and a plot, and more in every tenth.
	if result.SimSeconds != 800 || result.Messages < 160_000 || result.Dropped+result.Unreachable != 0 || len(demoCatchPattern.FindAllString(output, -1)) < 5 {
		t.Errorf("got %+v\n%s", result, output)
	}
	if leftovers, err := os.ReadDir(temporary); err != nil || len(leftovers) > 0 {
		t.Errorf("left behind: %v, %v", leftovers, err)
	}
}

func editDemo(t *testing.T, path, before, after string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil || !strings.Contains(string(content), before) {
		t.Fatalf("%s does not have %q: %v", path, before, err)
	}
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(content), before, after)), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (b rtidBinary) testEditedDemo(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	dir := filepath.Join(t.TempDir(), "my demo")
	if err := demo.Write(dir); err != nil {
		t.Fatal(err)
	}
	file, source := filepath.Join(dir, demo.FileName), filepath.Join(dir, demo.TargetSource)
	editDemo(t, file, "until: 800s", "until: 120s")
	first, output := b.runForResult(t, "demo", dir)
	catch := demoCatchPattern.FindString(output)
	if first.SimSeconds != 120 || catch == "" || strings.Contains(output, "built-in target") {
		t.Fatalf("got %+v\n%s", first, output)
	}
	if paced, _ := b.runForResult(t, "demo", dir, "--pace", "1000"); paced.Digest != first.Digest || paced.Pacing.Deadlines != 120 {
		t.Errorf("with --pace, got %+v, %v; expected %+v", paced, paced.Pacing, first)
	}
	expectDigestMatch := func(change string, same bool, args ...string) string {
		t.Helper()
		result, output := b.runForResult(t, args...)
		if (result.Digest == first.Digest) != same || (demoCatchPattern.FindString(output) == catch) != same {
			t.Errorf("%s: got %+v\n%s\nafter %+v\n%s", change, result, output, first, catch)
		}
		return output
	}
	expectDigestMatch("on gRPC", true, "run", file, "--via", "grpc")

	editDemo(t, source, "The target", "My target")
	editDemo(t, file, "\nlatency: 10ms", "\nlatency: 200ms")
	if output := expectDigestMatch("another latency", false, "demo", dir); !strings.Contains(output, "built-in target") {
		t.Errorf("no notice reports that the edited federate does not run:\n%s", output)
	}
	editDemo(t, file, "\nlatency: 200ms", "\nlatency: 10ms")

	if output, err := exec.Command("go", "build", "-o", filepath.Join(dir, "target/target"), source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	editDemo(t, file, "[rtid, demo-target]", "[target/target]")
	expectDigestMatch("the template, built", true, "run", file)

	editDemo(t, filepath.Join(dir, "post.c"), "CLOSING_SPEED 12.0", "CLOSING_SPEED 20.0")
	expectDigestMatch("edited C", false, "demo", dir)
}

func (b rtidBinary) testKilledDemo(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	dir := t.TempDir()
	if err := demo.Write(dir); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, demo.FileName)
	editDemo(t, file, "until: 800s", "until: 100h")
	editDemo(t, file, "command: [", `command: [sh, -c, 'echo $$; exec "$0" "$@"', `)
	editDemo(t, file, "rtid, demo-target", strconv.Quote(string(b))+", demo-target")
	editDemo(t, filepath.Join(dir, "post.c"), `printf("the tracker`, `printf("%d\n", getpid()); printf("the tracker`)
	cmd := b.newCommand("demo", dir)
	pids := startAndReadPids(t, cmd, 6) // the last PID is printed once the run has started
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	awaitExits(t, pids)
}
