package shmadapter

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"
)

// describeStall describes the state of a program that has run for too long without waiting.
func (p *program) describeStall() string {
	thread := describeThread(p.link.table.runningThread.Load())
	switch phase := p.link.table.phase.Load(); {
	case !p.Handshake:
		return "and " + thread
	case phase == phaseInStep:
		return "and has not called ExitOnStep; " + thread
	case phase == phaseAfterStep:
		return "and has not called WaitingForEnterOnStep since ExitOnStep; " + thread
	}
	return "before its first WaitingForEnterOnStep; " + thread
}

// describeThread names the thread that holds the run token, and gives its state from /proc.
func describeThread(id uint32) string {
	readProcFile := func(file string) string {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/%s", id, file))
		return string(bytes.Map(toPrintable, bytes.TrimSpace(text)))
	}
	thread := fmt.Sprintf("its thread %d, %q,", id, readProcFile("comm"))
	switch call, _, _ := strings.Cut(readProcFile("syscall"), " "); call {
	case "":
		return thread + " has the turn"
	case "running":
		return thread + " is computing, or spinning on memory that no other thread can change until it waits"
	case "-1":
		return thread + " is stopped, or waits for memory"
	default:
		return fmt.Sprintf("%s is blocked in system call %s (%s), which is not simulated", thread, call, readProcFile("wchan"))
	}
}

// stopwatch adds up wall-clock time, but not that during which this process was stopped.
type stopwatch struct {
	last  time.Time
	total time.Duration
}

// hasPeriodElapsed reports whether a loopWaitPeriod has passed since it last returned true.
func (w *stopwatch) hasPeriodElapsed() bool {
	if w.last.IsZero() {
		w.last = time.Now()
		return false
	}
	elapsed := time.Since(w.last)
	if elapsed < loopWaitPeriod {
		return false
	}
	w.last, w.total = w.last.Add(elapsed), w.total+min(elapsed, 5*loopWaitPeriod)
	return true
}
