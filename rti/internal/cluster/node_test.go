package cluster_test

import (
	"context"
	"testing"
	"time"

	"github.com/rtid/rtid/rti/internal/cluster"
	. "github.com/rtid/rtid/test/testutil"
)

func TestJoinRequiresMatchingGossipKey(t *testing.T) {
	t.Parallel()
	clusterCredentials := newCredentials(t)
	a := Must(tryStartNode(t, cluster.Config{Name: "a", Credentials: clusterCredentials}))
	join := []string{a.GossipAddress()}
	for _, other := range []*cluster.Credentials{newCredentials(t), nil} {
		_, err := tryStartNode(t, cluster.Config{Name: "stranger", Join: join, Credentials: other})
		expectErrorText(t, err, "the gossip key does not match")
	}
	if _, err := a.Conn("stranger"); err == nil {
		t.Error("the node with the wrong key is in the member list")
	}
	b := Must(tryStartNode(t, cluster.Config{Name: "b", Join: join, Credentials: clusterCredentials}))
	expectError(t, b.Claim(t.Context(), "f"), nil)
	expectLeader(t, a, "f", "b")
}

func TestPlainGossipStaysOnLoopback(t *testing.T) {
	_, err := tryStartNode(t, cluster.Config{Gossip: "0.0.0.0:0"})
	expectErrorText(t, err, "needs credentials")
}

func TestJoinStopsAtContextDeadline(t *testing.T) {
	t.Parallel()
	crashed := startTestNode(t, "a")
	crashed.crashNode()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := cluster.Start(ctx, cluster.Config{Gossip: "127.0.0.1:0", Address: "127.0.0.1:0", Join: []string{crashed.GossipAddress()}})
	expectError(t, err, context.DeadlineExceeded)
}

func TestDuplicateNodeNameIsRejected(t *testing.T) {
	a, b, c := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	_, err := tryStartNode(t, cluster.Config{Name: "b", Join: []string{a.GossipAddress()}})
	expectErrorText(t, err, `a node named "b" already runs`)
	expectError(t, c.Claim(t.Context(), "f"), cluster.ErrTaken)
	b.crashNode()
	WaitFor(t, "b is declared dead", func() bool { return !a.IsAlive("b") })
	expectErrorText(t, c.Claim(t.Context(), "f"), `may still run on the node "b"`)
}

func TestClaimRetriesWhileDuplicateNodeIsRejected(t *testing.T) {
	a, b, c := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	time.AfterFunc(100*time.Millisecond, a.InjectDuplicateNode("b"))
	expectError(t, c.Claim(t.Context(), "f"), cluster.ErrTaken)
}

func TestLostNodeIsRedialledUntilReachable(t *testing.T) {
	a, b, _ := startThreeNodes(t)
	b.crashNode()
	WaitFor(t, "b is declared dead", func() bool { return !a.IsAlive("b") })
	b = Must(tryStartNode(t, cluster.Config{Name: "b", Gossip: b.GossipAddress()})) // has no seed address
	WaitFor(t, "a and b see each other as alive", func() bool { return a.IsAlive("b") && b.IsAlive("a") })
	expectErrorText(t, b.Claim(t.Context(), "f"), "two founders")
}

func TestDatagramDeliveryRequiresReachableNodeAndValidSize(t *testing.T) {
	t.Parallel()
	clusterCredentials, got := newCredentials(t), make(chan []byte, 1)
	a := Must(tryStartNode(t, cluster.Config{Name: "a", Credentials: clusterCredentials, OnDatagram: func(d []byte) { got <- d }}))
	b := Must(tryStartNode(t, cluster.Config{Name: "b", Credentials: clusterCredentials, Join: []string{a.GossipAddress()}}))
	WaitFor(t, "UDP is seen to work", func() bool { return b.Send("a", make([]byte, cluster.MaxDatagramBytes)) })
	WaitFor(t, "the datagram arrives", func() bool { return len(got) > 0 })
	if size := len(<-got); size != cluster.MaxDatagramBytes {
		t.Errorf("got %d bytes", size)
	}
	if b.Send("a", make([]byte, cluster.MaxDatagramBytes+1)) || b.Send("nobody", nil) {
		t.Error("Send accepted an oversized datagram or an unknown node")
	}
	a.crashNode()
	WaitFor(t, "UDP is seen to fail", func() bool { return !b.Send("a", nil) })
}
