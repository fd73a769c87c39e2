package federate

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/internal/transport/shm"
	"github.com/rtid/rtid/proto/exception"
)

const (
	// connectTimeout limits connection attempts when the context has no deadline.
	connectTimeout = 10 * time.Second
	// maxReadAheadBytes is the size of readAhead at which readStream stops reading.
	maxReadAheadBytes = 256 << 10
)

// sender is the protocol-specific output of a link. A sender never blocks, and notifies the link when a method's
// result may change.
type sender interface {
	io.Writer
	// IsFlushed reports whether all bytes that Write has accepted have been written to a connection.
	IsFlushed() bool
}

// streamLink is a link whose stream readStream reads. The stream stays open when rings are in use, and its end
// terminates the connection.
type streamLink struct {
	sender          sender
	connector       *connector
	resumableStream *resume.Stream // nil on the RTI's host
	cancel          context.CancelFunc
	goroutines      sync.WaitGroup
	changed         sync.Cond // signals that the link may be readable or writable
	drained         sync.Cond // signals free space in readAhead
	readAhead       wire.Queue
	changeCount     atomic.Uint64
	waiter          shm.Waiter
}

func (c *conn) readStream(stream interface{ RecvMsg(batch any) error }) {
	var batch wire.Batch
	for l, isOpen := c.stream, true; isOpen; {
		err := stream.RecvMsg(&batch)
		c.mu.Lock()
		switch {
		case status.Code(err) == codes.Unauthenticated:
			c.disconnect(exception.Unauthorized.Errorf("%s", status.Convert(err).Message()))
		case err != nil:
			c.disconnect(fmt.Errorf("connection to the RTI lost: %s", status.Convert(err).Message()))
		default:
			l.readAhead.Bytes = append(l.readAhead.Bytes, batch...)
			l.notifyLocked()
		}
		for l.readAhead.Len() >= maxReadAheadBytes && c.lostErr == nil {
			l.drained.Wait()
		}
		isOpen = c.lostErr == nil
		c.mu.Unlock()
	}
}

func (l *streamLink) Read(p []byte) (int, error) {
	n := copy(p, l.readAhead.Pending())
	l.readAhead.Drop(n)
	l.readAhead.Compact()
	if l.readAhead.Len() < maxReadAheadBytes {
		l.drained.Signal()
	}
	return n, nil
}

// Write accepts nothing that would have to be queued behind earlier calls, so that a send can still be withdrawn.
func (l *streamLink) Write(p []byte) (int, error) {
	if !l.sender.IsFlushed() || !l.connector.writer.Load().HasCapacity() {
		return 0, nil
	}
	return l.sender.Write(p)
}

func (l *streamLink) isCommitted() bool {
	writer := l.connector.writer.Load() // first, because a newer connection's writer is empty before the retransmission
	return l.sender.IsFlushed() && writer.IsCommitted()
}

func (l *streamLink) wait(ctx context.Context, _ shm.WakeReason) error {
	if !l.yieldForChange() {
		l.blockUntilChange(ctx)
	}
	return nil
}

func (l *streamLink) blockUntilChange(ctx context.Context) {
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, l.notify)()
	}
	l.changed.Wait()
}

func (l *streamLink) yieldForChange() bool {
	initialCount := l.changeCount.Load()
	changed := func() bool {
		runtime.Gosched() // gRPC's goroutines, which a send woke, wait for this processor
		return l.changeCount.Load() != initialCount
	}
	l.changed.L.Unlock()
	if !changed() {
		_ = changed() || l.waiter.YieldUntil(changed)
	}
	l.changed.L.Lock()
	return l.changeCount.Load() != initialCount
}

func (l *streamLink) notifyLocked() {
	l.changeCount.Add(1)
	l.changed.Broadcast()
}

func (l *streamLink) notify() {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	l.notifyLocked()
}

func (l *streamLink) interrupt() {
	l.cancel()
	l.notifyLocked()
	l.drained.Signal()
}

func (l *streamLink) close() {
	if l.resumableStream != nil {
		l.resumableStream.Close()
	}
	l.goroutines.Wait()
}
