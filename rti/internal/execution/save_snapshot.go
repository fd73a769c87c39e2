package execution

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// Each part of the state has a function that saves it and, beside that, one that loads it.

func (x *Execution) takeSnapshot() *Snapshot {
	s := &sv.Federation{
		TimeKind: x.timeKind.String(), Model: saveModel(x.model), Switches: saveSwitches(x.switches),
		Federates: mapSlice(x.federates, saveFederate), LastFederate: x.lastHandle, Points: mapSlice(x.syncPoints, savePoint),
		Departed: mapSlice(x.resignedFederates, func(d resignedFederate) *sv.Name { return &sv.Name{Handle: d.handle, Name: d.name} }),
		Sequence: uint64(x.sequence), Delivered: x.deliveredCount, Digest: saveDigest(x.digest),
		Regions: mapSlice(x.regions.listSorted(), saveRegion), LastRegion: x.regions.lastHandle, Management: x.saveMOM(),
	}
	snapshot := &Snapshot{state: s}
	x.saveObjects(snapshot)
	x.saveMessages(snapshot)
	return snapshot
}

// loader fills a new execution. It validates all input, and panics with a loadError at the first invalid value.
type loader struct {
	*Execution
	byHandle map[uint32]*Federate
	isDryRun bool
	content  messageContent // of the current message

	objectClasses, attributes, interactions, parameters, dimensions handleMap
}

type loadError struct{ error }

func requireValid(isValid bool, subject string) {
	if !isValid {
		panic(loadError{fmt.Errorf("the save is damaged: %s is wrong", subject)})
	}
}

// loadSnapshot loads a saved state into a new execution, and its federates into the zeroed assignedFederates.
func (x *Execution) loadSnapshot(s *Snapshot, assignedFederates []*Federate, isDryRun bool) (err error) {
	if s.state.TimeKind != x.timeKind.String() {
		return fmt.Errorf("the save is on %.256s, and the federation on %v", s.state.TimeKind, x.timeKind)
	}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case loadError:
			err = fault.error
		default:
			panic(fault)
		}
	}()
	l := &loader{Execution: x, byHandle: map[uint32]*Federate{}, isDryRun: isDryRun}
	l.loadFederation(s, assignedFederates)
	return nil
}

func (l *loader) loadFederation(snapshot *Snapshot, assignedFederates []*Federate) {
	s := snapshot.state
	l.buildHandleMaps(s.Model)
	l.switches, l.digest = loadSwitches(s.Switches), loadDigest(s.Digest)
	l.lastHandle, l.sequence, l.deliveredCount = s.LastFederate, timesync.Time(s.Sequence), s.Delivered
	l.resignedFederates = mapSlice(s.Departed, func(d *sv.Name) resignedFederate { return resignedFederate{d.Handle, d.Name} })
	for i, f := range assignedFederates {
		l.loadFederate(f, s.Federates[i])
	}
	l.loadRegions(s)
	for i, f := range assignedFederates {
		l.loadInteractionDeclarations(f, s.Federates[i].Interactions)
		l.loadObjectDeclarations(f, s.Federates[i].ObjectClasses)
	}
	l.syncPoints = mapSlice(s.Points, l.loadPoint)
	l.loadObjects(s, snapshot.objects)
	l.loadMOM(s.Management)
	l.loadMessages(snapshot.messages)
}

func (l *loader) requireFederate(handle uint32) *Federate {
	requireValid(l.byHandle[handle] != nil, "a federate's handle")
	return l.byHandle[handle]
}

func getFederateHandle(f *Federate) uint32 {
	if f == nil {
		return 0
	}
	return f.Handle
}

func saveFederate(f *Federate) *sv.Federate {
	return &sv.Federate{
		Handle: f.Handle, Name: f.Name, Type: f.Type, Switches: saveSwitches(f.switches), Time: wire.EncodeTimeState(f.time.State()),
		Enabling: f.enablingRegulation, Asynchronous: f.asynchronous, Echo: f.echo, Speculative: f.speculative, Uncounted: f.excludedFromDigest,
		Registered: f.registeredCount, Dropped: f.droppedCount, TimedSends: f.timedSendCount,
		Interactions: saveInteractionDeclarations(f.interactionClasses), ObjectClasses: saveObjectDeclarations(f.objectClasses),
	}
}

