package federate_test

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

// sequencePeer checks that each sender's numbered messages arrive once and in order.
type sequencePeer struct {
	*peer
	nextSequence  map[federate.Handle]uint64
	receivedCount int
	sentCount     uint64
	payload       []byte
}

func (fx *fixture) joinSequencePeer(name string, options ...federate.Option) *sequencePeer {
	c := &sequencePeer{peer: fx.joinPublisher(name, options...), nextSequence: map[federate.Handle]uint64{}, payload: make([]byte, 1024)}
	Must(c.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) {
		if n := binary.BigEndian.Uint64(in.Value(c.text)); n != c.nextSequence[in.Sender()] {
			fx.Errorf("got message %d, expected %d", n, c.nextSequence[in.Sender()])
		}
		c.nextSequence[in.Sender()]++
		c.receivedCount++
	}))
	return c
}

func (c *sequencePeer) sendSequence(ctx context.Context, count int) error {
	for ; count > 0; count-- {
		binary.BigEndian.PutUint64(c.payload, c.sentCount)
		if err := c.Send(ctx, c.note, federate.Value{Parameter: c.text, Bytes: c.payload}); err != nil {
			return err
		}
		c.sentCount++
	}
	return nil
}

func (c *sequencePeer) receiveSequence(ctx context.Context, total int) (err error) {
	for err == nil && c.receivedCount < total {
		err = c.Receive(ctx)
	}
	return err
}

func TestStalledReceiverBlocksSenderWithoutLoss(t *testing.T) {
	runOnEachTransportSerially(t, func(fx *fixture) {
		sender, stalled, observer := fx.joinSequencePeer("sender"), fx.joinSequencePeer("stalled"), fx.joinPublisher("observer")
		ctx, cancel := context.WithCancel(fx.ctx)
		sent := runInBackground(func() error { return sender.sendSequence(ctx, 1e9) })
		fx.awaitMember(observer, "sender", func(m federate.MemberStatus) bool { return m.BlockedBy == "stalled" })
		cancel()
		fx.expectError(sent(), context.Canceled)
		OK(stalled.receiveSequence(fx.ctx, int(sender.sentCount)))
		OK(errors.Join(sender.sendSequence(fx.ctx, 1), stalled.receiveSequence(fx.ctx, int(sender.sentCount))))
	})
}

func TestClosingStalledReceiverUnblocksSender(t *testing.T) {
	runOnEachTransportSerially(t, func(fx *fixture) {
		sender, stalled, observer := fx.joinSequencePeer("sender"), fx.joinSequencePeer("stalled"), fx.joinPublisher("observer")
		sent := runInBackground(func() error { return errors.Join(sender.sendSequence(fx.ctx, 30_000), sender.Resign(fx.ctx)) })
		fx.awaitMember(observer, "sender", func(m federate.MemberStatus) bool { return m.BlockedBy == "stalled" })
		stalled.Close()
		OK(sent())
	})
}

func TestBlockedSendersKeepReceiving(t *testing.T) {
	runOnEachTransportSerially(t, func(fx *fixture) {
		const count = 20_000
		var group errgroup.Group
		for _, c := range []*sequencePeer{fx.joinSequencePeer("A"), fx.joinSequencePeer("B"), fx.joinSequencePeer("C", federate.WithoutRings())} {
			group.Go(func() error { return errors.Join(c.sendSequence(fx.ctx, count), c.receiveSequence(fx.ctx, 2*count)) })
		}
		OK(group.Wait())
	})
}

func TestOneGoroutineMaySendWhileAnotherReceives(t *testing.T) {
	runOnEachTransportSerially(t, func(fx *fixture) {
		const count = 30_000
		var group errgroup.Group
		for _, c := range []*sequencePeer{fx.joinSequencePeer("A"), fx.joinSequencePeer("B")} {
			group.Go(func() error { return c.sendSequence(fx.ctx, count) })
			group.Go(func() error { return c.receiveSequence(fx.ctx, count) })
			group.Go(func() error { return getError(c.Status(fx.ctx)) })
		}
		OK(group.Wait())
	})
}

