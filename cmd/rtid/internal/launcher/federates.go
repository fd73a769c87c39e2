package launcher

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/transportflag"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/shmadapter"
)

// listFederateNames lists the federates that must join, except the observers.
func (r *run) listFederateNames() (names []string) {
	for _, group := range r.file.Network.Groups() {
		names = append(names, federationfile.AdapterName(group))
	}
	if r.needsPacer() {
		names = append(names, r.listPacedFederateNames()...)
	}
	return append(names, r.file.FederateNames()...)
}

// listLocalFederateNames lists the federates that this launcher runs.
func (r *run) listLocalFederateNames() (names []string) {
	for _, group := range r.listLocalGroups() {
		names = append(names, federationfile.AdapterName(group))
	}
	for _, f := range r.file.Federates {
		if r.file.RunsLocally(f.Process) {
			names = append(names, f.Name)
		}
	}
	return append(names, r.listPacedFederateNames()...)
}

func (r *run) listLocalGroups() (groups []string) {
	for i, p := range r.file.Equipment {
		if group := r.file.Network.Programs[i].Group; r.shouldStart(p) && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

func (r *run) joinGroups(ctx context.Context) error {
	if len(r.listLocalGroups()) == 0 {
		return nil
	}
	library, err := shmadapter.FindLibrary(ctx)
	if err != nil {
		return err
	}
	for _, name := range r.listLocalGroups() {
		if err := r.joinGroup(ctx, name, library); err != nil {
			return fmt.Errorf("group %s: %w", name, err)
		}
	}
	return nil
}

func (r *run) joinGroup(ctx context.Context, name string, library shmadapter.Library) error {
	adapter, err := shmadapter.New(r.file.Network, name, library)
	if err != nil {
		return err
	}
	adapter.Excused = r.console.isOutputBlocked
	g := &group{Adapter: adapter}
	r.groups[name] = g
	if err := r.configureAdapterReplay(adapter, name); err != nil {
		return err
	}
	g.federate, err = r.joinFederate(ctx, federationfile.AdapterName(name), "adapter", adapter.JoinOptions()...)
	return err
}

// joinFederate joins a federate that runs in this process.
func (r *run) joinFederate(ctx context.Context, name, federateType string, options ...federate.Option) (*federate.Federate, error) {
	options = append(options, federate.WithRTI(r.RTI), federate.WithoutCreating(), federate.WithType(federateType), transportflag.Option(r.Via))
	f, err := federate.Join(ctx, r.file.Name, name, options...)
	if err != nil {
		return nil, err
	}
	r.inProcessFederates = append(r.inProcessFederates, f)
	r.autoAchievePoints(ctx, f)
	return f, nil
}

func (r *run) startEquipment(ctx context.Context) error {
	for i, spec := range r.file.Equipment {
		if !r.shouldStart(spec) {
			continue
		}
		g := r.groups[r.file.Network.Programs[i].Group]
		p, err := r.startProgram(ctx, spec, func(cmd *exec.Cmd) error { return g.Prepare(spec.Name, cmd) })
		if err != nil {
			return err
		}
		r.goroutines.Go(func() { g.Exited(spec.Name, p.Wait()) })
	}
	for _, g := range r.groups {
		r.superviseTask(func() error {
			if err := g.Run(ctx, g.federate); err != nil {
				return err
			}
			return g.federate.Resign(ctx)
		})
	}
	return nil
}

func (r *run) startFederates(ctx context.Context) error {
	for _, spec := range r.file.Federates {
		if !r.file.RunsLocally(spec.Process) {
			continue
		}
		spec.Env = append(r.buildEnvironment(spec), spec.Env...)
		p, err := r.startProgram(ctx, spec.Process, func(*exec.Cmd) error { return nil })
		if err != nil {
			return err
		}
		p.isFederate = true
		r.superviseTask(func() error { return r.awaitFederate(p) })
	}
	return nil
}

func (r *run) buildEnvironment(spec federationfile.Federate) []string {
	credentials := os.Getenv(federate.EnvCredentials)
	if credentials != "" {
		credentials, _ = filepath.Abs(credentials) // the federate starts in another directory
	}
	return []string{
		federate.EnvCredentials + "=" + credentials,
		federate.EnvRTI + "=" + r.RTI,
		federate.EnvVia + "=" + r.Via,
		federate.EnvFederation + "=" + r.file.Name,
		federate.EnvName + "=" + spec.Name,
		federate.EnvStep + "=" + spec.Period.String(),
		federate.EnvLatency + "=" + r.file.Network.Latency.String(),
		federate.EnvUntil + "=" + r.file.Network.Until.String(),
	}
}

func (r *run) awaitFederate(p *program) error {
	switch err := p.Wait(); {
	case p.terminatedByLauncher.Load():
		return nil
	case err != nil:
		return fmt.Errorf("federate %q: %w", p.name, err)
	case !r.started.Load():
		return fmt.Errorf("federate %q exited before the run began; a federate must join, and then wait for the start", p.name)
	}
	return nil
}
