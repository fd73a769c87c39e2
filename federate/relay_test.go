package federate_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	. "github.com/rtid/rtid/test/testutil"
)

// receiveAll makes each peer receive in the background until its log has the given number of entries.
func (fx *fixture) receiveAll(peers []*peer, entries int) *errgroup.Group {
	var group errgroup.Group
	for _, p := range peers {
		group.Go(func() (err error) {
			for err == nil && len(p.log) < entries {
				err = p.Receive(fx.ctx)
			}
			return err
		})
	}
	return &group
}

func (fx *fixture) expectOneCopy(before int64, size int) {
	fx.Helper()
	if copies := float64(fx.leaderWrittenBytes.Load()-before) / float64(size); copies < 1 || copies > 1.2 {
		fx.Errorf("the leader sent %.2f copies, expected 1", copies)
	}
}

func TestLargestMessagesAreSentOncePerHost(t *testing.T) {
	t.Parallel()
	const size, messages = 16<<20 - 64, 2
	fx := newCluster(t, "shm", 2)
	senders, payload := []*peer{fx.joinPublisher("near"), fx.joinPublisher("far")}, bytes.Repeat([]byte("0123456789abcdef"), size/16)
	var subscribers []*peer
	for i := range 3 {
		p := fx.joinPublisher(fmt.Sprint("subscriber-", i))
		Must(p.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) {
			p.log = append(p.log, "")
			if !bytes.Equal(in.Value(p.text)[1:], payload[1:]) {
				fx.Error("a message was changed")
			}
		}))
		subscribers = append(subscribers, p)
	}
	for i, sender := range senders {
		before, received := fx.leaderWrittenBytes.Load(), fx.receiveAll(subscribers, (i+1)*messages)
		for n := range messages {
			payload[0] = byte(n)
			OK(sender.Send(fx.ctx, sender.note, sender.text.With(payload)))
		}
		OK(errors.Join(sender.Resign(fx.ctx), received.Wait()))
		fx.expectOneCopy(before, messages*size)
	}
}

func TestUpdateIsSentOncePerHost(t *testing.T) {
	t.Parallel()
	const updates, size = 2000, 1000
	fx := newCluster(t, "shm", 2)
	owner := fx.joinObjectPeer("owner")
	var watchers []*peer
	for i := range 8 {
		s := fx.joinObjectPeer(fmt.Sprint("watcher-", i))
		fx.observeCraft(s, federate.Observer{})
		watchers = append(watchers, s.peer)
	}
	before, received := fx.leaderWrittenBytes.Load(), fx.receiveAll(watchers, 100+updates)
	tugs := Must(owner.RegisterMany(fx.ctx, owner.tug, 100))
	for i := range updates {
		OK(owner.Update(fx.ctx, tugs[i%len(tugs)], owner.position.With(fmt.Appendf(nil, "%-*d", size, i))))
	}
	Must(owner.Status(fx.ctx))
	OK(received.Wait())
	fx.expectOneCopy(before, updates*size)
}

func TestBurstOutlivesItsSenderAndLink(t *testing.T) {
	t.Parallel()
	const count = 10_000
	fx := newCluster(t, "shm", 3)
	receivers := []*sequencePeer{fx.joinSequencePeer("near"), fx.joinSequencePeer("far", fx.withNode(1))}
	sender := fx.joinSequencePeer("sender", fx.withNode(2))
	var group errgroup.Group
	for _, c := range receivers {
		group.Go(func() error { return c.receiveSequence(fx.ctx, count) })
	}
	OK(errors.Join(sender.sendSequence(fx.ctx, count), sender.Resign(fx.ctx), group.Wait()))
}

func TestStalledSubscriberUsesBoundedMemoryAtRelay(t *testing.T) {
	fx := newCluster(t, "shm", 2)
	sender := fx.joinSequencePeer("sender")
	fx.joinSequencePeer("stalled")
	OK(sender.SetTransport(fx.ctx, sender.note, federate.BestEffort))
	before := measureUsage()
	OK(sender.sendSequence(fx.ctx, 100_000))
	Must(sender.Status(fx.ctx))
	for tick := time.Tick(100 * time.Millisecond); measureUsage().heap > before.heap+32<<20; <-tick { // datagrams may still be queued
		if fx.ctx.Err() != nil {
			t.Fatal("the nodes retain more than 32 MiB of messages")
		}
	}
}

func TestRelayFederationsLeakNoResources(t *testing.T) {
	fx := newCluster(t, "shm", 2)
	fx.ctx = t.Context()
	fx.joinPublisher("resident")
	fx.expectNoLeak(1000, func() {
		OK(Must(federate.Join(fx.ctx, "test", "visitor", fx.buildOptions()...)).Resign(fx.ctx))
		Must(federate.Join(fx.ctx, "test", "", fx.buildOptions()...)).Close()
	})
}

// The federation is repeatedly created and destroyed, and changes its leader, while other federates join.
func TestJoinsRaceOnEveryNode(t *testing.T) {
	t.Parallel()
	fx := newCluster(t, "shm", 3)
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() error {
			for round := range 25 {
				f, err := federate.Join(fx.ctx, "test", fmt.Sprint(i, "-", round), fx.withNode((i+round/2)%3), federate.WithLookahead(1))
				if err != nil {
					return err
				}
				if _, err = f.Advance(fx.ctx, f.Now()+1); err == nil && round%3 > 0 {
					err = f.Resign(fx.ctx)
				}
				f.Close()
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	OK(group.Wait())
}

func TestCrashAtRelayLeavesNoGapInBurst(t *testing.T) {
	t.Parallel()
	fx := newCluster(t, "shm", 2)
	receiver, sender, lost := fx.joinSequencePeer("near"), fx.joinSequencePeer("sender"), false
	OK(receiver.OnLost(fx.ctx, func(string, string) { lost = true }))
	sent := runInBackground(func() error {
		defer sender.Close()
		return sender.sendSequence(fx.ctx, 10_000)
	})
	for !lost {
		OK(receiver.Receive(fx.ctx))
	}
	OK(sent())
	if receiver.receivedCount == 0 {
		t.Error("received no messages")
	}
}
