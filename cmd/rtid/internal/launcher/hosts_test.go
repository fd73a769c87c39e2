//go:build linux

package launcher

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

const threeHosts = "hosts: [{name: a, federates: [f0]}, {name: b, federates: [f1]}, {name: c, federates: [f2]}]\n"

type runOutcome struct {
	Result
	err error
}

// startHost returns once the host's output contains trigger, or its run has ended.
func startHost(ctx context.Context, t *testing.T, config, host, address, trigger string) <-chan runOutcome {
	t.Helper()
	dir := t.TempDir()
	loadFileIn(t, dir, config)
	file := Must(federationfile.LoadForHost(filepath.Join(dir, "yard.yaml"), host))
	done, seen := make(chan runOutcome, 1), make(chan struct{}, 2)
	go func() {
		output := &outputWatcher{trigger: trigger, onTrigger: func() { seen <- struct{}{} }}
		result, err := runWithOutput(ctx, file, Options{RTI: address, StallNoticeDelay: 50 * time.Millisecond}, output)
		done <- runOutcome{result, err}
		seen <- struct{}{}
	}()
	if trigger != "" {
		<-seen
	}
	return done
}

func startHosts(t *testing.T, config, order, address string) (runs []<-chan runOutcome) {
	t.Helper()
	for i, host := range strings.Split(order, "") {
		runs = append(runs, startHost(t.Context(), t, config, host, address, []string{"waiting for the host", "waiting for the host", ""}[i]))
	}
	return runs
}

func TestHostStartOrderDoesNotAffectDigest(t *testing.T) {
	t.Parallel()
	address := Serve(t, rti.New(rti.Config{}))
	config := buildFederatesYAML("early", "exchange", "endless") + threeHosts
	expected, _ := mustRun(t, loadFile(t, config), Options{})
	for _, order := range []string{"abc", "cba", "bac"} {
		for _, run := range startHosts(t, config, order, address) {
			if got := <-run; got.err != nil || got.Digest != expected.Digest || got.Messages != expected.Messages {
				t.Errorf("%s: got %+v, %v; expected %+v", order, got.Result, got.err, expected)
			}
		}
	}
}

func TestFailureStopsEveryHostWithReason(t *testing.T) {
	t.Parallel()
	for config, expected := range map[string]string{
		buildFederatesYAML("crash", "exchange", "exchange"):                                  `federate "f0": signal: killed`,
		buildFederatesYAML("exchange", "exchange", "crash"):                                  `federate "f2": signal: killed`,
		buildFederatesYAML("exchange", "exchange") + "  - {name: f2, command: [./absent]}\n": `cannot start "f2"`,
	} {
		address := Serve(t, rti.New(rti.Config{}))
		for _, run := range startHosts(t, config+threeHosts, "abc", address) {
			expectMatch(t, (<-run).err, expected)
		}
	}
}

func TestHostsRejectDifferentFiles(t *testing.T) {
	t.Parallel()
	address := Serve(t, rti.New(rti.Config{}))
	config := buildFederatesYAML("exchange", "exchange", "exchange") + threeHosts
	first := startHost(t.Context(), t, config, "a", address, "")
	second := startHost(t.Context(), t, config+"latency: 20ms", "b", address, "")
	expectMatch(t, (<-first).err, `on the host "b": its federation file differs`)
	expectMatch(t, (<-second).err, `differs from that of the host "a"`)
}

func TestDuplicateHostIsRejected(t *testing.T) {
	t.Parallel()
	address := Serve(t, rti.New(rti.Config{}))
	config := buildFederatesYAML("exchange", "exchange", "exchange") + threeHosts
	first := startHost(t.Context(), t, config, "a", address, "waiting for the host")
	second := startHost(t.Context(), t, config, "b", address, `waiting for the host "c"`)
	for host, expected := range map[string]string{"a": "already has a federation", "b": "already runs its part"} {
		expectMatch(t, (<-startHost(t.Context(), t, config, host, address, "")).err, expected)
	}
	expectMatch(t, (<-startHost(t.Context(), t, config, "c", "", "")).err, "--rti")
	for _, run := range []<-chan runOutcome{startHost(t.Context(), t, config, "c", address, ""), first, second} {
		OK((<-run).err)
	}
}
