package tcp

import "testing"

// countYieldingReads returns how many of the next readCount reads may yield.
func (c *readCounter) countYieldingReads(readCount int) (n int) {
	for range readCount {
		if c.recordRead() {
			n++
		}
	}
	return n
}

func TestYieldRequiresConsecutiveReadsOnOneSocket(t *testing.T) {
	var busy, other readCounter
	for cause, interrupt := range map[string]func(){
		"another socket": func() { other.recordRead() },
		"a datagram":     RecordExternalRead,
		"a long wait":    func() { busy.recordWait(2 * maxYieldWait) },
	} {
		interrupt()
		if n := busy.countYieldingReads(minConsecutiveReads); n != 0 {
			t.Errorf("%d reads yielded soon after %s", n, cause)
		}
		if n := busy.countYieldingReads(3 * minConsecutiveReads); n != 3*(minConsecutiveReads-1) {
			t.Errorf("%d of the next %d reads yielded after %s", n, 3*minConsecutiveReads, cause)
		}
	}
}
