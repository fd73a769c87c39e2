package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/simstudy"
)

type simFlags struct {
	study  simstudy.Study
	modes  []string
	memory string
	files  simstudy.Files
}

func newSimCommand() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Run a reference model on the parallel event kernel",
		Args:  cobra.ArbitraryArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("name a model: phold, radar or ooda") },
	}
	f.registerFlags(cmd)
	cmd.AddCommand(f.newPHOLDCommand(), f.newRadarCommand(), f.newOODACommand(), newWorkerCommand(simstudy.RunTask))
	return cmd
}

func (f *simFlags) registerFlags(cmd *cobra.Command) {
	flags, s := cmd.PersistentFlags(), &f.study
	flags.StringSliceVar(&f.modes, "mode", []string{"optimistic"}, "`modes` to compare: sequential, conservative, optimistic, window, phase or all")
	flags.IntVar(&s.Workers, "workers", 0, "threads in each federate (default: one for each core, or 1 with several federates)")
	flags.BoolVar(&s.KeepWorkers, "keep-workers", false, "use all workers even while one alone would be faster")
	flags.IntVar(&s.Federates, "federates", 1, "processes that share the model through an RTI")
	flags.StringSliceVar(&s.Nodes, "rti", nil, "`addresses` of running daemons (default: start one for several federates)")
	flags.Uint64Var(&s.Seed, "seed", 1, "the first seed")
	flags.IntVar(&s.Seeds, "runs", 1, "number of seeds, each of which runs in every mode")
	flags.Float64Var(&s.Until, "until", 0, "end `time` (default: 100 for phold; the others end by themselves)")
	flags.Float64Var(&s.Window, "window", 0, "`time` by which the window mode may run ahead (default: the model's)")
	flags.StringVar(&f.memory, "memory", "0", "most `bytes` of events and history, such as 64MB; 0 is no limit")
	flags.BoolVar(&s.Check, "check", false, "undo and repeat every event, to check the model")
	flags.StringVar(&s.Map, "map", "", "place the LPs by a pilot run (`auto`), or as a saved file says (default: in blocks)")
	flags.StringVar(&s.SaveMap, "save-map", "", "save what --map auto finds to this `file`")
	flags.StringVar(&f.files.Runs, "csv", "", "write a row for each run to this `file`")
	flags.StringVar(&f.files.Chart, "chart", "", "write an SVG chart to this `file`")
}

func (f *simFlags) newPHOLDCommand() *cobra.Command {
	cmd, p := f.newModelCommand("phold", "The usual benchmark: events hop among LPs that do no work"), &f.study.PHOLD
	cmd.Flags().IntVar(&p.LPs, "lps", 1024, "number of LPs")
	cmd.Flags().IntVar(&p.Events, "events", 16, "events that each LP starts with")
	cmd.Flags().Float64Var(&p.Remote, "remote", 0.25, "`chance` that an event goes to a random LP")
	cmd.Flags().Float64Var(&p.Lookahead, "lookahead", 0.1, "`time` added to each delay")
	cmd.Flags().IntVar(&f.study.Cluster, "cluster", 0, "other events stay in clusters of this many `LPs`, numbered at random")
	return cmd
}

func (f *simFlags) newRadarCommand() *cobra.Command {
	cmd := f.newModelCommand("radar", "Five sites detect and jam missiles")
	cmd.Flags().IntVar(&f.study.Missiles, "missiles", 640, "number of missiles")
	return cmd
}

func (f *simFlags) newOODACommand() *cobra.Command {
	cmd := f.newModelCommand("ooda", "Red and blue agents observe, orient, decide and act")
	cmd.Flags().StringVar(&f.files.Survivors, "survivors", "", "write the survivors by cycle to this CSV `file`")
	return cmd
}

func (f *simFlags) newModelCommand(model, short string) *cobra.Command {
	return &cobra.Command{Use: model, Short: short, Args: cobra.NoArgs, PreRunE: f.parseFlags, RunE: f.run}
}

func (f *simFlags) parseFlags(cmd *cobra.Command, _ []string) error {
	s := &f.study
	s.Model = cmd.Name()
	if s.Check && !cmd.Flag("mode").Changed {
		f.modes = []string{"sequential"}
	}
	memory, err := humanize.ParseBytes(f.memory)
	s.MemoryBytes = int(min(memory, math.MaxInt))
	if err != nil {
		return fmt.Errorf("--memory is a size such as 64MB, not %q", f.memory)
	}
	if s.Modes, err = s.ParseModes(f.modes); err != nil {
		return err
	}
	f.files.Mapping = s.SaveMap
	return errors.Join(s.Validate(), f.files.CheckWritable(s.SavedMap()))
}

// run writes the files even after a failure, so that a long study keeps the runs that finished.
func (f *simFlags) run(cmd *cobra.Command, _ []string) error {
	runs, err := runStudy(cmd, f.study)
	if cause := context.Cause(cmd.Context()); err != nil && cause != nil {
		err = fmt.Errorf("the run was stopped: %w", cause)
	}
	if len(runs) == 0 {
		return err
	}
	report := simstudy.NewReport(f.study.Model, runs)
	if err == nil {
		err = printResult(cmd, report, report.String())
	}
	return errors.Join(err, f.files.Write(report))
}

func runStudy(cmd *cobra.Command, study simstudy.Study) (runs []simstudy.Run, err error) {
	if study.Federates > 1 || len(study.Nodes) > 0 {
		var stop func()
		if study.NewCommand, study.Nodes, stop, err = prepareWorkers("sim", study.Nodes); err != nil {
			return nil, err
		}
		defer stop()
	}
	if isStderrTerminal() {
		const steps = 1000
		bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetWidth(20), progressbar.OptionShowDescriptionAtLineEnd())
		defer func() { _ = bar.Clear() }()
		study.Progress = func(run simstudy.Config, done float64) {
			bar.Describe(fmt.Sprintf("%v, seed %d", run.Mode, run.Seed))
			_ = bar.Set(int(done * (steps - 1))) // a full bar would stay on the screen
		}
	}
	return study.Run(cmd.Context())
}
