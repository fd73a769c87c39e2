// Package fedpro carries calls and events in the frames of the Federate Protocol
// of IEEE 1516.1-2025. Frames, the replay buffer and the two codecs do no I/O;
// [Conn], [Session] and [Client] do.
package fedpro

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// Kind is a frame's type.
type Kind uint32

// The kinds of frame.
const (
	NewSession     Kind = 1
	SessionStatus  Kind = 2
	Heartbeat      Kind = 3
	HeartbeatReply Kind = 4
	Terminate      Kind = 5
	Terminated     Kind = 6
	Resume         Kind = 10
	ResumeStatus   Kind = 11
	Call           Kind = 20
	Reply          Kind = 21
	Callback       Kind = 22
	CallbackReply  Kind = 23
)

// The status codes of SessionStatus and ResumeStatus.
const (
	statusOK              = 0
	statusBadVersion      = 1
	statusNoResources     = 2
	statusUnknownSession  = 1
	statusHistoryTooShort = 2
)

const (
	version     = 1
	headerBytes = 24
	// None is the sequence number that means no frame. Valid numbers have 31 bits.
	None uint32 = 1 << 31
	// maxFrameBytes admits the largest call, and GreetingBytes bounds a frame until the client is connected.
	maxFrameBytes     = headerBytes + wire.MaxItemBytes
	MaxHandshakeBytes = 64 << 10
)

// ErrMalformed reports a protocol violation by the peer.
var ErrMalformed = errors.New("malformed frame")

// Frame is one message.
type Frame struct {
	Kind    Kind
	Number  uint32
	Session uint64
	// Received is the sequence number of the last call, callback or reply that the sender has received.
	Received uint32
	Payload  []byte
}

// ParseFrame returns the first frame of b and its size, which is 0 if the frame is incomplete.
func ParseFrame(b []byte, limit int) (f Frame, size int, err error) {
	if len(b) < 4 {
		return f, 0, nil
	}
	length := binary.BigEndian.Uint32(b)
	if length < headerBytes || int64(length) > int64(limit) {
		return f, 0, fmt.Errorf("%w: its length is %d bytes, and must be from %d to %d", ErrMalformed, length, headerBytes, limit)
	}
	size = int(length)
	if len(b) < size {
		return f, 0, nil
	}
	order := binary.BigEndian
	return Frame{Kind(order.Uint32(b[20:])), order.Uint32(b[4:]), order.Uint64(b[8:]), order.Uint32(b[16:]), b[headerBytes:size]}, size, nil
}

// Append adds the frame to b, with words before its payload.
func (f Frame) Append(b []byte, words ...uint32) []byte {
	order := binary.BigEndian
	b = order.AppendUint32(b, uint32(headerBytes+4*len(words)+len(f.Payload)))
	b = order.AppendUint64(order.AppendUint32(b, f.Number), f.Session)
	b = order.AppendUint32(order.AppendUint32(b, f.Received), uint32(f.Kind))
	for _, word := range words {
		b = order.AppendUint32(b, word)
	}
	return append(b, f.Payload...)
}

// Word returns the i-th 32-bit word of the payload, or None if the payload is too short.
func (f Frame) Word(i int) uint32 {
	if len(f.Payload) < 4*(i+1) {
		return None
	}
	return binary.BigEndian.Uint32(f.Payload[4*i:])
}

// isReplayable reports whether a frame is sent again after a resume.
func (f Frame) isReplayable() bool { return f.Kind >= Call }

func (f Frame) newUnexpectedError() error {
	return fmt.Errorf("%w: type %d with %d bytes has no place here", ErrMalformed, f.Kind, len(f.Payload))
}

// isAckedBy reports whether a cumulative acknowledgement of frame last includes frame n.
func isAckedBy(last, n uint32) bool { return n == None || last < None && (last-n)%None < None/2 }

// ParseTrustedFrame is ParseFrame for frames that are known to be valid.
func ParseTrustedFrame(frames []byte) (Frame, int) {
	f, size, _ := ParseFrame(frames, 2*maxFrameBytes)
	return f, size
}
