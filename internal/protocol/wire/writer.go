package wire

import (
	"context"
	"sync"

	"github.com/rtid/rtid/internal/base/syncutil"
)

// maxBufferedBytes is the buffer size at which a [Writer] rejects further writes.
const maxBufferedBytes = 256 << 10

// Writer buffers complete calls or events, and sends them in batches from one
// goroutine, so that flow control never blocks the callers of Write.
type Writer struct {
	mu              sync.Mutex
	buffered        Batch
	isWriterWaiting bool
	wake            chan struct{}
	onWritable      func()
}

// NewWriter returns a writer that calls onWritable once it has capacity after a rejected write.
func NewWriter(onWritable func()) *Writer {
	return &Writer{wake: make(chan struct{}, 1), onWritable: onWritable}
}

// Write buffers all of p or, if the writer is full, none.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.checkFull() {
		return 0, nil
	}
	w.appendBuffered(p)
	return len(p), nil
}

// IsFull reports whether Write would return 0. If so, onWritable will be called.
func (w *Writer) IsFull() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checkFull()
}

func (w *Writer) checkFull() bool {
	w.isWriterWaiting = len(w.buffered) >= maxBufferedBytes
	return w.isWriterWaiting
}

// ForceWrite buffers p even if the writer is full.
func (w *Writer) ForceWrite(p []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.appendBuffered(p)
}

func (w *Writer) appendBuffered(p []byte) {
	if len(w.buffered) == 0 && len(p) > 0 {
		syncutil.Signal(w.wake)
	}
	w.buffered = append(w.buffered, p...)
}

// Run sends batches until send fails, or until ctx ends and the buffer has been sent.
func (w *Writer) Run(ctx context.Context, send func(batch any) error) error {
	var batch Batch
	for isDone := false; !isDone; {
		select {
		case <-w.wake:
		case <-ctx.Done():
			isDone = true
		}
		batch = w.swapBuffers(batch)
		if len(batch) > 0 {
			if err := send(&batch); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (w *Writer) swapBuffers(spare Batch) Batch {
	w.mu.Lock()
	batch, isWriterWaiting := w.buffered, w.isWriterWaiting
	w.buffered, w.isWriterWaiting = ResetBuffer(spare), false
	w.mu.Unlock()
	if isWriterWaiting {
		w.onWritable()
	}
	return batch
}
