package execution_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync"
)

// A transcript has cases that start with "== title". Each command is followed by
// exactly the events that it causes, indented. "with L A B" joins A and B,
// regulating with lookahead L and constrained, or neither if L is "-".
// "sharing L A B" also has them publish and subscribe to Craft, and A register one.
// Every case runs on both kinds of time, and once more with all state passing through a save after each command.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no transcripts")
	}
	for _, file := range files {
		for _, lines := range readTranscriptCases(t, file) {
			for _, kind := range []timesync.Kind{timesync.IntegerTime, timesync.FloatTime} {
				t.Run(lines[0]+"/"+kind.String(), func(t *testing.T) { runTranscript(t, newFixture(t, kind), lines[1:]) })
			}
			t.Run(lines[0]+"/restored at each step", func(t *testing.T) {
				fx := newFixture(t, timesync.FloatTime)
				fx.restoresEachStep = true
				runTranscript(t, fx, lines[1:])
			})
		}
	}
}

func runTranscript(t *testing.T, fx *fixture, lines []string) {
	for len(lines) > 0 {
		command := lines[0]
		var expected []string
		for lines = lines[1:]; len(lines) > 0 && strings.HasPrefix(lines[0], "  "); lines = lines[1:] {
			expected = append(expected, strings.TrimSpace(lines[0]))
		}
		if words := strings.Fields(command); words[0] == "with" {
			fx.joinFederates(words[1], words[2:]...)
		} else if words[0] == "sharing" {
			fx.joinWithSharedObject(words[1], words[2:]...)
		} else if got := fx.runCommand(command); !slices.Equal(got, expected) {
			t.Fatalf("%s\n     got %q\nexpected %q", command, got, expected)
		}
	}
}
