package tcp

import (
	"sync/atomic"
	"time"
)

const (
	// minConsecutiveReads is the number of consecutive reads after which a socket counts as the only active one.
	// One read in as many still sleeps, so that the runtime polls the idle sockets.
	minConsecutiveReads = 32
	// maxYieldWait is the wait above which yielding has no advantage over sleeping.
	maxYieldWait = 150 * time.Microsecond
)

// readCounter counts a socket's consecutive reads since another socket of the process was read.
//
// The runtime polls the network only while a processor has nothing to run. A reader in a server,
// which has many sockets, may therefore yield only while the others are idle, and not for long.
type readCounter struct{ consecutive int }

var lastReader atomic.Pointer[readCounter]

// recordRead counts a read, and reports whether the read may yield.
func (c *readCounter) recordRead() bool {
	if lastReader.Load() != c {
		lastReader.Store(c)
		c.consecutive = 0
	}
	c.consecutive++
	return c.consecutive > minConsecutiveReads && c.consecutive%minConsecutiveReads != 0
}

// recordWait resets the count if a read that was allowed to yield took longer than maxYieldWait.
func (c *readCounter) recordWait(d time.Duration) {
	if d > maxYieldWait {
		c.consecutive = 0
	}
}

// RecordExternalRead reports a read on a socket that does not belong to this package.
func RecordExternalRead() { lastReader.Store(nil) }
