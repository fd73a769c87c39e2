package compatibility

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/test/doctest"
	. "github.com/rtid/rtid/test/testutil"
)

const releaseCommit, repositoryRoot = "a2c2157", "../.."

// fixture holds the paths of the release's source and of both binaries.
type fixture struct{ releaseSource, release, current string }

func TestRelease(t *testing.T) {
	SkipUnlessSystemTests(t, "builds the first release")
	if exec.Command("git", "cat-file", "-e", releaseCommit).Run() != nil {
		t.Skipf("the checkout's history does not have commit %s", releaseCommit)
	}
	directory := t.TempDir()
	f := fixture{t.TempDir(), filepath.Join(directory, "release"), filepath.Join(directory, "current")}
	archive := filepath.Join(directory, "release.tar")
	runCommand(t, repositoryRoot, "git", "archive", "--output", archive, releaseCommit)
	runCommand(t, f.releaseSource, "tar", "xf", archive)
	runCommand(t, f.releaseSource, "go", "build", "-trimpath", "-o", f.release, "./cmd/rtid")
	runCommand(t, repositoryRoot, "go", "build", "-o", f.current, "./cmd/rtid")
	t.Run("save", f.testSave)
	t.Run("recording", f.testRecording)
	t.Run("mapping", f.testMapping)
	t.Run("credentials", f.testCredentials)
	t.Run("manual", f.testManualPrograms)
}

// runCommand returns the command's standard output.
func runCommand(t *testing.T, directory, program string, arguments ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, arguments...)
	cmd.Dir, cmd.Stderr = directory, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return string(output)
}

// startDaemon returns the option with which a federate reaches it.
func startDaemon(t *testing.T, binary string, flags ...string) federate.Option {
	readyPath := filepath.Join(t.TempDir(), "ready")
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--ready-file", readyPath}, flags...)...)
	OK(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var addresses struct{ GRPC string }
	WaitFor(t, "the daemon's ready file", func() bool {
		content, err := os.ReadFile(readyPath)
		return err == nil && json.Unmarshal(content, &addresses) == nil
	})
	return federate.WithRTI(addresses.GRPC)
}

func joinFederation(ctx context.Context, t *testing.T, options ...federate.Option) *federate.Federate {
	f := Must(federate.Join(ctx, "test", "federate", options...))
	t.Cleanup(f.Close)
	f.OnSaves(federate.Saves{Save: func(string) error { return nil }, Restore: func(string, string) error { return nil }})
	return f
}

func (f fixture) testSave(t *testing.T) {
	ctx, saves := NewTestContext(t), t.TempDir()
	var received []string
	join := func(binary string) *federate.Federate {
		member := joinFederation(ctx, t, startDaemon(t, binary, "--saves", saves), federate.WithLookahead(1), federate.WithEcho())
		OK(member.SubscribeMsg(ctx, federate.Outer, func(m *federate.BaseMsg) { received = append(received, string(m.MsgContent)) }))
		return member
	}
	saver := join(f.release)
	Must(saver.Advance(ctx, 7))
	OK(saver.SendMsg(ctx, federate.Outer, &federate.BaseMsg{EventTime: 9, MsgContent: []byte("queued")}))
	OK(saver.Save(ctx, "label"))

	restorer := join(f.current)
	OK(restorer.Restore(ctx, "label"))
	restoredTime := restorer.Now()
	_, err := restorer.Advance(ctx, 9)
	if err := errors.Join(err, restorer.Resign(ctx)); err != nil || restoredTime != 7 || !slices.Equal(received, []string{"queued"}) {
		t.Errorf("restored to time %v with the messages %q, expected time 7 and one message: %v", restoredTime, received, err)
	}
}

func (f fixture) testRecording(t *testing.T) {
	directory := t.TempDir()
	runCommand(t, directory, f.release, "bench", "exchange", "--duration", "20ms", "--record", "run.rec")
	expected := runCommand(t, directory, f.release, "print", "run.rec")
	if actual := runCommand(t, directory, f.current, "print", "run.rec"); actual != expected || !strings.Contains(actual, "federate-1") {
		t.Errorf("the recording prints as %.500q, expected %.500q", actual, expected)
	}
}

func (f fixture) testMapping(t *testing.T) {
	directory := t.TempDir()
	getDigest := func(binary string, flags ...string) string {
		var result struct{ Runs []struct{ Digest string } }
		arguments := append(strings.Fields("sim phold --json --cluster 16 --remote 0.01 --workers 2 --until 20"), flags...)
		OK(json.Unmarshal([]byte(runCommand(t, directory, binary, arguments...)), &result))
		return result.Runs[0].Digest
	}
	expected := getDigest(f.release, "--map", "auto", "--save-map", "phold.map")
	if actual := getDigest(f.current, "--map", "phold.map"); actual != expected || actual == "" {
		t.Errorf("the digest is %q, expected %q", actual, expected)
	}
}

func (f fixture) testCredentials(t *testing.T) {
	ctx, keys := NewTestContext(t), filepath.Join(t.TempDir(), "keys")
	runCommand(t, "", f.release, "credentials", keys)
	daemon := startDaemon(t, f.current, "--credentials", keys)
	OK(joinFederation(ctx, t, daemon, federate.WithCredentials(keys), federate.WithoutRings()).Resign(ctx))
}

func (f fixture) testManualPrograms(t *testing.T) {
	programCount := 0
	for _, page := range doctest.Read(t, f.releaseSource) {
		for _, block := range page.Blocks {
			if block.Language == "go" && block.Has("file") {
				programCount++
				path := filepath.Join(t.TempDir(), "main.go")
				OK(os.WriteFile(path, []byte(block.Text), 0o600))
				runCommand(t, repositoryRoot, "go", "build", "-o", os.DevNull, path)
			}
		}
	}
	if programCount == 0 {
		t.Error("the release's manual has no Go program")
	}
}
