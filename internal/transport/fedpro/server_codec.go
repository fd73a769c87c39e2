package fedpro

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// firstExtension is the lowest number of rtid's non-standard calls and callbacks.
const firstExtension wire.Number = 1000

// errTerminated reports that the client has asked to end its session.
var errTerminated = errors.New("it ended its session without resigning")

// serverCodec is the RTI's side of a session. It decodes frames into calls, and encodes events as frames.
type serverCodec struct {
	*replayBuffer
	dialect        Dialect
	connected      bool
	usesExtensions bool        // the client has made a non-standard call
	pendingCalls   numberQueue // frame numbers, or None for a view report, whose reply is dropped

	view     viewTracker
	delayed  delayedCalls
	withheld wire.Queue // of callbacks
	reported viewReport // the latest
}

// decodeCalls appends to batch the calls in the complete frames of in.
// Until the client is connected it stops after one call, which may be the one that raises the frame size limit.
func (r *serverCodec) decodeCalls(batch []byte, in *wire.Queue) ([]byte, error) {
	limit := MaxHandshakeBytes
	if r.connected {
		limit = maxFrameBytes
	}
	for r.connected || len(batch) == 0 {
		f, complete, err := r.consumeFrame(in, limit)
		if complete {
			batch, err = r.handleFrame(batch, f)
		}
		if err != nil {
			return r.releaseAllCalls(batch), err
		} else if !complete {
			break
		}
	}
	return batch, nil
}

func (r *serverCodec) handleFrame(batch []byte, f Frame) ([]byte, error) {
	switch f.Kind {
	case Call:
		number, _ := wire.ParseOneof(f.Payload)
		if number == 0 {
			return batch, fmt.Errorf("%w: number %d holds no call", ErrMalformed, f.Number)
		}
		r.usesExtensions = r.usesExtensions || number >= firstExtension
		r.dialect.detectLanguage(number, f.Payload)
		if r.delayed.frames.Len() == 0 && r.view.getDependency(f.Payload) == independent {
			return r.appendCall(batch, f), nil
		}
		r.delayed.frames.Bytes = f.Append(r.delayed.frames.Bytes)
		return r.releaseCalls(batch), nil
	case CallbackReply:
		r.view.acknowledge(f)
		r.releaseCallbacks(false)
		if r.view.begunCount >= r.reported.callbackCount+maxUnreportedCallbacks {
			batch = r.updateView(batch)
		}
		return r.releaseCalls(batch), nil
	case Heartbeat:
		r.addFrame(HeartbeatReply, nil, f.Number)
	case Terminate:
		return batch, errTerminated
	default:
		return batch, f.newUnexpectedError()
	}
	return batch, nil
}

// encodeEvents frames a batch of complete events. It reports whether the client may be waiting for one.
func (r *serverCodec) encodeEvents(events []byte) (urgent bool) {
	for event, size, _ := wire.NextItem(events); size > 0; event, size, _ = wire.NextItem(events) {
		events = events[size:]
		kind, body := wire.ParseOneof(event)
		number, _ := wire.ParseOneof(body)
		switch {
		case kind == wire.Refusal:
			_, err := wire.ParseRefusal(body)
			r.sendException(err)
		case kind == wire.Reply && r.isViewReportNext():
			r.pendingCalls.pop()
			continue
		case kind == wire.Reply && number == wire.Failure:
			r.sendException(wire.ParseReply(body, nil))
		case kind == wire.Reply:
			if isJoin(number - 1) {
				r.releaseCallbacks(true)
				r.view.membershipView, r.reported.callbackCount = membershipView{}, 0
			}
			r.sendReply(body)
			if r.dialect.Pipelines && wire.IsUnanswered(number-1) {
				continue
			}
		case r.dialect.lacksCallback(number):
		case number < firstExtension || r.usesExtensions:
			r.sendCallback(body)
		}
		urgent = true
	}
	return urgent
}

func (r *serverCodec) sendReply(body []byte) {
	if number, ok := r.pendingCalls.pop(); ok && number != None {
		r.addFrame(Reply, body, number)
	}
}

func (r *serverCodec) sendException(err error) {
	name, details := exception.Split(err)
	event, _, _ := wire.NextItem(wire.AppendReply(nil, 0, nil, r.dialect.translateException(name).Errorf("%s", details)))
	_, body := wire.ParseOneof(event)
	r.sendReply(body)
}

// encodeFinalFrames sends the reason for the end of the session, and fails all pending calls.
func (r *serverCodec) encodeFinalFrames(cause error, reason string) {
	terminated := errors.Is(cause, errTerminated)
	reason = strings.ToValidUTF8(reason, "?")
	if !terminated {
		r.encodeEvents(wire.AppendCallback(nil, &pb.Callback{Callback: &pb.Callback_ConnectionLost{ConnectionLost: &pb.OfName{Name: reason}}}))
	}
	r.releaseCallbacks(true)
	for rest := r.delayed.frames.Pending(); len(rest) > 0; {
		call, size := ParseTrustedFrame(rest)
		r.pendingCalls.push(call.Number)
		rest = rest[size:]
	}
	for r.pendingCalls.Len() > 0 {
		r.sendException(exception.NotConnected.Errorf("%s", reason))
	}
	if terminated {
		r.addFrame(Terminated, nil)
	}
}

func appendField(b []byte, n wire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, n, protowire.BytesType), value)
}
