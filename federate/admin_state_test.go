package federate_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/federate"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	. "github.com/rtid/rtid/test/testutil"
)

func (o adminClient) getFederation() *adminpb.Federation {
	return Must(o.GetOverview(o.ctx, &adminpb.OverviewRequest{})).Federations[0]
}

func TestStateIsRunningImmediatelyAfterResume(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, "grpc")
	p, o := fx.joinTimeManaged("A")[0], fx.newAdminClient()
	if state := o.getFederation().State; state != adminpb.State_STATE_IDLE {
		t.Errorf("state before any advance is %v", state)
	}
	o.mustControl("pause: true")
	granted := fx.startAdvance(p, 10)
	o.waitUntil("a pause longer than the rate period", func(f *adminpb.Federation) bool {
		return f.State == adminpb.State_STATE_PAUSED && f.Federates[0].Requested != nil && f.Federates[0].StillSeconds > 1
	})
	if state := Must(o.tryControl("resume: true")).State; state != adminpb.State_STATE_RUNNING {
		t.Errorf("state after resume is %v", state)
	}
	OK(granted())
	o.waitUntil("the idle state", func(f *adminpb.Federation) bool { return f.State == adminpb.State_STATE_IDLE })
}

func TestRejectedStepRestoresStop(t *testing.T) {
	for _, control := range []string{"resume: true", "pause: true", `run_to: "100"`} {
		t.Run(control, func(t *testing.T) {
			t.Parallel()
			fx := newFixture(t, "grpc")
			fx.joinTimeManaged("A")
			o := fx.newAdminClient()
			before := Must(o.tryControl(control))
			step := func() error { return getError(o.tryControl("step: true")) }
			for _, waitForStep := range []func() error{runInBackground(step), runInBackground(step)} {
				if err := waitForStep(); status.Code(err) != codes.FailedPrecondition {
					t.Fatalf("step returned %v, expected FailedPrecondition", err)
				}
			}
			if after := o.getFederation(); after.Paused != before.Paused || after.StopAt.GetText() != before.StopAt.GetText() {
				t.Errorf("got %v, expected the stop of %v", after, before)
			}
		})
	}
}

func TestPauseDuringRejectedStepStaysInForce(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, "grpc")
	fx.joinTimeManaged("A")
	o := fx.newAdminClient()
	waitForStep := runInBackground(func() error { return getError(o.tryControl("step: true")) })
	o.waitUntil("the step to begin", func(f *adminpb.Federation) bool { return f.SteeredSeconds > 0 })
	o.mustControl("pause: true")
	if err := waitForStep(); err == nil || !o.getFederation().Paused {
		t.Errorf("step returned %v and left %v", err, o.getFederation())
	}
}

// startPacedFederation has the federate "A" wait for a pacer with a step of 10 ms.
func startPacedFederation(t *testing.T, pace float64) (o adminClient, pacer *peer) {
	fx := newFixture(t, "grpc")
	peers, o := fx.joinTimeManaged("A", "pacer"), fx.newAdminClient()
	o.mustControl(fmt.Sprintf(`declare_pacer {federate: "pacer" pace: %g step_nanoseconds: 10000000}`, pace))
	fx.startAdvance(peers[0], federate.Time(time.Second))
	return o, peers[1]
}

func TestSleepingPacerIsNotStalled(t *testing.T) {
	t.Parallel()
	o, pacer := startPacedFederation(t, 0.000001)
	f := o.waitUntil("a sleep longer than the stall threshold", func(f *adminpb.Federation) bool {
		return f.Federates[0].Requested != nil && f.Federates[1].StillSeconds > 1.5
	})
	if f.State != adminpb.State_STATE_RUNNING || f.Why.Stalled || f.Why.Cause != adminpb.Cause_CAUSE_PACE {
		t.Errorf("got %v with %v, expected a running federation that waits for its pace", f.State, f.Why)
	}
	if stop := Must(o.tryControl("step: true")).StopAt.GetText(); stop != "10ms" {
		t.Errorf("step stops at %q, expected the pacer's next step, 10ms", stop)
	}
	OK(o.startAdvance(pacer, federate.Time(10*time.Millisecond))())
	if f := o.getFederation(); f.State != adminpb.State_STATE_PAUSED {
		t.Errorf("state with the pacer at the stop is %v", f.State)
	}
}

func TestOverduePacerIsBlocker(t *testing.T) {
	t.Parallel()
	o, _ := startPacedFederation(t, 1)
	f := o.waitUntil("the stall", func(f *adminpb.Federation) bool { return f.State == adminpb.State_STATE_STALLED })
	if !slices.Equal(f.Why.Blockers, []string{"pacer"}) {
		t.Errorf("blockers are %q", f.Why.Blockers)
	}
}

func TestReportedPaceIsLowestInForce(t *testing.T) {
	fx := newFixture(t, "grpc")
	fx.joinTimeManaged("A", "pacer")
	o := fx.newAdminClient()
	for _, c := range []struct {
		control             string
		pace, requestedPace float64
	}{
		{`declare_pacer {federate: "pacer" pace: 1 step_nanoseconds: 1}`, 1, 0},
		{"pace: 0.5", 0.5, 0.5}, {"pace: 0", 1, 0}, {"pace: 4", 1, 4}, {`remove: "pacer"`, 4, 4},
	} {
		if f := Must(o.tryControl(c.control)); f.Pace != c.pace || f.RequestedPace != c.requestedPace {
			t.Errorf("%s: got pace %g and requested pace %g, expected %g and %g", c.control, f.Pace, f.RequestedPace, c.pace, c.requestedPace)
		}
	}
	for fields, expected := range map[string]codes.Code{
		`federate: "A" pace: nan step_nanoseconds: 1`:   codes.InvalidArgument,
		`federate: "A" pace: 1`:                         codes.InvalidArgument,
		`federate: "pacer" pace: 1 step_nanoseconds: 1`: codes.NotFound,
	} {
		if _, err := o.tryControl("declare_pacer {" + fields + "}"); status.Code(err) != expected {
			t.Errorf("%s: got %v, expected %v", fields, err, expected)
		}
	}
}

func TestRequestsForEndedIncarnationAreRejected(t *testing.T) {
	fx := newFixture(t, "grpc")
	first, o := fx.joinTimeManaged("A")[0], fx.newAdminClient()
	ended := o.getFederation().Incarnation
	OK(first.Resign(fx.ctx))
	fx.joinTimeManaged("A")
	controlErr := getError(o.tryControl(fmt.Sprintf("incarnation: %q pause: true", ended)))
	watchErr := getError(Must(o.Watch(fx.ctx, &adminpb.WatchRequest{Incarnation: ended})).Recv())
	if status.Code(controlErr) != codes.NotFound || status.Code(watchErr) != codes.NotFound || o.getFederation().Paused {
		t.Errorf("Control returned %v and Watch %v, expected NotFound and no pause", controlErr, watchErr)
	}
	o.mustControl(fmt.Sprintf("incarnation: %q pause: true", o.getFederation().Incarnation))
}
