//go:build linux

package main

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/rtid/rtid/test/testutil"
)

// testPacketLoss drops 5% of the packets that h receives, until 40 are lost.
func testPacketLoss(t *testing.T, h host, run func(int) *exec.Cmd, digest string) {
	runIP(t, `netns exec %s nft table inet loss {
		chain in { type filter hook input priority 0 ; iifname cable numgen random mod 20 0 counter drop ; } ; }`, h)
	runs := startHostRuns(t, run)
	WaitFor(t, "packets to be lost", func() bool {
		rules, _ := exec.Command("ip", "netns", "exec", string(h), "nft", "list", "table", "inet", "loss").Output()
		lost, _ := strconv.Atoi(string(regexp.MustCompile(`packets (\d+)`).FindSubmatch(rules)[1]))
		return lost >= 40
	})
	runIP(t, "netns exec %s nft delete table inet loss", h)
	expectDigest(t, runs, digest)
}

// testLongPartition fails a run by partitioning its second host, and then checks that the host can take part in the next run.
func testLongPartition(t *testing.T, hosts [3]host, run func(int) *exec.Cmd, digest string) {
	runs := startHostRuns(t, run)
	awaitFirstSteps(t, runs)
	partitionStart := time.Now()
	unblock, partitionEnd := hosts[1].blockAddress(t, "192.0.2.0/24"), time.After(65*time.Second)
	for i, expected := range []string{`the host "two" is lost`, "NotConnected", `the host "two" is lost`} {
		if err := runs[i].Wait(); err == nil || !strings.Contains(runs[i].readStderr(), expected) {
			t.Errorf("%s: got %v; expected %s\n%s", demoHosts[i], err, expected, runs[i].readStderr())
		}
	}
	t.Logf("every host had given up after %v", time.Since(partitionStart))
	<-partitionEnd
	unblock()
	expectDigest(t, startHostRuns(t, run), digest)
}
