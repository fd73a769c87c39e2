package execution_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/timesync"
)

var largePayload = strings.Repeat("x", 64<<10)

// sendUntilBlocked sends until a send is blocked or rejected, and returns the number of accepted sends.
func sendUntilBlocked(t *testing.T, fx *fixture, send string) (sent int, blocked bool) {
	sender := fx.federatesByName[strings.Fields(send)[0]]
	for ; sent < 2*execution.MaxHeldBytes/len(largePayload); sent++ {
		if err := fx.tryCommand(send); err != nil || len(sender.Output()) > 0 {
			return sent, errors.Is(err, execution.ErrBlocked)
		}
	}
	t.Fatal("the sender was neither blocked nor rejected")
	return 0, false
}

func TestSlowReceiverBlocksSenderAndAppearsInStatus(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("-", "Sender", "Slow")
	fx.runCommand("Watcher join")
	sent, blocked := sendUntilBlocked(t, fx, "Sender send Chat "+largePayload)
	if !blocked || sent != execution.BacklogBytes/len(largePayload) {
		t.Fatalf("blocked: %v after %d", blocked, sent)
	}
	if name := fx.getStatus("Watcher").Members[0].BlockedBy; name != "Slow" {
		t.Errorf("blocked by %q", name)
	}
	if got := fx.takeEvents(fx.federatesByName["Slow"]); len(got) != sent {
		t.Errorf("%d of %d arrived", len(got), sent)
	}
	if got := fx.runCommand("Sender send Chat again"); len(got) != 1 {
		t.Errorf("got %q after the receiver drained its outbox, expected one event", got)
	}
}

func TestBackPressureDoesNotBlockTime(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("1", "A", "B")
	fx.runCommand("B async")
	sendUntilBlocked(t, fx, "A send Chat "+largePayload)
	if err := errors.Join(fx.tryCommand("B tar 1"), fx.tryCommand("A tar 1")); err != nil {
		t.Fatal(err)
	}
	if got := fx.takeEvents(fx.federatesByName["A"]); !slices.Equal(got, []string{"A granted 1"}) {
		t.Errorf("A: %q", got)
	}
	if got := fx.takeEvents(fx.federatesByName["B"]); got[len(got)-1] != "B granted 1" {
		t.Errorf("B ends with %q", got[len(got)-1])
	}
}

func TestBestEffortDropsAreCounted(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.joinFederates("-", "Sender", "Slow")
	fx.runCommand("Sender best-effort Chat")
	const count = 100
	for range count {
		if err := fx.tryCommand("Sender send Chat " + largePayload); err != nil {
			t.Fatal(err)
		}
	}
	dropped := fx.getStatus("Sender").Members[1].Dropped
	if arrived := len(fx.takeEvents(fx.federatesByName["Slow"])); dropped == 0 || arrived+int(dropped) != count {
		t.Errorf("%d arrived and %d were dropped", arrived, dropped)
	}
}

func TestQueuedMessagesHaveQuotaAndDrainAtReceiverRate(t *testing.T) {
	for _, send := range []string{"A send Note %s @1", "A send Note %s @9", "A send Chat %s"} {
		fx := newFixture(t, timesync.IntegerTime)
		fx.joinFederates("1", "A", "B")
		sent, blocked := sendUntilBlocked(t, fx, fmt.Sprintf(send, largePayload))
		// B can take messages in receive order whatever A does, so A waits for those.
		if got := fx.takeEvents(fx.federatesByName["A"]); blocked != strings.Contains(send, "Chat") || blocked == slices.Equal(got, []string{"A LimitExceeded"}) || sent < 1000 {
			t.Fatalf("%s: after %d: %q", send, sent, got)
		}
		if err := errors.Join(fx.tryCommand("A resign"), fx.tryCommand("B tar 9")); err != nil {
			t.Fatal(err)
		}
		if size := len(fx.federatesByName["B"].Output()); size > execution.BacklogBytes+2*len(largePayload) {
			t.Errorf("%s: %d bytes were copied out at once", send, size)
		}
		if got := fx.takeEvents(fx.federatesByName["B"]); len(got) != sent+1 || got[sent] != "B granted 9" {
			t.Errorf("%s: %d events for %d messages", send, len(got), sent)
		}
		if held := fx.getStatus("B").Members[0].HeldBytes; held != 0 {
			t.Errorf("%s: %d bytes are still queued", send, held)
		}
	}
}

func TestUnreadRepliesBlockCaller(t *testing.T) {
	for _, call := range []string{"A time?", "A tar -1", "A tar 0", "A send Nothing"} {
		fx := newFixture(t, timesync.IntegerTime)
		fx.joinFederates("-", "A")
		var err error
		for err == nil && len(fx.federatesByName["A"].Output()) < 2*execution.BacklogBytes {
			err = fx.tryCommand(call)
		}
		if !errors.Is(err, execution.ErrBlocked) {
			t.Errorf("%s: %v", call, err)
		}
	}
}

func TestInvalidNamesAreRejected(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.runCommand("A join")
	for name, expected := range map[string]error{
		"A":        exception.FederateNameAlreadyInUse,
		"a\x1b[2J": exception.IllegalName,
		strings.Repeat("n", validate.MaxNameBytes+1): exception.LimitExceeded,
	} {
		if _, err := fx.x.Join(name, "", nil); !errors.Is(err, expected) {
			t.Errorf("%.20q: %v", name, err)
		}
	}
}

func TestGeneratedFederateNameIsUnique(t *testing.T) {
	fx := newFixture(t, timesync.IntegerTime)
	fx.runCommand("HLAfederate2 join")
	if f, err := fx.x.Join("", "", nil); err != nil || f.Name == "HLAfederate2" {
		t.Errorf("got %v, %v", f, err)
	}
}
