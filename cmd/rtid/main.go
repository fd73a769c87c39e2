// Command rtid is an HLA run-time infrastructure that joins simulations and
// equipment software into one run on one clock.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

var terminationSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), terminationSignals...)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "rtid:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "rtid",
		Short:         "Run simulations and equipment software together, on one clock",
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       formatVersion(),
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.PersistentFlags().Bool("json", false, "print the result as one JSON object")
	root.AddCommand(newRunCommand(), newDemoCommand(), newDemoTargetCommand(), newCflagsCommand())
	root.AddCommand(newServeCommand(), newHealthCommand(), newCredentialsCommand())
	root.AddCommand(newAdminCommands()...)
	root.AddCommand(newRecordCommand(), newPrintCommand(), newReplayCommand(), newDiffCommand())
	root.AddCommand(newSimCommand(), newPartitionCommand(), newFOMCommand(), newBenchCommand(), newVersionCommand())
	addUsageErrors(root)
	return root
}

// exitStatus is an error whose message has already been printed, and that only sets the process's exit status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }
