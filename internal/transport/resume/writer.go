package resume

import (
	"encoding/binary"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// writerState serves Write, the alternative to Send for a client whose links never block. The stream's lock guards it.
type writerState struct {
	remainingBytes  int // of the batch that Write has begun
	isWriterWaiting bool
	onWritable      func()
}

// SetOnWritable sets the function that is called, on a new goroutine, when a short Write or a false IsFlushed may have changed.
func (s *Stream) SetOnWritable(onWritable func()) { s.withLock(func() { s.onWritable = onWritable }) }

// Write sends as much of a batch as the window allows, and none of a batch that will fit whole later.
// After a partial write, the next must start with the rest of the batch. Receive reports the end of the session.
func (s *Stream) Write(batch []byte) (int, error) {
	if len(batch) > wire.MaxBatchBytes {
		return 0, errTooLarge
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remainingBytes == 0 && s.buffer.window-s.buffer.unacked.Len() >= min(lengthBytes+len(batch), s.buffer.window/2) {
		var length [lengthBytes]byte
		binary.LittleEndian.PutUint32(length[:], uint32(len(batch)))
		s.buffer.write(length[:])
		s.remainingBytes = len(batch)
	}
	n := s.buffer.write(batch[:s.remainingBytes])
	s.remainingBytes -= n
	s.isWriterWaiting = s.isWriterWaiting || n < len(batch)
	s.flush(s.link)
	return n, nil
}

// IsFlushed reports whether the session has a link, and that link has written all batches to its connection.
func (s *Stream) IsFlushed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || s.link.writing || len(s.buffer.unsent()) > 0 {
		s.isWriterWaiting = true
		return false
	}
	return s.link.messageStream.(interface{ IsFlushed() bool }).IsFlushed()
}

func (s *Stream) notifyWriter() {
	if s.isWriterWaiting {
		s.isWriterWaiting = false
		go s.onWritable()
	}
}
