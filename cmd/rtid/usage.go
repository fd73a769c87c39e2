package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// addUsageErrors makes cmd and its subcommands print their usage line when the arguments are invalid.
func addUsageErrors(cmd *cobra.Command) {
	for _, subcommand := range cmd.Commands() {
		addUsageErrors(subcommand)
	}
	check := cmd.Args
	if check == nil || cmd.HasAvailableSubCommands() {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("usage: %s\n`%s --help` says more", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}
