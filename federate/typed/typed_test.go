package typed_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/encoding"
	"github.com/rtid/rtid/federate/typed"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/fleet"
	. "github.com/rtid/rtid/test/testutil"
)

// A pair is two federates of a real server, and the log of what the receiver has received.
type pair struct {
	testing.TB
	ctx              context.Context
	sender, receiver *federate.Federate
	log              []string
}

func newPair(t testing.TB) *pair {
	ctx, address := NewTestContext(t), Serve(t, rti.New(rti.Config{}))
	join := func(name string) *federate.Federate {
		f := Must(federate.Join(ctx, "sea", name, federate.WithRTI(address), federate.WithModuleFiles("../../test/fleet/fleet.xml")))
		t.Cleanup(f.Close)
		return f
	}
	return &pair{TB: t, ctx: ctx, sender: join("ship"), receiver: join("shore")}
}

func (p *pair) appendLog(fields ...any) {
	p.log = append(p.log, strings.TrimSpace(fmt.Sprintln(fields...)))
}

func (p *pair) expectNext(expected ...any) {
	p.Helper()
	OK(p.sender.Poll())
	for len(p.log) == 0 {
		OK(p.receiver.Receive(p.ctx))
	}
	if text := strings.TrimSpace(fmt.Sprintln(expected...)); p.log[0] != text {
		p.Errorf("got %s\nexpected %s", p.log[0], text)
	}
	p.log = p.log[1:]
}

func TestInteractionsArriveAsSent(t *testing.T) {
	p := newPair(t)
	Must(typed.Subscribe(p.ctx, p.receiver, func(m *fleet.Mayday, in *federate.Interaction, err error) {
		_, timed := in.Time()
		p.appendLog(*m, string(in.Value(federate.Tag)), timed, err)
	}))
	sender := Must(typed.Publish[fleet.Mayday](p.ctx, p.sender))
	full := fleet.Mayday{
		Caller: typed.Some[fleet.CallSign]("Gull"), Urgent: typed.Some(false), At: typed.Some(fleet.Position{3, 4}),
		Load: typed.Some(fleet.Manifest{{Kind: fleet.Kind_Ore, Weight: 9}}), Free_text: typed.Some(encoding.Raw{}),
	}
	OK(sender.Send(p.ctx, &full, federate.Value{Parameter: federate.Tag, Bytes: []byte("tag")}))
	p.expectNext(full, "tag", false, nil)
	partial := fleet.Mayday{Urgent: typed.Some(true)}
	Must(sender.SendAt(p.ctx, p.sender.Now(), &partial))
	p.expectNext(partial, "", true, nil)
}

// handWritten has only one of the parameters, and always sends it.
type handWritten struct {
	Who   fleet.CallSign `hla:"Caller"`
	Local int            `hla:"-"`
}

func (handWritten) HLAInteractionClass() string { return "Hail.Mayday" }

func TestSuperclassSubscriberReceivesHandWrittenStruct(t *testing.T) {
	p := newPair(t)
	Must(typed.Subscribe(p.ctx, p.receiver, func(h *fleet.Hail, _ *federate.Interaction, err error) { p.appendLog(*h, err) }))
	sender := Must(typed.Publish[handWritten](p.ctx, p.sender))
	if err := sender.Send(p.ctx, &handWritten{Who: "a\x00"}); err == nil || !strings.Contains(err.Error(), "Caller") {
		t.Errorf("got %v, expected an error about Caller", err)
	}
	OK(sender.Send(p.ctx, &handWritten{Who: "Gull"}))
	p.expectNext(fleet.Hail{Caller: typed.Some[fleet.CallSign]("Gull")}, nil)
}

func TestMalformedParameterDoesNotAffectOthers(t *testing.T) {
	p := newPair(t)
	Must(typed.Subscribe(p.ctx, p.receiver, func(h *fleet.Hail, _ *federate.Interaction, err error) {
		p.appendLog(*h, errors.Is(err, encoding.ErrMalformed), strings.HasPrefix(err.Error(), "Caller: "))
	}))
	sender := Must(typed.Publish[fleet.Hail](p.ctx, p.sender))
	unterminated := federate.Value{Parameter: Must(sender.Class().Parameter("Caller")), Bytes: []byte("Gull")}
	OK(sender.Send(p.ctx, &fleet.Hail{Urgent: typed.Some(true)}, unterminated))
	p.expectNext(fleet.Hail{Urgent: typed.Some(true)}, true, true)
}

type misspelt struct{ Collar string }

func (misspelt) HLAInteractionClass() string { return "Hail" }

func TestFieldMissingFromModelIsRejected(t *testing.T) {
	p := newPair(t)
	if _, err := typed.Publish[misspelt](p.ctx, p.sender); err == nil || !strings.Contains(err.Error(), `no parameter "Collar"`) {
		t.Errorf("got %v", err)
	}
	if _, err := typed.Publish[*fleet.Hail](p.ctx, p.sender); err == nil || !strings.Contains(err.Error(), "not a struct") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSendAndReceive(b *testing.B) {
	p, receivedCount := newPair(b), 0
	Must(typed.Subscribe(p.ctx, p.receiver, func(*fleet.Mayday, *federate.Interaction, error) { receivedCount++ }))
	sender := Must(typed.Publish[fleet.Mayday](p.ctx, p.sender))
	m := fleet.Mayday{Caller: typed.Some[fleet.CallSign]("Gull"), Load: typed.Some(fleet.Manifest{{Kind: fleet.Kind_Ore}})}
	b.ReportAllocs()
	for sent := 1; b.Loop(); sent++ {
		OK(sender.Send(p.ctx, &m))
		for receivedCount < sent {
			OK(p.receiver.Receive(p.ctx))
		}
	}
}
