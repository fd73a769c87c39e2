package fedpro

import (
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// A client that makes queries from earlier handlers would pay a timeout for each, and a short timeout can expire
// while acknowledgements are in transit. Such a client therefore gets a grant, or the notification of an acquisition,
// only after it has acknowledged all earlier callbacks. That costs one round trip, and leaves no query ambiguous.

const (
	// withholdTimeout ends the wait for an acknowledgement that the client omits.
	withholdTimeout = 5 * time.Second
	// maxWithheldBytes bounds a withheld callback and those behind it. Beyond it all are sent.
	maxWithheldBytes = 256 << 10
)

// sendCallback frames callback, or queues it behind the withheld ones.
func (r *serverCodec) sendCallback(callback []byte) {
	if r.withheld.Len() == 0 && !r.mustWithhold(callback) {
		r.frameCallback(callback)
		return
	}
	r.withheld.Bytes = wire.AppendItem(r.withheld.Bytes, callback)
	r.releaseCallbacks(r.withheld.Len() > maxWithheldBytes)
}

func (r *serverCodec) mustWithhold(callback []byte) bool {
	if r.delayed.queryTimeout == 0 || !r.view.isUnacknowledged {
		return false
	}
	number, _ := wire.ParseOneof(callback)
	return wire.IsTimeCallback(number) || number == wire.Acquired
}

// releaseCallbacks frames the withheld callbacks: all of them, or those up to the first that must still wait.
func (r *serverCodec) releaseCallbacks(all bool) {
	for r.withheld.Len() > 0 {
		callback, size, _ := wire.NextItem(r.withheld.Pending())
		if !all && r.mustWithhold(callback) {
			break
		}
		r.frameCallback(callback)
		r.withheld.Drop(size)
	}
	r.withheld.Compact()
}

func (r *serverCodec) frameCallback(callback []byte) {
	number, _ := wire.ParseOneof(callback)
	r.addFrame(Callback, r.dialect.translateCallback(number, callback))
	if !r.usesExtensions {
		r.view.recordCallback(r.lastSent, callback)
	}
}

// startWithholdTimer needs the session's lock.
func (s *Session) startWithholdTimer() {
	if s.withholdTimer != nil {
		s.withholdTimer.Reset(withholdTimeout)
		return
	}
	s.withholdTimer = time.AfterFunc(withholdTimeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.codec.releaseCallbacks(true)
		s.flush()
	})
}
