package pdes_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

// buildPingPongModel has one event, which two LPs exchange until the handler panics at failAt. The model logs some event times.
func buildPingPongModel[S any](failAt float64, log *[]float64, reverse func(*ctx, *S, int)) *pdes.Model[int] {
	model := &pdes.Model[int]{}
	pdes.Add(model, pdes.Type[S, int]{
		Count: 2, Reverse: reverse,
		Init: func(c *ctx, _ *S) {
			if c.Self() == 0 {
				c.Send(1, 1, 0)
			}
		},
		Handle: func(c *ctx, _ *S, hits int) {
			if now := c.Now(); now == failAt {
				panic("out")
			} else if c.IntN(100) == 0 {
				c.Commit(func() { *log = append(*log, now) })
			}
			c.Send(1-c.Self(), 1, hits+1)
		},
	})
	return model
}

// The run grows until it outlasts the first measurement intervals, however fast the host is.
func TestSerialModelSwitchesToSingleWorker(t *testing.T) {
	for until, usedSingleWorker := 1000.0, false; !usedSingleWorker; until *= 2 {
		var log, expectedLog []float64
		expected, _ := pdes.Run(NewTestContext(t), buildPingPongModel[int](-1, &expectedLog, nil), pdes.Options{Mode: pdes.Sequential, Until: until})
		got, err := pdes.Run(NewTestContext(t), buildPingPongModel[int](-1, &log, nil), pdes.Options{Workers: 2, Until: until})
		if err != nil || got.Digest != expected.Digest || got.Committed != expected.Committed || got.Alone >= got.Committed || !slices.Equal(log, expectedLog) {
			t.Fatalf("got %+v, %v; expected %+v", got, err, expected)
		}
		usedSingleWorker = got.Alone > 0
	}
}

func TestFailureKeepsOutputAcrossWorkerResize(t *testing.T) {
	var log, expectedLog []float64
	_, _ = pdes.Run(NewTestContext(t), buildPingPongModel[int](50_000, &expectedLog, nil), pdes.Options{Mode: pdes.Sequential})
	_, err := pdes.Run(NewTestContext(t), buildPingPongModel[int](50_000, &log, nil), pdes.Options{Workers: 2})
	if err == nil || !strings.Contains(err.Error(), "at time 50000") || !slices.Equal(log, expectedLog) {
		t.Errorf("%v, with %d lines for %d", err, len(log), len(expectedLog))
	}
}

func TestKeepWorkersAndReverseDisableSingleWorkerMode(t *testing.T) {
	checkKeepsWorkers := func(model *pdes.Model[int], keep bool) {
		if got, err := pdes.Run(NewTestContext(t), model, pdes.Options{Workers: 2, Until: 4000, KeepWorkers: keep}); err != nil || got.Alone > 0 {
			t.Errorf("%+v, %v", got, err)
		}
	}
	checkKeepsWorkers(buildPingPongModel[int](-1, new([]float64), nil), true)
	checkKeepsWorkers(buildPingPongModel(-1, new([]float64), func(*ctx, **int, int) {}), false)
}
