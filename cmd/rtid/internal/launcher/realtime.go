package launcher

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/gateway"
	"github.com/rtid/rtid/cmd/rtid/internal/realtime"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/shm"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

// openGateways runs before any process starts, since a port or a serial line may be in use.
func (r *run) openGateways(context.Context) error {
	for _, spec := range r.file.Gateways {
		if !r.file.IsLocalHost(spec.Host) {
			continue
		}
		g, err := gateway.Open(spec.Spec, r.file.Network.Latency, r.file.Network.Until, cmp.Or(r.Pace, 1))
		if err != nil {
			return fmt.Errorf("%s: gateway %q: %w", spec.Location, spec.Name, err)
		}
		r.gateways, r.clocks = append(r.gateways, g), append(r.clocks, &g.Clock)
	}
	return nil
}

// needsPacer is false with a gateway, which paces the run itself.
func (r *run) needsPacer() bool { return r.Pace > 0 && len(r.file.Gateways) == 0 }

// listPacedFederateNames lists this launcher's federates that follow the wall clock.
func (r *run) listPacedFederateNames() (names []string) {
	if r.needsPacer() {
		return []string{federationfile.PacerName(r.file.Host)}
	}
	for _, g := range r.gateways {
		names = append(names, g.Stats.Name)
	}
	return names
}

func (r *run) startPacing(ctx context.Context) error {
	for _, g := range r.gateways {
		if err := r.startPacer(ctx, g.Stats.Name, "gateway", &g.Clock, g.JoinOption(), g.Run); err != nil {
			return err
		}
	}
	if r.Pace > 0 && len(r.listPacedFederateNames()) == 0 {
		r.console.printNotice("--pace has no effect here: the host %q has the gateway, and sets the pace", r.file.Gateways[0].Host)
	}
	if !r.needsPacer() {
		return nil
	}
	clock := &realtime.Clock{Pace: r.Pace, Period: r.Pace.Stride(r.file.ShortestPeriod())}
	r.clocks = append(r.clocks, clock)
	return r.startPacer(ctx, federationfile.PacerName(r.file.Host), "pacer", clock, realtime.PacerJoinOption(), func(ctx context.Context, f *federate.Federate) error {
		return clock.PaceFederation(ctx, f, r.file.Network.Until)
	})
}

func (r *run) startInProcessFederate(ctx context.Context, name, federateType string, option federate.Option, work func(context.Context, *federate.Federate) error) error {
	f, err := r.joinFederate(ctx, name, federateType, option)
	if err != nil {
		return fmt.Errorf("%s %q: %w", federateType, name, err)
	}
	r.superviseTask(func() error {
		if r.Via != wire.TransportSHM { // the federate occupies a processor while it waits for the clock, like one on shared memory
			defer shm.RegisterPoller()()
		}
		if err := work(ctx, f); err != nil {
			return fmt.Errorf("%s %q: %w", federateType, name, err)
		}
		return f.Resign(ctx)
	})
	return nil
}

// startPacer starts a federate whose work follows clock.
func (r *run) startPacer(ctx context.Context, name, federateType string, clock *realtime.Clock, option federate.Option, work func(context.Context, *federate.Federate) error) error {
	r.trackOperatorPauses(ctx, clock)
	return r.startInProcessFederate(ctx, name, federateType, option, func(ctx context.Context, f *federate.Federate) error {
		r.declarePacer(ctx, name, clock)
		return work(ctx, f)
	})
}

// declarePacer lets the RTI report the run's pace, and distinguish the federate's sleep from a stall.
func (r *run) declarePacer(ctx context.Context, name string, clock *realtime.Clock) {
	callCtx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	pacer := &adminpb.Pacer{Federate: name, Pace: float64(clock.Pace), StepNanoseconds: int64(clock.Period)}
	request := &adminpb.ControlRequest{Federation: r.file.Name, Action: &adminpb.ControlRequest_DeclarePacer{DeclarePacer: pacer}}
	if _, err := r.admin.Control(callCtx, request); err != nil && ctx.Err() == nil { // no result depends on the declaration
		r.console.printNotice("the RTI will not report the pace of %q: %v", name, r.admin.Explain(err))
	}
}
