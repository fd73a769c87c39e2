package resume

import "context"

type streamKey struct{}

// Connected is false while s waits for a new link.
func (s *Stream) Connected() (connected bool) {
	if s.passthrough != nil {
		return true
	}
	s.withLock(func() { connected = s.link != nil })
	return connected
}

// Connected is false while the session that ctx belongs to, if any, waits for a new link.
func Connected(ctx context.Context) bool {
	s, resumable := ctx.Value(streamKey{}).(*Stream)
	return !resumable || s.Connected()
}
