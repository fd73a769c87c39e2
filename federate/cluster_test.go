package federate_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// meteredListener counts the bytes that a node writes to accepted connections.
type meteredListener struct {
	net.Listener
	written *atomic.Int64
}

type meteredConn struct {
	net.Conn
	written *atomic.Int64
}

func (l meteredListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return meteredConn{conn, l.written}, err
}

func (c meteredConn) Write(p []byte) (int, error) {
	c.written.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func newCluster(t *testing.T, transport string, nodes int) *fixture {
	fx := newFixture(t, transport)
	var join []string
	for i := range nodes {
		listener, server := ListenLoopback(), rti.New(rti.Config{})
		address := listener.Addr().String()
		gossip := Must(server.JoinCluster(fx.ctx, rti.Membership{Node: fmt.Sprint("node-", i), Address: address, Gossip: NewLoopbackAddress(), Join: join}))
		fx.nodes = append(fx.nodes, address)
		if i == 0 {
			fx.server, fx.address, join, listener = server, address, []string{gossip}, meteredListener{listener, &fx.leaderWrittenBytes}
		}
		ServeOn(t, server, listener)
	}
	return fx
}

func (fx *fixture) withNode(node int) federate.Option { return federate.WithRTI(fx.nodes[node]) }

func TestAnyNodeManagesAnyFederation(t *testing.T) {
	t.Parallel()
	fx := newCluster(t, "grpc", 3)
	second, third := Must(federate.Dial(fx.ctx, fx.withNode(1))), Must(federate.Dial(fx.ctx, fx.withNode(2)))
	defer second.Close()
	defer third.Close()
	module := federate.WithModule("test.fed", []byte(model))
	OK(second.Create(fx.ctx, "test", module))
	fx.expectError(third.Create(fx.ctx, "test", module), exception.FederationExecutionAlreadyExists)
	p := fx.joinSubscriber("a", fx.withNode(0))
	fx.expectError(getError(federate.Join(fx.ctx, "test", "a", fx.withNode(2))), exception.FederateNameAlreadyInUse)
	if listed, members := Must(third.Federations(fx.ctx)), Must(third.Members(fx.ctx, "test")); len(listed) != 1 || len(members) != 1 {
		t.Fatalf("the third node lists %v with %v", listed, members)
	}
	fx.expectError(third.Destroy(fx.ctx, "test"), exception.FederatesCurrentlyJoined)
	OK(p.Resign(fx.ctx))
	OK(third.Destroy(fx.ctx, "test"))
	fx.expectError(getError(federate.Join(fx.ctx, "test", "b", fx.withNode(0), federate.WithoutCreating())), exception.FederationExecutionDoesNotExist)
	OK(third.Create(fx.ctx, "test", module))
	fx.joinSubscriber("b", fx.withNode(1))
}

func TestMessageIsSentOncePerHost(t *testing.T) {
	t.Parallel()
	const messages, size = 2000, 1000
	for _, subscribers := range []int{0, 1, 8} {
		fx := newCluster(t, "shm", 2)
		sender := fx.joinPublisher("sender")
		fx.joinPublisher("bystander")
		var group errgroup.Group
		for i := range subscribers {
			p := fx.joinSubscriber(fmt.Sprint("subscriber-", i))
			group.Go(func() (err error) {
				for err == nil && len(p.log) < messages {
					err = p.Receive(fx.ctx)
				}
				return err
			})
		}
		before := fx.leaderWrittenBytes.Load()
		for i := range messages {
			OK(sender.Send(fx.ctx, sender.note, sender.newTextValue(fmt.Sprintf("%-*d", size, i))))
		}
		Must(sender.Status(fx.ctx))
		OK(group.Wait())
		copies := float64(fx.leaderWrittenBytes.Load()-before) / (messages * size)
		if expected := float64(min(subscribers, 1)); copies < expected || copies > expected+0.2 {
			t.Errorf("%d subscribers took %.2f copies of each message", subscribers, copies)
		}
	}
}

func TestBestEffortUsesDatagrams(t *testing.T) {
	fx := newCluster(t, "shm", 2)
	local, remote, other := fx.joinSubscriber("near"), fx.joinSubscriber("far"), fx.joinSubscriber("other")
	exchange := func(sender *peer, text string, to ...*peer) {
		OK(sender.Send(fx.ctx, sender.note, sender.newTextValue(text)))
		for _, p := range to {
			p.log = nil
			fx.expectLog(p, fmt.Sprintf("%.20s", text))
		}
	}
	for _, p := range []*peer{local, remote} {
		OK(p.SetTransport(fx.ctx, p.note, federate.BestEffort))
	}
	// The first messages may use the stream, until the nodes have verified the datagram path.
	for streamed, round := true, 0; streamed; round++ {
		before := fx.leaderWrittenBytes.Load()
		exchange(local, fmt.Sprintf("%-1000d", round), remote, other)
		streamed = fx.leaderWrittenBytes.Load()-before >= 1000
	}
	for round := range 3 {
		exchange(remote, fmt.Sprint("back ", round), local, other)
	}
	exchange(local, strings.Repeat("too large ", 500), remote, other)
	exchange(remote, strings.Repeat("also large ", 500), local, other)
	for _, name := range []string{"far", "other"} {
		fx.awaitMember(local, name, func(m federate.MemberStatus) bool { return m.Dropped == 0 })
	}
}

func TestSixteenNodesAdvanceInLockstep(t *testing.T) {
	const nodes, federates, steps = 16, 256, 3
	fx := newCluster(t, "shm", nodes)
	peers := make([]*peer, federates)
	for i := range peers {
		peers[i] = fx.joinSubscriber(fmt.Sprintf("%03d", i), fx.withNode(i%nodes), federate.WithLookahead(1))
	}
	var group errgroup.Group
	for i, p := range peers {
		group.Go(func() error {
			for now := federate.Time(1); now <= steps; now++ {
				var expected []string
				for sender := range federates {
					if sender != i {
						expected = append(expected, fmt.Sprint(sender, "@", now))
					}
				}
				p.log = nil
				Must(p.SendAt(fx.ctx, p.note, now, p.newTextValue(fmt.Sprint(i))))
				if granted, err := p.Advance(fx.ctx, now); err != nil || granted != now || !slices.Equal(p.log, expected) {
					return fmt.Errorf("federate %d was granted %v with %q: %w", i, granted, p.log, err)
				}
			}
			return nil
		})
	}
	OK(group.Wait())
}

// The test re-executes itself in a private network namespace that drops all UDP.
func TestBestEffortFallsBackToStreamWithoutUDP(t *testing.T) {
	const childVariable = "TEST_WITHOUT_UDP"
	SkipUnlessSystemTests(t, "needs root, iproute2 and nftables")
	if os.Getenv(childVariable) == "" {
		const script = `ip link set lo up && nft 'table inet t { chain in { type filter hook input priority 0; meta l4proto udp drop; }; }' && exec "$@"`
		cmd := exec.CommandContext(t.Context(), "unshare", "--net", "sh", "-c", script, "sh", os.Args[0], "-test.run", t.Name())
		cmd.Env = append(os.Environ(), childVariable+"=1")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	fx := newCluster(t, "shm", 2)
	peers := []*peer{fx.joinSubscriber("near"), fx.joinSubscriber("far")}
	for i, sender := range peers {
		OK(sender.SetTransport(fx.ctx, sender.note, federate.BestEffort))
		var expected []string
		for n := range 20 {
			OK(sender.Send(fx.ctx, sender.note, sender.newTextValue(fmt.Sprint(n))))
			expected = append(expected, fmt.Sprint(n))
			fx.expectLog(peers[1-i], expected...)
		}
	}
}
