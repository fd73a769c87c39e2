package fedpro

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"
)

// maxSessions bounds the sessions of one RTI, with or without a connection.
const maxSessions = 16384

// Table holds an RTI's sessions. Their ids are secret, since an id is all that a resume needs.
type Table struct {
	grace    time.Duration
	mu       sync.Mutex
	sessions map[uint64]*Session
}

// NewTable returns a table whose sessions outlive a connection by grace.
func NewTable(grace time.Duration) *Table {
	return &Table{grace: grace, sessions: map[uint64]*Session{}}
}

// Accept handles a connection's first frame. It returns a new session, which must be started
// and ended, or nil if conn has resumed a session. On an error, the caller closes conn.
func (t *Table) Accept(conn *Conn, f Frame, mayResume bool) (*Session, error) {
	switch {
	case f.Kind == Resume && len(f.Payload) == 8:
		return nil, t.resume(conn, f, mayResume)
	case f.Kind != NewSession || len(f.Payload) != 4:
		return nil, f.newUnexpectedError()
	case f.Word(0) != version:
		return nil, reject(conn, encodeSessionStatus(statusBadVersion), fmt.Errorf("it speaks version %d of the protocol, not %d", f.Word(0), version))
	}
	if s := t.addSession(); s != nil {
		return s, nil
	}
	return nil, reject(conn, encodeSessionStatus(statusNoResources), fmt.Errorf("the RTI is at its limit of %d sessions", maxSessions))
}

func (t *Table) addSession() *Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.sessions) >= maxSessions {
		return nil
	}
	var id uint64
	for id == 0 || t.sessions[id] != nil {
		var random [8]byte
		_, _ = rand.Read(random[:]) // never fails
		id = binary.BigEndian.Uint64(random[:])
	}
	s := &Session{table: t, resumed: make(chan struct{}, 1)}
	s.replay, s.codec.replayBuffer = newReplayBuffer(id), &s.replay
	t.sessions[id] = s
	return s
}

func (t *Table) removeSession(id uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.sessions, id)
}

func (t *Table) resume(conn *Conn, f Frame, allowed bool) error {
	t.mu.Lock()
	s := t.sessions[f.Session]
	t.mu.Unlock()
	status := uint32(statusUnknownSession)
	if s != nil && allowed {
		status = s.resume(conn, f.Word(0), f.Word(1))
	}
	if status != statusOK {
		return reject(conn, encodeResumeStatus(f.Session, status, None), errors.New("its session cannot be resumed"))
	}
	return nil
}

func reject(conn *Conn, frame []byte, cause error) error {
	_, _ = conn.stream.Write(frame) // the connection is closed next
	return cause
}

func encodeSessionStatus(status uint32) []byte {
	return Frame{Kind: SessionStatus, Number: 1, Received: None}.Append(nil, status)
}

func encodeResumeStatus(id uint64, status, received uint32) []byte {
	return Frame{Kind: ResumeStatus, Number: None, Session: id, Received: received}.Append(nil, status, received)
}
