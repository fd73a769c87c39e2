// Package shm carries bytes between two processes through shared memory.
//
// A segment holds one ring each way. A ring has one writer and one reader, and
// each keeps its own cursor in private memory: what the peer wrote is only ever
// checked, never trusted.
package shm

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"
)

// Cursors count bytes since the segment was made. Every shared word has two
// cache lines to itself, because processors fetch lines in pairs.
type cursors struct {
	tail atomic.Uint64 // advanced by the writer, after the bytes are in place
	_    [120]byte
	head atomic.Uint64 // advanced by the reader, after the bytes are copied out
	_    [120]byte
}

// header starts a segment. At DataOffset follow the bytes of the ring to the
// server, then those of the ring to the client.
type header struct {
	toServer, toClient             cursors
	serverDoorbell, clientDoorbell Doorbell
}

// The layout of a segment, for the C library's view of it.
const (
	ToServerOffset       = unsafe.Offsetof(header{}.toServer)
	ToClientOffset       = unsafe.Offsetof(header{}.toClient)
	HeadOffset           = unsafe.Offsetof(cursors{}.head)
	ServerDoorbellOffset = unsafe.Offsetof(header{}.serverDoorbell)
	ClientDoorbellOffset = unsafe.Offsetof(header{}.clientDoorbell)
	DataOffset           = 4096
)

// ErrCorrupt reports a cursor that no well-behaved peer could have written.
var ErrCorrupt = errors.New("the peer corrupted the shared-memory ring")

// Conn is one end of a segment's two rings. It never blocks. Reads must not overlap each other,
// nor writes; PeerWrittenBytes, PeerReadBytes and the doorbells are safe for concurrent use.
type Conn struct {
	// LocalDoorbell is the one that this end sleeps on, and PeerDoorbell the one that it notifies.
	// A server with many clients replaces its doorbell with one that they all share.
	LocalDoorbell, PeerDoorbell *Doorbell

	in, out         *cursors
	inData, outData []byte
	read, written   uint64
	peerHead        uint64 // cached; may lag behind the shared cursor
}

// SegmentSize is the size of a segment whose rings each hold capacity bytes, a power of two.
func SegmentSize(capacity int) int { return DataOffset + 2*capacity }

// NewServerConn returns the end of a new segment for the process that created the segment.
func NewServerConn(s *Segment) (*Conn, error) {
	capacity := (len(s.memory) - DataOffset) / 2
	if capacity <= 0 || capacity&(capacity-1) != 0 {
		return nil, fmt.Errorf("a segment of %d bytes does not hold two rings", len(s.memory))
	}
	h, data := s.header(), s.memory[DataOffset:]
	return &Conn{
		LocalDoorbell: &h.serverDoorbell, PeerDoorbell: &h.clientDoorbell,
		in: &h.toServer, inData: data[:capacity],
		out: &h.toClient, outData: data[capacity : 2*capacity],
	}, nil
}

// NewClientConn returns the end of a new segment for the process that received the segment.
func NewClientConn(s *Segment) (*Conn, error) {
	h, err := NewServerConn(s)
	if err != nil {
		return nil, err
	}
	return &Conn{LocalDoorbell: h.PeerDoorbell, PeerDoorbell: h.LocalDoorbell, in: h.out, inData: h.outData, out: h.in, outData: h.inData}, nil
}

// HasCapacity reports whether Write would take n bytes or half the ring, whichever is less, or fail. It counts as a write.
func (c *Conn) HasCapacity(n int) bool {
	capacity := uint64(len(c.outData))
	maxUsed := capacity - min(uint64(n), capacity/2)
	if c.written-c.peerHead <= maxUsed {
		return true
	}
	peerHead := c.PeerReadBytes()
	if c.written-peerHead > capacity {
		return true
	}
	c.peerHead = peerHead
	return c.written-peerHead <= maxUsed
}

// Write copies as much of p as fits into the outgoing ring.
func (c *Conn) Write(p []byte) (int, error) {
	capacity := uint64(len(c.outData))
	if c.written-c.peerHead+uint64(len(p)) > capacity {
		peerHead := c.PeerReadBytes()
		if c.written-peerHead > capacity {
			return 0, ErrCorrupt
		}
		c.peerHead = peerHead
		p = p[:min(uint64(len(p)), capacity-(c.written-peerHead))]
	}
	if len(p) == 0 {
		return 0, nil
	}
	if n := copy(c.outData[c.written&(capacity-1):], p); n < len(p) {
		copy(c.outData, p[n:])
	}
	c.written += uint64(len(p))
	c.out.tail.Store(c.written)
	c.PeerDoorbell.Notify(Readable)
	return len(p), nil
}

// Read copies what has arrived into p, as far as it fits.
func (c *Conn) Read(p []byte) (int, error) {
	capacity := uint64(len(c.inData))
	available := c.PeerWrittenBytes() - c.read
	if available > capacity {
		return 0, ErrCorrupt
	}
	p = p[:min(uint64(len(p)), available)]
	if len(p) == 0 {
		return 0, nil
	}
	if n := copy(p, c.inData[c.read&(capacity-1):]); n < len(p) {
		copy(p[n:], c.inData)
	}
	c.read += uint64(len(p))
	c.in.head.Store(c.read)
	c.PeerDoorbell.Notify(Writable)
	return len(p), nil
}

// IsReadable reports whether Read has anything to return. It counts as a read.
func (c *Conn) IsReadable() bool { return c.PeerWrittenBytes() != c.read }

// PeerWrittenBytes is how many bytes the peer has written so far.
func (c *Conn) PeerWrittenBytes() uint64 { return c.in.tail.Load() }

// PeerReadBytes is how many bytes the peer has read so far.
func (c *Conn) PeerReadBytes() uint64 { return c.out.head.Load() }

// Watch is a snapshot of a Conn's cursors, for detecting a later change.
type Watch struct {
	conn           *Conn
	reason         WakeReason
	read, peerHead uint64
}

// Watch returns a snapshot that detects data beyond the last read, or capacity freed since the last short write.
// The call counts as a read and a write, but the result is safe for concurrent use.
func (c *Conn) Watch(reason WakeReason) Watch { return Watch{c, reason, c.read, c.peerHead} }

// IsReady reports whether the change has occurred. It stays true if another goroutine handles the change first.
func (w Watch) IsReady() bool {
	return w.reason&Readable != 0 && w.conn.PeerWrittenBytes() != w.read || w.reason&Writable != 0 && w.conn.PeerReadBytes() != w.peerHead
}
