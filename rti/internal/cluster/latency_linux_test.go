package cluster_test

import (
	"net"
	"testing"
	"time"

	"github.com/rtid/rtid/rti/internal/cluster"
	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

func TestClusterWorksAtLongRoundTrip(t *testing.T) {
	faultnet.RunInNamespace(t, func() {
		const grace = 8 * time.Second
		faultnet.NewTunnel(t, faultnet.Shape{RoundTrip: 550 * time.Millisecond})
		credentials := newCredentials(t)
		losses, exchanges := &logCounter{text: "node lost"}, &logCounter{text: "Initiating push/pull"}
		startNode := func(name string, join ...string) (testNode, error) {
			return tryStartNodeOn(t, Must(net.Listen("tcp", faultnet.Host+":0")), cluster.Config{
				Name: name, Gossip: faultnet.Host + ":0", Join: join, Credentials: credentials, FailureTimeout: grace, Logger: newCountingLogger(losses, exchanges),
			})
		}
		a := Must(startNode("a"))
		b := Must(startNode("b", a.GossipAddress()))
		expectError(t, b.Claim(t.Context(), "f"), nil)
		expectError(t, a.Claim(t.Context(), "f"), cluster.ErrTaken)

		exchangesBefore := exchanges.count.Load()
		time.Sleep(2 * grace) // an unrefuted suspicion would expire
		if count := exchanges.count.Load() - exchangesBefore; count > 6 || losses.count.Load() > 0 {
			t.Errorf("an idle cluster made %d state exchanges and lost %d nodes", count, losses.count.Load())
		}

		_, err := startNode("b", a.GossipAddress())
		expectErrorText(t, err, `a node named "b" already runs`)
		expectLeader(t, a, "f", "b")
	})
}
