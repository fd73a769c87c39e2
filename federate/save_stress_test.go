package federate_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

var saveSeed = flag.Uint64("save-seed", 1, "the seed of TestRepeatedSavesAndRestoresLeaveResultsUnchanged")

const (
	stressRoundCount   = 120
	stressStepperCount = 3
	// stressMaxStride bounds the operator's advance per round, so that no Run ends before the last round.
	stressMaxStride = 2
	stressStepCount = stressRoundCount*stressMaxStride + 5
)

// attemptLog records which steppers' handlers succeeded in the operator's current save or restore.
type attemptLog struct {
	mu        sync.Mutex
	label     string
	succeeded [stressStepperCount]bool
}

func (l *attemptLog) begin(label string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.label, l.succeeded = label, [stressStepperCount]bool{}
}

func (l *attemptLog) recordResult(index int, label string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if label == l.label {
		l.succeeded[index] = err == nil
	}
}

func (l *attemptLog) getResults() []bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.succeeded[:])
}

// stepper logs its steps and its messages, and has save and restore handlers that are slow or fail at random.
type stepper struct {
	*peer
	index    int
	random   *rand.Rand
	attempts *attemptLog
	isInStep bool
	saved    map[string][]string
}

func (s *stepper) runHandler(label string) (err error) {
	if s.random.IntN(3) == 0 {
		time.Sleep(time.Duration(s.random.IntN(2000)) * time.Microsecond)
	}
	if s.random.IntN(7) == 0 {
		err = errors.New("injected failure")
	}
	s.attempts.recordResult(s.index, label, err)
	return err
}

func (s *stepper) setHandlers(t *testing.T) {
	s.OnSaves(federate.Saves{
		Save: func(label string) error {
			if s.isInStep {
				t.Errorf("stepper %d was instructed to save %q in mid-step", s.index, label)
			}
			s.saved[label] = slices.Clone(s.log)
			return s.runHandler("save " + label)
		},
		Restore:    func(label, _ string) error { return s.runHandler("restore " + label) },
		OnRestored: func(r federate.Restored) { s.log = slices.Clone(s.saved[r.Label]) },
	})
}

func (s *stepper) runStep(ctx context.Context, now time.Duration) error {
	s.isInStep = true
	defer func() { s.isInStep = false }()
	s.log = append(s.log, fmt.Sprint("step ", int64(now)))
	// No save may reject a call in mid-step. A restore starts at any time, as the standard says.
	if _, err := s.Lookahead(ctx); err != nil && !errors.Is(err, exception.RestoreInProgress) {
		return err
	}
	return getError(s.SendAt(ctx, s.note, federate.Time(now+1), s.newTextValue(fmt.Sprint(len(s.log)))))
}

func buildExpectedStepperLog() (log []string) {
	for now := range stressStepCount {
		log = append(log, fmt.Sprint("step ", now))
		log = append(log, slices.Repeat([]string{fmt.Sprintf("%d@%d", len(log), now+1)}, stressStepperCount-1)...)
	}
	return log
}

// joinAndLeave joins without handlers and then resigns or disconnects, until stop is cancelled.
func (fx *fixture) joinAndLeave(stop context.Context, random *rand.Rand) error {
	for i := 0; stop.Err() == nil; i++ {
		f, err := federate.Join(fx.ctx, "test", fmt.Sprint("visitor", i), fx.buildOptions(federate.WithType("visitor"))...)
		switch {
		case errors.Is(err, exception.SaveInProgress) || errors.Is(err, exception.RestoreInProgress):
			continue
		case err != nil:
			return err
		}
		time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		if random.IntN(4) == 0 {
			f.Close()
		} else if err := f.Resign(fx.ctx); err != nil {
			return err
		}
		time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
	}
	return nil
}

// saveAndRestoreRepeatedly returns the number of each outcome.
func (fx *fixture) saveAndRestoreRepeatedly(operator *savePeer, attempts *attemptLog, random *rand.Rand) map[string]int {
	counts := map[string]int{}
	var labels []string
	for round := range stressRoundCount {
		if !operator.Advancing() {
			OK(operator.Request(fx.ctx, timesync.TimeAdvance, operator.Now()+federate.Time(random.IntN(stressMaxStride+1))))
		}
		kind, label, request := "save", fmt.Sprint(round), operator.Save
		if len(labels) > 0 && random.IntN(3) == 0 {
			kind, label, request = "restore", labels[max(0, len(labels)-1-random.IntN(2))], operator.Restore
		}
		attempts.begin(kind + " " + label)
		switch err := request(fx.ctx, label); {
		case errors.Is(err, federate.ErrNotSaved) || errors.Is(err, federate.ErrNotRestored):
			kind = "failed " + kind
		case err != nil || slices.Contains(attempts.getResults(), false):
			fx.Fatalf("%s %q returned %v, and the handlers' successes were %v", kind, label, err, attempts.getResults())
		case kind == "save":
			labels = append(labels, label)
		}
		counts[kind]++
	}
	return counts
}

// The seed fixes each participant's choices. The interleaving is the scheduler's.
func TestRepeatedSavesAndRestoresLeaveResultsUnchanged(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		newRandom := func(stream int) *rand.Rand { return rand.New(rand.NewPCG(*saveSeed, uint64(stream))) }
		operator, attempts := fx.joinSavePeer("operator"), &attemptLog{}
		OK(operator.EnableRegulation(fx.ctx, 1))
		var steppers []*stepper
		for i := range stressStepperCount {
			s := &stepper{peer: fx.joinSubscriber(fmt.Sprint("stepper", i), federate.WithLookahead(1)), index: i, random: newRandom(i), attempts: attempts, saved: map[string][]string{}}
			s.setHandlers(fx.T)
			steppers = append(steppers, s)
		}
		var runs errgroup.Group
		for _, s := range steppers {
			runs.Go(func() error {
				err := s.Run(fx.ctx, federate.Loop{Step: 1, Until: stressStepCount, OnStep: func(now time.Duration) error { return s.runStep(fx.ctx, now) }})
				return errors.Join(err, s.Resign(fx.ctx))
			})
		}
		stop, cancel := context.WithCancel(fx.ctx)
		defer cancel()
		runs.Go(func() error { return fx.joinAndLeave(stop, newRandom(-1)) })
		counts := fx.saveAndRestoreRepeatedly(operator, attempts, newRandom(-2))
		cancel()
		OK(errors.Join(operator.Resign(fx.ctx), runs.Wait()))

		fx.Logf("seed %d: %v", *saveSeed, counts)
		if counts["save"] == 0 || counts["failed save"] == 0 {
			fx.Errorf("expected both successful and failed saves, got %v", counts)
		}
		expected := strings.Join(buildExpectedStepperLog(), ", ")
		for _, s := range steppers {
			if actual := strings.Join(s.log, ", "); actual != expected {
				fx.Errorf("stepper %d logged %s\nexpected %s", s.index, actual, expected)
			}
		}
	})
}
