package federate_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/rtid/rtid/federate"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// adminClient is an admin connection. In a cluster, it connects to a node that is not the federation's leader.
type adminClient struct {
	*fixture
	*federate.Admin
}

func (fx *fixture) newAdminClient() adminClient {
	admin := Must(federate.NewAdmin(federate.WithRTI(append([]string{fx.address}, fx.nodes...)[len(fx.nodes)])))
	fx.Cleanup(admin.Close)
	return adminClient{fx, admin}
}

func (o adminClient) tryControl(action string) (*adminpb.Federation, error) {
	var request adminpb.ControlRequest
	OK(prototext.Unmarshal([]byte(action), &request))
	return o.Control(o.ctx, &request)
}

func (o adminClient) mustControl(action string) { Must(o.tryControl(action)) }

func (o adminClient) waitUntil(description string, condition func(*adminpb.Federation) bool) (f *adminpb.Federation) {
	o.Helper()
	for tick := time.Tick(2 * time.Millisecond); ; <-tick {
		overview, err := o.GetOverview(o.ctx, &adminpb.OverviewRequest{})
		if err != nil {
			o.Fatalf("waiting for %s: %v; last saw %v", description, err, f)
		}
		f = overview.Federations[0]
		if condition(f) {
			return f
		}
	}
}

// awaitWhy waits until the explanation matches sentence, in which * matches a duration or a size.
func (o adminClient) awaitWhy(sentence string) *adminpb.Federation {
	o.Helper()
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(sentence), `\*`, `[\w. ]+`) + "$")
	return o.waitUntil(sentence, func(f *adminpb.Federation) bool { return pattern.MatchString(f.Why.Sentence) })
}

func (fx *fixture) joinTimeManaged(names ...string) (peers []*peer) {
	for _, name := range names {
		peers = append(peers, fx.joinSubscriber(name, federate.WithLookahead(1)))
	}
	return peers
}

func (fx *fixture) startAdvance(p *peer, t federate.Time) func() error {
	return runInBackground(func() error { return getError(p.Advance(fx.ctx, t)) })
}

func TestWhyNamesBlockerAndRemovalUnblocksOthers(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		p, o := fx.joinTimeManaged("A", "B", "C"), fx.newAdminClient()
		first, second := fx.startAdvance(p[0], 10), fx.startAdvance(p[1], 10)
		OK(fx.startAdvance(p[2], 3)())
		f := o.awaitWhy(`"A" and "B" wait for "C", which is at 3ns with lookahead 1ns and has not asked to advance for *; its connection is alive`)
		if a := f.Federates[0]; !slices.Equal(f.Why.Blockers, []string{"C"}) || a.WaitsFor != "C" || a.Requested.Text != "10ns" || fx.nodes != nil && (a.Node != "node-0" || f.Federates[2].Node != "node-1") {
			fx.Fatalf("got %v", f)
		}
		OK(p[2].SetActivity(fx.ctx, "loading \x1b[2J"))
		o.awaitWhy(`"A" and "B" wait for "C", which is at 3ns with lookahead 1ns and has not asked to advance for * (loading \x1b[2J); its connection is alive`)
		o.mustControl(`remove: "C"`)
		OK(first())
		OK(second())
		if err := p[2].Receive(fx.ctx); err == nil || !strings.Contains(err.Error(), "an operator removed") {
			fx.Fatalf("the removed federate got %v", err)
		}
		fx.joinSubscriber("C")
	})
}

func TestWhyFollowsChainThroughPoint(t *testing.T) {
	fx := newFixture(t, "grpc")
	p, late, o := fx.joinTimeManaged("A", "C"), fx.joinSubscriber("D"), fx.newAdminClient()
	OK(late.RegisterPoint(fx.ctx, "S", nil))
	OK(p[1].Achieve(fx.ctx, "S", true))
	fx.startAdvance(p[0], 10)
	f := o.awaitWhy(`"A" waits for "C", which waits at the point "S" for "D", which has not achieved it for *; its connection is alive`)
	if !slices.Equal(f.Why.Chain, []string{"A", "C", "D"}) || f.Why.Cause != adminpb.Cause_CAUSE_POINT {
		t.Errorf("got %v", f.Why)
	}
	OK(late.Achieve(fx.ctx, "S", true))
	o.awaitWhy(`"A" waits for "C", which waits at the point "S" for "A": they have been deadlocked for *`)
}

