// Package process runs processes so that neither they nor their descendants outlive this one.
package process

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

// Process is a started command and its descendants.
type Process struct {
	exited        chan struct{}
	waitErr       error
	outputReaders sync.WaitGroup

	mu          sync.Mutex   // prevents signalling PIDs that may have been reused
	processTree *processTree // nil once the process has exited
}

// Start runs cmd, and calls the two functions with its standard output and error.
func Start(cmd *exec.Cmd, stdout, stderr func(io.Reader)) (*Process, error) {
	p := &Process{exited: make(chan struct{})}
	if err := p.startWithPipes(cmd, stdout, stderr); err != nil {
		close(p.exited)
		return nil, err
	}
	go p.reap(cmd)
	return p, nil
}

func (p *Process) startWithPipes(cmd *exec.Cmd, stdout, stderr func(io.Reader)) error {
	stdoutPipe, err := p.openPipe(stdout)
	if err != nil {
		return err
	}
	defer stdoutPipe.Close()
	stderrPipe, err := p.openPipe(stderr)
	if err != nil {
		return err
	}
	defer stderrPipe.Close()
	cmd.Stdout = stdoutPipe
	p.processTree, err = startProcessTree(cmd, stderrPipe)
	return err
}

func (p *Process) reap(cmd *exec.Cmd) {
	p.waitErr = cmd.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.processTree.release()
	p.processTree = nil
	close(p.exited)
}

// Exited is closed when the process has ended and its descendants are killed.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait returns the result of the command's Wait.
func (p *Process) Wait() error {
	<-p.exited
	return p.waitErr
}

// Terminate sends SIGTERM to the process and its descendants.
func (p *Process) Terminate() { p.signalTree((*processTree).terminate) }

// Kill sends SIGKILL to the process and its descendants.
func (p *Process) Kill() { p.signalTree((*processTree).kill) }

// Flush waits until the process has exited and all its output has been consumed.
func (p *Process) Flush() { p.outputReaders.Wait() }

func (p *Process) signalTree(send func(*processTree)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.processTree != nil {
		send(p.processTree)
	}
}

// A descendant that escaped the process tree may hold a pipe open. These constants bound the reads after the process exits.
const (
	lingerTimeout  = 200 * time.Millisecond
	maxLingerBytes = 1 << 20
)

func (p *Process) openPipe(consume func(io.Reader)) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output := &outputPipe{file: r}
	p.outputReaders.Go(func() {
		defer r.Close()
		consume(output)
	})
	p.outputReaders.Go(func() {
		<-p.exited
		output.lingering.Store(true)
		output.resetReadDeadline()
	})
	return w, nil
}

type outputPipe struct {
	file               *os.File
	lingering          atomic.Bool
	bytesReadAfterExit int
}

// Read resets the deadline on each call, so that a slow consumer loses no output.
func (p *outputPipe) Read(buffer []byte) (int, error) {
	if !p.lingering.Load() {
		return p.file.Read(buffer)
	}
	if p.bytesReadAfterExit > maxLingerBytes {
		return 0, io.EOF
	}
	p.resetReadDeadline()
	n, err := p.file.Read(buffer)
	p.bytesReadAfterExit += n
	return n, err
}

func (p *outputPipe) resetReadDeadline() { _ = p.file.SetReadDeadline(time.Now().Add(lingerTimeout)) }
