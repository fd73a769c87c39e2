package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/launcher"
	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/cmd/rtid/internal/transportflag"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/timesync"
)

// runFlags holds the flags that `rtid run` and `rtid demo` share.
type runFlags struct {
	rti, via, host, gdb string
	listen              string
	pace                float64
	record              recorder.Files
	replay              launcher.Replay
	console             consoleFlags
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run the equipment and federates of a federation file",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := federationfile.LoadForHost(args[0], flags.host)
			if err != nil {
				return err
			}
			return flags.run(cmd, file)
		},
	}
	flags.registerFlags(cmd)
	return cmd
}

func (f *runFlags) registerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.rti, "rti", "", "run on the daemon at this `address`, not on an embedded RTI")
	cmd.Flags().StringVar(&f.listen, "listen", "", "`address` of the embedded RTI, for rtid status, why and pause (default: a free port)")
	cmd.Flags().StringVar(&f.via, "via", "shm", "the `carrier` between federates and the RTI: shm, grpc or fedpro")
	cmd.Flags().StringVar(&f.host, "host", "", "run only the part that the file gives the host of this `name`, on that host's daemon")
	cmd.Flags().Float64Var(&f.pace, "pace", 0, "keep to `X` times real time (default: 1 with a gateway, and else full speed)")
	cmd.Flags().StringVar(&f.gdb, "gdb", "", "run the equipment of this `name` under gdb, while the federation waits for it")
	addRecordFlag(cmd, &f.record)
	cmd.Flags().StringVar(&f.replay.Recording, "replay", "", "play from this `recording` all but the members that --only names")
	cmd.Flags().StringSliceVar(&f.replay.Only, "only", nil, "the `names` of the programs, groups, federates and gateways that run in a replay")
	f.console.registerFlags(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if err := checkPace(f.pace); err != nil && cmd.Flags().Changed("pace") {
			return err
		}
		if f.host != "" {
			f.rti = cmp.Or(f.rti, getDefaultRTIAddress())
		}
		if err := f.checkFlagCombinations(); err != nil {
			return err
		}
		if err := f.record.Check(append(args, f.replay.Recording)...); err != nil {
			return err
		}
		if err := transportflag.Check(f.via); err != nil {
			return err
		}
		return os.Unsetenv(federate.EnvVia) // the variable would override --via in the adapters
	}
}

func (f *runFlags) checkFlagCombinations() error {
	if f.rti != "" && f.listen != "" {
		return errors.New("--listen is for the embedded RTI, and with --rti or --host the run is on a daemon")
	}
	if (f.replay.Recording == "") != (len(f.replay.Only) == 0) {
		return errors.New("--replay and --only go together: the recording plays all but the members that --only names")
	}
	return nil
}

func checkPace(pace float64) error {
	if !timesync.Pace(pace).Valid() {
		return fmt.Errorf("--pace is a factor from %g to %g, such as 1 for real time, not %g", timesync.LeastPace, timesync.MostPace, pace)
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command, file *federationfile.File) error {
	options := launcher.Options{
		RTI: f.rti, Listen: f.listen, Via: f.via, Pace: timesync.Pace(f.pace), Record: f.record, Replay: f.replay,
		Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Progress: isStderrTerminal(),
	}
	if isJSONRequested(cmd) {
		options.Stdout = options.Stderr
	}
	ctx := cmd.Context()
	if f.gdb != "" {
		options.Debugger = &launcher.Debugger{Program: f.gdb, Stdin: cmd.InOrStdin()}
		ctx = withDebuggerInterrupts(ctx, options.Debugger)
	}
	if err := f.console.attachToRun(cmd, &options); err != nil {
		return err
	}
	defer f.console.close()
	shm.ManageGOMAXPROCS()
	result, err := launcher.Run(ctx, file, options)
	if cause := context.Cause(ctx); err != nil && cause != nil {
		return fmt.Errorf("the run was stopped: %w", cause)
	} else if err != nil {
		return err
	}
	return printResult(cmd, result, formatRunSummary(file.Name, result))
}

// withDebuggerInterrupts returns a context that a termination signal cancels, except for a Ctrl-C while the debugger is active.
func withDebuggerInterrupts(ctx context.Context, debugger *launcher.Debugger) context.Context {
	signals := make(chan os.Signal, len(terminationSignals))
	signal.Notify(signals, terminationSignals...)
	if ctx.Err() != nil {
		return ctx
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		for s := range signals {
			if s != os.Interrupt || !debugger.Active() {
				cancel(fmt.Errorf("%v signal received", s))
			}
		}
	}()
	return ctx
}

func formatRunSummary(name string, r launcher.Result) string {
	text := fmt.Sprintf("%s: %g s simulated in %.3f s (%.1f times real time), %d messages, digest %s",
		name, r.SimSeconds, r.WallSeconds, r.SimSeconds/r.WallSeconds, r.Messages, r.Digest)
	if r.Dropped > 0 {
		text += fmt.Sprintf("\ndatagrams that found a socket's buffer full: %d", r.Dropped)
	}
	if r.Unreachable > 0 {
		text += fmt.Sprintf("\ndatagrams for a port on which nobody listened: %d", r.Unreachable)
	}
	if r.Lost > 0 {
		text += fmt.Sprintf("\nmessages lost on links: %d", r.Lost)
	}
	for _, g := range r.Gateways {
		text += fmt.Sprintf("\ngateway %s: %d bytes in, %d bytes out, %d datagrams dropped, %d strangers turned away",
			g.Name, g.BytesIn, g.BytesOut, g.Dropped, g.RejectedPeers)
		if g.CorruptBytes > 0 {
			text += fmt.Sprintf(", %d serial bytes discarded for parity or framing errors", g.CorruptBytes)
		}
	}
	if r.Pacing != nil {
		text += "\n" + r.Pacing.String()
	}
	return text
}
