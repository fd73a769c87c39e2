package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/fomgen"
	"github.com/rtid/rtid/internal/base/textio"
	"github.com/rtid/rtid/rti/fom"
)

func newFOMCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fom",
		Short: "Check and export object models, and generate Go for them",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() }, // without it, cobra accepts a misspelt subcommand
	}
	cmd.AddCommand(newFOMCheckCommand(), newFOMBaseMsgCommand(), newFOMGenCommand())
	return cmd
}

func newFOMCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE...",
		Short: "Load and merge modules (.fed or IEEE 1516 XML), and count what they declare",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			model, err := loadObjectModel(paths)
			if err != nil {
				return err
			}
			n := model.Declared()
			return printResult(cmd, n, fmt.Sprintf(
				"object classes       %d\nattributes           %d\ninteraction classes  %d\nparameters           %d\ndimensions           %d",
				n.ObjectClasses, n.Attributes, n.InteractionClasses, n.Parameters, n.Dimensions))
		},
	}
}

func loadObjectModel(paths []string) (model *fom.Model, err error) {
	modules := make([]*fom.Module, len(paths))
	for i, path := range paths {
		if modules[i], err = parseModuleFile(path); err != nil {
			return nil, err
		}
	}
	return fom.New(modules...)
}

func parseModuleFile(path string) (*fom.Module, error) {
	content, err := textio.ReadFile(path, fom.MaxModuleBytes)
	if err != nil {
		return nil, err
	}
	return fom.Parse(path, content)
}

func newFOMBaseMsgCommand() *cobra.Command {
	var groups []string
	cmd := &cobra.Command{
		Use:   "basemsg",
		Short: "Print BaseMsg as an IEEE 1516-2010 module, for other HLA tools",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			module, err := fom.BaseMsgModule(groups...)
			if err != nil {
				return err
			}
			return printResult(cmd, map[string]string{"module": string(module)}, strings.TrimSpace(string(module)))
		},
	}
	cmd.Flags().StringSliceVar(&groups, "group", nil, "also declare the class of group `G`; may be repeated")
	return cmd
}

func newFOMGenCommand() *cobra.Command {
	var pkg, output string
	cmd := &cobra.Command{
		Use:     "gen FILE...",
		Short:   "Write Go types for the classes and data types of modules",
		Example: "  rtid fom gen --package rpr --output rpr/rpr.go RPR-*.xml",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			model, err := loadObjectModel(paths)
			if err != nil {
				return err
			}
			file, err := fomgen.Generate(model, cmp.Or(pkg, os.Getenv("GOPACKAGE"), "model"))
			if err != nil {
				return err
			}
			return emitGenerated(cmd, file, output)
		},
	}
	cmd.Flags().StringVar(&pkg, "package", "", "the Go package's `NAME` (default: that of go generate, or else model)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, not to standard output")
	return cmd
}

func emitGenerated(cmd *cobra.Command, file fomgen.File, output string) error {
	for _, warning := range file.Warnings {
		printNotice(cmd, "warning: %s", warning)
	}
	result := map[string]any{"warnings": append([]string{}, file.Warnings...)}
	if output == "" {
		result["source"] = string(file.Source)
		return printResult(cmd, result, strings.TrimSpace(string(file.Source)))
	}
	if err := writeGenerated(output, file.Source); err != nil || !isJSONRequested(cmd) {
		return err
	}
	result["file"] = output
	return printResult(cmd, result, "")
}

// writeGenerated overwrites only generated files, so that a mistyped --output cannot destroy a module or source file.
func writeGenerated(path string, source []byte) error {
	old, err := textio.ReadPrefix(path, len(fomgen.GeneratedHeader))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(old) > 0 && !bytes.HasPrefix(old, []byte(fomgen.GeneratedHeader)) {
		return fmt.Errorf("%s was not written by rtid fom gen: remove it, or choose another --output", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, source, 0o666)
}
