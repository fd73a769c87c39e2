package resume

import (
	"encoding/binary"
	"errors"

	"github.com/rtid/rtid/internal/protocol/wire"
)

const (
	// windowBytes bounds the bytes that one end has sent and the other end's application has not consumed.
	windowBytes = 4 << 20
	// maxFrameDataBytes bounds a frame's data, so that acknowledgements interleave with a large batch, and a drop discards little of it.
	maxFrameDataBytes = 128 << 10
	// frameHeaderBytes is the size of a frame's header: the offset of its data, then the acknowledgement.
	frameHeaderBytes = 16
)

var errProtocol = errors.New("the peer sent a frame that does not fit the session")

// replayBuffer is one end of a byte stream that survives the loss of frames in flight.
// It has no lock, clock or socket. Offsets count from the start of the stream.
//
// Bytes are acknowledged when the application consumes them, not when they arrive.
// The window therefore also bounds received, and the link can always be read:
// an acknowledgement is never blocked behind data that the application has not requested.
type replayBuffer struct {
	window int

	unacked wire.Queue // written and not acknowledged
	acked   uint64     // stream offset of unacked
	sent    uint64     // stream offset of the next frame

	received    wire.Queue // received and not consumed
	consumed    uint64     // stream offset of received
	lastAckSent uint64     // the last acknowledgement sent
}

// write buffers as much of p as the window allows.
func (r *replayBuffer) write(p []byte) int {
	n := min(len(p), r.window-r.unacked.Len())
	r.unacked.Bytes = append(r.unacked.Bytes, p[:n]...)
	return n
}

// consume appends up to limit received bytes to b.
func (r *replayBuffer) consume(b []byte, limit int) []byte {
	n := min(limit, r.received.Len())
	b = append(b, r.received.Pending()[:n]...)
	r.received.Drop(n)
	r.received.Compact()
	r.consumed += uint64(n)
	return b
}

func (r *replayBuffer) unsent() []byte { return r.unacked.Pending()[r.sent-r.acked:] }

// isAckDue reports whether enough has been consumed to send an acknowledgement without data.
func (r *replayBuffer) isAckDue() bool { return r.consumed-r.lastAckSent > uint64(r.window/4) }

// isFrameDue reports whether there is data or an acknowledgement to send.
func (r *replayBuffer) isFrameDue() bool { return len(r.unsent()) > 0 || r.isAckDue() }

// appendFrame appends the next frame to b. A frame without data is a heartbeat.
func (r *replayBuffer) appendFrame(b []byte) []byte {
	data := r.unsent()
	data = data[:min(len(data), maxFrameDataBytes)]
	b = binary.LittleEndian.AppendUint64(b, r.sent)
	b = binary.LittleEndian.AppendUint64(b, r.consumed)
	r.sent += uint64(len(data))
	r.lastAckSent = r.consumed
	return append(b, data...)
}

// acceptFrame processes a frame from the peer, and skips duplicate data.
func (r *replayBuffer) acceptFrame(frame []byte) error {
	if len(frame) < frameHeaderBytes {
		return errProtocol
	}
	start, ack, data := binary.LittleEndian.Uint64(frame), binary.LittleEndian.Uint64(frame[8:]), frame[frameHeaderBytes:]
	next := r.consumed + uint64(r.received.Len())
	if start > next || ack > r.acked+uint64(r.unacked.Len()) {
		return errProtocol
	}
	data = data[min(next-start, uint64(len(data))):]
	if r.received.Len()+len(data) > r.window {
		return errProtocol
	}
	r.received.Bytes = append(r.received.Bytes, data...)
	r.releaseAcked(ack)
	return nil
}

func (r *replayBuffer) releaseAcked(ack uint64) {
	if ack > r.acked {
		r.unacked.Drop(int(ack - r.acked))
		r.unacked.Compact()
		r.acked, r.sent = ack, max(r.sent, ack)
	}
}

// rewind prepares for a new link, on which all unacknowledged bytes are retransmitted.
func (r *replayBuffer) rewind() { r.sent = r.acked }
