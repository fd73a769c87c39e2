package federate_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

func runOnNetworkTransports(t *testing.T, test func(t *testing.T, transport string)) {
	for _, transport := range []string{"grpc", "fedpro"} {
		t.Run(transport, func(t *testing.T) { test(t, transport) })
	}
}

// joinAsRemote joins through a proxy, on an RTI with the given grace period.
func joinAsRemote(t *testing.T, transport string, grace time.Duration, options ...federate.Option) (*fixture, *peer, *faultnet.Proxy) {
	fx := newFixture(t, transport)
	fx.startServer(rti.Config{Grace: grace})
	proxy := faultnet.New(t, fx.address)
	return fx, fx.joinSubscriber("far", append(options, federate.WithRTI(proxy.Address()), federate.AsIfRemote())...), proxy
}

func TestResumeLosesAndRepeatsNothing(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx, remote, proxy := joinAsRemote(t, transport, 0)
		local := fx.joinSubscriber("near")
		var expected []string
		for i := range 300 {
			expected = append(expected, strconv.Itoa(i))
			OK(remote.Send(fx.ctx, remote.note, remote.newTextValue(expected[i])))
			OK(local.Send(fx.ctx, local.note, local.newTextValue(expected[i])))
			switch i % 30 {
			case 10:
				proxy.CloseConnections()
			case 29:
				fx.expectLog(local, expected...)
				fx.expectLog(remote, expected...)
			}
		}
		OK(remote.Resign(fx.ctx))
	})
}

func TestResumeTimeoutUnblocksTimeAdvance(t *testing.T) {
	fx, remote, proxy := joinAsRemote(t, "grpc", time.Second, federate.WithLookahead(1))
	local := fx.joinSubscriber("near", federate.WithLookahead(1))
	proxy.BlackHole()
	Must(local.Advance(fx.ctx, 10))
	if err := remote.Receive(fx.ctx); !errors.Is(err, exception.NotConnected) {
		t.Fatal(err)
	}
}

func TestExpiredFedProSessionUnblocksTimeAdvance(t *testing.T) {
	fx, _, proxy := joinAsRemote(t, "fedpro", time.Second, federate.WithLookahead(1))
	local := fx.joinSubscriber("near", federate.WithLookahead(1))
	proxy.StopListening()
	proxy.CloseConnections()
	fx.expectTime(Must(local.Advance(fx.ctx, 10)), 10)
}

func TestBusyFederateStaysJoinedBeyondGracePeriod(t *testing.T) {
	const grace = time.Second
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		t.Parallel()
		fx, remote, _ := joinAsRemote(t, transport, grace, federate.WithLookahead(1))
		local := fx.joinSubscriber("near", federate.WithLookahead(1))
		time.Sleep(3 * grace) // the test is about this pause
		fx.expectTime(Must(local.GALT(fx.ctx)), 1)
		OK(remote.Send(fx.ctx, remote.note, remote.newTextValue("back")))
		OK(remote.Resign(fx.ctx))
		Must(local.Advance(fx.ctx, 10))
		fx.expectLog(local, "back")
	})
}

func TestResumeDoesNotDelayClose(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx, remote, _ := joinAsRemote(t, transport, time.Hour, federate.WithLookahead(1))
		local := fx.joinSubscriber("near", federate.WithLookahead(1))
		remote.Close()
		Must(local.Advance(fx.ctx, 10))
	})
}

func TestResumeDoesNotOutliveRTI(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx, remote, _ := joinAsRemote(t, transport, time.Hour)
		fx.server.Close()
		if err := remote.Receive(fx.ctx); !errors.Is(err, exception.NotConnected) {
			t.Fatal(err)
		}
	})
}