func TestWhyNamesSlowReceiver(t *testing.T) {
	fx := newFixture(t, "grpc")
	p, o := fx.joinTimeManaged("A", "sender"), fx.newAdminClient()
	OK(p[0].Unsubscribe(fx.ctx, p[0].note))
	fx.joinSubscriber("slow")
	fx.startAdvance(p[0], 10)
	runInBackground(func() (err error) {
		for i := 0; i < 4000 && err == nil; i++ {
			err = p[1].Send(fx.ctx, p[1].note, p[1].newTextValue(strings.Repeat("x", 64<<10)))
		}
		return err
	})
	o.awaitWhy(`"A" waits for "sender", which waits to send to "slow", which has not taken * of messages for *; its connection is alive`)
}

type logChannel chan string

func (l logChannel) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestDaemonLogsStall(t *testing.T) {
	t.Parallel()
	fx, log := newFixture(t, "grpc"), make(logChannel, 100)
	fx.startServer(rti.Config{Logger: slog.New(slog.NewTextHandler(log, nil))})
	fx.startAdvance(fx.joinTimeManaged("A", "C")[0], 10)
	for line := ""; !strings.Contains(line, `msg=stalled federation=test why="\"A\" waits for \"C\", which is at 0s`); {
		select {
		case line = <-log:
		case <-fx.ctx.Done():
			t.Fatal("the log has no stall entry")
		}
	}
}

// startStepping advances p to end in increments of step, in the background.
func (fx *fixture) startStepping(p *peer, step, end federate.Time) func() error {
	return runInBackground(func() (err error) {
		for err == nil && p.Now() < end {
			_, err = p.Advance(fx.ctx, p.Now()+step)
		}
		return err
	})
}

func formatTimes(f *adminpb.Federation) (times string) {
	for _, member := range f.Federates {
		times += member.Time.Text + " "
	}
	return times
}

func TestPauseStepAndRunTo(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		p, o := fx.joinTimeManaged("A", "B"), fx.newAdminClient()
		o.mustControl("pause: true")
		first, second := fx.startStepping(p[0], 2, 60), fx.startStepping(p[1], 3, 60)
		expectTimes := func(action, times string) {
			o.waitUntil("the requests", func(f *adminpb.Federation) bool {
				return f.Federates[0].Requested != nil && f.Federates[1].Requested != nil
			})
			o.mustControl(action)
			if f := o.waitUntil("the pause", (*adminpb.Federation).GetPaused); formatTimes(f) != times {
				fx.Fatalf("after %s got %v, expected %s", action, f, times)
			}
		}
		expectTimes("pause: true", "0s 0s ")
		expectTimes("step: true", "2ns 0s ")
		expectTimes("step: true", "2ns 3ns ")
		expectTimes("step: true", "4ns 3ns ")
		expectTimes("step: true", "6ns 6ns ")
		expectTimes(`run_to: "20"`, "20ns 18ns ")
		o.awaitWhy("the federation is paused at 20ns, until `rtid resume`")
		o.mustControl("resume: true")
		OK(first())
		OK(second())
	})
}

