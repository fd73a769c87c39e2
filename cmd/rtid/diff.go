package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/internal/protocol/recordfile"
)

func newDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A B",
		Short: "Show the first message at which two recordings part; exit 0 if they are equal, and 1 if not",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := recordfile.Diff(cmd.Context(), args[0], args[1], newErrorPrinter(cmd))
			if err != nil {
				printNotice(cmd, "%v", err)
				return exitStatus(2)
			}
			err = printResult(cmd, json.RawMessage(recordfile.FormatJSON(result)), formatDiffSummary(args, result))
			if err == nil && !result.Equal {
				return exitStatus(1)
			}
			return err
		},
	}
}

func formatDiffSummary(paths []string, c recordfile.Comparison) string {
	if c.Equal {
		return fmt.Sprintf("equal: %d messages", c.Messages[0])
	}
	text := fmt.Sprintf("the runs part at message %d to %q", c.First.Number, c.First.Receiver)
	for i, line := range []*recordfile.Line{c.First.A, c.First.B} {
		text += fmt.Sprintf("\n%s, of %d messages:\n  %s", paths[i], c.Messages[i], recordfile.FormatLine(line))
	}
	return text
}
