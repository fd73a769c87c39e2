package execution_test

import (
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync"
)

// The first line of each transcript is XML that is added to the model.
func TestModelSettings(t *testing.T) {
	for _, lines := range readTranscriptCases(t, "testdata/models/settings.txt") {
		for name, restoresEachStep := range map[string]bool{"plain": false, "restored at each step": true} {
			t.Run(lines[0]+"/"+name, func(t *testing.T) {
				fx := newFixture(t, timesync.IntegerTime, strings.TrimPrefix(lines[1], "model "))
				fx.restoresEachStep = restoresEachStep
				runTranscript(t, fx, lines[2:])
			})
		}
	}
}
