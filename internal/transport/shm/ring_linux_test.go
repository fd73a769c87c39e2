package shm

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	. "github.com/rtid/rtid/test/testutil"
)

// newConnPair returns the two ends of a segment, each on a mapping of its own.
func newConnPair(t interface{ Cleanup(func()) }, capacity int) (server, client *Conn) {
	created := Must(NewSegment("test", SegmentSize(capacity)))
	opened := Must(OpenSegment(os.NewFile(uintptr(Must(unix.Dup(int(created.File().Fd())))), "test")))
	t.Cleanup(func() { OK(errors.Join(created.Close(), opened.Close())) })
	return Must(NewServerConn(created)), Must(NewClientConn(opened))
}

func TestRingMatchesBoundedQueue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const capacity = 16
		server, client := newConnPair(t, capacity)
		var model bytes.Buffer
		for range 50 {
			p := rapid.SliceOfN(rapid.Byte(), 0, 2*capacity).Draw(t, "bytes")
			if rapid.Bool().Draw(t, "write") {
				if n := Must(client.Write(p)); n != Must(model.Write(p[:min(len(p), capacity-model.Len())])) {
					t.Fatalf("wrote %d of %d", n, len(p))
				}
			} else if got, expected := p[:Must(server.Read(p))], model.Next(len(p)); !bytes.Equal(got, expected) {
				t.Fatalf("read %q, expected %q", got, expected)
			}
		}
	})
}

// Without yields, every wait sleeps. A lost wake-up costs at least initialSleepTimeout, and this many would time the test out.
func TestWaitersWakeWhenReadableOrWritable(t *testing.T) {
	server, client := newConnPair(t, 64)
	ctx := NewTestContext(t)
	transfer := func(c *Conn, reason WakeReason, operation func([]byte) (int, error), p []byte) {
		for p = p[Must(operation(p)):]; len(p) > 0; p = p[Must(operation(p)):] {
			OK(errors.Join(sleepUntil(ctx, c.LocalDoorbell, reason, c.Watch(reason).IsReady), ctx.Err()))
		}
	}
	sent, got := make([]byte, 64*10_000), make([]byte, 64*10_000)
	Must(io.ReadFull(rand.NewChaCha8([32]byte{}), sent))
	written := make(chan struct{})
	go func() {
		defer close(written)
		transfer(client, Writable, client.Write, sent)
	}()
	transfer(server, Readable, server.Read, got)
	<-written
	if !bytes.Equal(got, sent) {
		t.Error("the bytes were corrupted")
	}
}

func TestWaitHonorsContextDeadline(t *testing.T) {
	server, _ := newConnPair(t, 64)
	ctx, cancel := context.WithTimeout(t.Context(), 2*initialSleepTimeout)
	defer cancel()
	if err := new(Waiter).Wait(ctx, server.LocalDoorbell, Readable, server.IsReadable); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestInvalidCursorsAreRejected(t *testing.T) {
	for _, cursor := range []uint64{65, 1 << 40, 1<<64 - 100} {
		server, client := newConnPair(t, 64)
		client.out.tail.Store(cursor)
		client.in.head.Store(cursor)
		_, readErr := server.Read(make([]byte, 8))
		_, writeErr := server.Write(make([]byte, 65))
		if !errors.Is(readErr, ErrCorrupt) || !errors.Is(writeErr, ErrCorrupt) {
			t.Errorf("cursor %d: %v, %v", cursor, readErr, writeErr)
		}
	}
}

func TestOnlySealedMemoryIsMapped(t *testing.T) {
	file := os.NewFile(uintptr(Must(unix.MemfdCreate("test", unix.MFD_ALLOW_SEALING))), "test")
	OK(file.Truncate(DataOffset))
	if _, err := OpenSegment(file); err == nil {
		t.Error("unsealed memory was mapped")
	}
	segment := Must(NewSegment("test", DataOffset))
	defer segment.Close()
	if segment.File().Truncate(0) == nil {
		t.Error("a sealed segment was truncated")
	}
}
