package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/replay"
)

func newReplayCommand() *cobra.Command {
	var config replay.Config
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Stand in, on a daemon, for members of a recorded federation",
		Long: "Stand in, on a daemon, for members of a recorded federation. Start this first, and then the members that\n" +
			"run for real. For equipment, or anything else in a federation file, use `rtid run --replay`.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runReplay(cmd, args[0], config) },
	}
	cmd.Flags().StringVar(&config.RTI, "rti", getDefaultRTIAddress(), "the daemon's `address`")
	cmd.Flags().StringVar(&config.Federation, "federation", "", "join the federation of this `name` (default: the recorded one)")
	cmd.Flags().StringArrayVar(&config.Replayed, "as", nil, "stand in for this `member`; may be repeated (default: all that are not awaited)")
	cmd.Flags().StringArrayVar(&config.Awaited, "await", nil, "start once this `member` is ready; may be repeated (default: the recording's others)")
	cmd.Flags().DurationVar(&config.Delay, "delay", time.Second, "how long an awaited member that keeps no time gets to subscribe")
	cmd.Flags().Float64Var(&config.Pace, "pace", 1, "play members that kept no time at `X` times their speed")
	return cmd
}

func runReplay(cmd *cobra.Command, path string, config replay.Config) error {
	if err := checkPace(config.Pace); err != nil {
		return err
	}
	isReplayed := func(name string) bool {
		return slices.Contains(config.Replayed, name) || len(config.Replayed) == 0 && !slices.Contains(config.Awaited, name)
	}
	script, err := replay.Load(path, isReplayed, newErrorPrinter(cmd))
	if err != nil {
		return err
	}
	defer script.Close()
	if config, err = applyReplayDefaults(config, script, isReplayed); err != nil {
		return err
	}
	config.Logf = func(format string, args ...any) { printNotice(cmd, format, args...) }
	if err := script.Run(cmd.Context(), config); err != nil {
		return err
	}
	sent := 0
	for _, name := range config.Replayed {
		sent += script.GetOrAddFederate(name).MessageCount()
	}
	return printResult(cmd, map[string]any{"members": config.Replayed, "sent": sent}, fmt.Sprintf("%d messages sent as %q", sent, config.Replayed))
}

// applyReplayDefaults fills in, from the recording, the settings that the flags omit.
func applyReplayDefaults(config replay.Config, script *replay.Plan, isReplayed func(string) bool) (replay.Config, error) {
	for _, name := range config.Replayed {
		if script.Federates[name] == nil {
			return config, fmt.Errorf("the recording has no member %q, only %q", name, script.Names())
		} else if slices.Contains(config.Awaited, name) {
			return config, fmt.Errorf("%q cannot be both played and awaited", name)
		}
	}
	if len(config.Awaited) == 0 {
		config.Awaited = slices.DeleteFunc(script.Names(), isReplayed)
	}
	config.Replayed = slices.DeleteFunc(script.Names(), func(name string) bool { return !isReplayed(name) })
	if len(config.Replayed) == 0 {
		return config, errors.New("the recording has nobody to stand in for")
	}
	config.Federation = cmp.Or(config.Federation, script.Federation)
	return config, nil
}
