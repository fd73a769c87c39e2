// Package bench measures an RTI through the public client, with each federate in a process of its own.
package bench

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/cmd/rtid/internal/transportflag"
	"github.com/rtid/rtid/cmd/rtid/internal/workerproc"
	"github.com/rtid/rtid/federate"
)

//go:embed bench.fed
var model []byte

const (
	maxFederates = 1024
	maxSize      = 8 << 20
)

// Config describes one measurement.
type Config struct {
	Case      string
	Federates int
	Size      int
	Via       string
	// Batching makes the federates join with [federate.WithBatching].
	Batching bool
	Duration time.Duration
	// Record names the files that the process that calls Run writes.
	Record recorder.Files `json:"-"`
}

// Result holds the measurements of one federate, or their sum over all federates.
type Result struct {
	Rate float64 `json:"rate"`
	Lost uint64  `json:"lost"`
	P50  float64 `json:"p50_us,omitempty"`
	P99  float64 `json:"p99_us,omitempty"`
}

// Task is the input of one worker process.
type Task struct {
	Config
	RTI        string
	Federation string
	Index      int
}

// Cases lists the workloads.
func Cases() []string { return slices.Sorted(maps.Keys(workloads)) }

// Unit returns what the rate counts. c.Case must be valid.
func (c Config) Unit() string { return workloads[c.Case].unit }

// Validate returns an error for the first invalid setting in c.
func (c Config) Validate() error {
	switch _, known := workloads[c.Case]; {
	case !known:
		return fmt.Errorf("there is no case %q; the cases are %q", c.Case, Cases())

	case c.Federates < 2 || c.Federates > maxFederates:
		return fmt.Errorf("--federates is from 2 to %d", maxFederates)
	case c.Case == "ping" && c.Federates != 2:
		return errors.New("ping takes 2 federates")
	case c.Size < 0 || c.Size > maxSize:
		return fmt.Errorf("--size is from 0 to %d", maxSize)
	case c.Duration <= 0:
		return errors.New("--duration must be positive")
	}
	return transportflag.Check(c.Via)
}

// Run measures with federates assigned round-robin to the RTI nodes. The processes that start returns must serve [RunTask].
func Run(ctx context.Context, config Config, nodes []string, start workerproc.CommandFactory) (_ Result, err error) {
	federation := "bench-" + rand.Text()
	coordinator, err := federate.Join(ctx, federation, "gate", federate.WithRTI(nodes[0]), federate.WithModule("bench.fed", model), federate.WithoutRings())
	if err != nil {
		return Result{}, err
	}
	defer coordinator.Close()
	if err := coordinator.RegisterPoint(ctx, federate.StartPoint, nil); err != nil {
		return Result{}, err
	}
	if config.Record.HasOutput() {
		recording, startErr := recorder.Start(ctx, recorder.Source{RTI: nodes[0], Federation: federation}, config.Record)
		if startErr != nil {
			return Result{}, startErr
		}
		defer func() { err = errors.Join(err, recording.Stop()) }()
	}
	group, ctx := errgroup.WithContext(ctx)
	results, names := make([]Result, config.Federates), make([]string, config.Federates)
	for i := range results {
		task := Task{config, nodes[i%len(nodes)], federation, i}
		names[i] = task.getFederateName()
		group.Go(func() error { return workerproc.RunTask(ctx, start, names[i], task, func(r Result) { results[i] = r }) })
	}
	group.Go(func() error { return startFederates(ctx, coordinator, names, config.Via) })
	err = group.Wait()
	return sumResults(results), err
}

// startFederates releases the start barrier once all federates have joined, and checks that they use the requested transport.
func startFederates(ctx context.Context, coordinator *federate.Federate, names []string, transport string) error {
	if err := coordinator.AwaitMembers(ctx, names...); err != nil {
		return err
	}
	if err := coordinator.Synchronize(ctx, federate.StartPoint); err != nil {
		return err
	}
	status, err := coordinator.Status(ctx)
	if err != nil {
		return err
	}
	for _, m := range status.Members[1:] {
		if m.Carrier != transport {
			return fmt.Errorf("%s is on %s: %s", m.Name, m.Carrier, m.WhyNotRings)
		}
	}
	return coordinator.Resign(ctx)
}

func (p Task) getFederateName() string { return fmt.Sprint("federate-", p.Index) }

func sumResults(results []Result) (total Result) {
	for _, r := range results {
		total = Result{total.Rate + r.Rate, total.Lost + r.Lost, max(total.P50, r.P50), max(total.P99, r.P99)}
	}
	return total
}
