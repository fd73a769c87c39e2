package execution_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// The server sends the first four callbacks, and its own tests cover them.
func TestTranscriptsProduceEveryStandardCallback(t *testing.T) {
	produced := map[string]bool{}
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		for _, lines := range readTranscriptCases(t, file) {
			fx := newFixture(t, timesync.IntegerTime)
			fx.seenCallbacks = produced
			runTranscript(t, fx, lines[1:])
		}
	}
	for _, lines := range readTranscriptCases(t, momTranscriptPath) {
		m := newMOMFixture(t, strings.Contains(lines[0], "2025"))
		m.seenCallbacks = produced
		m.runTranscript(lines[1:])
	}
	fields := new(pb.Callback).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); field.Number() > 4 && field.Number() <= 62 && !produced[string(field.Name())] {
			t.Errorf("no transcript has %s", field.Name())
		}
	}
}

// readTranscriptCases gives each case's title and lines.
func readTranscriptCases(t *testing.T, file string) (cases [][]string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, transcript := range strings.Split(string(text), "== ")[1:] {
		cases = append(cases, strings.Split(strings.TrimSpace(transcript), "\n"))
	}
	return cases
}

func (fx *fixture) recordCallback(callback *pb.Callback) {
	if m := callback.ProtoReflect(); fx.seenCallbacks != nil {
		fx.seenCallbacks[string(m.WhichOneof(m.Descriptor().Oneofs().Get(0)).Name())] = true
	}
}
