package main

import (
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/demo"
	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/examples/chase/target"
)

func newDemoCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Build and run an example: four C programs and a Go federate",
		Long: "Write an example to DIR, build it and run it. Files that DIR already has are kept, so\n" +
			"you can edit them and run this again. Without DIR it uses a temporary folder.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return runDemo(cmd, &flags, args[0])
			}
			dir, err := os.MkdirTemp("", "rtid-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			printNotice(cmd, "building the example in a temporary folder; `rtid demo DIR` keeps it")
			return runDemo(cmd, &flags, dir)
		},
	}
	flags.registerFlags(cmd)
	return cmd
}

func runDemo(cmd *cobra.Command, flags *runFlags, dir string) error {
	if err := demo.Write(dir); err != nil {
		return err
	}
	path := filepath.Join(dir, demo.FileName)
	file, err := federationfile.LoadForHost(path, flags.host)
	if err != nil {
		return err
	}
	if demo.IgnoresEdits(dir, file) {
		printNotice(cmd, "this run uses the built-in target, not your %s; %s says how to switch", demo.TargetSource, path)
	}
	if err := demo.Build(cmd.Context(), file); err != nil {
		return err
	}
	return flags.run(cmd, file)
}

func newDemoTargetCommand() *cobra.Command {
	return &cobra.Command{
		Use:    demo.TargetCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			signal.Reset() // target.Main does not observe rtid's context
			target.Main()
		},
	}
}
