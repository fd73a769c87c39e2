package simtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rtid/rtid/internal/transport/resume"
)

const (
	forever = time.Hour
	// A path must survive partitions of maxPartitionDuration in total, plus maxLag during which packets wait.
	maxPartitionDuration, maxLag = 5 * time.Second, time.Second
)

// host is a machine. Host 0 is the leader, where a federate connects either locally or over the network.
type host struct {
	lost bool
	link *connection // the latest link of the host's relay
}

// progress holds the federates' combined progress, on which fault injection and termination depend.
type progress struct {
	readyCount, actionCount, faultCount, labelCount int
	started                                         bool
	lag                                             time.Duration
	// Once a restore has been requested, no federate joins: a new federate could not determine its timeline.
	restoring bool
	scheduled bool // a timed save may be holding time back
	digest    string
}

type fault func(*simulation)

func (p *runPlan) drawFaults(r *rand.Rand) (faults []fault) {
	kinds := []fault{(*simulation).injectShortPartition, (*simulation).resetPath, (*simulation).resetPath, (*simulation).pauseReading}
	if !p.repeatable && r.IntN(4) > 0 {
		kinds = append(kinds, (*simulation).joinLate, (*simulation).joinLate, (*simulation).crashFederate, (*simulation).injectLongPartition, (*simulation).loseHost)
	}
	for range r.IntN(maxFederates - p.initialFederateCount + 1) {
		faults = append(faults, pickRandom(r, kinds...))
	}
	return faults
}

// injectFault spreads the faults over the federates' actions.
func (w *simulation) injectFault() bool {
	if !w.started || w.faultCount == len(w.faults) || w.actionCount < w.faultCount*w.initialFederateCount*maxActions/(len(w.faults)+1)/2 || w.hosts[0].lost {
		return false
	}
	if w.rand.IntN(4) == 0 {
		w.faultCount++
		w.faults[w.faultCount-1](w)
	}
	return true
}

func (w *simulation) joinFederate(index int) {
	f := newFederate(w, index)
	f.host = w.rand.IntN(hostCount)
	if w.hosts[f.host].lost {
		f.host = 0
	}
	f.connection = w.connectEndpoints(f.name, f, w.product.Session(f.host, f.name), f.host == 0 && w.rand.IntN(3) == 0)
	w.federates = append(w.federates, f)
	w.addTask(f.runStep)
}

func (w *simulation) joinLate() {
	if !w.restoring {
		w.joinFederate(len(w.federates))
	}
}

// Link is part of [Environment].
func (w *simulation) Link(host int, relay, leader Endpoint) Datagrams {
	c := w.connectEndpoints(formatLinkName(host), relay, leader, true)
	w.hosts[host].link = c
	if w.hosts[host].lost || w.hosts[0].lost {
		c.path.startPartition(forever)
	}
	w.addTask(c.path.deliverDatagram)
	return func(deliver func()) bool {
		c.path.datagrams = append(c.path.datagrams, deliver)
		return true
	}
}

// withRandomPath calls inject on the path of a random established stream, if there is one.
func (w *simulation) withRandomPath(inject func(*networkPath)) {
	up := slices.DeleteFunc(slices.Clone(w.connections), func(c *connection) bool {
		return c.path == nil || c.sides[0].isClosed || !c.path.client.started.Load()
	})
	if len(up) > 0 {
		inject(pickRandom(w.rand, up...).path)
	}
}

func (w *simulation) resetPath() {
	w.withRandomPath(func(p *networkPath) { p.resetCalls(w.rand.IntN(2) == 0) })
}

func (w *simulation) injectShortPartition() {
	w.withRandomPath(func(p *networkPath) {
		if duration := time.Duration(1+w.rand.IntN(int(maxPartitionDuration/tick))) * tick; p.partitionDuration+duration <= maxPartitionDuration {
			w.counts["short cuts"]++
			p.startPartition(duration)
		}
	})
}

// injectLongPartition partitions a path for about the grace period, or much longer.
func (w *simulation) injectLongPartition() {
	w.withRandomPath(func(p *networkPath) {
		w.counts["long cuts"]++
		p.startPartition(resume.DefaultGrace + pickRandom(w.rand, -tick, 0, tick, 2*tick, 40*tick))
	})
}

func (w *simulation) pauseReading() {
	pickRandom(w.rand, w.federates...).readPausedUntil = time.Now().Add(pickRandom(w.rand, tick, 12*tick))
}

func (w *simulation) crashFederate() {
	if f := pickRandom(w.rand, w.federates...); f.exitCause == nil {
		w.counts["crashes"]++
		f.killFederate()
	}
}

var errKilled = errors.New("killed")

// killFederate partitions a remote federate permanently, and closes the socket of a local one.
func (f *federate) killFederate() {
	f.exitCause, f.outputBuffer = errKilled, nil
	if f.connection.path != nil {
		f.connection.path.startPartition(forever)
	}
}

func (w *simulation) loseHost() {
	lost := pickRandom(w.rand, 0, 1, 1, 1, 2, 2, 2)
	w.hosts[lost].lost = true
	w.counts[map[bool]string{false: "lost hosts", true: "lost homes"}[lost == 0]]++
	for _, c := range w.connections {
		if c.path != nil && (lost == 0 || c == w.hosts[lost].link) {
			c.path.startPartition(forever)
		}
	}
	for _, f := range w.federates {
		if f.host == lost && f.connection.path == nil {
			f.killFederate()
		}
	}
}

// mayBeLost reports whether the network has been partitioned for long enough that f may lose its connection.
func (f *federate) mayBeLost() bool {
	return slices.ContainsFunc(f.sim.connections, func(c *connection) bool {
		return c.path != nil && c.path.partitionDuration > maxPartitionDuration && (c == f.connection || c.name == formatLinkName(f.host))
	})
}

func formatLinkName(host int) string { return fmt.Sprint("the link of host ", host) }