func TestInvalidControlsAreRejected(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, "grpc")
	o := fx.newAdminClient()
	expectRejection := func(action string, code codes.Code, substring string) {
		if _, err := o.tryControl(action); status.Code(err) != code || !strings.Contains(err.Error(), substring) {
			t.Errorf("%s: got %v, expected %v with %q", action, err, code, substring)
		}
	}
	expectRejection("pause: true", codes.NotFound, "no federation")
	OK(fx.startAdvance(fx.joinTimeManaged("A")[0], 5)())
	expectRejection("", codes.InvalidArgument, "no action")
	expectRejection(`federation: "other" pause: true`, codes.NotFound, `no federation "other"`)
	expectRejection(`remove: "B"`, codes.NotFound, `no federate "B"`)
	expectRejection(`run_to: "4"`, codes.FailedPrecondition, "is at 5ns")
	expectRejection("step: true", codes.FailedPrecondition, `"A" is at 5ns`)
	for _, bad := range []string{`run_to: "-1s"`, `run_to: "1.5"`, `run_to: ""`, `run_to: "9223372036854775808"`, "pace: nan", "pace: inf", "pace: -1"} {
		expectRejection(bad, codes.InvalidArgument, "")
	}
	fx.Cleanup(Must(federate.Join(fx.ctx, "second", "A", fx.buildOptions()...)).Close)
	expectRejection("pause: true", codes.InvalidArgument, "name one")
}

func TestPaceLimitsAdvanceRate(t *testing.T) {
	fx := newFixture(t, "grpc")
	p, o, start := fx.joinTimeManaged("A")[0], fx.newAdminClient(), time.Now()
	o.mustControl("pace: 2")
	OK(fx.startStepping(p, federate.Time(10*time.Millisecond), federate.Time(200*time.Millisecond))())
	if elapsed := time.Since(start); elapsed < 100*time.Millisecond {
		t.Errorf("200ms at twice real time took %v", elapsed)
	}
	waitForGrant := fx.startAdvance(p, federate.Time(time.Hour))
	o.awaitWhy("the federation is at 200ms, and keeps to 2 times real time")
	o.mustControl("pace: 0")
	OK(waitForGrant())
}

// runWorkload makes federates with different step sizes and advance modes exchange messages, and returns the digest.
func (fx *fixture) runWorkload(control func(done context.Context)) string {
	const end = 600
	peers := fx.joinTimeManaged("A", "B", "C")
	OK(peers[0].StartDigest(fx.ctx))
	group, done := errgroup.WithContext(fx.ctx)
	for i, p := range peers {
		advance, step := p.NextMessage, federate.Time(7+4*i)
		if i == 0 {
			advance = p.Advance
		}
		group.Go(func() (err error) {
			for err == nil && p.Now() < end {
				Must(p.SendAt(fx.ctx, p.note, p.Now()+step, p.newTextValue(fmt.Sprint(len(p.log)))))
				_, err = advance(fx.ctx, min(p.Now()+step, end))
			}
			return err
		})
	}
	waitForControl := runInBackground(func() error { control(done); return nil })
	OK(group.Wait())
	OK(waitForControl())
	return Must(peers[0].Status(fx.ctx)).Digest
}

func TestTimeControlPreservesDigest(t *testing.T) {
	t.Parallel()
	expected := newFixture(t, "grpc").runWorkload(func(context.Context) {})
	fx, random := newFixture(t, "grpc"), rand.New(rand.NewPCG(1, 2))
	actual := fx.runWorkload(func(done context.Context) {
		for o, to := fx.newAdminClient(), 0; done.Err() == nil; {
			to += random.IntN(30)
			actions := []string{"pause: true", "step: true", fmt.Sprintf(`run_to: "%d"`, to), "pace: 0.00001", "pace: 0", "resume: true"}
			_, _ = o.tryControl(actions[random.IntN(len(actions))]) // the run_to time may already have passed
		}
	})
	if actual != expected {
		t.Errorf("got the digest %s, expected %s", actual, expected)
	}
}

