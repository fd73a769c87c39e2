package simtest_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var runMutations = flag.Bool("plant", false, "compile the product with each mutation, and check that the simulations detect it")

const repositoryRoot, clusters, kernels = "../../..", "./rti", "./timesync/pdes"

// mutation is an injected fault: a piece of the product's source, and its replacement.
type mutation struct{ name, simulation, file, original, replacement string }

var mutations = []mutation{
	{"a grant comes before the ties at its time", clusters, "timesync/member.go", "min(first.getSuccessor(), m.Mode.getOpenBound(m.Target()))", "min(first.getSuccessor(), m.Target())"},
	{"a promise ignores the message that will wake its maker", clusters, "timesync/member.go", "m.getSendBoundAt(m.Target())", "m.getSendBoundAt(m.limit)"},
	{"a bound that is just enough gives no grant", clusters, "timesync/coordinator.go", "requiredBound <= bound", "requiredBound < bound"},
	{"a late regulator starts in the past", clusters, "timesync/coordinator.go", "if other.Constrained {", "if other == m && m.Constrained {"},
	{"a federate that left holds time back", clusters, "rti/internal/execution/federation_resign.go", "x.time.Remove(f.time)", ""},
	{"ties go by arrival", clusters, "rti/internal/execution/time_delivery.go", "= sender.Name, sender.rank,", `= "", timesync.Rank{},`},
	{"a retracted message stays queued", clusters, "rti/internal/execution/time_retraction.go", "x.dequeueDelivery(d)", ""},
	{"those who have a retracted message are not told", clusters, "rti/internal/execution/time_retraction.go", "x.sendCallback(d.receiver, request)", "_ = request"},
	{"a resumed link skips what was in flight", clusters, "internal/transport/resume/replay_buffer.go", "{ r.sent = r.acked }", "{}"},
	{"a resumed link repeats what had arrived", clusters, "internal/transport/resume/replay_buffer.go", "data = data[min(next-start, uint64(len(data))):]", ""},
	{"a relay takes a datagram of any era", clusters, "rti/relay_datagrams.go", "g.getAddress() == to &&", ""},
	{"the home takes a datagram of an earlier era", clusters, "rti/internal/execution/message_datagram.go", "epoch != f.Datagrams.Epoch || !epoch.IsOpen()", "f.frozen"},
	{"a rollback sends no anti-message", kernels, "timesync/pdes/rollback.go", "out.antiMessages = append(out.antiMessages, *s)", "_ = out"},
	{"a rollback keeps the undone event's output", kernels, "timesync/pdes/rollback.go", "w.removeActions(&r.eventKey, w.history.latest[p.kp]+1)", ""},
	{"a cancelled event that has run is not undone", kernels, "timesync/pdes/rollback.go", "if w.hasRun(&s) {", "if false {"},
}

// mutateSource returns the mutated source.
func (p mutation) mutateSource(t *testing.T) string {
	source, err := os.ReadFile(filepath.Join(repositoryRoot, p.file))
	if count := strings.Count(string(source), p.original); err != nil || count != 1 {
		t.Fatalf("%s has %q %d times, so the mutation %q needs new source text (%v)", p.file, p.original, count, p.name, err)
	}
	return strings.Replace(string(source), p.original, p.replacement, 1)
}

func (p mutation) writeOverlay(t *testing.T) string {
	directory := t.TempDir()
	mutated, overlay := filepath.Join(directory, "faulty.go"), filepath.Join(directory, "overlay.json")
	index, _ := json.Marshal(map[string]any{"Replace": map[string]string{p.file: mutated}})
	for path, content := range map[string][]byte{mutated: []byte(p.mutateSource(t)), overlay: index} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return overlay
}

func TestEachMutationMatchesSource(t *testing.T) {
	for _, p := range mutations {
		p.mutateSource(t)
	}
}

// seedFailurePattern matches a failure that a simulation detected. A crash or a failed build does not match.
var seedFailurePattern = regexp.MustCompile(`seed \d+: .*`)

// fastCompileFlags turn off optimization in this module, since compiling a mutation takes longer than detecting it.
const fastCompileFlags = "-gcflags=./...=-N -l -dwarf=false"

func TestQuickSetsDetectEachMutation(t *testing.T) {
	if !*runMutations {
		t.Skip("this test compiles the product many times; use -plant")
	}
	for _, p := range mutations {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			command := exec.CommandContext(t.Context(), "go", "test", "-vet=off", fastCompileFlags, "-ldflags=-s", "-overlay", p.writeOverlay(t),
				"-failfast", "-run", "^TestSimulated", p.simulation)
			command.Dir = repositoryRoot
			output, err := command.CombinedOutput()
			if err == nil || !seedFailurePattern.Match(output) {
				t.Fatalf("the mutation was not detected: %v\n%.4000s", err, output)
			}
			t.Logf("%s", seedFailurePattern.Find(output))
		})
	}
}
