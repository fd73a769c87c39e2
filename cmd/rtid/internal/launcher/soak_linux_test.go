package launcher_test

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/launcher"
	"github.com/rtid/rtid/test/equipmenttest"
	"github.com/rtid/rtid/test/leakcheck"
	. "github.com/rtid/rtid/test/testutil"
)

var cycles = flag.Int("cycles", 40, "tens of connections in the soak of equipment")

const soakFileTemplate = `step: 10ms
until: 100000h
timeout: none
equipment:
  - {name: server, group: A, address: 127.0.1.1, command: [./churn]}
  - {name: caller, group: B, address: 127.0.2.1, command: [./churn, 127.0.1.1, %d]}
links:
  - {between: [A, B], latency: 30ms, jitter: 10ms}
`

// TestSoakOfEquipment has the RTI and the adapters in this process, as `rtid run` has them in its own.
func TestSoakOfEquipment(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	SkipUnlessSystemTests(t, "is long")
	dir := t.TempDir()
	if output, err := exec.Command("cc", "-Wall", "-Wextra", "-Werror", "testdata/churn.c", "-pthread", "-o", filepath.Join(dir, "churn")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	path := filepath.Join(dir, "yard.yaml")
	OK(os.WriteFile(path, fmt.Appendf(nil, soakFileTemplate, 10**cycles/leakcheck.LapCount), 0o600))
	readLine := startSoakRun(t, Must(federationfile.Load(path)))
	var gauges []*leakcheck.Gauge
	for len(gauges) < 2 {
		// One program's "lap" lines can overtake the other's PID line, since each has its own pipe.
		if words := readLine(); words[len(words)-1] != "lap" {
			gauges = append(gauges, newProgramGauge(words))
		}
	}
	leakcheck.CheckNoGrowth(t, gauges, func() { readLine() })
}

// startSoakRun starts the run, and returns a function that waits for the next output line and returns its fields.
func startSoakRun(t *testing.T, file *federationfile.File) func() []string {
	ctx, stop := context.WithCancel(t.Context())
	output, input := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// The first stall notice opens a connection, which would be counted as a leak.
		_, err := launcher.Run(ctx, file, launcher.Options{Stdout: input, Stderr: os.Stderr, StallNoticeDelay: time.Hour})
		input.CloseWithError(err)
	}()
	t.Cleanup(func() {
		stop()
		_ = output.Close()
		<-ended
	})
	lines := bufio.NewReader(output)
	return func() []string { return strings.Fields(Must(lines.ReadString('\n'))) }
}

// newProgramGauge reports a program's resident memory as Heap, and its thread count as Goroutines.
func newProgramGauge(pidLine []string) *leakcheck.Gauge {
	procDirectory := "/proc/" + pidLine[len(pidLine)-1]
	return &leakcheck.Gauge{Name: pidLine[0], Measure: func() (u leakcheck.Usage) {
		Must(fmt.Sscan(string(Must(os.ReadFile(procDirectory+"/statm"))), new(int), &u.Heap))
		u.Heap *= os.Getpagesize()
		u.Goroutines, u.Descriptors = len(Must(os.ReadDir(procDirectory+"/task"))), len(Must(os.ReadDir(procDirectory+"/fd")))
		u.Objects = bytes.Count(Must(os.ReadFile(procDirectory+"/maps")), []byte("\n"))
		Must(fmt.Sscan(string(Must(os.ReadFile(procDirectory+"/schedstat"))), &u.CPU))
		return u
	}}
}
