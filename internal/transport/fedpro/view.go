package fedpro

import (
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// maxPendingCallbacks bounds the callbacks that a viewTracker waits for. Beyond it the oldest count as begun.
const maxPendingCallbacks = 1 << 20

// viewTracker counts, from a client's acknowledgements, the callbacks for which [wire.ChangesView] holds and whose
// handler may have begun. A client acknowledges after the handler, so that includes the oldest unacknowledged callback.
type viewTracker struct {
	latestFrame      uint32 // of any callback
	isUnacknowledged bool   // latestFrame has not been acknowledged
	membershipView          // reset by a join
}

type membershipView struct {
	begunCount uint64
	pending    []pendingCallback // those from index begunCount+1 on

	// The rest holds the index of the latest callback of each kind, and of each pending discovery.
	timeCallbacks             wire.TimeCallbacks
	timedMessage, acquisition uint64
	discoveryByHandle         map[uint32]uint64
	discoveryByName           map[string]uint64
}

type pendingCallback struct {
	previousFrame uint32 // of the callback whose acknowledgement lets this one begin
	object        uint32 // of a discovery, as is name
	name          string
}

// recordCallback must be called for every callback that is framed.
func (t *viewTracker) recordCallback(frame uint32, callback []byte) {
	previousFrame, isBehindAnother := t.latestFrame, t.isUnacknowledged
	t.latestFrame, t.isUnacknowledged = frame, true
	number, body := wire.ParseOneof(callback)
	switch {
	case !wire.ChangesView(number):
	case isBehindAnother:
		t.addPending(previousFrame, number, body)
	default:
		t.begunCount++
	}
}

func (v *membershipView) addPending(previousFrame uint32, number wire.Number, body []byte) {
	if len(v.pending) == maxPendingCallbacks {
		v.beginOldest()
	}
	callback, index := pendingCallback{previousFrame: previousFrame}, v.begunCount+uint64(len(v.pending))+1
	switch {
	case number == wire.Discover:
		if v.discoveryByHandle == nil {
			v.discoveryByHandle, v.discoveryByName = map[uint32]uint64{}, map[string]uint64{}
		}
		discovery := wire.ParseDiscovery(body)
		callback.object, callback.name = discovery.Object, discovery.Name
		v.discoveryByHandle[callback.object], v.discoveryByName[callback.name] = index, index
	case number == wire.Acquired:
		v.acquisition = index
	case wire.IsTimedReceive(number):
		v.timedMessage = index
	case wire.IsTimeCallback(number):
		v.timeCallbacks.Record(number, index)
	}
	v.pending = append(v.pending, callback)
}

// acknowledge is cumulative, because clients omit the reply to a callback that they lose or cannot convert.
func (t *viewTracker) acknowledge(reply Frame) {
	frame := reply.Word(0)
	if frame == None { // MAK's client gives the callback's number in the header
		frame = reply.Number
	}
	t.isUnacknowledged = t.isUnacknowledged && !isAckedBy(frame, t.latestFrame)
	for len(t.pending) > 0 && isAckedBy(frame, t.pending[0].previousFrame) {
		t.beginOldest()
	}
}

func (v *membershipView) beginOldest() {
	oldest := v.pending[0]
	v.pending, v.begunCount = v.pending[1:], v.begunCount+1
	if v.discoveryByHandle[oldest.object] == v.begunCount {
		delete(v.discoveryByHandle, oldest.object)
	}
	if v.discoveryByName[oldest.name] == v.begunCount {
		delete(v.discoveryByName, oldest.name)
	}
}

// dependency is how the pending callbacks affect a call.
type dependency int

const (
	independent dependency = iota
	// changesAnswer is for a query that is legal before the callbacks and after them.
	changesAnswer
	// causesException is for a call that a correct federate makes only after the callbacks.
	causesException
)

func (v *membershipView) getDependency(call []byte) dependency {
	if len(v.pending) == 0 {
		return independent
	}
	switch number, body := wire.ParseOneof(call); {
	case v.timeCallbacks.CheckCall(number, v.begunCount) != nil, v.isDiscoveryPending(number, body):
		return causesException
	case v.isAnswerPending(number, body):
		return changesAnswer
	}
	return independent
}

func (v *membershipView) isDiscoveryPending(call wire.Number, body []byte) bool {
	if call != wire.GetKnownClass && call != wire.GetObjectName {
		return false
	}
	var request pb.OfHandle
	return proto.Unmarshal(body, &request) == nil && v.discoveryByHandle[wire.ParseHandle(request.Handle.GetData())] != 0
}

func (v *membershipView) isAnswerPending(call wire.Number, body []byte) bool {
	switch call {
	case wire.QueryTime, wire.QueryLookahead:
		return v.timeCallbacks.IsClockPending(v.begunCount)
	case wire.QueryLITS:
		return v.timedMessage > v.begunCount
	case wire.IsOwned:
		return v.acquisition > v.begunCount
	case wire.GetObjectHandle:
		var request pb.OfName
		return proto.Unmarshal(body, &request) == nil && v.discoveryByName[request.Name] != 0
	}
	return false
}
