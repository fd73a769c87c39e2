//go:build linux

package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/shmadapter"
	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

// outputWatcher collects a run's output, and calls onTrigger once the output contains trigger.
type outputWatcher struct {
	mu        sync.Mutex
	text      strings.Builder
	trigger   string
	onTrigger func()
}

func (s *outputWatcher) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.Write(p)
	if s.onTrigger != nil && strings.Contains(s.text.String(), s.trigger) {
		s.onTrigger()
		s.onTrigger = nil
	}
	return len(p), nil
}

// loadFileIn reads a federation of 100 steps.
func loadFileIn(t *testing.T, dir, config string) *federationfile.File {
	t.Helper()
	path := filepath.Join(dir, "yard.yaml")
	OK(os.WriteFile(path, []byte("step: 10ms\nuntil: 1s\n"+config), 0o600))
	return Must(federationfile.Load(path))
}

func loadFile(t *testing.T, config string) *federationfile.File {
	return loadFileIn(t, t.TempDir(), config)
}

// buildFederatesYAML lists federates f0, f1 and so on, with these roles.
func buildFederatesYAML(roles ...string) string {
	text := "federates:\n"
	for i, role := range roles {
		text += fmt.Sprintf("  - {name: f%d, command: [rtid, role, %s]}\n", i, role)
	}
	return text
}

// runWithOutput disables stall notices unless options sets StallNoticeDelay, since any start may be slow on a loaded machine.
func runWithOutput(ctx context.Context, file *federationfile.File, options Options, output *outputWatcher) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	options.Stdout, options.Stderr, options.StallNoticeDelay = output, output, cmp.Or(options.StallNoticeDelay, time.Hour)
	return Run(ctx, file, options)
}

func mustRun(t *testing.T, file *federationfile.File, options Options) (Result, string) {
	t.Helper()
	var output outputWatcher
	result, err := runWithOutput(t.Context(), file, options, &output)
	if err != nil {
		t.Fatalf("%v\n%s", err, &output.text)
	}
	return result, output.text.String()
}

func expectMatch(t *testing.T, got any, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(fmt.Sprint(got)) {
		t.Errorf("got %q; expected %s", fmt.Sprint(got), pattern)
	}
}

