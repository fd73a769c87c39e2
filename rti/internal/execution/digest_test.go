package execution_test

import (
	"testing"

	"github.com/rtid/rtid/timesync"
)

func computeDigest(t *testing.T, federates []string, sends ...string) string {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("1", federates...)
	fx.runCommand("R digest")
	for _, send := range sends {
		fx.runCommand(send)
	}
	for _, name := range federates {
		fx.runCommand(name + " tar 9")
	}
	return fx.getStatus("R").Digest
}

func TestDigestCoversOnlyTraffic(t *testing.T) {
	federates := []string{"A", "B", "R"}
	base := computeDigest(t, federates, "A send Note x @5", "B send Note y @5")
	if got := computeDigest(t, []string{"R", "B", "A"}, "B send Note y @5", "A send Note x @5"); got != base {
		t.Errorf("the order of joining and arrival changed the digest from %s to %s", base, got)
	}
	for change, sends := range map[string][]string{
		"time":   {"A send Note x @4", "B send Note y @5"},
		"sender": {"B send Note x @5", "A send Note y @5"},
		"class":  {"A publish Note.Soft", "A send Note.Soft x @5", "B send Note y @5"},
		"bytes":  {"A send Note X @5", "B send Note y @5"},
		"tag":    {"A send Note x #t @5", "B send Note y @5"},
		"reader": {"R unsubscribe Note", "A send Note x @5", "B send Note y @5"},
	} {
		if computeDigest(t, federates, sends...) == base {
			t.Errorf("the digest ignores the %s", change)
		}
	}
}
