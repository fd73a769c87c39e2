package replay

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/stall"
)

// startRegulator joins a regulating federate with the maximum lookahead if the nonRegulatedGrant switch is off,
// because the last replay federate would otherwise wait forever for its grant. stop resigns the regulator.
func startRegulator(ctx context.Context, config Config, group []*Federate) (stop func(), err error) {
	index := slices.IndexFunc(group, func(s *Federate) bool { return s.timed })
	if index < 0 {
		return func() {}, nil
	}
	if on, err := group[index].client.Switch(ctx, federate.NonRegulatedGrant); on || err != nil {
		return func() {}, err
	}
	f, err := federate.Join(ctx, config.Federation, "", federate.WithRTI(config.RTI), federate.WithType(stall.LauncherType))
	if err != nil {
		return nil, fmt.Errorf("join the replay's regulator: %w", err)
	}
	f.OnAnnounced(func(label string, _ []byte) { _ = f.Achieve(ctx, label, true) }) // Receive reports a lost connection too
	if err := f.EnableRegulation(ctx, f.TimeKind().Final()); err != nil {
		f.Close()
		return nil, fmt.Errorf("enable the replay's regulator: %w", err)
	}
	receiveContext, cancel := context.WithCancel(ctx)
	var receiver sync.WaitGroup
	receiver.Go(func() {
		for f.Receive(receiveContext) == nil {
		}
	})
	return func() {
		cancel()
		receiver.Wait()
		_ = f.Resign(ctx) // if Resign fails, closing the connection resigns f
		f.Close()
	}, nil
}
