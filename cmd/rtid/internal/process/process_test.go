//go:build unix

package process

import (
	"io"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func discardOutput(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

func TestSlowReaderLosesNoOutput(t *testing.T) {
	exited := make(chan struct{})
	var output []byte
	p, err := Start(exec.Command("sh", "-c", "echo last words; exit 3"), func(r io.Reader) {
		<-exited
		time.Sleep(lingerTimeout + 50*time.Millisecond)
		output, _ = io.ReadAll(r)
	}, discardOutput)
	if err != nil {
		t.Fatal(err)
	}
	err = p.Wait()
	close(exited)
	p.Flush()
	if err == nil || err.Error() != "exit status 3" || string(output) != "last words\n" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestEscapedDescendantDoesNotBlockFlush(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	var output []byte
	cmd := exec.Command("sh", "-c", `read _; setsid prlimit --locks=1 sh -c 'echo $$; : >escaped; exec sleep 600' & until [ -e escaped ]; do sleep 0.01; done`)
	started, _ := cmd.StdinPipe()
	cmd.Dir = t.TempDir()
	p, err := Start(cmd, func(r io.Reader) { output, _ = io.ReadAll(r) }, discardOutput)
	if err != nil {
		t.Fatal(err)
	}
	_ = started.Close()
	p.Flush()
	pid, err := strconv.Atoi(strings.TrimSpace(string(output)))
	if err != nil || syscall.Kill(pid, syscall.SIGKILL) != nil {
		t.Errorf("got %q, expected the id of a live process", output)
	}
}