func TestFederateReceivesConfiguration(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	OK(os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	OK(os.WriteFile(filepath.Join(dir, "horn.fed"), []byte("(FED (interactions (class InteractionRoot reliable receive (class Horn reliable receive))))"), 0o600))
	file := loadFileIn(t, dir, "modules: [horn.fed]\nfederates: [{name: a, command: [rtid, role, describe], period: 40ms, dir: sub, env: {SITE: $HOME}}]")
	for _, via := range []string{"shm", "grpc", "fedpro"} {
		_, output := mustRun(t, file, Options{Via: via})
		expectMatch(t, output, `(?m)^a \| `+via+` 25 \$HOME /sub$`)
		expectMatch(t, output, `(?m)^a \| no line end\n`)
	}
}

func TestDigestIsIndependentOfFederateExitTime(t *testing.T) {
	t.Parallel()
	baseline, _ := mustRun(t, loadFile(t, buildFederatesYAML("exchange", "exchange", "early")), Options{})
	// Two federates receive 100 datagrams from each other. The third sends 30 to each of them, and receives 30 from each.
	if baseline.Messages != 2*100+4*30 || baseline.SimSeconds != 1 || baseline.Digest == "" {
		t.Errorf("got %+v", baseline)
	}
	for _, options := range []Options{{}, {Via: "grpc"}} {
		ended, output := mustRun(t, loadFile(t, buildFederatesYAML("endless", "endless", "early")), options)
		if ended.Digest != baseline.Digest || ended.Messages != baseline.Messages || output != "" {
			t.Errorf("got %+v, %q; expected %+v", ended, output, baseline)
		}
	}
}

func TestUntimedFederatesRunUntilExit(t *testing.T) {
	t.Parallel()
	_, output := mustRun(t, loadFile(t, buildFederatesYAML("untimed")), Options{})
	expectMatch(t, output, `^f0 \| done\n$`)
}

func TestRunEndWaitsForFederatesUntilTimeout(t *testing.T) {
	t.Parallel()
	_, output := mustRun(t, loadFile(t, buildFederatesYAML("slow-report", "endless")), Options{})
	expectMatch(t, output, `^f0 \| report written\n$`)
	_, output = mustRun(t, loadFile(t, "timeout: 50ms\n"+buildFederatesYAML("ignore-sigterm")), Options{})
	expectMatch(t, output, `ending "f0", which has not exited within the timeout of 50ms`)
}

func TestErrorsNameFailedProcess(t *testing.T) {
	t.Parallel()
	for config, expected := range map[string]string{
		buildFederatesYAML("ignore-sigterm", "crash"):                                 `^federate "f1": signal: killed$`,
		buildFederatesYAML("exchange") + "  - {name: x, command: [sh, -c, 'exit 3']}": `^federate "x": exit status 3$`,
		buildFederatesYAML("exchange") + "  - {name: x, command: [true]}":             `^federate "x" exited before the run began`,
		buildFederatesYAML("exchange") + "  - {name: x, command: [./absent]}":         `yard.yaml:5: cannot start "x": "./absent" in ".*": no such file`,
		buildFederatesYAML("exchange") + "  - {name: x, command: [absent-program]}":   `yard.yaml:5: cannot start "x": .* write "./absent-program"`,
	} {
		_, err := runWithOutput(t.Context(), loadFile(t, config), Options{}, &outputWatcher{})
		expectMatch(t, err, expected)
	}
}

func TestStallNoticeNamesBlockingFederate(t *testing.T) {
	t.Parallel()
	for expected, config := range map[string]string{
		`still: "f0" waits for "f1", which is at 500ms with lookahead`:                buildFederatesYAML("exchange", "stall"),
		`s: "f0" waits at the point "rtid.start" for "f1", which has not achieved it`: buildFederatesYAML("exchange", "unready"),
		`s: "x" has not joined`: buildFederatesYAML("exchange") + "  - {name: x, command: [sleep, 60]}",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		output := &outputWatcher{trigger: expected, onTrigger: cancel}
		if _, err := runWithOutput(ctx, loadFile(t, config), Options{StallNoticeDelay: 10 * time.Millisecond}, output); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v and %q; expected %q", err, &output.text, expected)
		}
	}
}

func TestRunOnExternalDaemon(t *testing.T) {
	t.Parallel()
	address := Serve(t, rti.New(rti.Config{}))
	file := loadFile(t, buildFederatesYAML("exchange", "exchange"))
	embedded, _ := mustRun(t, file, Options{})
	_, err := runWithOutput(t.Context(), loadFile(t, buildFederatesYAML("exchange", "crash")), Options{RTI: address}, &outputWatcher{})
	expectMatch(t, err, `"f1": signal: killed`)
	if result, _ := mustRun(t, file, Options{RTI: address}); result.Digest != embedded.Digest {
		t.Errorf("got %+v; expected %+v", result, embedded)
	}

	other := Must(federate.Join(t.Context(), "yard", "other", federate.WithRTI(address)))
	defer other.Close()
	_, err = runWithOutput(t.Context(), file, Options{RTI: address}, &outputWatcher{})
	expectMatch(t, err, `already has a federation "yard"`)
	if status, err := other.Status(t.Context()); err != nil || len(status.Members) != 1 || status.Digest != "" {
		t.Errorf("the other federation is now %+v, %v", status, err)
	}
}

func TestDaemonLossFailsRun(t *testing.T) {
	t.Parallel()
	server := rti.New(rti.Config{})
	address := Serve(t, server)
	_, err := runWithOutput(t.Context(), loadFile(t, buildFederatesYAML("stall")), Options{RTI: address}, &outputWatcher{trigger: "hanging", onTrigger: server.Close})
	expectMatch(t, err, `^the RTI at `+address+`: .*shutting down`)
}

