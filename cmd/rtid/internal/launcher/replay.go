package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/replay"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/shmadapter"
)

// Replay runs a subset of a federation file against a recording of the rest.
type Replay struct {
	Recording string
	// Only names the programs, groups, federates and gateways that run.
	Only []string
}

// replayState records which programs run live in a replay, and which federates are replayed.
type replayState struct {
	script          *replay.Plan
	livePrograms    []string // the equipment programs that run
	replayFederates []string

	settingsDiffer bool   // the file and the recording differ in settings that the replay cannot adopt
	replayedPath   string // the replay's own temporary recording
}

func (c *replayState) close() {
	if c.script != nil {
		c.script.Close()
	}
	if c.replayedPath != "" {
		_ = os.Remove(c.replayedPath) // a failure does not affect the run's result
	}
}

// shouldStart reports whether this launcher starts a piece of equipment.
func (r *run) shouldStart(p federationfile.Process) bool {
	return r.file.RunsLocally(p) && (r.replayState == nil || slices.Contains(r.replayState.livePrograms, p.Name))
}

// loadReplay loads the recording, and removes the replayed federates and gateways from the run's copy of the file.
func (r *run) loadReplay(context.Context) (err error) {
	if r.Replay.Recording == "" {
		return nil
	}
	if err := r.checkReplay(); err != nil {
		return err
	}
	all, file := r.listFederateNames(), *r.file
	file.Federates = slices.DeleteFunc(slices.Clone(file.Federates), func(f federationfile.Federate) bool { return !slices.Contains(r.Replay.Only, f.Name) })
	file.Gateways = slices.DeleteFunc(slices.Clone(file.Gateways), func(g federationfile.Gateway) bool { return !slices.Contains(r.Replay.Only, g.Name) })
	r.file, r.replayState = &file, &replayState{livePrograms: r.selectLivePrograms()}
	if r.Debugger != nil && !slices.Contains(r.replayState.livePrograms, r.Debugger.Program) {
		return fmt.Errorf("cannot debug %q, which is replayed: add it to --only", r.Debugger.Program)
	}
	live := r.listLocalFederateNames()
	isReplayed := func(name string) bool { return !slices.Contains(live, name) || r.isPartlyReplayed(name) }
	if r.replayState.script, err = replay.Load(r.Replay.Recording, isReplayed, func(err error) { r.console.printNotice("%v", err) }); err != nil {
		return err
	}
	r.adoptRecordedSettings()
	return r.selectReplayFederates(all, live)
}

func (r *run) checkReplay() error {
	if r.spansHosts() {
		return errors.New("a replay runs on one host: leave out --host")
	}
	names := append(r.file.FederateNames(), r.file.Network.Groups()...)
	for _, p := range r.file.Equipment {
		names = append(names, p.Name)
	}
	for _, name := range r.Replay.Only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--only names %q, but the file has only %q", name, slices.Sorted(slices.Values(names)))
		}
	}
	return nil
}

// selectLivePrograms returns the programs that --only selects, and those that share
// an address with one of them, because a recording cannot distinguish their traffic.
func (r *run) selectLivePrograms() (names []string) {
	selected := slices.DeleteFunc(slices.Clone(r.file.Network.Programs), func(p shmadapter.Program) bool {
		return !slices.Contains(r.Replay.Only, p.Name) && !slices.Contains(r.Replay.Only, p.Group)
	})
	for _, p := range r.file.Network.Programs {
		i := slices.IndexFunc(selected, func(c shmadapter.Program) bool { return c.Address == p.Address })
		if i >= 0 && !slices.Contains(selected, p) {
			r.console.printNotice("%q runs too, since it shares its address with %q", p.Name, selected[i].Name)
		}
		if i >= 0 {
			names = append(names, p.Name)
		}
	}
	return names
}

func (r *run) listReplayedPrograms(group string) (names []string) {
	for i, p := range r.file.Network.Programs {
		if p.Group == group && !r.shouldStart(r.file.Equipment[i]) {
			names = append(names, p.Name)
		}
	}
	return names
}

func (r *run) isPartlyReplayed(federateName string) bool {
	return slices.ContainsFunc(r.listLocalGroups(), func(group string) bool {
		return federationfile.AdapterName(group) == federateName && len(r.listReplayedPrograms(group)) > 0
	})
}

func (r *run) selectReplayFederates(all, live []string) error {
	script := r.replayState.script
	if recorded := script.Names(); !slices.ContainsFunc(all, func(name string) bool { return slices.Contains(recorded, name) }) {
		return fmt.Errorf("%s has no message of any member of this file; it is of the federation %q", r.Replay.Recording, script.Federation)
	}
	for _, group := range r.file.Network.Groups() {
		script.GetOrAddFederate(federationfile.AdapterName(group)) // a group without recorded messages must join too
	}
	r.replayState.replayFederates = slices.DeleteFunc(script.Names(), func(name string) bool { return slices.Contains(live, name) })
	return nil
}

// configureAdapterReplay makes adapter replay the programs of group that do not run.
func (r *run) configureAdapterReplay(adapter *shmadapter.Adapter, group string) error {
	replayed := r.listReplayedPrograms(group)
	if r.replayState == nil || len(replayed) == 0 {
		return nil
	}
	if slices.ContainsFunc(r.file.Network.Links, func(l shmadapter.Link) bool {
		return slices.Contains(l.Between[:], group) && (l.Loss > 0 || l.Jitter > 0)
	}) {
		r.console.printNotice("a link's loss and jitter fall as recorded only if all of the group runs: use --only %s", group)
	}
	return adapter.Replay(r.replayState.script.GetOrAddFederate(federationfile.AdapterName(group)).SentMessages(), replayed...)
}

func (r *run) startReplayFederates(ctx context.Context) error {
	if r.replayState == nil {
		return nil
	}
	for _, name := range r.replayState.replayFederates {
		role := r.replayState.script.GetOrAddFederate(name)
		err := r.startInProcessFederate(ctx, name, "stand-in", federate.WithOptions(r.replayState.script.Model, role.JoinOption()), func(ctx context.Context, f *federate.Federate) error {
			replayFederate, err := role.Attach(ctx, f)
			if err != nil {
				return err
			}
			return replayFederate.Replay(ctx, r.getEndTime(), float64(cmp.Or(r.Pace, 1)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
