package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
)

// Debugger runs one piece of equipment under gdb, while the federation waits for it.
//
// gdb stays in this process's group, and so shares its terminal and job control.
type Debugger struct {
	Program string
	// Stdin supplies gdb's commands.
	Stdin io.Reader

	cmd     *exec.Cmd
	active  atomic.Bool
	exited  chan struct{}
	waitErr error
}

// Active reports whether gdb is running, and Ctrl-C therefore meant for it.
func (d *Debugger) Active() bool { return d.active.Load() }

func (d *Debugger) isDebugging(name string) bool { return d != nil && d.Program == name }

// validate checks that the program runs on this host and that gdb is installed, before any process starts.
func (d *Debugger) validate(file *federationfile.File) error {
	var names []string
	for _, p := range file.Equipment {
		if file.RunsLocally(p) {
			names = append(names, p.Name)
		}
	}
	if !slices.Contains(names, d.Program) {
		return fmt.Errorf("cannot debug %q: the equipment that runs here is %q", d.Program, names)
	}
	if _, err := exec.LookPath("gdb"); err != nil {
		return errors.New("gdb is not on the PATH: install it")
	}
	return nil
}

// start gives the program's environment to a wrapper, since gdb itself must not load the library.
func (d *Debugger) start(program *exec.Cmd, stdout, stderr io.Writer) (processHandle, error) {
	if program.Err != nil {
		return nil, program.Err
	}
	d.cmd = exec.Command("gdb", append([]string{
		"-quiet", "-return-child-result", "-ex", "unset environment LINES", "-ex", "unset environment COLUMNS",
		"-ex", "handle SIGSYS nostop noprint pass", // how the library catches system calls
		"-ex", "set startup-with-shell on", "-ex", "set exec-wrapper " + buildExecWrapper(program), "--args", program.Path,
	}, program.Args[1:]...)...)
	d.cmd.Dir, d.cmd.ExtraFiles = program.Dir, program.ExtraFiles
	d.cmd.Env = append(d.cmd.Environ(), "SHELL=/bin/sh") // the wrapper is quoted for this shell
	d.cmd.Stdin, d.cmd.Stdout, d.cmd.Stderr, d.cmd.WaitDelay = d.Stdin, stdout, stderr, killTimeout
	if err := d.cmd.Start(); err != nil {
		return nil, err
	}
	d.active.Store(true)
	d.exited = make(chan struct{})
	go d.reap()
	return gdbProcess{d}, nil
}

// buildExecWrapper returns a shell command that makes the program's changes to this process's environment.
func buildExecWrapper(program *exec.Cmd) string {
	arguments, inherited := []string{"env", "-u", "SHELL"}, os.Environ()
	for _, setting := range program.Environ() {
		if !slices.Contains(inherited, setting) || strings.HasPrefix(setting, "SHELL=") {
			arguments = append(arguments, "'"+strings.ReplaceAll(setting, "'", `'\''`)+"'")
		}
	}
	return strings.Join(arguments, " ")
}

func (d *Debugger) reap() {
	if err := d.cmd.Wait(); err != nil {
		d.waitErr = fmt.Errorf("gdb ended, and it had failed or not finished (%w)", err)
	}
	d.active.Store(false)
	close(d.exited)
}

// gdbProcess is the processHandle of a program under the debugger. The program counts as running until the user quits gdb.
type gdbProcess struct{ *Debugger }

func (g gdbProcess) Exited() <-chan struct{} { return g.exited }
func (g gdbProcess) Terminate()              { _ = g.cmd.Process.Signal(syscall.SIGTERM) }
func (g gdbProcess) Kill()                   { _ = g.cmd.Process.Kill() }
func (g gdbProcess) Flush()                  { <-g.exited }

func (g gdbProcess) Wait() error {
	<-g.exited
	return g.waitErr
}
