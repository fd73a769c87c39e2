package simstudy

import (
	"cmp"
	"context"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/timesync/pdes"
	"github.com/rtid/rtid/timesync/pdes/models/ooda"
	"github.com/rtid/rtid/timesync/pdes/models/phold"
	"github.com/rtid/rtid/timesync/pdes/models/radar"
)

// referenceModel is a model with its defaults.
type referenceModel struct {
	until, window float64
	// duration is about how long the model lasts if it ends by itself.
	duration float64
	run      func(context.Context, Config, runEnvironment, *Outcome) (pdes.Result, error)
}

var referenceModels = map[string]referenceModel{
	"phold": {until: 100, window: 0.5, run: runPHOLD},
	"radar": {window: 0.1, duration: 44, run: runRadar},
	"ooda":  {window: 0.35, duration: ooda.Cycles, run: runOODA},
}

// Outcome is the model-specific result of a run.
type Outcome struct {
	Score     *radar.Score
	Survivors []ooda.Census
}

func runPHOLD(ctx context.Context, c Config, env runEnvironment, _ *Outcome) (pdes.Result, error) {
	if c.Cluster > 0 {
		return runModel(ctx, env, phold.NewClustered(c.PHOLD, c.Cluster))
	}
	return runModel(ctx, env, phold.New(c.PHOLD))
}

func runRadar(ctx context.Context, c Config, env runEnvironment, out *Outcome) (pdes.Result, error) {
	return runModel(ctx, env, radar.New(radar.Config{Missiles: c.Missiles, Report: func(s radar.Score) { out.Score = &s }}))
}

func runOODA(ctx context.Context, _ Config, env runEnvironment, out *Outcome) (pdes.Result, error) {
	return runModel(ctx, env, ooda.New(func(c ooda.Census) { out.Survivors = append(out.Survivors, c) }))
}

// runEnvironment holds the options of a run and, in a distributed run, the federate and its rank.
type runEnvironment struct {
	options           pdes.Options
	federate          *federate.Federate // nil without an RTI
	rank, kernelCount int
	mapping           Mapping
}

func runKernel[M any](ctx context.Context, env runEnvironment, model *pdes.Model[M]) (pdes.Result, error) {
	if env.federate == nil {
		return pdes.Run(ctx, model, env.options)
	}
	return optimistic.Run(ctx, env.federate, model, env.options, optimistic.Part[M]{Rank: env.rank, Kernels: env.kernelCount})
}

// run runs the model, and calls progress with the completed fraction.
func (c Config) run(ctx context.Context, env runEnvironment, progress func(float64)) (r Reply, err error) {
	model := referenceModels[c.Model]
	env.mapping = c.Mapping
	env.options = pdes.Options{
		Mode: c.Mode, Workers: c.Workers, KeepWorkers: c.KeepWorkers, Seed: c.Seed, MemoryBytes: c.MemoryBytes, Check: c.Check,
		Until: cmp.Or(c.Until, model.until), Window: cmp.Or(c.Window, model.window),
	}
	end := min(cmp.Or(env.options.Until, model.duration), cmp.Or(model.duration, env.options.Until))
	env.options.Progress = func(now float64) { progress(min(max(now/end, 0), 1)) }
	r.Result, err = model.run(ctx, c, env, &r.Outcome)
	return r, err
}
