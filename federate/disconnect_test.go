package federate_test

import (
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	. "github.com/rtid/rtid/test/testutil"
)

// awaitLoss returns a function that receives until a federate is lost, and then returns the reason.
func (fx *fixture) awaitLoss(c *sequencePeer) func() string {
	var lossReason string
	OK(c.OnLost(fx.ctx, func(_, reason string) { lossReason = reason }))
	return func() string {
		for lossReason == "" {
			OK(c.Receive(fx.ctx))
		}
		return lossReason
	}
}

func TestCrashOfBlockedSenderOnRingsLosesNoMessages(t *testing.T) {
	t.Parallel()
	fx := newCluster(t, "shm", 2)
	for node := range 2 {
		stalled, observer, sender := fx.joinSequencePeer("stalled", fx.withNode(0)), fx.joinPublisher("observer", fx.withNode(0)), fx.joinSequencePeer("sender", fx.withNode(node))
		waitForLoss := fx.awaitLoss(stalled)
		sent := runInBackground(func() error { return sender.sendSequence(fx.ctx, 1e9) })
		fx.awaitMember(observer, "sender", func(m federate.MemberStatus) bool { return m.BlockedBy == "stalled" })
		sender.Crash()
		_ = sent()
		fx.awaitMember(observer, "sender", func(m federate.MemberStatus) bool { return m.Name == "" })
		if reason := waitForLoss(); stalled.receivedCount != int(sender.sentCount) {
			t.Errorf("at node %d, %d of %d messages arrived: %s", node, stalled.receivedCount, sender.sentCount, reason)
		}
		OK(stalled.Resign(fx.ctx))
		OK(observer.Resign(fx.ctx))
	}
}

func TestCloseDeliversPendingSends(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		receiver, sender := fx.joinSequencePeer("receiver"), fx.joinSequencePeer("sender")
		waitForLoss := fx.awaitLoss(receiver)
		OK(sender.sendSequence(fx.ctx, 500))
		sender.CloseWithin(time.Minute)
		waitForLoss()
		if receiver.receivedCount != 500 {
			fx.Errorf("%d messages arrived", receiver.receivedCount)
		}
	})
}
