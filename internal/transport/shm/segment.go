package shm

import (
	"os"
	"unsafe"
)

// Segment is a mapping of anonymous shared memory that cannot change size.
// It has no name, so it disappears with the last process that holds it.
type Segment struct {
	file   *os.File
	memory []byte
}

// File is the descriptor by which another process opens the segment.
func (s *Segment) File() *os.File { return s.file }

// Bytes is the mapped memory.
func (s *Segment) Bytes() []byte { return s.memory }

// ServerDoorbell is the doorbell of the process that created the segment. A segment
// of DataOffset bytes holds only doorbells, for several clients to share.
func (s *Segment) ServerDoorbell() *Doorbell { return &s.header().serverDoorbell }

func (s *Segment) header() *header { return (*header)(unsafe.Pointer(&s.memory[0])) }
