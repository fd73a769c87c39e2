package fedpro

import (
	"errors"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

const (
	connectionLost wire.Number = 1
	// ackThresholdBytes is how much a client receives before it sends a heartbeat, whose acknowledgement lets the RTI evict those frames.
	ackThresholdBytes = 1 << 20
)

// clientCodec is a client's side of a session. It encodes calls as frames, and decodes
// frames into the same events that the other transports deliver.
type clientCodec struct {
	*replayBuffer
	pendingCalls numberQueue // call numbers
	unackedBytes int
	onGrace      func(time.Duration) // receives the grace period that the RTI reports
}

// encodeCalls frames a batch of complete calls.
func (c *clientCodec) encodeCalls(calls []byte) {
	for call, size, _ := wire.NextItem(calls); size > 0; call, size, _ = wire.NextItem(calls) {
		calls = calls[size:]
		number, _ := wire.ParseOneof(call)
		c.pendingCalls.push(uint32(number))
		c.addFrame(Call, call)
		c.unackedBytes = 0
	}
}

// decodeEvents appends to batch the events in the complete frames of in.
func (c *clientCodec) decodeEvents(batch []byte, in *wire.Queue) ([]byte, error) {
	for {
		f, complete, err := c.consumeFrame(in, maxFrameBytes)
		if complete {
			batch, err = c.handleFrame(batch, f)
		}
		if !complete || err != nil {
			return batch, err
		}
		c.unackedBytes += headerBytes + len(f.Payload)
		if c.retainBytes > 0 && c.unackedBytes >= ackThresholdBytes {
			c.addFrame(Heartbeat, nil)
			c.unackedBytes = 0
		}
	}
}

func (c *clientCodec) handleFrame(batch []byte, f Frame) ([]byte, error) {
	switch {
	case f.Kind == Reply && len(f.Payload) > 4 && c.pendingCalls.Len() > 0:
		call, _ := c.pendingCalls.pop()
		return appendReply(batch, wire.Number(call), f.Payload[4:]), nil
	case f.Kind == Callback:
		if number, body := wire.ParseOneof(f.Payload); number == connectionLost {
			var reason pb.OfName
			_ = proto.Unmarshal(body, &reason) // the connection is lost even if the reason is malformed
			return batch, errors.New(reason.Name)
		}
		return appendEvent(batch, wire.Callback, f.Payload), nil
	case f.Kind == HeartbeatReply:
		if f.Word(0) == None && f.Word(1) < None {
			c.onGrace(time.Duration(f.Word(1)) * time.Millisecond)
		}
		return batch, nil
	}
	return batch, f.newUnexpectedError()
}

func appendReply(batch []byte, call wire.Number, reply []byte) []byte {
	if !wire.IsUnanswered(call) {
		return appendEvent(batch, wire.Reply, reply)
	}
	if err := wire.ParseReply(reply, nil); err != nil {
		return wire.AppendFailure(batch, call, err)
	}
	return batch
}

func appendEvent(batch []byte, kind wire.Number, body []byte) []byte {
	batch = protowire.AppendTag(batch, 1, protowire.BytesType)
	return appendField(protowire.AppendVarint(batch, uint64(1+protowire.SizeBytes(len(body)))), kind, body)
}
