package launcher

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/process"
	"github.com/rtid/rtid/federate"
)

const (
	// drainTimeout lets a federate that is about to be terminated handle its last messages.
	drainTimeout = 250 * time.Millisecond
	// killTimeout is how long a process has between SIGTERM and SIGKILL when a run
	// is cut short. A failure must be reported within a second.
	killTimeout = 300 * time.Millisecond
)

// processHandle is a started program, as [process.Process] describes it.
type processHandle interface {
	Exited() <-chan struct{}
	Wait() error
	Terminate()
	Kill()
	Flush()
}

type program struct {
	processHandle
	name                 string
	isFederate           bool
	terminatedByLauncher atomic.Bool // if set, the exit status is ignored
}

func (r *run) startProgram(ctx context.Context, spec federationfile.Process, prepare func(*exec.Cmd) error) (*program, error) {
	cmd, err := buildCommand(spec)
	if err == nil {
		err = errors.Join(ctx.Err(), prepare(cmd))
	}
	p := &program{name: spec.Name}
	if err == nil {
		p.processHandle, err = r.startCommand(spec.Name, cmd)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: cannot start %q: %w", spec.Location, spec.Name, explainStartError(spec, err))
	}
	r.processes = append(r.processes, p)
	return p, nil
}

func (r *run) startCommand(name string, cmd *exec.Cmd) (processHandle, error) {
	if r.Debugger.isDebugging(name) {
		r.console.printNotice("%q is under gdb, and the federation waits for it: type `run`, and `quit` when it has exited", name)
		return r.Debugger.start(cmd, r.Stdout, r.Stderr)
	}
	return process.Start(cmd, r.console.newOutputRelay(name, r.Stdout), r.console.newOutputRelay(name, r.Stderr))
}

// buildCommand resolves the program name "rtid" to this executable, which need not be on the PATH.
func buildCommand(spec federationfile.Process) (cmd *exec.Cmd, err error) {
	program := spec.Command[0]
	if program == "rtid" {
		program, err = os.Executable()
	}
	cmd = exec.Command(program, spec.Command[1:]...)
	cmd.Dir = spec.Dir
	cmd.Env = append(cmd.Environ(), spec.Env...)
	return cmd, err
}

func explainStartError(spec federationfile.Process, err error) error {
	program := spec.Command[0]
	if missing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist); missing && len(spec.Command) == 1 && strings.Contains(program, " ") {
		return fmt.Errorf("there is no program %q: put commas between the words of a command, as in [sleep, 1]", program)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%q is not on the PATH; for a program in its own folder, write %q", program, "./"+program)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == program {
		return fmt.Errorf("%q in %q: %w", program, spec.Dir, failure.Err)
	}
	return err
}

func (p *program) terminateIfRunning() {
	if p.isRunning() {
		p.terminatedByLauncher.Store(true)
		p.Terminate()
	}
}

func (p *program) isRunning() bool {
	select {
	case <-p.Exited():
		return false
	default:
		return true
	}
}

// awaitExits returns the processes that are still running after timeout. A negative timeout means no limit.
func awaitExits(ctx context.Context, processes []*program, timeout time.Duration) []*program {
	if timeout >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	for _, p := range processes {
		select {
		case <-p.Exited():
		case <-ctx.Done():
		}
	}
	return slices.DeleteFunc(slices.Clone(processes), func(p *program) bool { return !p.isRunning() })
}

// endFederates runs once `until` is reached, and terminates the federates that are waiting for further events. The others
// may be writing their results, and keep running until the timeout, which starts when the event kernels have finished.
func (r *run) endFederates(ctx context.Context) error {
	federates := slices.DeleteFunc(slices.Clone(r.processes), func(p *program) bool { return !p.isFederate })
	federates = awaitExits(ctx, federates, drainTimeout)
	status, err := r.getStatus(ctx)
	if err != nil {
		return err
	}
	for _, p := range federates {
		if slices.ContainsFunc(status.Members, func(m federate.MemberStatus) bool { return m.Name == p.name && isWaitingForEvents(m) }) {
			p.terminateIfRunning()
		}
	}
	if err := r.awaitKernels(ctx, federates); err != nil {
		return err
	}
	federates = awaitExits(ctx, federates, r.file.Network.Timeout)
	for len(federates) > 0 && ctx.Err() == nil && r.console.isOutputBlocked() {
		federates = awaitExits(ctx, federates, slowPollInterval)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, p := range federates {
		r.console.printNotice("ending %q, which has not exited within the timeout of %v", p.name, r.file.Network.Timeout)
	}
	stopPrograms(federates)
	return r.pollUntil(ctx, slowPollInterval, func() (bool, error) { return r.activeCount.Load() == 0, nil })
}

func isWaitingForEvents(m federate.MemberStatus) bool {
	return (m.Advancing || !isTimeManaged(m)) && !isRunningModel(m)
}

// isRunningModel reports whether m is an event kernel that is not waiting for a grant. A kernel without a
// gateway does not constrain the other federates, so they can reach `until` long before the kernel does.
func isRunningModel(m federate.MemberStatus) bool {
	return m.Speculative && (!m.Advancing || !m.Constrained)
}

// awaitKernels returns when none of the processes is running a model.
func (r *run) awaitKernels(ctx context.Context, processes []*program) error {
	backoff := newNoticeBackoff(r.StallNoticeDelay)
	return r.pollUntil(ctx, slowPollInterval, func() (bool, error) {
		status, err := r.getStatus(ctx)
		index := slices.IndexFunc(status.Members, func(m federate.MemberStatus) bool {
			return isRunningModel(m) && slices.ContainsFunc(processes, func(p *program) bool { return p.name == m.Name && p.isRunning() })
		})
		if elapsed, due := backoff.pollDue(); due && index >= 0 {
			r.console.printNotice("%q is still running its model, %v after the run reached `until`", status.Members[index].Name, elapsed)
		}
		return index < 0, err
	})
}

func stopPrograms(processes []*program) {
	for _, p := range processes {
		p.terminateIfRunning()
	}
	awaitExits(context.Background(), processes, killTimeout)
	for _, p := range processes {
		p.Kill()
	}
}

func (r *run) stopProcesses() {
	stopPrograms(r.processes)
	for _, p := range r.processes {
		p.Flush()
	}
}
