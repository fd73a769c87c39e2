//go:build unix

package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScriptPrefix begins the watchdog's script. The watchdog leads a process group, and kills the
// process tree when its standard input closes, which happens however this process exits. The watchdog first
// reads the PID of the supervised process, which may create its own process group, as timeout(1) does.
// If this process exits before writing the PID, the watchdog searches for
// the processes whose standard error is the watchdog's descriptor 3.
const watchdogScriptPrefix = `trap '' HUP INT TERM
read ids || for p in /proc/[0-9]*; do [ $p/fd/2 -ef /dev/fd/3 ] && ids="$ids ${p#/proc/}"; done
read _
for id in $ids; do kill -s KILL -- $id -$id; done
`

// processTree is a process group led by a watchdog, and the descendants that have left the group.
type processTree struct {
	watchdog      *exec.Cmd
	watchdogStdin io.WriteCloser
	pid           int
	treeTag       treeTag
}

// startProcessTree runs cmd with the pipe stderr as its standard error. No other process tree may share that pipe.
func startProcessTree(cmd *exec.Cmd, stderr *os.File) (*processTree, error) {
	t, err := startWatchdog(stderr)
	if err != nil {
		return nil, fmt.Errorf("starting its guard: %w", err)
	}
	if err := t.startInGroup(cmd, stderr); err != nil {
		t.release()
		return nil, err
	}
	_, _ = fmt.Fprintln(t.watchdogStdin, t.pid) // fails only if the process has already killed its group
	return t, nil
}

func startWatchdog(stderr *os.File) (t *processTree, err error) {
	t = &processTree{treeTag: newTreeTag()}
	t.watchdog = newShellCommand(watchdogScriptPrefix + t.treeTag.buildKillScript() + "kill -s KILL 0")
	t.watchdog.ExtraFiles = []*os.File{stderr}
	if t.watchdogStdin, err = t.watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err = t.watchdog.Start(); err == nil {
		clearTreeTag(t.watchdog.Process.Pid)
	}
	return t, err
}

func newShellCommand(script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", script, "rtid-guard")
	cmd.Env, cmd.SysProcAttr = []string{"LC_ALL=C"}, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (t *processTree) startInGroup(cmd *exec.Cmd, stderr *os.File) error {
	cmd.Stderr, cmd.SysProcAttr = stderr, &syscall.SysProcAttr{Setpgid: true, Pgid: t.watchdog.Process.Pid}
	if err := t.treeTag.startTagged(cmd); err != nil {
		return err
	}
	t.pid = cmd.Process.Pid
	return nil
}

func (t *processTree) terminate() { t.sendSignal(syscall.SIGTERM) }
func (t *processTree) kill()      { t.sendSignal(syscall.SIGKILL) }

// sendSignal ignores errors, which only mean that a process group is empty.
func (t *processTree) sendSignal(s syscall.Signal) {
	if t.pid != 0 {
		_ = syscall.Kill(-t.pid, s)
	}
	_ = syscall.Kill(-t.watchdog.Process.Pid, s)
}

func (t *processTree) release() {
	t.treeTag.killTagged()
	t.kill()
	_ = t.watchdog.Wait()
}
