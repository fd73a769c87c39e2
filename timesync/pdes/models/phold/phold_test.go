package phold_test

import (
	"math"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
	"github.com/rtid/rtid/timesync/pdes/models/phold"
)

func TestEventRateMatchesMeanDelay(t *testing.T) {
	const until = 500
	for _, p := range []phold.Config{{LPs: 64, Events: 4, Remote: 0.25, Lookahead: 0.5}, {LPs: 128, Events: 1, Remote: 1}} {
		result, err := pdes.Run(t.Context(), phold.New(p), pdes.Options{Mode: pdes.Sequential, Until: until})
		expected := float64(p.LPs*p.Events) * until / (1 + p.Lookahead)
		if err != nil || result.Exhausted || math.Abs(float64(result.Committed)/expected-1) > 0.02 {
			t.Errorf("%+v: got %+v, %v; expected about %.0f events", p, result, err, expected)
		}
	}
}
