package federate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/rtid/rtid/internal/base/densemap"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// ErrRestored is returned by the call that was running handlers when a restore took effect, because the condition
// that the call waited for is obsolete. The federate may be advancing, as it was when saved; see
// [Federate.AwaitGrant].
var ErrRestored = errors.New("the federation has been restored")

// Restored describes a federate after a restore. Existing class, parameter and attribute values remain valid.
type Restored struct {
	Label string
	// Objects lists all known objects. An object that was known with the same name and class keeps its *Object.
	Objects []*Object
	// Regions lists the regions that the federate has created, oldest first.
	Regions []*Region
}

// Restore restores the federation from the save with the given label, and runs handlers until the restore ends.
// The number of joined federates of each type must equal the number in the save.
func (f *Federate) Restore(ctx context.Context, label string) error {
	return f.awaitSaveOrRestore(ctx, &pb.Call{Call: &pb.Call_RequestRestore{RequestRestore: &pb.OfName{Name: label}}})
}

// AbortRestore aborts the restore in progress.
func (f *Federate) AbortRestore(ctx context.Context) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_AbortRestore{AbortRestore: &pb.Empty{}}}, nil, nil)
}

// RestoreStage is a federate's progress in a restore.
type RestoreStage = pb.RestoreStatus

// RestoreStatus queries each federate's progress, keyed by its handle before the restore. The call runs handlers while it waits.
func (f *Federate) RestoreStatus(ctx context.Context) (map[Handle]RestoreStage, error) {
	result, err := f.callAndAwaitResult(ctx, &pb.Call{Call: &pb.Call_QueryRestoreStatus{QueryRestoreStatus: &pb.Empty{}}})
	stages := map[Handle]RestoreStage{}
	for _, member := range result.GetRestoreStatus().GetProgress().GetFederates() {
		stages[Handle(decodeHandle(member.Before))] = member.Status
	}
	return stages, err
}

func (f *Federate) handleRestoreCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_InitiateRestore:
		f.handleInitiateRestore(c.InitiateRestore.Label, c.InitiateRestore.FederateName)
	case *pb.Callback_RestoredState:
		f.saves.state = c.RestoredState
	case *pb.Callback_RestoredObjects:
		f.saves.objects = append(f.saves.objects, c.RestoredObjects.Objects...)
	case *pb.Callback_Restored:
		f.applyRestoredState(f.saves.state, f.saves.objects)
	case *pb.Callback_RestoreRefused:
		f.failSave(ErrNotRestored, "the RTI refused")
	case *pb.Callback_NotRestored:
		f.failSave(ErrNotRestored, c.NotRestored.Reason)
	}
}

var errRestoring = exception.RestoreInProgress.Errorf("the federation is being restored")

func (f *Federate) handleInitiateRestore(label, name string) {
	f.saves.label, f.saves.inProgressErr = label, errRestoring
	err := errNoHandler
	if handler := f.saves.handlers.Restore; handler != nil {
		f.runHandler(func() { err = handler(label, name) })
	}
	f.reportHandlerResult(err, &pb.Call{Call: &pb.Call_RestoreComplete{RestoreComplete: &pb.Empty{}}}, &pb.Call{Call: &pb.Call_RestoreNotComplete{RestoreNotComplete: &pb.Empty{}}})
}

// applyRestoredState updates all client state before any handler runs.
func (f *Federate) applyRestoredState(state *pb.RestoredState, objects []*pb.RestoredObjects_Object) {
	if state == nil {
		f.conn.disconnect(errors.New("the RTI restored the federation without saying what became of this federate"))
		return
	}
	f.handle, f.timedSendCount = Handle(state.Federate), state.TimedSends
	f.restoreClock(wire.DecodeTimeState(state.Time), state.EnablingRegulation)
	f.restoreClasses(state)
	f.points.restore(state.Points)
	known, discovered, removed := f.objects.restore(objects)
	f.endSave(nil)
	f.notifyObservers(discovered, removed)
	if handler := f.saves.handlers.OnRestored; handler != nil {
		restored := Restored{Label: f.saves.label, Objects: known, Regions: toRegions(state.Regions)}
		f.runHandler(func() { handler(restored) })
	}
	f.conn.deferredErr = errors.Join(ErrRestored, f.conn.deferredErr)
}

