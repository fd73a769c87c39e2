package pdes_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
)

// buildDelayModel has four events for each LP, which are forwarded about a million times in total, a quarter of those to a random LP.
func buildDelayModel[M any](lps int, message M, delay func(*pdes.Context[M]) float64) *pdes.Model[M] {
	model := &pdes.Model[M]{}
	pdes.Add(model, pdes.Type[int, M]{
		Count: lps,
		Init: func(c *pdes.Context[M], _ *int) {
			for range 4 {
				c.Send(c.Self(), delay(c), message)
			}
		},
		Handle: func(c *pdes.Context[M], hops *int, m M) {
			to := c.Self()
			if c.IntN(4) == 0 {
				to = pdes.LP(c.IntN(lps))
			}
			*hops++
			if *hops <= 1_000_000/lps {
				c.Send(to, delay(c), m)
			}
		},
	})
	return model
}

func drawExponential[M any](c *pdes.Context[M]) float64 { return c.Exp(1) }

func benchmarkDistribution[M any](b *testing.B, name string, message M, delay func(*pdes.Context[M]) float64) {
	for _, lps := range []int{256, 25_600} {
		for _, mode := range []pdes.Mode{pdes.Sequential, pdes.Optimistic} {
			runBenchmark(b, fmt.Sprint(name, "/", lps, "/", mode), buildDelayModel(lps, message, delay), pdes.Options{Mode: mode, Workers: 2})
		}
	}
}

// BenchmarkShapes has delays and messages unlike those of PHOLD.
func BenchmarkShapes(b *testing.B) {
	benchmarkDistribution(b, "exponential", 0, drawExponential)
	benchmarkDistribution(b, "pareto", 0, func(c *ctx) float64 { return 1 / math.Pow(1-c.Float64(), 1.5) })
	benchmarkDistribution(b, "twelve_decades", 0, func(c *ctx) float64 { return math.Pow(10, 12*c.Float64()-6) })
	benchmarkDistribution(b, "bimodal", 0, func(c *ctx) float64 { return c.Exp(1e-3) + float64(c.IntN(100)/99)*1e3 })
	benchmarkDistribution(b, "equal", 0, func(*ctx) float64 { return 1 })
	benchmarkDistribution(b, "zero", 0, func(*ctx) float64 { return 0 })
	benchmarkDistribution(b, "array_1KiB", [1 << 10]byte{}, drawExponential)
	benchmarkDistribution(b, "string_4KiB", strings.Repeat("x", 4<<10), drawExponential)
}
