package simstudy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rtid/rtid/timesync/pdes"
)

// Mapping selects how a run assigns LPs to workers.
type Mapping struct {
	// Map is "auto", the name of a saved mapping, or empty for blocks. SaveMap names a file for what "auto" finds.
	Map, SaveMap string
}

func (m Mapping) isAuto() bool { return strings.EqualFold(m.Map, "auto") }

// SavedMap names the file that Map reads, if it reads one.
func (m Mapping) SavedMap() string {
	if m.isAuto() {
		return ""
	}
	return m.Map
}

func (s Study) validateMapping() error {
	switch {
	case s.SaveMap == "":
		return nil
	case !s.isAuto():
		return errors.New("--save-map needs --map auto")
	case !slices.ContainsFunc(s.Modes, func(m pdes.Mode) bool { return m != pdes.Sequential }):
		return errors.New("the sequential mode has no mapping for --save-map to save")
	}
	return nil
}

func runModel[M any](ctx context.Context, env runEnvironment, model *pdes.Model[M]) (result pdes.Result, err error) {
	env.options.AutoMap = env.mapping.isAuto()
	if env.mapping.Map != "" && !env.options.AutoMap && env.options.Mode != pdes.Sequential {
		if env.options.Mapping, err = loadMapping(env, model); err != nil {
			return result, err
		}
	}
	result, err = runKernel(ctx, env, model)
	if result.Plan == nil {
		return result, err
	}
	if env.mapping.SaveMap != "" && env.rank == 0 {
		err = errors.Join(err, saveMapping(env.mapping.SaveMap, result.Plan))
	}
	result.Plan.Mapping = pdes.Mapping{} // a long study keeps every result
	return result, err
}

func loadMapping[M any](env runEnvironment, model *pdes.Model[M]) (pdes.Mapping, error) {
	file, err := os.Open(env.mapping.Map)
	if err != nil {
		return pdes.Mapping{}, fmt.Errorf("--map is auto or a saved mapping: %w", err)
	}
	defer file.Close()
	mapping, err := pdes.LoadMapping(file, model, env.options, max(env.kernelCount, 1))
	if err != nil {
		return mapping, fmt.Errorf("%s: %w", env.mapping.Map, err)
	}
	return mapping, nil
}

func saveMapping(path string, plan *pdes.Plan) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(plan.Save(file), file.Close())
}

// formatMapping describes the automatic mapping with the highest imbalance, or returns "" if no run had one.
func (r Report) formatMapping() string {
	var worst *pdes.Plan
	for _, run := range r.Runs {
		if run.Plan != nil && (worst == nil || run.Plan.Imbalance > worst.Imbalance) {
			worst = run.Plan
		}
	}
	if worst == nil {
		return ""
	}
	text := fmt.Sprintf("mapped in %.3f s: %.1f%% of the pilot's events cross workers; imbalance %.1f%%", worst.Seconds, 100*worst.Crossing, 100*worst.Imbalance)
	if worst.Unbalanced != "" {
		text += ", above the tolerance: " + worst.Unbalanced
	}
	return text + "\n"
}
