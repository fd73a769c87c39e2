package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// daemonScript starts a daemon after reading a line. The daemon keeps only descriptor 3, on which it reports that it is ready.
const daemonScript = `read _; setsid sh -c 'exec env -i sh -c "echo >&3; exec sleep 600" &' </dev/null >/dev/null 2>&1 & read _`

// attachLivenessPipe gives cmd a pipe that reaches EOF when cmd and all its descendants have exited.
func attachLivenessPipe(t *testing.T, cmd *exec.Cmd) (readEnd, writeEnd *os.File) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = readEnd.Close() })
	cmd.ExtraFiles = []*os.File{writeEnd}
	_ = readEnd.SetReadDeadline(time.Now().Add(time.Minute))
	return readEnd, writeEnd
}

func startDaemon(t *testing.T) (f *processTree, cmd *exec.Cmd, readEnd *os.File) {
	cmd = exec.Command("sh", "-c", daemonScript)
	readEnd, writeEnd := attachLivenessPipe(t, cmd)
	defer writeEnd.Close()
	input, _ := cmd.StdinPipe()
	f, err := startProcessTree(cmd, writeEnd)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = fmt.Fprintln(input)
	if _, err := fmt.Fscanln(readEnd); err != nil {
		t.Fatal(err)
	}
	return f, cmd, readEnd
}

func TestDaemonIsKilledOnlyWithOwnProcessTree(t *testing.T) {
	other, otherCmd, _ := startDaemon(t)
	defer other.release()
	for name, end := range map[string]func(*processTree){
		"at a release": (*processTree).release,
		"when this process dies": func(f *processTree) {
			_ = f.watchdogStdin.Close()
			_ = f.watchdog.Wait()
		},
	} {
		f, cmd, readEnd := startDaemon(t)
		end(f)
		if _, err := io.Copy(io.Discard, readEnd); err != nil {
			t.Errorf("%s, the daemon is still running: %v", name, err)
		}
		_ = cmd.Wait()
	}
	other.terminate()
	if err := otherCmd.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("another process tree ended with %v", err)
	}
}

func TestDaemonForkedBeforeTaggingIsTagged(t *testing.T) {
	m, cmd := newTreeTag(), exec.Command("sh", "-c", `setsid sh -c 'echo $$ >&3; read _ <&4' &`)
	readEnd, writeEnd := attachLivenessPipe(t, cmd)
	input, inputWriter, _ := os.Pipe()
	defer inputWriter.Close()
	defer input.Close()
	cmd.Env, cmd.ExtraFiles = append(cmd.Environ(), m.formatEnvEntry()), append(cmd.ExtraFiles, input)
	err := cmd.Start()
	if _ = writeEnd.Close(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Wait() }()
	var daemon int
	if _, err := fmt.Fscanln(readEnd, &daemon); err != nil || daemon < cmd.Process.Pid || daemon > cmd.Process.Pid+maxEarlyForks {
		t.Skipf("the process ids %d and %d are too far apart: %v", cmd.Process.Pid, daemon, err)
	}
	m.applyToProcess(cmd.Process.Pid)
	m.killTagged()
	if _, err := io.Copy(io.Discard, readEnd); err != nil {
		t.Errorf("the daemon is still running: %v", err)
	}
}
