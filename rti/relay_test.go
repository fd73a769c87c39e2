package rti_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rtid/rtid/federate"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

func newNode(t *testing.T, name string, join ...string) (node *fixture, gossip string) {
	node = newFixtureWithSetup(t, func(b *fixture) {
		gossip = Must(b.server.JoinCluster(b.ctx, rti.Membership{Node: name, Address: b.address, Gossip: NewLoopbackAddress(), Join: join}))
	})
	return node, gossip
}

// nodePair is two nodes. The federation "f" lives on the first, with one federate.
type nodePair struct {
	leader, relay *fixture
	resident      *federate.Federate
}

func newNodePair(t *testing.T) (p nodePair) {
	t.Parallel()
	leader, gossip := newNode(t, "home")
	p.relay, _ = newNode(t, "relay", gossip)
	p.leader, p.resident = leader, leader.joinFederate("resident")
	return p
}

func (b *fixture) joinFederate(name string) *federate.Federate {
	f := Must(federate.Join(b.ctx, "f", name, federate.WithRTI(b.address)))
	b.Cleanup(f.Close)
	return f
}

func TestRelayRepliesAfterClientHalfClose(t *testing.T) {
	p := newNodePair(t)
	const calls = `calls {join {name: "%s" federation: "f"}} calls {query_time {}} calls {list_members {name: "none"}} calls {query_time {}}`
	local, remote := p.leader.runBatch(fmt.Sprintf(calls, "near")), p.relay.runBatch(fmt.Sprintf(calls, "far"))
	local.Events, remote.Events = local.Events[1:], remote.Events[1:] // their handles differ
	p.relay.expectMessage(remote, local)
}

func TestRelayLogsOnlySuccessfulJoins(t *testing.T) {
	p := newNodePair(t)
	p.relay.runBatch(`calls {join {name: "resident" federation: "f"}} calls {join {name: "guest" federation: "f"}} calls {resign {}}`)
	var logged []string
	for len(p.relay.log) > 0 {
		if _, line, _ := strings.Cut(<-p.relay.log, "msg="); strings.Contains(line, "federate=") {
			logged = append(logged, line)
		}
	}
	const rest = " federation=f home=home federate=guest\n"
	if got, expected := strings.Join(logged, ""), `"federate joined"`+rest+`"federate resigned"`+rest; got != expected {
		t.Errorf("got the log\n%sexpected\n%s", got, expected)
	}
}

func TestBaseMsgListenerAtRelayReceivesFromBothNodes(t *testing.T) {
	p := newNodePair(t)
	service := pb.NewBaseMsgsClient(p.relay.client)
	stream := Must(service.Listen(p.relay.ctx, parseText[pb.Membership](`federation: "f" subscribe: "BaseMsg._Outer"`)))
	p.relay.expectEvents(stream, `joined: 0`)
	for _, from := range []*fixture{p.leader, p.relay} {
		Must(pb.NewBaseMsgsClient(from.client).Send(from.ctx, parseText[pb.SendOnce](`federation: "f" message {msg_content: "a"}`)))
		p.relay.expectEvents(stream, `message {class: "BaseMsg._Outer" msg_content: "a"}`)
	}
}

func TestRelayShutdownIsReportedToOtherFederates(t *testing.T) {
	p := newNodePair(t)
	p.relay.joinFederate("far")
	var lossReason string
	OK(p.resident.OnLost(p.leader.ctx, func(_, reason string) { lossReason = reason }))
	p.relay.server.Close()
	for lossReason == "" {
		OK(p.resident.Receive(p.leader.ctx))
	}
	if !strings.Contains(lossReason, "shut") {
		t.Errorf("the reason is %q", lossReason)
	}
}

func TestLeaderLogsSlowSubscriberAtRelay(t *testing.T) {
	p := newNodePair(t)
	frozen, ctx := p.relay.joinFederate("frozen"), p.leader.ctx
	OK(frozen.SubscribeMsg(ctx, "BaseMsg", func(*federate.BaseMsg) {}))
	go func() {
		for m := (&federate.BaseMsg{MsgContent: make([]byte, 1<<10)}); p.resident.SendMsg(ctx, federate.Outer, m) == nil; {
		}
	}()
	p.leader.awaitLog("receiver=frozen sender=resident")
	Must(p.relay.joinFederate("neighbour").Status(ctx))
}