const stepperSource = `#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <rtid.h>

/* Arguments: the last step, and a signal to raise then, or 0. */
int main(int argc, char **argv)
{
    int steps = 0;
    while (argc == 3 && steps < atoi(argv[1]) && WaitingForEnterOnStep(-1) == RTID_STEP) {
        steps++;
        ExitOnStep();
    }
    printf("%d steps\n", steps);
    return raise(atoi(argv[2]));
}`

func TestEquipment(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	t.Parallel()
	dir := t.TempDir()
	library := Must(shmadapter.FindLibrary(t.Context()))
	OK(os.WriteFile(filepath.Join(dir, "stepper.c"), []byte(stepperSource), 0o600))
	OK(library.Compile(t.Context(), dir, "-o", "stepper", "stepper.c"))
	equipment := func(last string) string {
		return `equipment:
  - {name: whole, group: A, address: 127.0.1.1, handshake: true, command: [./stepper, 1000, 0]}
  - {name: b, group: Other, address: 127.0.2.1, handshake: true, command: [./stepper, ` + last + "]}\n"
	}

	_, output := mustRun(t, loadFileIn(t, dir, equipment("7, 0")+buildFederatesYAML("point")), Options{})
	expectMatch(t, output, `(?m)^whole \| 100 steps$`)
	expectMatch(t, output, `(?m)^b     \| 7 steps$`)

	_, err := runWithOutput(t.Context(), loadFileIn(t, dir, equipment("7, 9")+buildFederatesYAML("exchange")), Options{}, &outputWatcher{})
	expectMatch(t, err, `^program "b", step 6 .*killed`)
}

const reporterSource = `#include <stdio.h>
#include <rtid.h>

/* Prints more than a pipe holds: with an argument in its first step, and else at the end. */
int main(int argc, char **argv)
{
    while (WaitingForEnterOnStep(-1) == RTID_STEP && argc == 1) ExitOnStep();
    for (int i = 0; i < 400; i++) printf("%1000d\n", i);
    puts("the end");
}`

func TestBlockedReaderLosesNoOutput(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	t.Parallel()
	const timeout = 2 * time.Second // the programs must meet this even on a loaded machine
	dir := t.TempDir()
	library := Must(shmadapter.FindLibrary(t.Context()))
	OK(os.WriteFile(filepath.Join(dir, "reporter.c"), []byte(reporterSource), 0o600))
	OK(library.Compile(t.Context(), dir, "-o", "reporter", "reporter.c"))
	const equipment = "equipment: [{name: p, group: A, address: 127.0.1.1, handshake: true, command: "
	var runs sync.WaitGroup // run concurrently, regardless of the core count
	defer runs.Wait()
	for name, config := range map[string]string{
		"in a step": equipment + "[./reporter, now]}]", "at the end": equipment + "[./reporter]}]", "a federate": buildFederatesYAML("long-report"),
	} {
		file := loadFileIn(t, dir, fmt.Sprintf("timeout: %v\n%s", timeout, config))
		runs.Go(func() {
			output := &outputWatcher{onTrigger: func() { time.Sleep(2 * timeout) }}
			_, err := runWithOutput(t.Context(), file, Options{}, output)
			if text := output.text.String(); err != nil || !strings.Contains(text, "| the end\n") {
				t.Errorf("%s: got %v and %d lines, without the last", name, err, strings.Count(text, "\n"))
			}
		})
	}
}

func TestOutputIsRelayedInWholeLines(t *testing.T) {
	var output strings.Builder
	long := strings.Repeat("x", maxLineBytes)
	(&console{nameWidth: 2}).newOutputRelay("a", &output)(strings.NewReader("one\r\n\n" + long + "tail"))
	if expected := "a  | one\na  | \na  | " + long + "\na  | tail\n"; output.String() != expected {
		t.Errorf("got %.80q", output.String())
	}
}

func TestProgressBarIsClearedBeforeOutput(t *testing.T) {
	var output strings.Builder
	c := newConsole(loadFile(t, buildFederatesYAML("exchange")), Options{Stderr: &output, Progress: true})
	c.showProgress(250*time.Millisecond, 12)
	c.printNotice("hello")
	expectMatch(t, &output, `25%.*0.25 of 1 s, 12 messages *\r +\rrtid: hello\n$`)
}
