// Package shmadapter runs equipment programs in a federation's time.
//
// The [Library] is preloaded into the programs, or they link with it. They keep their
// socket calls, which reach an [Adapter] through shared memory and travel on as BaseMsg
// interactions. Each group of programs has one adapter, an ordinary federate:
//
//	adapter, err := shmadapter.New(network, "A", library)
//	defer adapter.Close()
//	f, err := federate.Join(ctx, "yard", "A", append(adapter.JoinOptions(), federate.WithRTI(addr))...)
//	defer f.Resign(ctx)
//	err = adapter.Prepare("radar", cmd) // for each program of the group
//	err = cmd.Start()
//	go func() { adapter.Exited("radar", cmd.Wait()) }()
//	err = adapter.Run(ctx, f)
package shmadapter

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/rtid/rtid/federate"
)

// Adapter links the programs of one group to a federation. It runs once.
type Adapter struct {
	// Excused, if set before Run, is called when a program exceeds Network.Timeout. While it returns true, for
	// example because the program's output is blocked, the adapter keeps waiting.
	Excused func() bool

	network   Network
	library   Library
	programs  []*program
	router    *router
	replayLog iter.Seq2[Sent, error] // the messages to replay
	now       atomic.Int64

	// failed is canceled with the first failure of a program as its cause.
	failed context.Context
	fail   context.CancelCauseFunc
}

// Stats counts what an adapter has done so far.
type Stats struct {
	// Now is the simulated time that the adapter has reached.
	Now time.Duration
	// Sent counts the interactions that the adapter sent.
	Sent uint64
	// Dropped counts datagrams that found a socket's receive buffer full.
	Dropped uint64
	// Unreachable counts datagrams for a port of the group with no bound socket.
	Unreachable uint64
	// Rejected counts received interactions that were invalid and ignored.
	Rejected uint64
	// Lost counts messages that a link lost permanently.
	Lost uint64
}

// ProgramError is the failure of one program, which fails the run.
type ProgramError struct {
	Program string
	// Time is the simulated time of the failure, and Step the program's step then, from 0.
	Time time.Duration
	Step int64
	Err  error
}

func (e *ProgramError) Error() string {
	return fmt.Sprintf("program %q, step %d (at %v): %v", e.Program, e.Step, e.Time, e.Err)
}

func (e *ProgramError) Unwrap() error { return e.Err }

// New returns the adapter of one of the network's groups. Close it after use.
func New(network Network, group string, library Library) (*Adapter, error) {
	if err := network.Validate(); err != nil {
		return nil, err
	}
	a := &Adapter{network: network.withDefaults(), library: library}
	a.router = newRouter(a.network, group)
	a.failed, a.fail = context.WithCancelCause(context.Background())
	if err := a.addPrograms(group); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// JoinOptions returns what the adapter's federate must join with: lookahead and
// echo. The caller adds the RTI's address and a module that has the group's class.
func (a *Adapter) JoinOptions() []federate.Option {
	return []federate.Option{federate.WithLookahead(federate.Time(a.network.Latency)), federate.WithEcho()}
}

// Prepare makes cmd the named program, by adding to its Env and ExtraFiles: set
// those, and Dir, first. The command may be a wrapper such as a shell. Once
// started, the program is held before its main function until the run begins.
// It is killed when the adapter is closed or the adapter's process dies.
func (a *Adapter) Prepare(name string, cmd *exec.Cmd) error {
	p := a.findProgram(name)
	if p == nil || p.link.closed {
		return fmt.Errorf("the adapter is closed, or has no program called %q", name)
	}
	if err := checkCommand(cmd); err != nil {
		return err
	}
	p.link.prepareCommand(cmd, a.library, !p.Handshake)
	return nil
}

// Exited tells the adapter that the named program has ended. Call it once for
// each program, with the result of its command's Wait (or a failed Start): nil
// means that it finished, and anything else fails the run. It may be called from
// any goroutine and at any time, even after Close.
func (a *Adapter) Exited(name string, result error) {
	if p := a.findProgram(name); p != nil {
		if err := p.link.handleExit(result); err != nil {
			a.fail(a.newProgramError(p, err))
		}
	}
}

// Run subscribes, passes the federate's start barrier and runs the programs up to Network.Until. Run then notifies
// the programs that the run is over, and returns nil when all have exited or had Network.Timeout to do so. Run
// does not resign f. A program's failure ends Run immediately with a *ProgramError. In either case, Close kills
// the remaining programs.
func (a *Adapter) Run(ctx context.Context, f *federate.Federate) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.failed, func() { cancel(context.Cause(a.failed)) })()
	err := a.run(ctx, f)
	if failure := context.Cause(a.failed); failure != nil {
		return failure
	}
	return err
}

// Stats may be called from any goroutine, at any time.
func (a *Adapter) Stats() Stats {
	c := &a.router.counts
	return Stats{
		Now: time.Duration(a.now.Load()), Sent: c.sent.Load(), Dropped: c.dropped.Load(),
		Unreachable: c.unreachable.Load(), Rejected: c.rejected.Load(), Lost: c.lost.Load(),
	}
}

// Close kills the programs that still run, and frees the shared memory. Call it
// when Run has returned, or was never called. Further calls do nothing.
func (a *Adapter) Close() error {
	var err error
	for _, p := range a.programs {
		err = errors.Join(err, p.link.close())
	}
	return err
}

func (a *Adapter) addPrograms(group string) error {
	for _, spec := range a.network.Programs {
		if spec.Group != group {
			continue
		}
		p, err := newProgram(spec, a.router, a.library)
		if err != nil {
			return fmt.Errorf("program %q: %w", spec.Name, err)
		}
		a.programs = append(a.programs, p)
	}
	if len(a.programs) == 0 {
		return fmt.Errorf("the network has no group called %q", group)
	}
	return nil
}

func (a *Adapter) findProgram(name string) *program {
	for _, p := range a.programs {
		if p.Name == name {
			return p
		}
	}
	return nil
}

func (a *Adapter) newProgramError(p *program, err error) error {
	now := time.Duration(a.now.Load())
	return &ProgramError{Program: p.Name, Time: now, Step: int64(now / p.Period), Err: err}
}
