package launcher

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
)

const (
	// maxLineBytes is the length at which a line of output is split.
	maxLineBytes = 64 << 10
	barSteps     = 1000
	// blockedWriteThreshold is the duration after which a write counts as blocked by the output's reader.
	blockedWriteThreshold = 100 * time.Millisecond
)

// console keeps the programs' output lines, the launcher's notices and the progress bar from interleaving.
// Write errors are ignored, because unwritable output must not fail a run.
type console struct {
	stderr    io.Writer
	nameWidth int
	until     time.Duration
	timeout   time.Duration

	// The start of the write in progress, and the end of the last blocked write.
	writeStart, lastBlockedWriteEnd atomic.Pointer[time.Time]

	mu         sync.Mutex
	bar        *progressbar.ProgressBar // nil without a terminal
	barVisible bool
}

func newConsole(file *federationfile.File, options Options) *console {
	c := &console{stderr: options.Stderr, until: file.Network.Until, timeout: file.Network.Timeout}
	for _, p := range file.Equipment {
		c.nameWidth = max(c.nameWidth, utf8.RuneCountInString(p.Name))
	}
	for _, f := range file.Federates {
		c.nameWidth = max(c.nameWidth, utf8.RuneCountInString(f.Name))
	}
	if options.Progress {
		c.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(c.stderr), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(true), progressbar.OptionShowDescriptionAtLineEnd())
	}
	return c
}

// newOutputRelay returns a function that copies a program's output, with its name before each line.
func (c *console) newOutputRelay(name string, to io.Writer) func(io.Reader) {
	prefix := fmt.Sprintf("%-*s | ", c.nameWidth, name)
	return func(from io.Reader) {
		var batch []byte
		for lines := bufio.NewReaderSize(from, maxLineBytes); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			batch = append(append(append(batch, prefix...), line...), '\n')
			if rest, _ := lines.Peek(lines.Buffered()); bytes.IndexByte(rest, '\n') < 0 {
				c.writeLines(to, batch)
				batch = batch[:0]
			}
		}
	}
}

func (c *console) printNotice(format string, args ...any) {
	c.writeLines(c.stderr, fmt.Appendf(nil, "rtid: "+format+"\n", args...))
}

func (c *console) hideProgress() { c.writeLines(io.Discard, nil) }

func (c *console) writeLines(to io.Writer, lines []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.startWriteTimer()()
	if c.barVisible {
		_, c.barVisible = c.bar.Clear(), false
	}
	_, _ = to.Write(lines)
}

func (c *console) startWriteTimer() (done func()) {
	start := time.Now()
	c.writeStart.Store(&start)
	return func() {
		if end := time.Now(); end.Sub(start) > blockedWriteThreshold {
			c.lastBlockedWriteEnd.Store(&end)
		}
		c.writeStart.Store(nil)
	}
}

// isOutputBlocked reports whether a write is blocked now or was within the timeout. Such a delay must not count against the programs.
func (c *console) isOutputBlocked() bool {
	start, end := c.writeStart.Load(), c.lastBlockedWriteEnd.Load()
	return start != nil && time.Since(*start) > blockedWriteThreshold || end != nil && time.Since(*end) < c.timeout
}

func (c *console) showProgress(now time.Duration, messages uint64) {
	if c.bar == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.startWriteTimer()()
	c.bar.Describe(fmt.Sprintf("%.6g of %g s, %d messages", now.Seconds(), c.until.Seconds(), messages))
	// A full bar would stay on the screen.
	_ = c.bar.Set(min(int(barSteps*now.Seconds()/c.until.Seconds()), barSteps-1))
	c.barVisible = true
}
