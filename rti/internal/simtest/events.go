package simtest

import (
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/test/historycheck"
	"github.com/rtid/rtid/timesync"
)

func (f *federate) onEvent(kind wire.Number, event []byte) {
	var callback pb.Callback
	switch number, body := wire.ParseOneof(event); {
	case kind == wire.Reply:
		f.onReply(event)
	case kind == wire.Refusal:
		f.onRejection(wire.ParseRefusal(event))
	case wire.IsReceive(number):
		f.onMessage(number, body)
	case number >= wire.RegulationEnabled && number <= wire.Grant:
		f.onTime(number, int64(wire.ParseGrant(body, timesync.IntegerTime)))
	case proto.Unmarshal(event, &callback) == nil:
		f.onCallback(&callback)
		f.onObjectCallback(&callback)
		f.onSaveCallback(&callback)
	default:
		f.sim.failf("%s got a malformed callback", f.name)
	}
}

// onRejection tolerates only a send that raced with the deletion of its object.
func (f *federate) onRejection(call wire.Number, err error) {
	f.hadRejectedSend = true
	f.appendLog(historycheck.Entry{Kind: historycheck.Failed})
	if !errors.Is(err, exception.ObjectInstanceNotKnown) {
		f.sim.failf("%s was refused call %d: %v", f.name, call, err)
	}
}

func (f *federate) onCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_PointAnnounced:
		f.announced = append(f.announced, c.PointAnnounced.Label)
	case *pb.Callback_PointReached:
		f.appendLog(historycheck.Entry{Kind: historycheck.Synced, Name: c.PointReached.Label})
		f.achieved, f.started, f.sim.started = f.achieved-1, true, true
		f.incrementCount("points")
		if f.sim.flood && f.index == 1 && f.readPausedUntil.IsZero() {
			f.readPausedUntil = time.Now().Add(12 * tick)
		}
	case *pb.Callback_RequestRetraction:
		e := f.retractions[wire.ParseRetraction(c.RequestRetraction.Handle.GetData())]
		f.appendLog(historycheck.Entry{Kind: historycheck.Retraction, Name: e.Name, Seq: e.Seq})
		f.incrementCount("retractions of delivered messages")
	case *pb.Callback_FederateResigned:
		f.incrementCount("expulsions")
		f.markExited()
	}
}

func parseResult[M any, P interface {
	*M
	proto.Message
}](reply []byte) P {
	result := P(new(M))
	return must(result, wire.ParseReply(reply, result))
}

func decodeHandle(h *pb.Handle) uint32 { return wire.ParseHandle(h.GetData()) }

func newHandleArgument(h uint32) *pb.OfHandle { return &pb.OfHandle{Handle: wire.EncodeHandle(h)} }

func newTimeArgument(t int64) *pb.OfTime { return &pb.OfTime{Time: wire.EncodeTime(timesync.Time(t))} }

func newHandleSet(handles ...uint32) *pb.Handles { return wire.EncodeHandles(handles) }
