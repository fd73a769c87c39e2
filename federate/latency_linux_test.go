package federate_test

import (
	"errors"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/tlsconfig"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

// startTLSCluster starts a leader node and a relay on faultnet.Host, and makes clients use their credentials.
func (fx *fixture) startTLSCluster(grace time.Duration) (leader, relay string) {
	keys := filepath.Join(fx.TempDir(), "keys")
	OK(tlsconfig.Create(keys))
	fx.Setenv(federate.EnvCredentials, keys)
	startNode := func(name string, join ...string) (address, gossip string) {
		config := rti.Config{Credentials: Must(rti.LoadCredentials(keys)), Grace: grace}
		listener, server := Must(config.Listen(faultnet.Host+":0")), rti.New(config)
		address = listener.Addr().String()
		gossip = Must(server.JoinCluster(fx.ctx, rti.Membership{Node: name, Address: address, Gossip: faultnet.Host + ":0", Join: join}))
		return ServeOn(fx, server, listener), gossip
	}
	leader, gossip := startNode("leader")
	relay, _ = startNode("relay", gossip)
	return leader, relay
}

// joinOnEachResumingLink joins one federate over gRPC, one over the Federate Protocol and one through the relay.
func (fx *fixture) joinOnEachResumingLink(leader, relay string) []*sequencePeer {
	return []*sequencePeer{
		fx.joinSequencePeer("grpc", federate.WithRTI(leader), federate.AsIfRemote()),
		fx.joinSequencePeer("fedpro", federate.WithRTI(leader), federate.AsIfRemote(), federate.WithFederateProtocol()),
		fx.joinSequencePeer("relayed", federate.WithRTI(relay)),
	}
}

func TestLinksResumeOverTLSAtLongRoundTrip(t *testing.T) {
	faultnet.RunInNamespace(t, func() {
		faultnet.NewTunnel(t, faultnet.Shape{RoundTrip: 550 * time.Millisecond})
		fx := newFixture(t, "grpc")
		leader, relay := fx.startTLSCluster(0)
		peers := fx.joinOnEachResumingLink(leader, relay)
		_, port, _ := net.SplitHostPort(leader)
		// The first rule marks the connections that start from now on, and the second resets all others.
		runNft(`table ip reset_old { chain in { type filter hook input priority 0; tcp flags == syn ct mark set 1; tcp dport %s ct mark != 1 reject with tcp reset; }; }`, port)
		for _, p := range peers {
			OK(p.sendSequence(fx.ctx, 10))
		}
		for _, p := range peers {
			OK(p.receiveSequence(fx.ctx, 20))
		}
	})
}

func TestClientsReportUnreachableHost(t *testing.T) {
	faultnet.RunInNamespace(t, func() {
		tunnel, fx := faultnet.NewTunnel(t, faultnet.Shape{}), newFixture(t, "grpc")
		peers := fx.joinOnEachResumingLink(fx.startTLSCluster(2 * time.Second))
		tunnel.BlackHole()
		for _, p := range peers {
			if err := p.Receive(fx.ctx); !errors.Is(err, exception.NotConnected) {
				t.Errorf("got %v, expected NotConnected", err)
			}
		}
	})
}
