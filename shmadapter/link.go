package shmadapter

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/rtid/rtid/internal/transport/shm"
)

var (
	errCorruptMemory = errors.New("it wrote garbage into the memory that it shares with the adapter")
	errUnlinked      = errors.New("it never loaded librtid.so: build it with `cc prog.c $(rtid cflags)`, or leave out `handshake` if it is unmodified")
)

// link holds the memory and the pipe that the adapter shares with a program's process. The process can write to
// all of the memory, so every value read from it is validated.
type link struct {
	conn    *shm.Conn
	table   *table
	request request
	content [datagramLimit]byte

	finished atomic.Bool // the process has exited, and succeeded

	// mu prevents handleExit, which any goroutine may call, from accessing memory that close unmaps.
	mu       sync.Mutex
	segments []*shm.Segment
	// The kernel kills the process when livenessWriter closes.
	livenessWriter, livenessReader *os.File
	closed                         bool
}

// open allocates the link's resources. After a failure, close releases those already allocated.
func (l *link) open(name string) (err error) {
	for _, size := range []int{shm.SegmentSize(linkBytes), int(unsafe.Sizeof(table{}))} {
		segment, err := shm.NewSegment(fmt.Sprintf("rtid %.64q", name), size)
		if err != nil {
			return err
		}
		l.segments = append(l.segments, segment)
	}
	l.table = (*table)(unsafe.Pointer(unsafe.SliceData(l.segments[1].Bytes())))
	if l.conn, err = shm.NewServerConn(l.segments[0]); err == nil {
		l.livenessReader, l.livenessWriter, err = os.Pipe()
	}
	return err
}

func (l *link) prepareCommand(cmd *exec.Cmd, library Library, preload bool) {
	first := 3 + len(cmd.ExtraFiles)
	cmd.ExtraFiles = append(cmd.ExtraFiles, l.segments[0].File(), l.segments[1].File(), l.livenessReader)
	cmd.Env = append(cmd.Environ(), fmt.Sprintf("RTID_LINK=%d,%d,%d", first, first+1, first+2))
	// The search path makes a program that was built with another rtid use this one's library.
	prependPath(cmd, "LD_LIBRARY_PATH", library.Dir)
	if preload {
		prependPath(cmd, "LD_PRELOAD", libraryFile)
		// Python would lose what it has buffered when the run ends. A later setting wins.
		cmd.Env = append([]string{"PYTHONUNBUFFERED=1"}, cmd.Env...)
	}
}

// prependPath puts item first in one of the command's lists of paths.
func prependPath(cmd *exec.Cmd, name, item string) {
	for _, variable := range cmd.Environ() {
		if others, found := strings.CutPrefix(variable, name+"="); found && others != "" {
			item += ":" + others
		}
	}
	cmd.Env = append(cmd.Env, name+"="+item)
}

// isReadableOrFinished reports whether the process has written or finished.
func (l *link) isReadableOrFinished() bool { return l.conn.IsReadable() || l.finished.Load() }

// readRequest returns the next request and its payload, valid until the next call, or nil if there is none.
func (l *link) readRequest() (*request, []byte, error) {
	if !l.conn.IsReadable() {
		return nil, nil, nil
	}
	if !l.readFull(asBytes(&l.request)) || l.request.length > datagramLimit || !l.readFull(l.content[:l.request.length]) {
		return nil, nil, errCorruptMemory
	}
	return &l.request, l.content[:l.request.length], nil
}

// readFull does not wait, because the library publishes only whole requests.
func (l *link) readFull(p []byte) bool {
	n, err := l.conn.Read(p)
	return err == nil && n == len(p)
}

// writeReply always fits in the ring, because the library reads each reply before its next request.
func (l *link) writeReply(r *reply) error {
	if n, _ := l.conn.Write(asBytes(r)); n < len(asBytes(r)) {
		return errCorruptMemory
	}
	return nil
}

// getFailure returns the fatal error that the library recorded, or nil.
func (l *link) getFailure() error {
	if l.table.failed.Load() == 0 {
		return nil
	}
	text, _, _ := bytes.Cut(l.table.failure[:], []byte{0})
	return errors.New(string(bytes.Map(toPrintable, text)))
}

func toPrintable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}

// handleExit records the process's exit with this result, and returns an error if the exit is a failure.
func (l *link) handleExit(result error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil
	case l.getFailure() != nil:
		return l.getFailure()
	case result != nil:
		return result
	case l.table.phase.Load() == phaseAbsent:
		return errUnlinked
	}
	l.finished.Store(true)
	l.conn.LocalDoorbell.WakeAll()
	return nil
}

// kill ends the process, if it has loaded the library or ever does.
func (l *link) kill() { _ = l.livenessWriter.Close() }

func (l *link) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kill()
	_ = l.livenessReader.Close()
	for _, segment := range l.segments {
		err = errors.Join(err, segment.Close())
	}
	l.segments, l.closed = nil, true
	return err
}
