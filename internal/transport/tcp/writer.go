package tcp

import (
	"net"
	"sync"
)

// capacityCheckBytes is how much a [Writer] sends on a write-only socket between two checks of its buffer.
// Linux reports a socket as writable while a third of its buffer, which is more than this, is free.
const capacityCheckBytes = 8 << 10

// Writer writes to a connection without blocking, and knows when the bytes would outlive this process.
// A goroutine runs only while the socket has no capacity.
type Writer struct {
	conn        net.Conn
	raw         *rawWriter // nil where a write cannot be tried
	isWriteOnly bool
	onWritable  func()

	mu             sync.Mutex
	queue          []byte
	isBusy         bool // the goroutine runs
	isWriting      bool // the goroutine has bytes that the kernel has not taken
	isCorking      bool
	isCorked       bool
	uncheckedBytes int
	err            error
}

// NewWriter returns a writer for conn, which is write-only if its peer never writes to it.
// The writer calls onWritable, without its lock, when a false result of HasCapacity or IsCommitted may have changed.
func NewWriter(conn net.Conn, isWriteOnly bool, onWritable func()) *Writer {
	return &Writer{conn: conn, raw: newRawWriter(conn, !isWriteOnly), isWriteOnly: isWriteOnly, onWritable: onWritable}
}

// Write takes all of p, and queues what the kernel does not take at once.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var n int
	if w.err == nil && !w.isBusy && w.raw != nil {
		w.isCorked = w.isCorking
		n, w.err = w.raw.tryWrite(p, w.isCorking)
	}
	if w.err != nil {
		return n, w.err
	}
	w.uncheckedBytes += len(p)
	if n < len(p) {
		w.queue, w.isWriting = append(w.queue, p[n:]...), true
		w.startWriteLoop()
	}
	return len(p), nil
}

// GetTryWrite returns a function that writes what conn takes at once, or nil if conn has none. Its calls must not overlap.
func GetTryWrite(conn net.Conn) func([]byte) (int, error) {
	raw := newRawWriter(conn, false)
	if raw == nil {
		return nil
	}
	return func(p []byte) (int, error) { return raw.tryWrite(p, false) }
}

// SetCorking lets the kernel hold the following writes back until it has a full segment, or until Uncork.
// It has no effect on a socket that is also read, where a reset could discard them.
func (w *Writer) SetCorking(isCorking bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isCorking = isCorking && w.isWriteOnly
}

// Uncork ends corking, and transmits what the kernel holds back.
func (w *Writer) Uncork() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isCorked {
		w.raw.uncork()
	}
	w.isCorking, w.isCorked = false, false
}

// HasCapacity reports whether the kernel would take a small write at once.
func (w *Writer) HasCapacity() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.uncheckedBytes >= capacityCheckBytes {
		w.checkWritable()
	}
	return !w.isBusy
}

// IsCommitted reports whether the peer will receive all that was written, even if this process exits now.
// The kernel's buffer is enough for that only on a write-only socket. On any other, the bytes must have been transmitted.
func (w *Writer) IsCommitted() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isWriteOnly {
		return !w.isWriting && w.err == nil
	}
	if w.uncheckedBytes > 0 {
		w.checkWritable()
	}
	return !w.isBusy && w.err == nil
}

func (w *Writer) checkWritable() {
	if !w.isBusy && w.raw != nil && !w.raw.isWritable() {
		w.startWriteLoop()
	}
	w.uncheckedBytes = 0
}

func (w *Writer) startWriteLoop() {
	if !w.isBusy {
		w.isBusy = true
		go w.runWriteLoop()
	}
}

func (w *Writer) runWriteLoop() {
	for isDone := false; !isDone; {
		w.writeQueue()
		w.onWritable()
		if w.raw != nil {
			w.raw.awaitWritable()
		}
		w.mu.Lock()
		isDone = len(w.queue) == 0
		w.isBusy = !isDone
		w.mu.Unlock()
	}
	w.onWritable()
}

func (w *Writer) writeQueue() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) > 0 && w.err == nil {
		chunk := w.queue
		w.queue = nil
		w.mu.Unlock()
		_, err := w.conn.Write(chunk)
		w.mu.Lock()
		w.err = err
	}
	w.queue, w.isWriting = nil, false
}
