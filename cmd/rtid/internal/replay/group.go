package replay

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
)

const pollInterval = 20 * time.Millisecond

// Config holds the settings of a replay without a federation file.
type Config struct {
	RTI, Federation string
	// Replayed names the federates to replay, and Awaited the live federates that must be ready first.
	Replayed, Awaited []string
	// Delay is the time allowed for an awaited federate without time management to subscribe.
	Delay time.Duration
	Pace  float64
	// Logf reports each federate that the replay waits for.
	Logf func(format string, args ...any)
}

// Run joins the replay federates, creating the federation if necessary, and returns when all have finished and resigned.
func (p *Plan) Run(ctx context.Context, config Config) error {
	var replayGroup []*Federate
	for _, name := range config.Replayed {
		f, err := federate.Join(ctx, config.Federation, name, federate.WithRTI(config.RTI), federate.WithType("stand-in"), p.Model, p.GetOrAddFederate(name).JoinOption())
		if err != nil {
			return fmt.Errorf("stand-in %q: %w", name, err)
		}
		defer f.Close()
		autoAchievePoints(ctx, f)
		replayFederate, err := p.GetOrAddFederate(name).Attach(ctx, f)
		if err != nil {
			return fmt.Errorf("stand-in %q: %w", name, err)
		}
		replayGroup = append(replayGroup, replayFederate)
	}
	stopRegulator, err := startRegulator(ctx, config, replayGroup)
	if err != nil {
		return err
	}
	defer stopRegulator()
	if err := p.awaitLiveFederates(ctx, config, replayGroup); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	var activeCount atomic.Int32
	activeCount.Store(int32(len(replayGroup)))
	for _, replayFederate := range replayGroup {
		group.Go(func() error {
			if err := replayFederate.replayInGroup(ctx, &activeCount, config.Pace); err != nil {
				return fmt.Errorf("stand-in %q: %w", replayFederate.Name, err)
			}
			return replayFederate.client.Resign(ctx)
		})
	}
	return group.Wait()
}

// replayInGroup keeps a federate without time management joined until all have finished, so that it receives their last messages.
func (r *Federate) replayInGroup(ctx context.Context, activeCount *atomic.Int32, pace float64) error {
	if err := r.Replay(ctx, r.timeKind.Final(), pace); err != nil {
		return err
	}
	_, err := r.client.Status(ctx) // the response confirms that the RTI has handled the sends
	for activeCount.Add(-1); err == nil && !r.timed && activeCount.Load() > 0; {
		err = r.evokeUntil(ctx, time.Now().Add(pollInterval))
	}
	return err
}

func autoAchievePoints(ctx context.Context, f *federate.Federate) {
	f.OnAnnounced(func(label string, _ []byte) {
		if label != federate.StartPoint {
			_ = f.Achieve(ctx, label, true) // the next call also reports a lost connection
		}
	})
}

// awaitLiveFederates treats a federate's first time advance request, which the replay federates block, as proof that it has subscribed.
func (p *Plan) awaitLiveFederates(ctx context.Context, config Config, replayGroup []*Federate) error {
	for _, name := range config.Awaited {
		config.Logf("waiting for %q", name)
		for joinTime := (time.Time{}); ; {
			status, err := pollFederateStatus(ctx, replayGroup, name)
			if err != nil {
				return err
			}
			if status == nil || joinTime.IsZero() {
				joinTime = time.Now()
			}
			isConstrained := status != nil && (status.Constrained || p.GetOrAddFederate(name).Constrained)
			if status != nil && (status.Advancing || status.Time > p.Time.Initial() || !isConstrained && time.Since(joinTime) >= config.Delay) {
				break
			}
		}
	}
	return nil
}

// pollFederateStatus sleeps for pollInterval, runs the group's callbacks, and returns the named federate's status, or nil if it has not joined.
func pollFederateStatus(ctx context.Context, replayGroup []*Federate, name string) (*federate.MemberStatus, error) {
	time.Sleep(pollInterval)
	for _, replayFederate := range replayGroup {
		if err := replayFederate.client.Poll(); err != nil {
			return nil, err
		}
	}
	status, err := replayGroup[0].client.Status(ctx)
	if i := slices.IndexFunc(status.Members, func(m federate.MemberStatus) bool { return m.Name == name }); i >= 0 {
		return &status.Members[i], err
	}
	return nil, err
}
