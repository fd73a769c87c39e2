package federate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"
)

// Loop describes a time-stepped run. On float time, one unit is a second.
type Loop struct {
	// Step is the period. Under `rtid run`, the federation file supplies Step and Until.
	Step time.Duration
	// Until is the time at which the run ends. Zero means never.
	Until time.Duration
	// OnStep does one period's work. Messages up to now have been handled.
	OnStep func(now time.Duration) error
}

// Run calls OnStep at each step before Until, and returns nil on reaching Until.
// Run makes the federate constrained, and regulating with a lookahead of one step, unless the federate already is.
// After a restore, Run continues from the restored time.
func (f *Federate) Run(ctx context.Context, loop Loop) error {
	step, until := cmp.Or(loop.Step, f.launcherLoop.Step), cmp.Or(loop.Until, f.launcherLoop.Until, math.MaxInt64)
	if step <= 0 || loop.OnStep == nil {
		return errors.New("a loop needs a positive Step and an OnStep function")
	}
	for {
		if err := f.runSteps(ctx, step, until, loop.OnStep); !errors.Is(err, ErrRestored) {
			return err
		}
	}
}

func (f *Federate) runSteps(ctx context.Context, step, until time.Duration, onStep func(time.Duration) error) error {
	if err := f.enableTime(ctx, f.timeKind.FromDuration(step)); err != nil {
		return err
	}
	if err := f.Ready(ctx); err != nil {
		return err
	}
	t, err := f.AwaitGrant(ctx) // an interrupted or restored run has already done the step before its request
	if err != nil {
		return err
	}
	// Logical time is summed in the same way as timestamps, so that rounding cannot put a float timestamp just after its step.
	for now := t.Duration(); now < until; {
		if err := onStep(now); err != nil {
			return err
		}
		stepSize := min(step, until-now)
		now, t = now+stepSize, t.Add(f.timeKind.FromDuration(stepSize))
		if _, err := f.Advance(ctx, t); err != nil {
			return err
		}
	}
	return nil
}
