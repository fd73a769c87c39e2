package rti

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rtid/rtid/internal/transport/shm"
)

// poller is the one goroutine that serves all of a federation's rings, which share one
// doorbell. The poller reads the rings without the lock, so no other goroutine may unmap them.
type poller struct {
	federation *federation
	doorbell   *shm.Segment
	federates  []*joinedFederate
	retired    []*shm.Segment
	notified   atomic.Bool
	watches    []shm.Watch
	// writtenRingCount counts the rings written in this pass, and spinner belongs to the last of them.
	writtenRingCount int
	spinner          *shm.Spinner
}

// addToPoller adds m to the federation's poller, which it starts if there is none.
func (fed *federation) addToPoller(m *joinedFederate) error {
	if fed.poller == nil {
		doorbell, err := shm.NewSegment("rtid-bell", shm.DataOffset)
		if err != nil {
			return err
		}
		fed.poller = &poller{federation: fed, doorbell: doorbell}
		fed.server.goroutines.Go(fed.poller.runLoop)
	}
	// Timestamp ties are broken by federate name, so in this order tied messages reach the queues sorted.
	i, _ := slices.BinarySearchFunc(fed.poller.federates, m, func(a, b *joinedFederate) int { return strings.Compare(a.federate.Name, b.federate.Name) })
	fed.poller.setFederates(slices.Insert(fed.poller.federates, i, m))
	return nil
}

func (p *poller) setFederates(federates []*joinedFederate) {
	p.federates = federates
	p.doorbell.ServerDoorbell().SetClientCount(len(federates))
}

func (p *poller) removeFederate(m *joinedFederate) {
	p.setFederates(slices.DeleteFunc(p.federates, func(other *joinedFederate) bool { return other == m }))
	p.retired = append(p.retired, m.rings.segment)
	p.wakePoller()
}

// wakePoller makes the poller recompute its watches.
func (p *poller) wakePoller() {
	p.notified.Store(true)
	p.doorbell.ServerDoorbell().Notify(shm.Readable)
}

func (p *poller) runLoop() {
	defer shm.RegisterPoller()()
	defer p.doorbell.Close()
	waiter := shm.Waiter{SharedDoorbell: p.doorbell.ServerDoorbell()}
	for reason, spinner := p.pollRings(); reason != 0; reason, spinner = p.pollRings() {
		if p.federation.hasRelayLinks.Load() {
			runtime.Gosched() // a link's writer, which the pass woke, runs here sooner than on another thread
		}
		if spinner == nil || !spinner.Spin(p.isReady) {
			_ = waiter.Wait(context.Background(), p.doorbell.ServerDoorbell(), reason, p.isReady)
		}
	}
}

// pollRings serves every ring once, and returns what to wait for, or 0 when no ring is left. If
// it wrote to exactly one ring, it also returns that ring's spinner, to spin for the response.
func (p *poller) pollRings() (shm.WakeReason, *shm.Spinner) {
	fed := p.federation
	fed.mu.Lock()
	defer fed.mu.Unlock()
	for _, segment := range p.retired {
		_ = segment.Close()
	}
	p.retired = nil
	if len(p.federates) == 0 {
		fed.poller = nil
		return 0, nil
	}
	p.writtenRingCount = 0
	for _, m := range p.federates {
		fed.pushOutput(m)
		m.readRing()
	}
	fed.flushOutput()
	if p.writtenRingCount == 1 {
		return p.updateWatches(), p.spinner
	}
	return p.updateWatches(), nil
}

func (p *poller) updateWatches() shm.WakeReason {
	if p.notified.Load() {
		p.notified.Store(false)
	}
	p.watches = p.watches[:0]
	all := shm.Readable
	for _, m := range p.federates {
		if !m.isOnRings() || m.hasFailed {
			continue
		}
		var reason shm.WakeReason
		if m.isRunnable() {
			reason |= shm.Readable
		}
		if len(m.federate.Output()) > 0 && p.federation.server.ctx.Err() == nil {
			reason |= shm.Writable
		}
		p.watches, all = append(p.watches, m.rings.conn.Watch(reason)), all|reason
	}
	return all
}

func (p *poller) isReady() bool {
	return p.notified.Load() || slices.ContainsFunc(p.watches, shm.Watch.IsReady)
}
