package federate_test

import (
	"context"
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

// largeMessageCount messages of largeMessageBytes exceed the 64 MiB that a client buffers.
const largeMessageCount, largeMessageBytes = 400, 256 << 10

func sendLargeMessages(ctx context.Context, source *peer) (err error) {
	message := federate.BaseMsg{MsgContent: make([]byte, largeMessageBytes)}
	for i := 0; i < largeMessageCount && err == nil; i++ {
		err = source.SendMsg(ctx, federate.Outer, &message)
	}
	return err
}

// receiveLargeMessages subscribes, and returns the function that runs handle on each of sendLargeMessages's messages.
func (fx *fixture) receiveLargeMessages(p *peer, handle func() error) func() error {
	var handledCount int
	var err error
	OK(p.SubscribeMsg(fx.ctx, federate.Outer, func(*federate.BaseMsg) {
		handledCount++
		if err == nil {
			err = handle()
		}
	}))
	return func() error {
		for handledCount < largeMessageCount && err == nil {
			if err := p.Receive(fx.ctx); err != nil {
				return err
			}
		}
		return err
	}
}

// runFloodTest leaves most transports to the system tests, because each run moves hundreds of megabytes.
func runFloodTest(t *testing.T, test func(*fixture)) {
	if SystemTestsEnabled() {
		runOnEachTransportSerially(t, test)
	} else {
		test(newFixture(t, "grpc"))
	}
}

func TestForwardingHandlerSlowsFirstSender(t *testing.T) {
	runFloodTest(t, func(fx *fixture) {
		sink, source, observer := fx.joinSequencePeer("sink"), fx.joinPublisher("source"), fx.joinPublisher("observer")
		forwarder := &sequencePeer{peer: fx.joinPublisher("forwarder"), payload: make([]byte, largeMessageBytes)}
		var group errgroup.Group
		group.Go(fx.receiveLargeMessages(forwarder.peer, func() error { return forwarder.sendSequence(fx.ctx, 1) }))
		group.Go(func() error { return sendLargeMessages(fx.ctx, source) })
		// With an empty outbox, the forwarder has read all that it was sent, and so is below its own limit.
		WaitFor(fx, "the source to wait for the forwarder's handler", func() bool {
			members := Must(observer.Status(fx.ctx)).Members
			return members[1].BlockedBy == "forwarder" && members[3].BlockedBy == "sink" && members[3].BacklogBytes == 0
		})
		OK(errors.Join(sink.receiveSequence(fx.ctx, largeMessageCount), group.Wait()))
	})
}

func TestHandlerCallSucceedsUnderFlood(t *testing.T) {
	runFloodTest(t, func(fx *fixture) {
		source, receiver := fx.joinPublisher("source"), fx.joinPublisher("receiver")
		receive := fx.receiveLargeMessages(receiver, func() error { return getError(receiver.SenderName(fx.ctx, source.Handle())) })
		awaitSource := runInBackground(func() error { return sendLargeMessages(fx.ctx, source) })
		OK(errors.Join(receive(), awaitSource()))
	})
}

func TestRegulatingSenderIsSlowedByConstrainedReceiver(t *testing.T) {
	const stepCount = 150 // of 1 MiB, which is more than the RTI holds
	fx := newFixture(t, "grpc")
	sender, receiver, observer := fx.joinPublisher("sender"), fx.joinPublisher("receiver"), fx.joinPublisher("observer")
	OK(errors.Join(sender.EnableRegulation(fx.ctx, 1), receiver.EnableConstrained(fx.ctx)))
	receivedCount := 0
	Must(receiver.Subscribe(fx.ctx, "Note", func(*federate.Interaction) { receivedCount++ }))
	awaitSender := runInBackground(func() (err error) {
		payload := make([]byte, 1<<20)
		for step := federate.Time(1); step <= stepCount && err == nil; step++ {
			err = errors.Join(getError(sender.SendAt(fx.ctx, sender.note, step, sender.text.With(payload))), getError(sender.Advance(fx.ctx, step)))
		}
		return errors.Join(err, sender.Resign(fx.ctx))
	})
	fx.awaitMember(observer, "sender", func(m federate.MemberStatus) bool { return m.BlockedBy == "receiver" })
	for step := federate.Time(1); step <= stepCount; step++ {
		Must(receiver.Advance(fx.ctx, step))
	}
	if err := awaitSender(); err != nil || receivedCount != stepCount {
		t.Errorf("received %d messages, expected %d: %v", receivedCount, stepCount, err)
	}
}

func TestEveryRejectedSendIsReported(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		sender := fx.joinPublisher("sender")
		var acceptedCount, rejectedCount int
		countRejections := func(err error) {
			if rejection, isRejection := errors.AsType[*federate.RejectionError](err); isRejection {
				fx.expectError(err, exception.InteractionParameterNotDefined)
				rejectedCount += len(rejection.Errors)
			} else {
				OK(err)
			}
		}
		for range 1000 {
			err := sender.Send(fx.ctx, sender.note, federate.Parameter(9999).With(nil))
			countRejections(err)
			if err == nil {
				acceptedCount++
			}
		}
		countRejections(sender.Resign(fx.ctx))
		if rejectedCount != acceptedCount || acceptedCount == 0 {
			fx.Errorf("%d rejections were reported, expected %d", rejectedCount, acceptedCount)
		}
	})
}

func TestReceiveStopsBetweenCallbacksWhenContextEnds(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		sender, receiver := fx.joinSequencePeer("sender"), fx.joinSequencePeer("receiver")
		ctx, cancel := context.WithCancel(fx.ctx)
		Must(receiver.Subscribe(fx.ctx, "Note", func(*federate.Interaction) { cancel() }))
		OK(errors.Join(sender.sendSequence(fx.ctx, 10), getError(sender.Status(fx.ctx)), getError(receiver.Status(fx.ctx))))
		if err := receiver.Receive(ctx); !errors.Is(err, context.Canceled) || receiver.receivedCount != 1 {
			fx.Errorf("Receive returned %v after %d callbacks, expected context.Canceled after 1", err, receiver.receivedCount)
		}
		OK(receiver.receiveSequence(fx.ctx, 10))
	})
}

func TestBatchIsFlushedWithoutAnotherCall(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		receiver, sender := fx.joinSequencePeer("receiver"), fx.joinSequencePeer("sender", federate.WithBatching())
		OK(errors.Join(sender.sendSequence(fx.ctx, 100), receiver.receiveSequence(fx.ctx, 100)))
	})
}