func toRegions(handles []uint32) (regions []*Region) {
	for _, h := range handles {
		regions = append(regions, &Region{handle: h})
	}
	return regions
}

// restoreClock omits the advance by which the RTI enables regulation, because the federate did not request that advance.
func (f *Federate) restoreClock(state timesync.State, isEnablingRegulation bool) {
	f.isRegulationRequested, f.isConstraintRequested = state.Regulating, state.Constrained || state.Constraining
	if isEnablingRegulation {
		state.Regulating, state.Advancing = false, false
	}
	f.clock, f.requestedTime, f.isConstrained = state.Clock(), state.Requested, state.Constrained
}

func (f *Federate) restoreClasses(state *pb.RestoredState) {
	for _, c := range f.classesByHandle {
		c.isPublished, c.hasDefaultSubscription, c.regions = false, false, nil
		c.dropUnusedHandlers()
	}
	for t := range f.objects.directed {
		f.objects.setDirectedSubscribed(t, false)
	}
	for _, saved := range state.Interactions {
		c := f.cacheClass(saved.Class)
		for _, className := range saved.DirectedAt {
			f.objects.setDirectedSubscribed(directedKey{c.handle, className}, true)
		}
		c.isPublished, c.isTimestampOrder = saved.Published, saved.Class.Order == TimestampOrder
		c.hasDefaultSubscription, c.regions = saved.SubscribedEverywhere, toRegions(saved.SubscribedRegions)
		if c.hasDefaultSubscription || len(c.regions) > 0 {
			c.handlers = c.previousHandlers
		}
	}
	for _, described := range state.ObjectClasses {
		f.cacheObjectClass(described)
	}
}

func (p *syncPoints) restore(openPoints []*pb.RestoredState_Point) {
	clear(p.announced)
	clear(p.achieved)
	for _, point := range openPoints {
		p.announced[point.Label], p.achieved[point.Label] = point.Tag, point.Achieved
	}
	_, p.hasStartBarrier = p.announced[StartPoint]
}

// restore returns the objects that are known now, the subset that is newly discovered, and the removed objects.
func (s *objectTable) restore(saved []*pb.RestoredObjects_Object) (known, discovered, removed []*Object) {
	before := map[string]*Object{}
	for o := range s.known.Values {
		before[o.name], o.handle = o, 0 // so that a removed object cannot alias another object's handle
	}
	s.known, s.removed, s.previousRemoved = densemap.Map[Object]{}, map[wire.Retraction]*Object{}, nil
	for _, entry := range saved {
		o := &Object{class: s.classes[entry.Class], handle: entry.Handle, name: entry.Name}
		if entry.RemovedBy != nil {
			s.removed[wire.ParseRetraction(entry.RemovedBy.Data)] = o
			continue
		}
		if old := before[o.name]; old != nil && old.class == o.class {
			o, old.handle = old, o.handle
			delete(before, o.name)
		} else if entry.Discovered {
			discovered = append(discovered, o)
		}
		s.known.Put(o.handle, o)
		known = append(known, o)
	}
	return known, discovered, slices.SortedFunc(maps.Values(before), func(a, b *Object) int { return cmp.Compare(a.name, b.name) })
}

// notifyObservers runs OnRemove and OnDiscover, so that the state that those handlers maintain matches the restore.
func (f *Federate) notifyObservers(discovered, removed []*Object) {
	for _, o := range removed {
		if handler := o.class.observer.OnRemove; handler != nil {
			f.runHandler(func() { handler(&Change{object: o}) })
		}
	}
	for _, o := range discovered {
		if handler := o.class.observer.OnDiscover; handler != nil {
			f.runHandler(func() { handler(o) })
		}
	}
}
