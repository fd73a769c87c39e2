//go:build linux

package launcher

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/timesync/pdes"
)

// runKernel is a role: an endless model whose two LPs tick every 0.125 s. The environment gives its rank and options.
func runKernel(ctx context.Context, f *federate.Federate) error {
	rank, _ := strconv.Atoi(os.Getenv("RANK"))
	until, _ := strconv.ParseFloat(os.Getenv("MODEL_UNTIL"), 64)
	finalDuration, _ := time.ParseDuration(os.Getenv("FINAL_DURATION"))
	model, part := &pdes.Model[int]{}, optimistic.Part[int]{Rank: rank, Kernels: 2}
	if os.Getenv("GATEWAY") == "true" {
		part.Gateway = &optimistic.Gateway[int]{Latency: 10 * time.Millisecond}
		part.Gateway.AddTo(model)
	}
	pdes.Add(model, pdes.Type[int, int]{
		Count:  2,
		Init:   func(c *pdes.Context[int], _ *int) { c.Send(c.Self(), 0, 0) },
		Handle: func(c *pdes.Context[int], ticks *int, _ int) { *ticks++; c.Send(c.Self(), 0.125, 0) },
		Final: func(_ pdes.LP, ticks *int) {
			time.Sleep(finalDuration)
			fmt.Println("final", *ticks)
		},
	})
	result, err := optimistic.Run(ctx, f, model, pdes.Options{Until: until}, part)
	fmt.Println("committed", result.Committed)
	return err
}

func TestEveryKernelReportsResult(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		environment   string
		expectedTicks int
	}{
		"no Until":                       {"GATEWAY: false", 8},
		"no Until, with a gateway":       {"GATEWAY: true", 8},
		"later Until":                    {"MODEL_UNTIL: 2", 16},
		"later Until, with a gateway":    {"MODEL_UNTIL: 2, GATEWAY: true", 8},
		"earlier Until, with a gateway":  {"MODEL_UNTIL: 0.5, GATEWAY: true", 4},
		"slower than the other federate": {fmt.Sprint("MODEL_UNTIL: 1, FINAL_DURATION: ", slowPollInterval+3*drainTimeout), 8},
	} {
		t.Run(name, func(t *testing.T) {
			config := buildFederatesYAML("exchange")
			for rank := range 2 {
				config += fmt.Sprintf("  - {name: k%d, command: [rtid, role, kernel], env: {RANK: %[1]d, %s}}\n", rank, test.environment)
			}
			_, output := mustRun(t, loadFile(t, config), Options{})
			for rank := range 2 {
				expectMatch(t, output, fmt.Sprintf(`(?s)k%d \| final %d\n.*k%[1]d \| committed %[3]d\n`, rank, test.expectedTicks, 2*test.expectedTicks))
			}
		})
	}
}
