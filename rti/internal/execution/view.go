package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// The execution changes when it emits a callback, but the federate learns of that only when the handler begins.
// A view keeps the earlier state for the federate's own calls until then. A call that is legal in only one of
// the two states is accepted, unless the call is a query or a time service.

const (
	// maxViewBytes bounds the changes that one view keeps. Beyond it the oldest take effect early.
	maxViewBytes = 64 << 20
	// The approximate memory of one change, and of one attribute of a removed object.
	changeBytes, attributeBytes = 64, 40
)

// view is the part of a federate's state that lags behind the execution's. The zero view does not lag.
type view struct {
	scope                 pb.View_Scope
	followsProducerSwitch bool
	// sentCount counts the callbacks in scope, which gives each an index from 1. begunCount is the federate's report.
	sentCount, begunCount uint64

	timeCallbacks wire.TimeCallbacks
	clock         timesync.Clock // before the latest grant

	changes      []pendingChange // by index
	changesBytes int
	removed      map[uint32]*object
	// removedByName holds the oldest removal first, since a name can be used again.
	removedByName map[string][]*object
	outcomes      map[instanceAttribute]acquisitionOutcome
}

// pendingChange is what a callback that has not begun will change. One field beside index is set.
type pendingChange struct {
	index     uint64
	removed   *object
	attribute instanceAttribute // whose acquisition ends
	message   timesync.Time     // the timestamp of a message in timestamp order, or else timesync.Never
}

type instanceAttribute struct {
	object    uint32
	attribute fom.Handle
}

type acquisitionOutcome struct {
	index    uint64
	acquired bool
}

func (v *view) update(report *pb.View) {
	if report.Scope != v.scope {
		*v = view{
			scope: report.Scope, removed: map[uint32]*object{}, removedByName: map[string][]*object{},
			outcomes: map[instanceAttribute]acquisitionOutcome{},
		}
	}
	v.followsProducerSwitch, v.begunCount = report.FollowsProducerSwitch, min(report.CallbackCount, v.sentCount)
	v.applyChanges()
}

func (v *view) coversAll() bool { return v.scope == pb.View_SCOPE_ALL }

// countCallback returns the index of a callback that only SCOPE_ALL counts. In other scopes it is 0, which is never pending.
func (v *view) countCallback() uint64 {
	if !v.coversAll() {
		return 0
	}
	v.sentCount++
	return v.sentCount
}

func (v *view) isPending(index uint64) bool { return index > v.begunCount }

func (v *view) addChange(change pendingChange) {
	v.changes, v.changesBytes = append(v.changes, change), v.changesBytes+change.getCost()
	v.applyChanges()
}

func (c *pendingChange) getCost() int {
	if c.removed == nil {
		return changeBytes
	}
	return changeBytes + messageOverhead + len(c.removed.name) + len(c.removed.attributes)*attributeBytes + c.removed.tagBytes
}

// applyChanges discards the earlier state of the callbacks that have begun, and of those beyond maxViewBytes.
func (v *view) applyChanges() {
	for len(v.changes) > 0 && (!v.isPending(v.changes[0].index) || v.changesBytes > maxViewBytes) {
		change := v.changes[0]
		v.changes[0], v.changes, v.changesBytes = pendingChange{}, v.changes[1:], v.changesBytes-change.getCost()
		if change.removed != nil {
			v.applyRemoval(change.removed)
		} else if v.outcomes[change.attribute].index == change.index {
			delete(v.outcomes, change.attribute)
		}
	}
}

// recordDelivery is called after the output of m, which is the form of c that f receives.
func (f *Federate) recordDelivery(c *messageContent, m *wire.Message) {
	switch v := &f.view; {
	case c.Kind == wire.Deletion:
		v.recordRemoval(c.object.copyFor(f))
	case m.Timed && v.coversAll():
		if index := v.countCallback(); m.ArrivedInTime {
			v.addChange(pendingChange{index: index, message: m.Time})
		}
	}
}

// hidesProducer reports whether f's callbacks give an all-zero handle for the producing federate.
func (f *Federate) hidesProducer() bool {
	return f.view.followsProducerSwitch && !f.switches.ConveyProducingFederate
}

// recordClock keeps the clock of an advancing federate for the calls that precede its grant.
func (f *Federate) recordClock() {
	if f.view.coversAll() && f.time.Advancing {
		f.view.clock = f.time.Clock
	}
}

func (v *view) recordTimeCallback(callback wire.Number) {
	if v.coversAll() {
		v.timeCallbacks.Record(callback, v.countCallback())
	}
}

// getViewedClock returns the clock as f knows it.
func (f *Federate) getViewedClock() *timesync.Clock {
	if f.view.timeCallbacks.IsClockPending(f.view.begunCount) {
		return &f.view.clock
	}
	return &f.time.Clock
}

// isSentBeforeRegulation reports whether timestamp t is legal only because f does not know yet that it regulates.
func (f *Federate) isSentBeforeRegulation(t timesync.Time) bool {
	return f.view.isPending(f.view.timeCallbacks.Regulation) && t < f.time.Earliest()
}

// getEarliestMessage returns the least timestamp of the pending callbacks in timestamp order, or [timesync.Never].
func (v *view) getEarliestMessage() timesync.Time {
	earliest := timesync.Never
	for i := range v.changes {
		earliest = min(earliest, v.changes[i].message)
	}
	return earliest
}
