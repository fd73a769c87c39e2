package federate

import (
	"context"
	"time"
)

// AsIfRemote enables session resumption on loopback, as for a federate on another host.
func AsIfRemote() Option { return func(s *settings) { s.alwaysResume = true } }

// Crash closes the connection without flushing, to simulate a process crash.
func (f *Federate) Crash() { f.conn.close(context.Background()) }

// CloseWithin is Close with a custom timeout, for tests on a loaded machine.
func (f *Federate) CloseWithin(timeout time.Duration) { f.closeWithin(timeout) }
