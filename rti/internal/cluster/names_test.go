package cluster_test

import (
	"errors"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rtid/rtid/rti/internal/cluster"
	. "github.com/rtid/rtid/test/testutil"
)

func TestNameHasOneLeader(t *testing.T) {
	a, b, c := startThreeNodes(t)
	_, err := c.Find(t.Context(), "f")
	expectError(t, err, cluster.ErrNoFederation)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	expectError(t, a.Claim(t.Context(), "g"), nil)
	expectError(t, a.Claim(t.Context(), "f"), cluster.ErrTaken)
	expectError(t, c.Claim(t.Context(), "f"), cluster.ErrTaken)
	expectLeader(t, c, "f", "b")
	expectLeader(t, b, "g", "a")
	if got := c.Federations(t.Context()); !maps.Equal(got, map[string]string{"f": "b", "g": "a"}) {
		t.Errorf("got %v", got)
	}
	b.ReleaseWithoutNotifying("f")
	expectError(t, c.Claim(t.Context(), "f"), nil)
}

func TestConcurrentClaimsHaveOneDiscoverableWinner(t *testing.T) {
	a, b, c := startThreeNodes(t)
	for round := range 50 {
		var all sync.WaitGroup
		var winners atomic.Int32
		for _, h := range []testNode{a, b, c} {
			all.Go(func() {
				err := h.Claim(t.Context(), strconv.Itoa(round))
				if err == nil {
					winners.Add(1)
				} else if errors.Is(err, cluster.ErrTaken) {
					_, err = h.Find(t.Context(), strconv.Itoa(round))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		if winners.Load() != 1 {
			t.Fatalf("%d winners", winners.Load())
		}
	}
}

func TestOnlyCreationFailsWithoutBootstrapNode(t *testing.T) {
	a, b, c := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	a.crashNode()
	expectLeader(t, c, "f", "b")
	expectErrorText(t, c.Claim(t.Context(), "g"), `the founder "a" is out of reach`)
}

func TestRestartedBootstrapNodeRecoversNamesFromPeers(t *testing.T) {
	a, b, c := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	a.crashNode()
	a = Must(tryStartNode(t, cluster.Config{Name: "a", Gossip: a.GossipAddress()}))
	expectError(t, a.Claim(t.Context(), "f"), cluster.ErrTaken)
	expectError(t, c.Claim(t.Context(), "g"), nil)
}

func TestRestartedBootstrapNodeWaitsForUnreachableNode(t *testing.T) {
	a, b, c := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	a.crashNode()
	b.crashNode()
	a = Must(tryStartNode(t, cluster.Config{Name: "a", Bootstrap: "a", Join: []string{c.GossipAddress()}}))
	expectErrorText(t, a.Claim(t.Context(), "f"), `the node "b", which is out of reach`)
	startTestNode(t, "b", c.GossipAddress())
	expectError(t, a.Claim(t.Context(), "f"), nil)
}

func TestUnreachableLeaderKeepsNamesUntilRestart(t *testing.T) {
	a, b, c := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	expectError(t, b.Claim(t.Context(), "ended"), nil)
	b.Release("ended")
	WaitFor(t, "the bootstrap node processes the release", func() bool { return !a.HasRegisteredLeader("ended") })
	b.crashNode()
	WaitFor(t, "b is declared dead", func() bool { return !a.IsAlive("b") })
	expectErrorText(t, c.Claim(t.Context(), "f"), `may still run on the node "b"`)
	expectError(t, c.Claim(t.Context(), "ended"), nil)
	b = startTestNode(t, "b", a.GossipAddress())
	expectError(t, c.Claim(t.Context(), "f"), nil)
	expectError(t, b.Claim(t.Context(), "g"), nil)
	expectLeader(t, c, "g", "b")
}

func TestLeavingFreesNames(t *testing.T) {
	a, b, c := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	b.Close()
	WaitFor(t, "b has left", func() bool { return !a.IsAlive("b") })
	expectError(t, c.Claim(t.Context(), "f"), nil)
}

func TestSplitBrainIsReported(t *testing.T) {
	a, b, _ := startThreeNodes(t)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	d := Must(tryStartNode(t, cluster.Config{Name: "d", Join: []string{a.GossipAddress()}, ListFederations: func() []string { return []string{"f"} }}))
	_, err := d.Find(t.Context(), "f")
	expectErrorText(t, err, `each of the nodes ["b" "d"]`)
}

func TestExecutionEndingDuringSearchIsNotSplitBrain(t *testing.T) {
	t.Parallel()
	var reportsStaleName atomic.Bool
	a := startTestNode(t, "a")
	b := Must(tryStartNode(t, cluster.Config{Name: "b", Join: []string{a.GossipAddress()}, ListFederations: func() []string {
		if reportsStaleName.Swap(false) {
			return []string{"f"}
		}
		return nil
	}}))
	expectError(t, a.Claim(t.Context(), "f"), nil)
	reportsStaleName.Store(true)
	expectLeader(t, b, "f", "a")
}

func TestSlowLeaderIsFound(t *testing.T) {
	t.Parallel()
	var busy sync.RWMutex
	a := startTestNode(t, "a")
	b := Must(tryStartNode(t, cluster.Config{Name: "b", Join: []string{a.GossipAddress()}, ListFederations: func() []string {
		busy.RLock()
		defer busy.RUnlock()
		return []string{"f"}
	}}))
	WaitFor(t, "a sees b", func() bool { return a.IsAlive(b.Name()) })
	busy.Lock()
	time.AfterFunc(cluster.RequestTimeout*5/4, busy.Unlock)
	expectLeader(t, a, "f", "b")
}
