package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/shmadapter"
)

func newCflagsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cflags",
		Short:   "Print the compiler flags that link an equipment program with rtid",
		Long:    "Print the compiler flags that link an equipment program with rtid.\nOn first use, this compiles the C library into the user's cache.",
		Example: "  cc radar.c -o radar $(rtid cflags)",
		Args:    cobra.NoArgs,
		RunE:    printCflags,
	}
}

func printCflags(cmd *cobra.Command, _ []string) error {
	library, err := shmadapter.FindLibrary(cmd.Context())
	if err != nil {
		return err
	}
	// A shell splits and expands the result of $(...), and takes no quotes in it.
	if strings.ContainsAny(library.Dir, " \t\n*?[") && !isJSONRequested(cmd) {
		return fmt.Errorf("a shell would break up the library's folder, %q: set XDG_CACHE_HOME to a plainer one, or use --json", library.Dir)
	}
	flags := library.Flags()
	return printResult(cmd, map[string]any{"flags": flags, "dir": library.Dir}, strings.Join(flags, " "))
}
