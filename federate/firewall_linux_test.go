package federate_test

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

func TestLinksResumeAfterFirewallHasRejectedThem(t *testing.T) {
	faultnet.RunInNamespace(t, func() {
		fx := newFixture(t, "grpc")
		leader, relay := fx.startTLSCluster(time.Minute)
		peers := fx.joinOnEachResumingLink(leader, relay)
		_, port, _ := net.SplitHostPort(leader)
		for round, rejection := range []string{"tcp reset", "icmp port-unreachable", "icmp admin-prohibited"} {
			runNft(`table ip wall { chain in { type filter hook input priority 0; tcp dport %s tcp flags syn counter; tcp dport %[1]s reject with %s; }; }`, port, rejection)
			var senders errgroup.Group // a send waits while its own connection is down
			for _, p := range peers {
				senders.Go(func() error { return p.sendSequence(fx.ctx, 10) })
			}
			for tick := time.Tick(50 * time.Millisecond); countRejectedDials() < 12 && fx.ctx.Err() == nil; {
				<-tick
			}
			runNft("delete table ip wall")
			OK(senders.Wait())
			for _, p := range peers {
				OK(p.receiveSequence(fx.ctx, (round+1)*20))
			}
		}
	})
}

func runNft(format string, args ...any) []byte {
	return Must(exec.Command("nft", strings.Fields(fmt.Sprintf(format, args...))...).Output())
}

func countRejectedDials() int {
	return Must(strconv.Atoi(string(regexp.MustCompile(`packets (\d+)`).FindSubmatch(runNft("list table ip wall"))[1])))
}
