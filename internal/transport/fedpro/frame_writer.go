package fedpro

import (
	"io"
	"sync"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
)

const (
	// maxUnsentBytes is the backlog at which a frameWriter rejects further writes.
	maxUnsentBytes = 256 << 10
	// flushThresholdBytes is the backlog at which frames that are not urgent are written.
	flushThresholdBytes = 32 << 10
)

// frameWriter writes a replay buffer's frames. The goroutine that adds frames writes as much as the socket
// accepts without blocking; a write loop goroutine runs only for the remainder.
type frameWriter struct {
	mu              sync.Mutex
	replay          replayBuffer
	conn            *Conn // nil between a disconnect and a resume
	isWriterWaiting bool
	ended           bool
	writeLoops      sync.WaitGroup
	// These are called without the lock.
	onWritable   func()
	onWriteError func(*Conn, error)
}

// checkFull needs the lock, as do the methods before runWriteLoop. If it returns true, onWritable will be called.
func (w *frameWriter) checkFull() bool {
	w.isWriterWaiting = w.isWriterWaiting || len(w.replay.unsent()) >= maxUnsentBytes
	return len(w.replay.unsent()) >= maxUnsentBytes
}

// flushIfNeeded flushes if urgent is set or the backlog has reached flushThresholdBytes.
func (w *frameWriter) flushIfNeeded(urgent bool) {
	if urgent || len(w.replay.unsent()) >= flushThresholdBytes {
		w.flush()
	}
}

func (w *frameWriter) flush() {
	conn := w.conn
	if conn == nil || w.ended || conn.isWriting || len(w.replay.unsent()) == 0 {
		return
	}
	if conn.tryWrite != nil {
		n, _ := conn.tryWrite(w.replay.unsent()) // the write loop gets the same error
		w.replay.markWritten(n)
	}
	if len(w.replay.unsent()) > 0 {
		w.startWriteLoop(nil)
	}
}

// startWriteLoop sends handshakeFrame before the unsent frames.
func (w *frameWriter) startWriteLoop(handshakeFrame []byte) {
	conn := w.conn
	conn.isWriting = true
	w.writeLoops.Go(func() { w.runWriteLoop(conn, handshakeFrame) })
}

func (w *frameWriter) runWriteLoop(conn *Conn, chunk []byte) {
	for more := true; more; chunk, more = w.nextChunk(conn) {
		if len(chunk) == 0 {
			continue
		}
		if _, err := conn.stream.Write(chunk); err != nil {
			w.onWriteError(conn, err)
			return
		}
	}
}

func (w *frameWriter) nextChunk(conn *Conn) (chunk []byte, more bool) {
	w.mu.Lock()
	conn.chunk = wire.ResetBuffer(conn.chunk)
	more = w.conn == conn && len(w.replay.unsent()) > 0
	if more {
		conn.chunk = append(conn.chunk, w.replay.unsent()...)
		w.replay.markWritten(len(conn.chunk))
	}
	chunk, isWriterWaiting := conn.chunk, w.isWriterWaiting
	conn.isWriting, w.isWriterWaiting = more, false
	w.mu.Unlock()
	if isWriterWaiting {
		w.onWritable()
	}
	return chunk, more
}

// finishWriting adds the final frames, and returns the connection for closeConn.
func (w *frameWriter) finishWriting(addFinalFrames func()) *Conn {
	w.mu.Lock()
	defer w.mu.Unlock()
	addFinalFrames()
	w.flush()
	w.ended = true
	return w.conn
}

// closeConn closes conn once all frames are written and, with waitForPeer, the peer has closed its end; or after timeout.
func (w *frameWriter) closeConn(conn *Conn, timeout time.Duration, waitForPeer bool) {
	if conn != nil {
		defer conn.Close()
		defer time.AfterFunc(timeout, conn.Close).Stop()
	}
	w.writeLoops.Wait()
	if conn != nil && waitForPeer {
		_, _ = io.Copy(io.Discard, conn.stream)
	}
}
