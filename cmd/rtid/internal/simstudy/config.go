// Package simstudy runs the reference models over modes and seeds, in this process or as federates, and presents the results.
package simstudy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/timesync/pdes"
	"github.com/rtid/rtid/timesync/pdes/models/phold"
)

// These limits keep a mistyped number from exhausting memory.
const (
	maxEvents   = 100_000_000
	maxMissiles = 1_000_000
	maxRuns     = 100_000
)

// Config describes one run.
type Config struct {
	Model    string
	PHOLD    phold.Config
	Cluster  int // PHOLD's LPs form shuffled clusters of this size, if it is set
	Missiles int

	Mode               pdes.Mode
	Workers, Federates int
	KeepWorkers        bool
	Seed               uint64
	// Until and Window default to the model's values if zero.
	Until, Window float64
	MemoryBytes   int
	Check         bool
	Mapping
}

// Validate returns an error for the first invalid setting in c. The kernel validates the remaining settings.
func (c Config) Validate() error {
	switch _, known := referenceModels[c.Model]; {
	case !known:
		return fmt.Errorf("there is no model %q", c.Model)
	case c.Federates < 1 || c.Federates > optimistic.MaxKernels:
		return fmt.Errorf("--federates is from 1 to %d", optimistic.MaxKernels)
	case c.Workers < 0 || c.Workers > pdes.MaxWorkers/c.Federates:
		return fmt.Errorf("--workers is from 1 to %d", pdes.MaxWorkers/c.Federates)
	case !isValidDuration(c.Until):
		return fmt.Errorf("--until is a positive time, not %v", c.Until)
	case !isValidDuration(c.Window):
		return fmt.Errorf("--window is a positive time, not %v", c.Window)
	case c.Model == "radar" && (c.Missiles < 1 || c.Missiles > maxMissiles):
		return fmt.Errorf("--missiles is from 1 to %d", maxMissiles)
	case c.Cluster < 0:
		return errors.New("--cluster is a number of LPs")
	case c.Model == "phold":
		return validatePHOLD(c.PHOLD)
	}
	return nil
}

func validatePHOLD(p phold.Config) error {
	switch {
	case p.LPs < 1 || p.Events < 1:
		return errors.New("--lps and --events are at least 1")
	case p.LPs > maxEvents/p.Events:
		return fmt.Errorf("--lps times --events is at most %d", maxEvents)
	case !(p.Remote >= 0 && p.Remote <= 1):
		return fmt.Errorf("--remote is from 0 to 1, not %v", p.Remote)
	case !isValidDuration(p.Lookahead):
		return fmt.Errorf("--lookahead is a time of zero or more, not %v", p.Lookahead)
	}
	return nil
}

func isValidDuration(t float64) bool { return t >= 0 && t <= math.MaxFloat64 }

// ParseModes parses a list of modes, in which "all" stands for every mode that the model can run in.
func (c Config) ParseModes(names []string) (modes []pdes.Mode, err error) {
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		if name == "all" {
			modes = append(modes, c.listSupportedModes()...)
		} else if mode, err := pdes.ParseMode(name); err == nil {
			modes = append(modes, mode)
		} else {
			return nil, err
		}
	}
	if len(modes) == 0 {
		return nil, errors.New("--mode names no mode")
	}
	return removeDuplicates(modes), nil
}

func (c Config) listSupportedModes() []pdes.Mode {
	modes := []pdes.Mode{pdes.Sequential, pdes.Conservative, pdes.Optimistic, pdes.Window, pdes.Phase}
	lacksLookahead := c.Model == "phold" && c.PHOLD.Lookahead == 0
	return slices.DeleteFunc(modes, func(m pdes.Mode) bool { return m == pdes.Conservative && lacksLookahead })
}

func removeDuplicates[T comparable](list []T) (unique []T) {
	for _, item := range list {
		if !slices.Contains(unique, item) {
			unique = append(unique, item)
		}
	}
	return unique
}
