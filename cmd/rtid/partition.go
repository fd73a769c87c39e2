package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/graphfile"
	"github.com/rtid/rtid/internal/base/textio"
	"github.com/rtid/rtid/timesync/partition"
)

type partitionFlags struct {
	parts                           int
	seed                            uint64
	capacities, tolerance, out, svg string
}

func newPartitionCommand() *cobra.Command {
	var f partitionFlags
	cmd := &cobra.Command{
		Use:   "partition GRAPH",
		Short: "Map models to processors",
		Long: `Map models to processors, so that loads follow capacities and little passes between them.

GRAPH is a description of models if its name ends in .yaml or .yml, and a METIS graph otherwise.
If the tolerance cannot be met, the most even mapping is still written, and the command fails with the reason.`,
		Example: "  rtid partition mesh.graph --parts 8 --out mesh.parts\n  rtid partition radar.yaml --capacities 2,1,1 --svg ring.svg",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.parts, "parts", 0, "number of processors")
	flags.StringVar(&f.capacities, "capacities", "", "the processors' speeds, such as 2,1,1 (default: the description's, or equal)")
	flags.StringVar(&f.tolerance, "tolerance", "", "how far a load may lie above its share (default: the description's, or 3%)")
	flags.Uint64Var(&f.seed, "seed", 1, "seed of the search")
	flags.StringVar(&f.out, "out", "", "write each model's part, counted from 0, on a line of this `file`")
	flags.StringVar(&f.svg, "svg", "", "draw the ring and its parts in this `file`")
	return cmd
}

func (f *partitionFlags) run(cmd *cobra.Command, path string) error {
	file, err := graphfile.Load(path)
	if err != nil {
		return err
	}
	if err := textio.CheckOutputs([]string{path}, f.out, f.svg); err != nil {
		return err
	}
	if err := f.setCapacities(cmd, file); err != nil {
		return err
	}
	if err := f.setTolerance(file); err != nil {
		return err
	}
	file.Options.Seed = f.seed
	start := time.Now()
	mapping, err := runInterruptibly(cmd, func() (partition.Result, error) { return partition.Map(file.Graph, file.Options) })
	unbalanced, _ := errors.AsType[*partition.BalanceError](err)
	if err != nil && unbalanced == nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	report := newPartitionReport(file, mapping, unbalanced, time.Since(start))
	if err := f.writeOutputs(file, mapping); err != nil {
		return err
	}
	return errors.Join(printResult(cmd, report, report.formatText(file, mapping)), err)
}

// runInterruptibly lets a signal end the command during work that takes no context.
func runInterruptibly[T any](cmd *cobra.Command, work func() (T, error)) (zero T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-cmd.Context().Done():
		return zero, cmd.Context().Err()
	}
}

func (f *partitionFlags) setCapacities(cmd *cobra.Command, file *graphfile.File) (err error) {
	capacities := &file.Options.Capacities
	if f.capacities != "" {
		if *capacities, err = graphfile.ParseCapacities(f.capacities); err != nil {
			return fmt.Errorf("--capacities: %w", err)
		}
	}
	switch given := cmd.Flags().Changed("parts"); {
	case !given && *capacities == nil:
		return errors.New("say how many processors there are, with --parts or --capacities")
	case !given:
	case f.parts < 1 || f.parts > partition.MaxParts:
		return fmt.Errorf("--parts is %d, not from 1 to %d", f.parts, partition.MaxParts)
	case *capacities == nil:
		*capacities = partition.Equal(f.parts)
	case f.parts != len(*capacities):
		return fmt.Errorf("--parts is %d, but there are %d capacities; give --capacities one for each part", f.parts, len(*capacities))
	}
	return nil
}

func (f *partitionFlags) setTolerance(file *graphfile.File) (err error) {
	if f.tolerance == "" {
		return nil
	}
	if file.Options.Tolerance, err = graphfile.ParseTolerance(f.tolerance); err != nil {
		return fmt.Errorf("--tolerance: %w", err)
	}
	return nil
}

func (f *partitionFlags) writeOutputs(file *graphfile.File, mapping partition.Result) error {
	if f.out != "" {
		var lines []byte
		for _, part := range mapping.Parts {
			lines = append(strconv.AppendInt(lines, int64(part), 10), '\n')
		}
		if err := os.WriteFile(f.out, lines, 0o666); err != nil {
			return err
		}
	}
	if f.svg == "" {
		return nil
	}
	svgContent, err := partition.Draw(file.Graph, mapping, file.Names)
	if err != nil {
		return err
	}
	return os.WriteFile(f.svg, svgContent, 0o666)
}
