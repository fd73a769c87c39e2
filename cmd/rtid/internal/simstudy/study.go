package simstudy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/rtid/rtid/cmd/rtid/internal/workerproc"
	"github.com/rtid/rtid/timesync/pdes"
)

// Study is a run in each of some modes, for each of some seeds.
type Study struct {
	// Config has the first seed.
	Config
	Modes []pdes.Mode
	Seeds int
	// Nodes are the daemons to which federates are assigned round-robin, and NewCommand returns a
	// process that serves [RunTask]. Without nodes the model runs in this process.
	Nodes      []string
	NewCommand workerproc.CommandFactory
	// Progress, if set, is called with the current run and the completed fraction of the study.
	Progress func(run Config, done float64)
}

// Validate returns an error for the first invalid setting in s.
func (s Study) Validate() error {
	switch {
	case s.Seeds < 1 || s.Seeds > maxRuns:
		return fmt.Errorf("--runs is from 1 to %d", maxRuns)
	case s.Check && !slices.Equal(s.Modes, []pdes.Mode{pdes.Sequential}):
		return errors.New("--check runs in the sequential mode")
	}
	return cmp.Or(s.Config.Validate(), s.validateMapping())
}

// Run runs the study. After a failure, Run still returns the completed runs.
func (s Study) Run(ctx context.Context) (runs []Run, err error) {
	total := s.Seeds * len(s.Modes)
	for i := range total {
		config := s.getRunConfig(i)
		run, err := s.runOne(ctx, config, func(done float64) {
			if s.Progress != nil {
				s.Progress(config, (float64(i)+done)/float64(total))
			}
		})
		if err != nil {
			return runs, err
		}
		runs = append(runs, run)
		if first := runs[i-i%len(s.Modes)]; first.Digest != run.Digest {
			return runs, fmt.Errorf("seed %d has the digest %s in the %s mode, but %s in the %s mode", run.Seed, first.Digest, first.Mode, run.Digest, run.Mode)
		}
	}
	return runs, nil
}

// getRunConfig describes run number i. Each seed starts with another mode, so that a change in the host's speed favours none.
func (s Study) getRunConfig(i int) Config {
	config, round := s.Config, i/len(s.Modes)
	config.Seed, config.Mode = s.Seed+uint64(round), s.Modes[(i+round)%len(s.Modes)]
	return config
}

func (s Study) runOne(ctx context.Context, config Config, progress func(float64)) (Run, error) {
	var reply Reply
	var err error
	progress(0)
	if len(s.Nodes) > 0 {
		reply, err = s.runFederates(ctx, config, progress)
	} else {
		runtime.GC() // otherwise this run's time would include collecting the previous run's garbage
		reply, err = config.run(ctx, runEnvironment{}, progress)
	}
	return newRun(config, reply), err
}
