package graphfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync/partition"
)

var errorWithLine = regexp.MustCompile(`^\S+:[1-9]\d*: [^\x00-\x1f]+$`)

// fuzzFixture reuses one file for all inputs, and maps each graph only once, since mapping costs as much as a hundred loads.
type fuzzFixture struct {
	path   string
	mapped map[[sha256.Size]byte]bool
}

func newFuzzFixture(f *testing.F, name string) fuzzFixture {
	return fuzzFixture{filepath.Join(f.TempDir(), name), map[[sha256.Size]byte]bool{}}
}

// loadAndCheck checks that text is either rejected with a one-line error with a line number, in which case it returns nil, or can be mapped.
func (b fuzzFixture) loadAndCheck(t *testing.T, text string) *File {
	_ = os.Remove(b.path) // ext4 flushes a file that is overwritten
	if err := os.WriteFile(b.path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := Load(b.path)
	if err != nil {
		if !errorWithLine.MatchString(err.Error()) {
			t.Errorf("unusable error %q", err)
		}
		return nil
	}
	if key := sha256.Sum256(fmt.Append(nil, file.Graph, file.Options)); !b.mapped[key] {
		checkMappable(t, *file)
		b.mapped[key] = !t.Failed()
	}
	return file
}

func checkMappable(t *testing.T, file File) {
	if file.Options.Capacities == nil {
		file.Options.Capacities = []float64{1, 2}[:min(2, len(file.Graph.Loads))]
	}
	result, err := partition.Map(file.Graph, file.Options)
	if _, isUnbalanced := errors.AsType[*partition.BalanceError](err); err != nil && !isUnbalanced || len(result.Parts) != len(file.Graph.Loads) {
		t.Errorf("%+v is mapped to %v: %v", file, result.Parts, err)
	}
}

func formatMETIS(g partition.Graph) string {
	lines := make([]string, len(g.Loads))
	for v, load := range g.Loads {
		lines[v] = fmt.Sprint(int64(min(load, 1<<62)))
	}
	for _, l := range g.Links {
		lines[l.A] += fmt.Sprint(" ", l.B+1, int64(min(l.Weight, 1<<62)))
		lines[l.B] += fmt.Sprint(" ", l.A+1, int64(min(l.Weight, 1<<62)))
	}
	return fmt.Sprintf("%d %d 11\n%s", len(g.Loads), len(g.Links), strings.Join(lines, "\n"))
}

func FuzzMETISRoundTripAndMapping(f *testing.F) {
	for _, text := range []string{"% c\n4 2 011\n5 3 9 2 7\n6 1 7\n0 1 9\n1\n", "3 1\n3\n\n1\n\n", "2 1 111 1\r\n8 5 2 9\r\n8 6 1 9"} {
		f.Add(text)
	}
	b := newFuzzFixture(f, "g")
	f.Fuzz(func(t *testing.T, text string) {
		if file := b.loadAndCheck(t, text); file != nil {
			if reparsed, err := readMETIS(strings.NewReader(formatMETIS(file.Graph))); err != nil || formatMETIS(reparsed) != formatMETIS(file.Graph) {
				t.Errorf("%v became %v, %v", file.Graph, reparsed, err)
			}
		}
	})
}

func FuzzDescriptionMapsOrReportsLine(f *testing.F) {
	f.Add("# c\nmodels:\n  - name: a\n    load: 3\n  - &b {name: \"b\", load: 1.5}\ninteractions:\n  - between: [a, b]\n    frequency: 2\n")
	f.Add("capacities: [2, 1]\ntolerance: 10%\nthreshold: 12\ntypes: [m, r]\njudgements: [[[1, 2], [1/2, 1]]]\n" +
		"models: [{name: a, type: m}, {name: b, complexity: 1e30}, {name: c, load: 0}]\ninteractions: [{between: [a, b], frequency: 1e-300, probability: 60%, size: 1}]")
	b := newFuzzFixture(f, "d.yaml")
	f.Fuzz(func(t *testing.T, text string) { b.loadAndCheck(t, text) })
}
