package shm

import (
	"bytes"
	"errors"
	"testing"
)

// The peer sets its cursors to arbitrary values. Each ring byte encodes the low bits of its offset, so that a read from a wrong offset is detected.
func FuzzPeerCursorsAreValidated(f *testing.F) {
	f.Add([]byte{5, 0, 3, 16, 3, 20, 17, 200, 9, 255, 1, 1})
	f.Fuzz(func(t *testing.T, steps []byte) {
		const capacity = 16
		server, client := newConnPair(t, capacity)
		pattern := bytes.Repeat([]byte("0123456789abcdef"), 18)
		copy(server.inData, pattern)
		for read, written := uint64(0), uint64(0); len(steps) >= 3; steps = steps[3:] {
			available, unread, p := uint64(int8(steps[0])), uint64(int8(steps[1])), make([]byte, steps[2])
			client.out.tail.Store(read + available)
			n, err := server.Read(p)
			if errors.Is(err, ErrCorrupt) != (available > capacity) || err == nil && !bytes.Equal(p[:n], pattern[read%capacity:][:min(int(available), len(p))]) {
				t.Fatalf("with %d bytes available, Read returned %q, %v", available, p[:n], err)
			}
			read += uint64(n)
			client.in.head.Store(written - unread)
			n, err = server.Write(p)
			written += uint64(n)
			if n > capacity || client.PeerWrittenBytes() != written || err != nil && unread <= capacity {
				t.Fatalf("with %d bytes unread, Write returned %d, %v", unread, n, err)
			}
		}
	})
}
