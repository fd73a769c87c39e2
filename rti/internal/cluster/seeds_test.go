package cluster_test

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rtid/rtid/rti/internal/cluster"
	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

// logCounter counts the log lines that contain text.
type logCounter struct {
	text  string
	count atomic.Int32
}

func (c *logCounter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(c.text)) {
		c.count.Add(1)
	}
	return len(line), nil
}

func newCountingLogger(counters ...io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(io.MultiWriter(counters...), &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// Like a host name, the proxy's address differs from the gossip address of the node behind it.
func TestSeedAliasIsRejoinedOnlyAfterNodeDeparts(t *testing.T) {
	t.Parallel()
	alias := faultnet.New(t, "127.0.0.1:0")
	exchanges := &logCounter{text: "Initiating push/pull sync with:  " + alias.Address()}
	// b is the bootstrap node, so that no late probe of the bootstrap node causes an exchange.
	config := cluster.Config{Name: "b", Bootstrap: "b", Join: []string{alias.Address()}, FailureTimeout: time.Minute, Logger: newCountingLogger(exchanges)}
	b := Must(tryStartNode(t, config))
	a := startTestNode(t, "a", b.GossipAddress())
	alias.SetTarget(a.GossipAddress())
	countBefore := exchanges.count.Load()
	WaitFor(t, "an exchange through the alias", func() bool { return exchanges.count.Load() > countBefore })
	time.Sleep(4 * time.Second)                                   // four periods
	if count := exchanges.count.Load() - countBefore; count > 2 { // the first may have preceded Retarget
		t.Errorf("got %d state exchanges with a live node, expected at most 2", count)
	}
	a.Close()
	alias.SetTarget(startTestNode(t, "c").GossipAddress())
	WaitFor(t, "the node that now has the alias", func() bool { return b.IsAlive("c") })
}
