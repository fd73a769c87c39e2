package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/internal/base/version"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

func formatVersion() string {
	return fmt.Sprintf("rtid %s, built with %s for %s", version.String(), runtime.Version(), platform)
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return printResult(cmd, map[string]string{"version": version.String(), "go": runtime.Version(), "platform": platform}, formatVersion())
		},
	}
}
