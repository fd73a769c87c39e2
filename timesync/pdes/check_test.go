package pdes_test

import (
	"math/rand/v2"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

// nondeterministicCalls each depend on something other than their LP. The maps have two entries, the hardest case to detect.
var nondeterministicCalls = map[string]func(*ctx, *int){
	"map order in sends": func(c *ctx, _ *int) {
		for lp := range map[pdes.LP]bool{0: true, 1: true} {
			c.Send(lp, 1000, 0)
		}
	},
	"map order in the state": func(_ *ctx, state *int) {
		for key := range map[int]bool{1: true, 2: true} {
			*state = key
		}
	},
	"global generator in the state": func(_ *ctx, state *int) { *state = 1 + rand.IntN(2) },
	"global generator in a delay":   func(c *ctx, _ *int) { c.Send(0, 1000+rand.Float64(), 0) },
}

func TestCheckFindsNondeterminismInOneInit(t *testing.T) {
	for name, call := range nondeterministicCalls {
		t.Run(name, func(t *testing.T) {
			_, err := pdes.Run(NewTestContext(t), buildModel(pdes.Type[int, int]{Handle: ignoreEvent[int], Init: func(c *ctx, state *int) {
				if c.Self() == 5 {
					call(c, state)
				}
			}}), pdes.Options{Check: true, Until: 10})
			checkErrorContains(t, err, "LP 5 (node 5), in Init", "running Init again gives another outcome")
		})
	}
}

func TestCheckFindsNondeterminismInOneEvent(t *testing.T) {
	for name, call := range nondeterministicCalls {
		t.Run(name, func(t *testing.T) {
			_, err := pdes.Run(NewTestContext(t), buildTickModel(pdes.Type[int, int]{Handle: func(c *ctx, state *int, tick int) {
				if c.Self() == 1 && tick == 50 {
					call(c, state)
				}
			}}), pdes.Options{Check: true, Until: 60})
			checkErrorContains(t, err, "LP 1 (clock 1), at time 50", "running the event again gives another outcome")
		})
	}
}

func TestCheckKeepsOneRunOfEachInit(t *testing.T) {
	actionCount := 0
	model := buildModel(pdes.Type[int, int]{Handle: ignoreEvent[int], Init: func(c *ctx, state *int) {
		*state += c.IntN(100)
		c.Commit(func() { actionCount++ })
		sendToRandomLP(c)
	}})
	actual := Must(pdes.Run(NewTestContext(t), model, pdes.Options{Check: true, Until: 40}))
	if actionCount != testLPCount || !actual.Exhausted || actual.Digest != runSequentially(t, model).Digest {
		t.Errorf("%d actions, %+v", actionCount, actual)
	}
}
