package pdes_test

import (
	"fmt"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
)

// buildRandomSendModel returns a model of 4,096 LPs, of which the first committerCount commit some actions at every event.
func buildRandomSendModel(types, committerCount, actions int) *pdes.Model[int] {
	const lps = 4096
	model := &pdes.Model[int]{}
	handle := func(c *ctx, _ *int, _ int) {
		for i := 0; int(c.Self()) < committerCount && i < actions; i++ {
			c.Commit(func() {})
		}
		c.Send(pdes.LP(c.IntN(lps)), c.Exp(1), 0)
	}
	for range types {
		pdes.Add(model, pdes.Type[int, int]{Count: lps / types, Init: func(c *ctx, s *int) { handle(c, s, 0) }, Handle: handle})
	}
	return model
}

func runBenchmark[M any](b *testing.B, name string, model *pdes.Model[M], options pdes.Options) {
	b.Run(name, func(b *testing.B) {
		var events uint64
		for b.Loop() {
			result, err := pdes.Run(b.Context(), model, options)
			if err != nil {
				b.Fatal(err)
			}
			events += result.Committed
		}
		b.ReportMetric(float64(b.Elapsed())/float64(events), "ns/event")
	})
}

func BenchmarkTypesOfLP(b *testing.B) {
	for _, types := range []int{1, 4, 4096} {
		runBenchmark(b, fmt.Sprint(types), buildRandomSendModel(types, 0, 0), pdes.Options{Mode: pdes.Sequential, Until: 200})
	}
}

func BenchmarkCheck(b *testing.B) {
	runBenchmark(b, "hopping", buildRandomSendModel(1, 0, 0), pdes.Options{Check: true, Until: 5})
}

// One KP for each worker makes rollbacks long.
func BenchmarkRollbackWithActions(b *testing.B) {
	options := pdes.Options{Workers: 2, Until: 20, Mapping: pdes.Mapping{KPs: make([]int32, 4096)}}
	for _, actions := range []int{0, 1000} {
		runBenchmark(b, fmt.Sprint(actions), buildRandomSendModel(1, 40, actions), options)
	}
}
