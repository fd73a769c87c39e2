package fedpro

import (
	"encoding/binary"
	"fmt"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// maxReplayBytes is how many written bytes a side retains until the peer acknowledges them.
// It exceeds the buffers of two sockets, so a disconnect loses nothing older.
const maxReplayBytes = 16 << 20

// replayBuffer assigns sequence numbers to one side's frames, and retains the frames for a resume.
type replayBuffer struct {
	sessionID    uint64
	retainBytes  int    // maxReplayBytes, or 0 if the session does not resume
	lastSent     uint32 // this side's last frame
	lastReceived uint32 // the peer's last replayable frame
	lastSeen     uint32 // the peer's last frame of any kind
	lastEvicted  uint32 // this side's last replayable frame that is no longer retained
	frames       wire.Queue
	writtenBytes int // prefix of frames that has been written
}

func newReplayBuffer(id uint64) replayBuffer {
	return replayBuffer{sessionID: id, retainBytes: maxReplayBytes, lastReceived: None, lastEvicted: None}
}

func (r *replayBuffer) addFrame(kind Kind, payload []byte, words ...uint32) {
	r.lastSent = (r.lastSent + 1) % None
	r.frames.Bytes = Frame{kind, r.lastSent, r.sessionID, r.lastReceived, payload}.Append(r.frames.Bytes, words...)
}

func (r *replayBuffer) unsent() []byte { return r.frames.Pending()[r.writtenBytes:] }

func (r *replayBuffer) markWritten(n int) {
	r.writtenBytes += n
	r.evictFrames(None)
}

// consumeFrame removes the first frame from in. It returns false if that frame is incomplete.
func (r *replayBuffer) consumeFrame(in *wire.Queue, limit int) (Frame, bool, error) {
	f, size, err := ParseFrame(in.Pending(), limit)
	if size == 0 {
		return f, false, err
	}
	if f.Session != r.sessionID {
		return f, false, fmt.Errorf("%w: it belongs to another session", ErrMalformed)
	}
	in.Drop(size)
	if f.isReplayable() {
		r.lastReceived = f.Number
	}
	r.lastSeen = f.Number
	r.evictFrames(f.Received)
	return f, true, nil
}

// evictFrames drops the written frames that the peer has acknowledged, and those beyond retainBytes.
func (r *replayBuffer) evictFrames(acked uint32) {
	for r.writtenBytes > 0 {
		f, size := ParseTrustedFrame(r.frames.Pending()[:r.writtenBytes])
		if size == 0 || r.writtenBytes-size < r.retainBytes && !isAckedBy(acked, f.Number) {
			break
		}
		if f.isReplayable() {
			r.lastEvicted = f.Number
		}
		r.frames.Drop(size)
		r.writtenBytes -= size
	}
	r.frames.Compact()
}

// rewind marks the replayable frames after acked as unsent. It returns false if one of them has been evicted.
func (r *replayBuffer) rewind(acked uint32) bool {
	if !isAckedBy(acked, r.lastEvicted) {
		return false
	}
	r.evictFrames(acked)
	var retransmit []byte
	for rest := r.frames.Pending(); len(rest) > 0; {
		f, size := ParseTrustedFrame(rest)
		if f.isReplayable() {
			retransmit = append(retransmit, rest[:size]...)
		}
		rest = rest[size:]
	}
	r.frames, r.writtenBytes = wire.Queue{Bytes: retransmit}, 0
	return true
}

// oldestRetained is the number of the first frame that a resume could retransmit.
func (r *replayBuffer) oldestRetained() uint32 { return (r.lastEvicted + 1) % None }

// canContinueFrom reports whether no frame is missing between those received and oldest, the first that the peer still holds.
func (r *replayBuffer) canContinueFrom(oldest uint32) bool {
	return oldest >= None || isAckedBy(r.lastSeen, (oldest-1)%None)
}

// numberQueue is a FIFO with one number for each call that awaits a reply.
type numberQueue struct{ wire.Queue }

func (q *numberQueue) push(n uint32) { q.Bytes = binary.LittleEndian.AppendUint32(q.Bytes, n) }

func (q *numberQueue) pop() (n uint32, ok bool) {
	if q.Len() == 0 {
		return 0, false
	}
	n = binary.LittleEndian.Uint32(q.Pending())
	q.Drop(4)
	q.Compact()
	return n, true
}
