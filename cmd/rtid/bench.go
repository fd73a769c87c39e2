package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/bench"
)

func newBenchCommand() *cobra.Command {
	var config bench.Config
	var nodes []string
	cmd := &cobra.Command{
		Use:       "bench " + strings.Join(bench.Cases(), "|"),
		Short:     "Measure the RTI, with each federate in its own process",
		Args:      cobra.ExactArgs(1),
		ValidArgs: bench.Cases(),
		RunE: func(cmd *cobra.Command, args []string) error {
			config.Case = args[0]
			return runBenchmark(cmd, config, nodes)
		},
	}
	cmd.Flags().IntVar(&config.Federates, "federates", 2, "number of federates")
	cmd.Flags().IntVar(&config.Size, "size", 64, "`bytes` in a message")
	cmd.Flags().StringVar(&config.Via, "via", "shm", "`carrier`: shm, grpc or fedpro")
	cmd.Flags().BoolVar(&config.Batching, "batching", false, "collect consecutive sends in the federate's process")
	cmd.Flags().DurationVar(&config.Duration, "duration", time.Second, "how long to measure")
	cmd.Flags().StringSliceVar(&nodes, "rti", nil, "`addresses` of running daemons (default: start one)")
	addRecordFlag(cmd, &config.Record)
	cmd.AddCommand(newWorkerCommand(bench.RunTask))
	return cmd
}

func runBenchmark(cmd *cobra.Command, config bench.Config, nodes []string) error {
	if err := cmp.Or(config.Validate(), config.Record.Check()); err != nil {
		return err
	}
	start, nodes, stop, err := prepareWorkers("bench", nodes)
	if err != nil {
		return err
	}
	defer stop()
	spinner := progressbar.NewOptions(-1, progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetVisibility(isStderrTerminal()),
		progressbar.OptionSetDescription(fmt.Sprint("measuring for ", config.Duration)), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))
	result, err := bench.Run(cmd.Context(), config, nodes, start)
	_ = spinner.Finish()
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%s, %d federates, %d bytes, %s: %.0f %s/s, %d lost",
		config.Case, config.Federates, config.Size, config.Via, result.Rate, config.Unit(), result.Lost)
	if result.P50 > 0 {
		text += fmt.Sprintf(", p50 %.1f µs, p99 %.1f µs", result.P50, result.P99)
	}
	return printResult(cmd, result, text)
}
