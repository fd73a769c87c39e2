package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rtid/rtid/rti"
)

// defaultDrainTimeout leaves time to close before Docker, the supervisor with the shortest timeout, sends SIGKILL after 10 s.
const defaultDrainTimeout = 5 * time.Second

// relayFlushTimeout bounds how long after the drain a relay forwards the calls that it has accepted.
const relayFlushTimeout = time.Minute

// setFlagsFromEnvironment gives --some-flag the value of RTID_SOME_FLAG, unless it is on the command line.
func setFlagsFromEnvironment(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		variable := "RTID_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed && err == nil {
			if err = cmd.Flags().Set(flag.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", variable, err)
			}
		}
	})
	return err
}

// drainAndClose waits up to timeout for federates to resign, and then lets relay links flush. A second signal cancels both waits.
func drainAndClose(server *rti.Server, timeout time.Duration, log *slog.Logger) {
	interrupted, stop := signal.NotifyContext(context.Background(), terminationSignals...)
	defer stop()
	ctx, cancel := context.WithTimeout(interrupted, timeout)
	defer cancel()
	if remaining := server.Drain(ctx); remaining > 0 {
		log.Warn("closing with federates still joined", "federates", remaining, "cause", context.Cause(ctx))
	}
	ctx, cancel = context.WithTimeout(interrupted, relayFlushTimeout)
	defer cancel()
	server.Shutdown(ctx)
}
