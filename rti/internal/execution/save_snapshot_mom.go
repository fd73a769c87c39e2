package execution

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	"github.com/rtid/rtid/timesync"
)

func (x *Execution) saveMOM() *sv.Management {
	now, last := x.Clock(), x.lastSave
	if x.saveState.phase == phaseSaving {
		last = x.saveState.labelAndTime
	}
	s := &sv.Management{LastSave: last.label, Members: mapSlice(x.federates, func(f *Federate) *sv.Management_Member {
		return &sv.Management_Member{Totals: slices.Concat(f.totals.sent[:], f.totals.received[:], []uint64{f.totals.discovered}), Watch: saveMOMFederate(f.mom, now)}
	})}
	if last.timed {
		s.LastSaveTime = new(uint64(last.time))
	}
	if x.mom != nil {
		s.LastSent = maps.Clone(x.mom.federation.reportedValues)
		delete(s.LastSent, modelAttribute)
		s.Objects = x.saveMOMObjects(now)
	}
	return s
}

func (x *Execution) saveMOMObjects(now time.Time) (all []*sv.Object) {
	for o := range x.objects.all {
		if o.handle >= firstMOMHandle {
			saved := saveObject(o, now)
			saved.KnownInstances, all = saved.KnownInstances[1:], append(all, saved)
		}
	}
	return all
}

func (l *loader) loadMOM(s *sv.Management) {
	if s == nil {
		return
	}
	requireValid(len(s.Members) == len(l.federates) && validate.Text("label", s.LastSave) == nil, "the management model")
	l.lastSave = saveLabelAndTime{s.LastSave, timesync.Time(s.GetLastSaveTime()), s.LastSaveTime != nil}
	for i, f := range l.federates {
		totals, kinds := s.Members[i].Totals, len(f.totals.sent)
		requireValid(len(totals) == 2*kinds+1, "a federate's totals")
		copy(f.totals.sent[:], totals)
		copy(f.totals.received[:], totals[kinds:])
		f.totals.discovered = totals[2*kinds]
	}
	if len(s.Objects) > 0 {
		l.loadActiveMOM(s, l.Clock())
	}
}

// loadActiveMOM sets each cached state to an impossible value, so that the next sync sends the values that differ from reportedValues.
func (l *loader) loadActiveMOM(s *sv.Management, now time.Time) {
	m := newMOMState()
	l.mom, m.federates = m, slices.Clone(l.federates)
	for _, saved := range s.Objects {
		requireValid(saved.Handle >= firstMOMHandle && l.objects.byHandle.Get(saved.Handle) == nil && l.objects.findByName(saved.Name) == nil, "an object's handle or name")
		l.addMOMObject(l.loadObject(saved, now))
	}
	m.federation.object, m.federation.reportedValues = l.requireMOMObject(federationClass, 0), namedValues{modelAttribute: l.getModelText()}
	maps.Copy(m.federation.reportedValues, s.LastSent)
	for i, f := range l.federates {
		f.mom = l.loadMOMFederate(s.Members[i].Watch, now)
		f.mom.object, f.mom.state = l.requireMOMObject(federateClass, f.Handle), l.getFederateState(f)
		f.mom.state.activity = 0
	}
	m.updateReportingFederates()
	l.scheduleTick()
}

func (l *loader) requireMOMObject(class string, federate uint32) *object {
	o := l.objects.byHandle.Get(firstMOMHandle + federate)
	requireValid(o != nil && !o.deleted && o.class == l.model.ObjectClass(class).Handle, "an object of the management model")
	return o
}

func saveMOMFederate(w *momFederate, now time.Time) *sv.Watch {
	if w == nil {
		return nil
	}
	w.accumulateTime(now)
	s := &sv.Watch{LastSent: w.reportedValues, Serial: w.serial, Period: int64(w.period), Granted: int64(w.grantedDuration), Advancing: int64(w.advancingDuration)}
	if w.period > 0 {
		s.DueIn = int64(w.nextUpdate.Sub(now))
	}
	for _, t := range slices.SortedFunc(maps.Keys(w.counters), func(a, b counterKey) int { return cmp.Compare(a.getSortKey(), b.getSortKey()) }) {
		s.Counts = append(s.Counts, &sv.Watch_Count{
			Inward: t.direction == inbound, Kind: sv.Message_Kind(t.kind), BestEffort: t.bestEffort, Instances: t.instances, ByClass: saveMap(w.counters[t], identity),
		})
	}
	return s
}

func (t counterKey) getSortKey() int {
	return int(t.kind)<<3 | int(t.direction)<<2 | boolToInt(t.bestEffort)<<1 | boolToInt(t.instances)
}

func (l *loader) loadMOMFederate(s *sv.Watch, now time.Time) *momFederate {
	requireValid(s != nil && (s.Period == 0 || s.Period >= int64(time.Second)), "a federate's periodic updates")
	w := &momFederate{
		counters: map[counterKey]classCounts{}, serial: s.Serial, period: time.Duration(s.Period), nextUpdate: now.Add(time.Duration(s.DueIn)),
		accumulatedUntil: now, grantedDuration: time.Duration(s.Granted), advancingDuration: time.Duration(s.Advancing),
	}
	w.reportedValues = s.LastSent
	for _, c := range s.Counts {
		t, classes := counterKey{direction(boolToInt(c.Inward)), wire.Kind(c.Kind), c.BestEffort, c.Instances}, l.interactions
		if t.instances || t.kind == wire.Update {
			classes = l.objectClasses
		}
		w.counters[t] = loadMap(c.ByClass, classes, identity)
	}
	return w
}