func TestSenderThatNeverReceivesGetsLimitExceeded(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, "grpc")
	c := fx.joinSequencePeer("A", federate.WithEcho())
	fx.expectError(c.sendSequence(fx.ctx, 1e9), exception.LimitExceeded)
	OK(c.receiveSequence(fx.ctx, int(c.sentCount)))
	OK(c.Resign(fx.ctx))
}

func TestTimestampQueueOverflowFailsSender(t *testing.T) {
	runOnEachTransportSerially(t, func(fx *fixture) {
		sender := fx.joinPublisher("sender", federate.WithLookahead(1))
		fx.joinSubscriber("stalled", federate.WithLookahead(1))
		var err error
		for payload := make([]byte, 64<<10); err == nil; {
			_, err = sender.SendAt(fx.ctx, sender.note, 1, federate.Value{Parameter: sender.text, Bytes: payload})
		}
		fx.expectError(err, exception.LimitExceeded)
	})
}

// newLockstep returns a function that makes two federates exchange messages of both kinds and take a step.
func (fx *fixture) newLockstep() func() {
	peers := []*peer{fx.joinPublisher("A", federate.WithLookahead(1)), fx.joinPublisher("B", federate.WithLookahead(1))}
	for _, p := range peers {
		Must(p.Subscribe(fx.ctx, "Note", func(*federate.Interaction) {}))
		OK(p.SubscribeMsg(fx.ctx, "BaseMsg", func(*federate.BaseMsg) {}))
	}
	content := make([]byte, 64)
	return func() {
		for _, p := range peers {
			Must(p.SendAt(fx.ctx, p.note, p.Now()+3, federate.Value{Parameter: p.text, Bytes: content}))
			OK(p.Send(fx.ctx, p.note, federate.Value{Parameter: p.text, Bytes: content}))
			OK(p.SendMsg(fx.ctx, federate.Outer, &federate.BaseMsg{MsgContent: content}))
			OK(p.Request(fx.ctx, timesync.TimeAdvance, p.Now()+1))
		}
		for _, p := range peers {
			Must(p.AwaitGrant(fx.ctx))
		}
	}
}

func TestSteppingAllocatesNothing(t *testing.T) {
	for _, transport := range []string{"shm", "fedpro"} {
		fx := newFixture(t, transport)
		if transport == "fedpro" {
			fx.ctx = context.WithoutCancel(fx.ctx) // blocking on a socket allocates if the context can be cancelled
		}
		step := fx.newLockstep()
		for range 100 {
			step()
		}
		if allocations := testing.AllocsPerRun(1000, step); allocations != 0 {
			t.Errorf("%v allocations a step on %s", allocations, transport)
		}
	}
}

type resourceUsage struct{ heap, goroutines, descriptors int }

func measureUsage() resourceUsage {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the sync.Pool victim caches
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/proc/self/fd")
	return resourceUsage{int(memory.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
}

func (fx *fixture) expectNoLeak(rounds int, round func()) {
	if !SystemTestsEnabled() {
		rounds /= 50
	}
	for range 100 {
		round()
	}
	before := measureUsage()
	for range rounds {
		round()
	}
	// The margins allow for the last session, which the RTI may still be closing.
	if after := measureUsage(); after.heap > before.heap+1<<20 || after.goroutines > before.goroutines+12 || after.descriptors > before.descriptors+6 {
		fx.Errorf("usage grew from %+v to %+v", before, after)
	}
}

func TestStepsLeakNoResources(t *testing.T) {
	fx := newFixture(t, "shm")
	fx.ctx = t.Context()
	fx.expectNoLeak(1e6, fx.newLockstep())
}

func TestJoinsLeakNoResources(t *testing.T) {
	fx := newFixture(t, "shm")
	fx.ctx = t.Context()
	resident := fx.joinPublisher("resident")
	fx.expectNoLeak(1e4, func() {
		f := Must(federate.Join(fx.ctx, "test", "visitor", fx.buildOptions(federate.WithLookahead(1))...))
		OK(f.SendMsg(fx.ctx, federate.Outer, &federate.BaseMsg{EventTime: 9}))
		OK(errors.Join(f.Resign(fx.ctx), resident.Poll()))
	})
}
