package execution_test

import (
	"errors"
	"slices"
	"testing"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

// fillAdvanceBuffer has A send to B at time 1 until it exceeds execution.HeldBytes, which it may because B cannot reach that time.
func fillAdvanceBuffer(t *testing.T, fx *fixture) {
	for range execution.HeldBytes / len(largePayload) {
		if err := fx.tryCommand("A send Note " + largePayload + " @1"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSenderBlocksOnlyIfReceiverCanAdvanceIndependently(t *testing.T) {
	const send = "A send Note last @2"
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("1", "A", "B")
	fillAdvanceBuffer(t, fx)
	for _, step := range []struct {
		calls     []string
		isBlocked bool
		reason    string
	}{
		{nil, false, "B needs A's next request"},
		{[]string{"A tar 1"}, true, "B can reach time 1"},
		{[]string{"A register Ready", "B achieve Ready"}, false, "B waits for A at a synchronization point"},
		{[]string{"A achieve Ready"}, true, "the point is reached"},
	} {
		for _, call := range step.calls {
			fx.runCommand(call)
		}
		if err := fx.tryCommand(send); errors.Is(err, execution.ErrBlocked) != step.isBlocked {
			t.Errorf("the send returned %v although %s", err, step.reason)
		}
	}
	fx.runCommand("B tar 1")
	if err := fx.tryCommand(send); err != nil || len(fx.takeEvents(fx.federatesByName["A"])) != 0 {
		t.Errorf("the send returned %v after B advanced", err)
	}
}

func TestSendersDoNotWaitForEachOthersAdvanceBuffers(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("1", "A", "B")
	if _, isBlocked := sendUntilBlocked(t, fx, "A send Chat "+largePayload); !isBlocked {
		t.Fatal("A was not blocked")
	}
	sentCount, isBlocked := sendUntilBlocked(t, fx, "B send Chat "+largePayload)
	if events := fx.takeEvents(fx.federatesByName["B"]); isBlocked || !slices.Equal(events, []string{"B LimitExceeded"}) || sentCount*len(largePayload) <= execution.HeldBytes {
		t.Errorf("after %d sends, B is blocked: %t, and has the events %q", sentCount, isBlocked, events)
	}
}

func TestUnacknowledgedCheckpointsBlockSendersAfterRestore(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("-", "A", "B")
	acknowledge := func(count uint32) {
		fx.requestReply("B", &pb.Call{Call: &pb.Call_AcknowledgeCheckpoints{AcknowledgeCheckpoints: &pb.OfNumber{Number: count}}})
	}
	acknowledge(0)
	fx.saveFederation("label")
	fx.restoreFederation("label", "A", "B")
	send, receiver := "A send Chat "+largePayload, fx.federatesByName["B"]
	sentBytes := 0
	for ; sentBytes < execution.HeldBytes && fx.tryCommand(send) == nil; sentBytes += len(largePayload) {
		fx.x.Take(receiver, len(receiver.Output()))
	}
	if sentBytes < 15<<20 || sentBytes > 16<<20 {
		t.Fatalf("A was blocked after %d bytes, expected about 16 MiB", sentBytes)
	}
	acknowledge(1)
	if err := fx.tryCommand(send); err != nil {
		t.Errorf("the send returned %v after an acknowledgement", err)
	}
}
