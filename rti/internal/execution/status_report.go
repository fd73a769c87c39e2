package execution

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rtid/rtid/internal/protocol/stall"
	"github.com/rtid/rtid/internal/protocol/validate"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// Progress is a federate's logical time and message counts.
type Progress struct {
	Now            timesync.Time
	Sent, Received uint64
}

// Progress is cheap enough for frequent polling.
func (f *Federate) Progress() Progress {
	pulse := Progress{Now: f.time.Now}
	for kind := range f.totals.sent {
		pulse.Sent, pulse.Received = pulse.Sent+f.totals.sent[kind], pulse.Received+f.totals.received[kind]
	}
	return pulse
}

// CountPendingResponses counts the responses that federates have yet to send for synchronization points, saves and restores.
func (x *Execution) CountPendingResponses() (count int) {
	for _, p := range x.syncPoints {
		count += len(p.awaited)
	}
	for _, f := range x.federates {
		count += int(f.expectedReport)
	}
	return count
}

// setActivity truncates a long activity, because a diagnostic call must not itself fail.
func (f *Federate) setActivity(activity string) {
	f.activity = fmt.Sprintf("%.*s", validate.MaxNameBytes, activity)
}

// Report returns the status that needs no wall clock. Its federates are in the order of [Execution.Federates].
func (x *Execution) Report() *adminpb.Federation {
	report := &adminpb.Federation{TimeKind: x.timeKind.String(), Time: stall.FormatTime(x.Now()), Messages: x.deliveredCount, Objects: uint64(x.objects.byHandle.Len())}
	if x.digest != nil {
		report.Digest = x.digest.String()
	}
	graph := x.newWaitGraph()
	for _, f := range x.federates {
		federateReport := x.buildFederateReport(f)
		graph.describe(f, federateReport)
		report.Federates = append(report.Federates, federateReport)
	}
	return report
}

func (x *Execution) buildFederateReport(f *Federate) *adminpb.Federate {
	report := &adminpb.Federate{
		Name: f.Name, Type: f.Type, Carrier: f.transport, WhyNotRings: f.ringFallbackReason, Activity: f.activity,
		Time: stall.FormatTime(f.time.Now), Regulating: f.time.Regulating, Constrained: f.time.Constrained, UnachievedPoints: x.listUnachievedPoints(f),
		BacklogBytes: uint64(f.outbox.Len()), HeldBytes: uint64(f.queuedBytes), HeldMessages: uint64(f.time.Queue.Len() + f.receiveOrderQueue.Len()),
		Sent: f.Progress().Sent, Received: f.Progress().Received, Dropped: f.getDroppedCount(),
	}
	if f.time.Regulating {
		report.Lookahead = stall.FormatTime(f.time.ActualLookahead())
	}
	if f.time.Advancing {
		report.Requested = stall.FormatTime(f.time.Requested())
	}
	return report
}

// waitGraph determines which federate each federate is waiting for.
type waitGraph struct {
	*Execution
	regulators  []*Federate // sorted by earliest output time
	atPoint     map[*Federate]*syncPoint
	awaitedAt   map[*syncPoint]*Federate
	saveBlocker *Federate
}

func (x *Execution) newWaitGraph() *waitGraph {
	w := &waitGraph{Execution: x, atPoint: map[*Federate]*syncPoint{}, awaitedAt: map[*syncPoint]*Federate{}}
	for _, f := range x.federates {
		if f.time.Regulating {
			w.regulators = append(w.regulators, f)
		}
		if f.frozen && f.expectedReport != expectNoReport || x.saveState.scheduled != nil && x.delaysSave(f) {
			w.saveBlocker = f
		}
	}
	slices.SortStableFunc(w.regulators, func(a, b *Federate) int { return cmp.Compare(a.time.Promise(), b.time.Promise()) })
	for _, p := range x.syncPoints {
		w.addPoint(p)
	}
	return w
}

// addPoint selects the last awaited federate to join, because a run's coordinator joins first and achieves last.
func (w *waitGraph) addPoint(p *syncPoint) {
	for _, f := range p.federates {
		if p.awaited[f] {
			w.awaitedAt[p] = f
		} else if w.atPoint[f] == nil {
			w.atPoint[f] = p
		}
	}
}

func (w *waitGraph) describe(f *Federate, report *adminpb.Federate) {
	var awaited *Federate
	awaited, report.Cause = w.findBlocker(f)
	if awaited != nil {
		report.WaitsFor = awaited.Name
	}
	if w.saveState.isPending() && w.delaysSave(f) {
		report.DelayedSave = new(w.saveState.scheduled.label)
	}
	if report.Cause == adminpb.Cause_CAUSE_POINT {
		report.Point = w.atPoint[f].label
	}
}

func (w *waitGraph) findBlocker(f *Federate) (*Federate, adminpb.Cause) {
	switch {
	case f.BlockedBy == recorderPlaceholder:
		return nil, adminpb.Cause_CAUSE_SLOW_RECORDER
	case f.BlockedBy != nil && f.BlockedBy != f && !f.BlockedBy.Resigned:
		return f.BlockedBy, adminpb.Cause_CAUSE_SLOW_RECEIVER
	case f.IsCongested() || f.frozen && f.expectedReport != expectNoReport:
	case f.frozen || w.saveState.scheduled != nil && w.waitsForScheduledSave(f):
		return w.saveBlocker, adminpb.Cause_CAUSE_SAVE
	case w.timeLimit.isStopped(f):
		return nil, adminpb.Cause_CAUSE_PAUSE
	case f.time.Advancing || f.time.Constraining:
		return w.findBoundingRegulator(f), adminpb.Cause_CAUSE_TIME
	case w.saveState.isPending() && f.time.Constrained: // f delays the save, even at a synchronization point
	case w.atPoint[f] != nil && f.activity == "":
		return w.awaitedAt[w.atPoint[f]], adminpb.Cause_CAUSE_POINT
	}
	return nil, adminpb.Cause_CAUSE_UNSPECIFIED
}

func (w *waitGraph) waitsForScheduledSave(f *Federate) bool {
	s := w.saveState.scheduled
	if s.timed {
		return slices.Contains(s.paused, f)
	}
	return !w.delaysSave(f) && (f.time.Constrained || f == s.requester)
}

// findBoundingRegulator returns the federate whose earliest output time bounds f's advance.
func (w *waitGraph) findBoundingRegulator(f *Federate) *Federate {
	if i := slices.IndexFunc(w.regulators, func(other *Federate) bool { return other != f }); i >= 0 {
		return w.regulators[i]
	}
	return nil
}

// VisitDeclarations calls visit for each class that a federate publishes or subscribes to.
func (x *Execution) VisitDeclarations(visit func(federate string, class fom.Handle, ofObjects, publishes, subscribes bool)) {
	for _, f := range x.federates {
		for class, declared := range f.interactionClasses {
			if subscribes := declared.subscribed || declared.coverage != nil; declared.published || subscribes {
				visit(f.Name, fom.Handle(class), false, declared.published, subscribes)
			}
		}
		for class, declared := range f.objectClasses {
			if declared != nil {
				visit(f.Name, fom.Handle(class), true, len(declared.published) > 0, len(declared.subscribed) > 0)
			}
		}
	}
}
