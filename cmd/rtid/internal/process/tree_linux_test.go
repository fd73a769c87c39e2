package process

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestWatchdogWithoutPIDKillsTreeOutsideProcessGroup(t *testing.T) {
	output, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	f, err := startWatchdog(stderr)
	if err != nil {
		t.Fatal(err)
	}
	defer f.release()
	cmd := exec.Command("timeout", "600", "sh", "-c", "sleep 600 & echo started >&2; wait")
	if err := f.startInGroup(cmd, stderr); err != nil {
		t.Fatal(err)
	}
	_ = stderr.Close()
	_ = output.SetReadDeadline(time.Now().Add(time.Minute))
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "started\n" {
		t.Fatalf("got %q, %v", line, err)
	}

	_ = f.watchdogStdin.Close()
	if _, err := io.Copy(io.Discard, output); err != nil {
		t.Fatalf("a process still holds the pipe: %v", err)
	}
	if err := cmd.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("got %v", err)
	}
}