func TestWatchCountsFlowsAndShowsMessages(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		const sent = 500
		sender, first, second, o := fx.joinPublisher("sender"), fx.joinSubscriber("first"), fx.joinSubscriber("second"), fx.newAdminClient()
		reports := Must(o.Watch(fx.ctx, &adminpb.WatchRequest{Messages: true, Receiver: "second"}))
		traffic := Must(reports.Recv())
		for range sent {
			OK(sender.Send(fx.ctx, sender.note, sender.newTextValue("hi")))
		}
		fx.expectLog(first, slices.Repeat([]string{"hi"}, sent)...)
		fx.expectLog(second, slices.Repeat([]string{"hi"}, sent)...)
		for initialCount := 0; initialCount < sent; initialCount += len(traffic.Messages) + int(traffic.Skipped) {
			traffic = Must(reports.Recv())
			if len(traffic.Messages) > 64 || slices.ContainsFunc(traffic.Messages, func(m *adminpb.Message) bool { return m.Receiver != "second" || m.Values[0].Text != "0x6869" }) {
				fx.Fatalf("got %v", traffic)
			}
		}
		if f := traffic.Flows[0]; len(traffic.Flows) != 2 || f.Sender != "sender" || f.Class != "HLAinteractionRoot.Note" || f.Messages != sent || f.Bytes != 2*sent {
			fx.Fatalf("got %v", traffic.Flows)
		}
		classes := Must(o.GetModel(fx.ctx, &adminpb.ModelRequest{})).InteractionClasses
		note := slices.IndexFunc(classes, func(c *adminpb.Class) bool { return c.Name == "HLAinteractionRoot.Note" })
		if c := classes[note]; len(c.Publishers) != 3 || !slices.Equal(c.Subscribers, []string{"first", "second"}) || c.Members[0].Name != "Text" {
			fx.Fatalf("got %v", c)
		}
	})
}

func TestWatchersAreLimited(t *testing.T) {
	fx := newFixture(t, "grpc")
	fx.joinPublisher("A")
	o := fx.newAdminClient()
	watch := func() error { return getError(Must(o.Watch(fx.ctx, &adminpb.WatchRequest{})).Recv()) }
	for range 16 {
		OK(watch())
	}
	if err := watch(); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("one watcher too many got %v", err)
	}
}

func TestWhyReportsConnectionDown(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx, _, proxy := joinAsRemote(t, transport, time.Minute, federate.WithLookahead(1))
		fx.startAdvance(fx.joinTimeManaged("near")[0], 10)
		const explanation = `"near" waits for "far", which is at 0s with lookahead 1ns and has not asked to advance for *; its connection is `
		o := fx.newAdminClient()
		o.awaitWhy(explanation + "alive")
		proxy.StopListening()
		proxy.CloseConnections()
		o.awaitWhy(explanation + "down")
	})
}

func TestPauseBlocksFlushQueue(t *testing.T) {
	fx := newFixture(t, "grpc")
	p, o := fx.joinTimeManaged("A", "B"), fx.newAdminClient()
	o.mustControl(`run_to: "10"`)
	fx.startStepping(p[1], 4, 40)
	flushing := runInBackground(func() error {
		for p[0].Now() < 40 {
			if _, err := p[0].FlushQueue(fx.ctx, p[0].Now()+5); err != nil {
				return err
			}
		}
		return nil
	})
	if f := o.waitUntil("the pause", (*adminpb.Federation).GetPaused); f.Time.Seconds > 10e-9 {
		t.Errorf("the federation paused at %s", formatTimes(f))
	}
	o.mustControl("resume: true")
	OK(flushing())
}

func TestPausePersistsAcrossSaveAndRestore(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, "grpc")
	requester, other, o := fx.joinSavePeer("by"), fx.joinSavePeer("other", federate.WithLookahead(1)), fx.newAdminClient()
	OK(other.DisableConstrained(fx.ctx))
	o.mustControl("pause: true")
	fx.save("paused", requester, other)
	fx.restore("paused", requester, other)
	granted := runInBackground(func() error { return getError(other.Advance(fx.ctx, 10)) })
	o.waitUntil("the hold", func(f *adminpb.Federation) bool { return f.Federates[1].Cause == adminpb.Cause_CAUSE_PAUSE })
	o.mustControl("step: true")
	OK(granted())
}
