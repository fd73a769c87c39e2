package shm

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxSegmentBytes bounds what a peer can make this process map.
const maxSegmentBytes = 1 << 30

// NewSegment makes a zeroed segment. The name only labels it in /proc.
func NewSegment(name string, size int) (*Segment, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("creating shared memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), name)
	if err = file.Truncate(int64(size)); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sizing shared memory: %w", err), file.Close())
	}
	return OpenSegment(file)
}

// OpenSegment maps a segment that another process created. It takes ownership of file, even on failure.
func OpenSegment(file *os.File) (*Segment, error) {
	memory, err := mapSealed(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("mapping shared memory: %w", err), file.Close())
	}
	return &Segment{file: file, memory: memory}, nil
}

// mapSealed requires F_SEAL_SHRINK, because an access beyond the end of a truncated file raises SIGBUS.
func mapSealed(file *os.File) ([]byte, error) {
	if seals, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err != nil || seals&unix.F_SEAL_SHRINK == 0 {
		return nil, errors.New("it is not sealed against shrinking")
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() < DataOffset || info.Size() > maxSegmentBytes {
		return nil, fmt.Errorf("%d bytes is not the size of a segment", info.Size())
	}
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// Close unmaps the segment. Its rings and doorbells must not be used afterwards.
func (s *Segment) Close() error {
	return errors.Join(unix.Munmap(s.memory), s.file.Close())
}

// The futex operations, without the private flag, so that they cross processes.
const (
	futexWaitOp = 0
	futexWakeOp = 1
)

// futexWait may return spuriously, so its caller checks the condition again.
func futexWait(word *atomic.Uint32, expected uint32, timeout time.Duration) {
	limit := unix.NsecToTimespec(int64(timeout))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWaitOp,
		uintptr(expected), uintptr(unsafe.Pointer(&limit)), 0, 0)
}

func futexWake(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWakeOp, math.MaxInt32)
}

func schedYield() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