func (l *loader) loadFederate(f *Federate, s *sv.Federate) {
	requireValid(s.Handle > 0 && s.Handle <= l.lastHandle && (len(l.federates) == 0 || l.federates[len(l.federates)-1].Handle < s.Handle), "a federate's handle")
	requireValid(validate.Name("name", s.Name) == nil && l.findFederateByName(s.Name) == nil, "a federate's name")
	f.Handle, f.Name, f.Type, f.switches = s.Handle, s.Name, s.Type, loadSwitches(s.Switches)
	f.enablingRegulation, f.asynchronous, f.echo, f.speculative, f.excludedFromDigest = s.Enabling, s.Asynchronous, s.Echo, s.Speculative, s.Uncounted
	f.registeredCount, f.droppedCount, f.timedSendCount = s.Registered, s.Dropped, s.TimedSends
	l.federates, l.byHandle[f.Handle] = append(l.federates, f), f
	l.loadTime(f, s.Time)
}

func (l *loader) loadTime(f *Federate, saved *pb.TimeState) {
	state := wire.DecodeTimeState(saved)
	requireValid(l.timeKind.Holds(state.Now) && l.timeKind.Holds(state.Lookahead) && state.Mode <= timesync.FlushQueue, "a federate's time")
	requireValid(!state.Advancing || l.timeKind.Holds(state.Requested) && l.timeKind.Holds(state.Limit), "a request for time")
	requireValid(!state.Regulating || state.Advancing || state.Floor >= state.Now, "a federate's promise")
	requireValid(state.Reached <= l.timeKind.Final(), "the time that a federate has reached") // a new regulator starts there
	f.time = l.time.Add(f, l.timeKind)
	f.time.SetState(state)
	l.time.Update(f.time)
}

func saveSwitches(s fom.Switches) *sv.Switches {
	return &sv.Switches{On: s.EncodeFlags(), AutomaticResign: uint32(s.AutomaticResignAction)}
}

func loadSwitches(saved *sv.Switches) fom.Switches {
	s, known := fom.DecodeFlags(saved.GetOn())
	requireValid(known, "a switch")
	requireValid(saved.GetAutomaticResign() <= uint32(fom.NoAction), "a resign action")
	s.AutomaticResignAction = fom.ResignAction(saved.GetAutomaticResign())
	return s
}

func saveDigest(d *digest) *sv.Digest {
	if d == nil {
		return nil
	}
	saved := &sv.Digest{Receivers: map[string][]byte{}}
	for name, hasher := range d.receivers {
		saved.Receivers[name], _ = hasher.MarshalBinary() // MarshalBinary cannot fail
	}
	return saved
}

func loadDigest(saved *sv.Digest) *digest {
	if saved == nil {
		return nil
	}
	d := newDigest()
	for name, state := range saved.Receivers {
		d.receivers[name] = xxhash.New()
		requireValid(d.receivers[name].UnmarshalBinary(state) == nil, "the digest")
	}
	return d
}

func savePoint(p *syncPoint) *sv.Point {
	awaited := mapSlice(slices.Collect(maps.Keys(p.awaited)), getFederateHandle)
	slices.Sort(awaited)
	return &sv.Point{
		Label: p.label, Tag: p.tag, Open: p.open, Members: mapSlice(p.federates, getFederateHandle), Awaited: awaited,
		Failed: mapSlice(p.failed, func(h *pb.Handle) uint32 { return uint32(decodeHandle(h)) }),
	}
}

func (l *loader) loadPoint(s *sv.Point) *syncPoint {
	p := &syncPoint{label: s.Label, tag: s.Tag, open: s.Open, federates: mapSlice(s.Members, l.requireFederate), awaited: map[*Federate]bool{}, failed: mapSlice(s.Failed, wire.EncodeHandle)}
	for _, h := range s.Awaited {
		p.awaited[l.requireFederate(h)] = true
	}
	return p
}
