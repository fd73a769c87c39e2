package historycheck

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The guarantees. An error from [Check] wraps the one that was violated.
var (
	ErrCausal     = errors.New("causality violation")
	ErrIntegrity  = errors.New("integrity violation")
	ErrRepeatable = errors.New("not repeatable")
	ErrGrant      = errors.New("wrong grant")
	ErrLiveness   = errors.New("a possible grant was not given")
)

// history holds the histories of all federates, sorted by name.
type history []*federateHistory

// Check returns the first violation that the logs prove, or nil.
//
// A message must reach a subscriber only if the logs show that the subscription came first. So start
// a run with a synchronization point, after subscribing and enabling time: then every message counts.
func Check(logs []Log) error {
	var h history
	for _, log := range sortByName(logs) {
		if h.findFederate(log.Name) != nil {
			return fmt.Errorf("two logs are named %q", log.Name)
		}
		h = append(h, newFederateHistory(log))
	}
	for _, check := range []func(*federateHistory) error{(*federateHistory).checkTime, h.checkReceipts, h.computeRegulatorsKnownAt, h.checkMissingDeliveries, h.checkProgress} {
		for _, l := range h {
			if err := check(l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h history) findFederate(name string) *federateHistory {
	if i, found := slices.BinarySearchFunc(h, name, func(l *federateHistory, name string) int { return strings.Compare(l.Name, name) }); found {
		return h[i]
	}
	return nil
}

func sortByName(logs []Log) []Log {
	return slices.SortedFunc(slices.Values(logs), func(a, b Log) int { return strings.Compare(a.Name, b.Name) })
}

// Digest hashes each federate's grants and timestamp-order messages. With positive lookahead,
// fixed membership and only the modes Advance and Next, it must not depend on the schedule.
func Digest(logs []Log) string {
	sum := sha256.New()
	for _, log := range sortByName(logs) {
		_, _ = fmt.Fprintf(sum, "%q\n", log.Name)
		for _, e := range log.Entries {
			if e.Kind == Grant || e.Kind == Receive && e.ServiceMode == Ordered {
				_, _ = fmt.Fprintln(sum, e)
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}
