package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
)

var (
	logFormats = []string{"text", "json"}
	logLevels  = []string{"debug", "info", "warn", "error"}
)

func addLogFlags(cmd *cobra.Command) {
	cmd.Flags().String("log-format", "text", "the log's `format`: text, or json for one object a line")
	cmd.Flags().String("log-level", "info", "the least `level` to log: debug, info, warn or error")
	// These fail only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc("log-format", cobra.FixedCompletions(logFormats, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("log-level", cobra.FixedCompletions(logLevels, cobra.ShellCompDirectiveNoFileComp))
}

func newLogger(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(getFlagValue(cmd, "log-level"))) != nil {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", getFlagValue(cmd, "log-level"))
	}
	switch format, options := getFlagValue(cmd, "log-format"), (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	default:
		return nil, fmt.Errorf("--log-format is text or json, not %q", format)
	}
}
