package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/process"
	"github.com/rtid/rtid/cmd/rtid/internal/workerproc"
)

// newWorkerCommand returns the hidden subcommand that `rtid bench` and `rtid sim` run as each worker process.
func newWorkerCommand[P, R any](work workerproc.Handler[P, R]) *cobra.Command {
	return &cobra.Command{Use: "part", Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		return workerproc.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), work)
	}}
}

// prepareWorkers returns a factory for the worker processes of command, and the daemons' addresses.
// If givenNodes is empty, prepareWorkers starts one daemon, which runs until stop is called.
func prepareWorkers(command string, givenNodes []string) (start workerproc.CommandFactory, nodes []string, stop func(), err error) {
	executable, err := os.Executable()
	start = func(ctx context.Context) *exec.Cmd { return exec.CommandContext(ctx, executable, command, "part") }
	if err != nil || len(givenNodes) > 0 {
		return start, givenNodes, func() {}, err
	}
	address, stop, err := startDaemon(executable)
	return start, []string{address}, stop, err
}

func startDaemon(executable string) (address string, stop func(), err error) {
	addresses := make(chan string, 1)
	daemon, err := process.Start(exec.Command(executable, "serve", "--listen", "127.0.0.1:0", "--json"), func(stdout io.Reader) {
		var ready readyInfo
		_ = json.NewDecoder(stdout).Decode(&ready) // a failure leaves the address empty
		addresses <- ready.GRPC
	}, func(log io.Reader) { _, _ = io.Copy(io.Discard, log) })
	if err != nil {
		return "", nil, err
	}
	address = <-addresses
	if address == "" {
		return "", nil, fmt.Errorf("the daemon did not start: %w", daemon.Wait())
	}
	return address, func() {
		daemon.Kill()
		daemon.Flush()
	}, nil
}
