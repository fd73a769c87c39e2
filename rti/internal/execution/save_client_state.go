package execution

import (
	"maps"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// maxRestoredObjectsPerCallback is the number of objects that one RestoredObjects callback lists.
const maxRestoredObjectsPerCallback = 4096

// sendRestoredClientStates sends the restored state to each client that caches state locally (follow_saves).
func (x *Execution) sendRestoredClientStates() {
	deletions := x.findRetractableDeletions()
	for _, f := range x.federates {
		if !f.followsSaves {
			continue
		}
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_RestoredState{RestoredState: x.buildRestoredClientState(f)}})
		for chunk := range slices.Chunk(x.listRestoredObjects(f, deletions), maxRestoredObjectsPerCallback) {
			x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_RestoredObjects{RestoredObjects: &pb.RestoredObjects{Objects: chunk}}})
		}
	}
}

func (x *Execution) buildRestoredClientState(f *Federate) *pb.RestoredState {
	state := &pb.RestoredState{
		Federate: f.Handle, Time: wire.EncodeTimeState(f.time.State()), EnablingRegulation: f.enablingRegulation, TimedSends: f.timedSendCount,
		Interactions: x.listRestoredInteractions(f), ObjectClasses: x.listRestoredObjectClasses(f),
	}
	for _, p := range x.syncPoints {
		if slices.Contains(p.federates, f) {
			state.Points = append(state.Points, &pb.RestoredState_Point{Label: p.label, Tag: p.tag, Achieved: !p.awaited[f]})
		}
	}
	for _, r := range x.regions.listSorted() {
		if r.creator == f {
			state.Regions = append(state.Regions, r.handle)
		}
	}
	return state
}

// listRestoredInteractions describes the classes that f has used, or may get as directed interactions.
func (x *Execution) listRestoredInteractions(f *Federate) (all []*pb.RestoredState_Interaction) {
	directedAt := map[fom.Handle][]string{}
	for objectClass, declared := range f.objectClasses {
		if declared != nil {
			for h := range declared.subscribedDirected {
				f.getInteractionDeclaration(x.model.InteractionClassAt(h))
				directedAt[h] = append(directedAt[h], x.model.ObjectClassAt(fom.Handle(objectClass)).Name)
			}
		}
	}
	for h, declared := range f.interactionClasses {
		if declared.initialized {
			described, _ := x.describeInteraction(f, x.model.InteractionClassAt(fom.Handle(h)).Name)
			all = append(all, &pb.RestoredState_Interaction{
				Class: described.(*pb.InteractionClass), Published: declared.published, SubscribedEverywhere: declared.subscribed && declared.coverage.includesDefaultRegion(),
				SubscribedRegions: slices.Sorted(maps.Keys(saveCoverage(declared.coverage).GetRegions())), DirectedAt: directedAt[fom.Handle(h)],
			})
		}
	}
	return all
}

// listRestoredObjectClasses describes the classes that f has made declarations about, or knows objects as.
func (x *Execution) listRestoredObjectClasses(f *Federate) (all []*pb.ObjectClass) {
	for o := range x.objects.all {
		if i, known := o.findKnownIndex(f); known {
			o.knownInstances[i].getDeclaration()
		}
	}
	for h, declared := range f.objectClasses {
		if declared != nil {
			described, _ := x.describeObjectClass(x.model.ObjectClassAt(fom.Handle(h)).Name)
			all = append(all, described.(*pb.ObjectClass))
		}
	}
	return all
}

func (x *Execution) findRetractableDeletions() map[*object]*pb.Handle {
	deletions := map[*object]*pb.Handle{}
	for _, f := range x.federates {
		for m := range f.retractable.byTime.Values() {
			if m.Kind == wire.Deletion {
				deletions[m.object] = m.Retraction.Handle()
			}
		}
	}
	return deletions
}

func (x *Execution) listRestoredObjects(f *Federate, deletions map[*object]*pb.Handle) (all []*pb.RestoredObjects_Object) {
	for o := range x.objects.all {
		i, found := o.findKnownIndex(f)
		if !found || o.knownInstances[i].removed && deletions[o] == nil {
			continue
		}
		entry := &pb.RestoredObjects_Object{Handle: o.handle, Class: uint32(o.knownInstances[i].class), Name: o.name, Discovered: o.registrar != f.Handle}
		if o.knownInstances[i].removed {
			entry.RemovedBy = deletions[o]
		}
		all = append(all, entry)
	}
	return all
}
