package shmadapter

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
)

// A lost TCP segment is retransmitted after a round trip plus minRetransmitTimeout, and then with exponential
// backoff, as on Linux.
const (
	minRetransmitTimeout = 200 * time.Millisecond
	maxRetransmitTimeout = 120 * time.Second
)

// Link gives the traffic between two groups, both ways, its own delay and loss.
type Link struct {
	// Between may name one group twice, for the traffic among its hosts.
	Between [2]string
	// Latency is at least the network's.
	Latency time.Duration
	// Jitter is the maximum additional delay of a message. The delay is uniformly distributed.
	Jitter time.Duration
	// Loss is the probability, from 0 to 1, that a message is lost. TCP retransmits it.
	Loss float64
}

// CheckLink returns what is wrong with Links[i], and the name of that field in lower case.
func (n Network) CheckLink(i int) (field string, err error) {
	l := n.Links[i]
	for _, group := range l.Between {
		if !slices.ContainsFunc(n.Programs, func(p Program) bool { return p.Group == group }) {
			return "between", fmt.Errorf("there is no group %.60q", group)
		}
	}
	switch {
	case slices.ContainsFunc(n.Links[:i], l.joinsSameGroups):
		return "between", fmt.Errorf("%s and %s already have a link, which serves both ways", l.Between[0], l.Between[1])
	case l.Latency < n.Latency:
		return "latency", fmt.Errorf("a link cannot be quicker than the federation's latency of %v: lower that to %v", n.Latency, l.Latency)
	case l.Jitter < 0 || l.Jitter > maxDuration:
		return "jitter", errors.New("jitter must be from zero to 50 years")
	case !(l.Loss >= 0 && l.Loss <= 1):
		return "loss", errors.New("loss must be from 0 to 1")
	}
	return "latency", checkDuration("latency", l.Latency)
}

func (l Link) joinsSameGroups(other Link) bool {
	return l.Between == other.Between || l.Between == [2]string{other.Between[1], other.Between[0]}
}

// path is one group's view of a link. Each path has its own random generator, so traffic on other links does not
// affect its delays and losses.
type path struct {
	Link
	random *rand.Rand
}

func newPath(l Link, seed uint64, localGroup, remoteGroup string) *path {
	return &path{l, rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %q %q", seed, localGroup, remoteGroup))))}
}

// sampleDelay returns how long a message takes, or never.
func (p *path) sampleDelay(m *federate.BaseMsg) time.Duration {
	delay := p.Latency + time.Duration(p.random.Int64N(int64(p.Jitter)+1))
	switch {
	case p.Loss == 1, m.CommType != federate.TCP && p.sampleLoss():
		return never
	case m.CommType != federate.TCP, m.MsgType == federate.MsgAccept, m.MsgType == federate.MsgRefuse:
		return delay
	case m.MsgType == federate.MsgConnect:
		// A connection request also includes the retransmission delay of its reply. The sender then knows the reply's
		// deadline, and never sends a duplicate.
		return delay + p.sampleRetransmitDelay(simnet.InitialRetryTimeout) + p.sampleRetransmitDelay(simnet.InitialRetryTimeout)
	}
	return delay + p.sampleRetransmitDelay(2*p.Latency+minRetransmitTimeout)
}

func (p *path) sampleLoss() bool { return p.random.Float64() < p.Loss }

func (p *path) sampleRetransmitDelay(timeout time.Duration) (total time.Duration) {
	for total < maxDuration/2 && p.sampleLoss() {
		total, timeout = total+min(timeout, maxRetransmitTimeout), 2*min(timeout, maxRetransmitTimeout)
	}
	return total
}
