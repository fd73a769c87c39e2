package federate_test

import (
	"context"
	"errors"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/faultnet"
	"github.com/rtid/rtid/test/testclient"
	. "github.com/rtid/rtid/test/testutil"
)

// joinThroughProxy joins an RTI with the given grace period over a link of the given shape.
func joinThroughProxy(t *testing.T, transport string, grace time.Duration, shape faultnet.Shape) (*fixture, *peer, *faultnet.Proxy) {
	fx := newFixture(t, transport)
	fx.startServer(rti.Config{Grace: grace})
	proxy := faultnet.New(t, fx.address)
	proxy.SetShape(shape)
	return fx, fx.joinSubscriber("remote", federate.WithRTI(proxy.Address()), federate.AsIfRemote()), proxy
}

// startRelayBehindProxy makes fx.server a leader node, and returns a relay that reaches it over a link of the given shape.
func startRelayBehindProxy(t *testing.T, grace time.Duration, shape faultnet.Shape) (fx *fixture, relay *rti.Server, viaRelay federate.Option) {
	fx = newFixture(t, "grpc")
	config, leaderListener, relayListener := rti.Config{Grace: grace}, ListenLoopback(), ListenLoopback()
	proxy := faultnet.New(t, leaderListener.Addr().String())
	proxy.SetShape(shape)
	fx.server, relay = rti.New(config), rti.New(config)
	gossip := Must(fx.server.JoinCluster(fx.ctx, rti.Membership{Node: "leader", Address: proxy.Address(), Gossip: NewLoopbackAddress()}))
	fx.address = ServeOn(t, fx.server, leaderListener)
	Must(relay.JoinCluster(fx.ctx, rti.Membership{Node: "relay", Address: relayListener.Addr().String(), Gossip: NewLoopbackAddress(), Join: []string{gossip}}))
	return fx, relay, federate.WithRTI(ServeOn(t, relay, relayListener))
}

// One 128 KiB frame takes longer than the grace period to cross the link.
func TestPartialFramesCountAsLiveness(t *testing.T) {
	t.Parallel()
	const grace = 3 * time.Second
	shape, text := faultnet.Shape{BytesPerSecond: 32_000}, strings.Repeat("x", 130<<10)
	exchangeMessages := func(fx *fixture, local, remote *peer) {
		OK(errors.Join(local.Send(fx.ctx, local.note, local.newTextValue(text)), remote.Send(fx.ctx, remote.note, remote.newTextValue(text))))
		fx.expectLog(remote, text[:20])
		fx.expectLog(local, text[:20])
	}
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		t.Parallel()
		fx, remote, _ := joinThroughProxy(t, transport, grace, shape)
		exchangeMessages(fx, fx.joinSubscriber("local"), remote)
	})
	t.Run("relay", func(t *testing.T) {
		t.Parallel()
		fx, _, viaRelay := startRelayBehindProxy(t, grace, shape)
		exchangeMessages(fx, fx.joinSubscriber("local"), fx.joinSubscriber("remote", viaRelay))
	})
}

func TestClientResumesForRTIGracePeriod(t *testing.T) {
	t.Parallel()
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		t.Parallel()
		fx, remote, proxy := joinThroughProxy(t, transport, time.Hour, faultnet.Shape{})
		local := fx.joinSubscriber("local")
		proxy.SetTarget("127.0.0.1:0") // the proxy closes each connection that it accepts
		proxy.CloseConnections()
		OK(local.Send(fx.ctx, local.note, local.newTextValue("after the outage")))
		time.Sleep(9 * time.Second) // the outage exceeds the default grace period
		proxy.SetTarget(fx.address)
		fx.expectLog(remote, "after the outage")
	})
}

func TestConnectErrorDistinguishesOpenPort(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"grpc", "fedpro"} {
		listener := ListenLoopback() // never accepts, like a daemon that is out of descriptors
		expectHint(t, transport, listener.Addr(), "out of file descriptors")
		OK(listener.Close())
		expectHint(t, transport, listener.Addr(), "is `rtid serve` running?")
	}
}

func TestAdminErrorDistinguishesOpenPort(t *testing.T) {
	t.Parallel()
	listener := ListenLoopback()
	defer listener.Close()
	admin := Must(federate.NewAdmin(federate.WithRTI(listener.Addr().String())))
	defer admin.Close()
	_, err := grpc_health_v1.NewHealthClient(admin.Conn()).Check(NewTestContext(t), nil)
	if err = admin.Explain(err); err == nil || !strings.Contains(err.Error(), "out of file descriptors") {
		t.Errorf("got %v", err)
	}
}

func expectHint(t *testing.T, transport string, address net.Addr, expected string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := federate.Dial(ctx, federate.WithRTI(address.String()), testclient.WithTransport(transport))
	if !errors.Is(err, exception.ConnectionFailed) || !strings.Contains(err.Error(), expected) {
		t.Errorf("%s: got %v, expected ConnectionFailed with %q", transport, err, expected)
	}
}

func TestStoppingRelayDeliversSendsOfClosedFederate(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("rings need Linux")
	}
	const messageCount = 600
	for name, stopRelay := range map[string]func(context.Context, *rti.Server){
		"drain": func(ctx context.Context, relay *rti.Server) {
			relay.Drain(ctx)
			relay.Close()
		},
		"shutdown": func(ctx context.Context, relay *rti.Server) { relay.Shutdown(ctx) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx, relay, viaRelay := startRelayBehindProxy(t, 0, faultnet.Shape{RoundTrip: 150 * time.Millisecond, BytesPerSecond: 150_000})
			receiver, lost := fx.joinSequencePeer("receiver"), false
			OK(receiver.OnLost(fx.ctx, func(string, string) { lost = true }))
			fx.transport = "shm"
			sender := fx.joinSequencePeer("sender", viaRelay)
			OK(sender.sendSequence(fx.ctx, messageCount))
			sender.Close()
			stopRelay(fx.ctx, relay)
			for !lost {
				OK(receiver.Receive(fx.ctx))
			}
			if receiver.receivedCount != messageCount {
				t.Errorf("received %d of %d messages", receiver.receivedCount, messageCount)
			}
		})
	}
}
