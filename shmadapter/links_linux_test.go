package shmadapter

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
)

var aToB = [2]string{"A", "B"}

// getArrivalTimes returns the times that an echo printed.
func (fx *fixture) getArrivalTimes(name string) (times []time.Duration) {
	for line := range strings.Lines(fx.outputs[name].String()) {
		var micros int64
		_, err := fmt.Sscan(line[strings.LastIndex(line, " "):], &micros)
		fx.requireNoError(err)
		times = append(times, time.Duration(micros)*time.Microsecond)
	}
	return times
}

func TestLatencyIsPerGroupPair(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.Links = []Link{{Between: [2]string{"B", "A"}, Latency: 40 * ms}, {Between: [2]string{"A", "A"}, Latency: 3 * ms}}
	for _, host := range []string{"1.1", "1.2", "2.1", "3.1"} {
		fx.addScenario(host, host, "echo", 7)
		fx.addScenario("to "+host, "1.1", "beacon", "127.0."+host, 7, 1, 0)
		fx.addScenario("member "+host, host, "echo", 8, "239.1.1.1")
	}
	fx.addScenario("to all", "1.1", "beacon", "239.1.1.1", 8, 1, 0)
	fx.run()
	for name, expected := range map[string]time.Duration{
		"1.1": ms, "1.2": 3 * ms, "2.1": 40 * ms, "3.1": ms, "member 1.2": 3 * ms, "member 2.1": 40 * ms, "member 3.1": ms,
	} {
		if got := fx.getArrivalTimes(name); !slices.Equal(got, []time.Duration{expected}) {
			t.Errorf("%s got its datagram at %v, expected %v", name, got, expected)
		}
	}
}

func TestJitterAndLossDependOnSeed(t *testing.T) {
	const sent, gap = 1000, 100 * ms
	run := func(seed uint64, options ...federate.Option) *fixture {
		fx := newFixture(t, ms, sent*gap+time.Second)
		fx.Seed, fx.options, fx.Links = seed, options, []Link{{aToB, 20 * ms, 10 * ms, 0.25}}
		fx.addScenario("beacon", "1.1", "beacon", "127.0.2.1", 7, sent, gap.Microseconds())
		fx.addScenario("echo", "2.1", "echo", 7)
		return fx.run()
	}
	fx := run(1)
	delays := fx.getArrivalTimes("echo")
	for i := range delays {
		delays[i] %= gap
	}
	if n := len(delays); n < 700 || n > 800 || slices.Min(delays)/ms != 20 || slices.Max(delays)/ms != 29 {
		t.Errorf("%d of %d datagrams arrived, after %v to %v", n, sent, slices.Min(delays), slices.Max(delays))
	}
	if lost := fx.adapters["A"].Stats().Lost; lost < uint64(sent-len(delays)) {
		t.Errorf("%d were counted as lost, but only %d arrived", lost, len(delays))
	}
	if again, other := run(1, federate.WithoutRings()), run(2); again.status.Digest != fx.status.Digest || other.status.Digest == fx.status.Digest {
		t.Errorf("the seeds 1, 1 and 2 gave the digests %s, %s and %s", fx.status.Digest, again.status.Digest, other.status.Digest)
	}
}

func TestLossAndJitterOnlyDelayTCP(t *testing.T) {
	for seed, link := range []Link{{aToB, ms, 50 * ms, 0}, {aToB, 5 * ms, 0, 0.3}, {aToB, 3 * time.Second, 5 * time.Second, 0.6}, {aToB, ms, ms, 0.9}} {
		fx := newFixture(t, ms, 100*time.Hour)
		fx.Seed, fx.Links = uint64(seed), []Link{link}
		fx.addScenario("source", "1.1", "source", "127.0.2.1", 4*bufferBytes)
		fx.addScenario("sink", "2.1", "sink", 0)
		fx.run().expectOutput("sink", fmt.Sprint(4*bufferBytes, " bytes, 0 wrong"))
	}
}

func TestConnectTimesOutOnTotalLoss(t *testing.T) {
	fx := newFixture(t, ms, time.Hour)
	fx.Links = []Link{{aToB, ms, 0, 1}}
	fx.addScenario("source", "1.1", "source", "127.0.2.1", 0)
	fx.addScenario("listener", "2.1", "slow_listener")
	fx.run().expectOutput("source", "connect(fd, TO(to)): Connection timed out\nat 127014000")
}

func newLinkedRouter(link Link, seed uint64, send func(string, *federate.BaseMsg)) *router {
	n := newTwoProgramNetwork()
	n.Seed, n.Links = seed, []Link{link}
	r := newRouter(n, "A")
	r.sendMsg = send
	return r
}

func newMessageToB(port uint16, kind federate.CommType, content []byte) federate.BaseMsg {
	return federate.BaseMsg{
		SendSockAddr: echoPort, RecvSockAddr: netip.AddrPortFrom(netip.MustParseAddr("127.0.2.1"), port), CommType: kind, MsgContent: content,
	}
}

func TestLinkPreservesConnectionOrder(t *testing.T) {
	for seed := range uint64(100) {
		c := generator{rand.New(rand.NewPCG(seed, 0))}
		link := Link{aToB, pick(c, ms, 9*ms), pick(c, 0, 1, 30*ms), pick(c, 0, 0.1, 0.5)}
		var sent, got [3][]byte
		r := newLinkedRouter(link, seed, func(_ string, m *federate.BaseMsg) {
			got[m.RecvSockAddr.Port()] = append(got[m.RecvSockAddr.Port()], m.MsgContent...)
			if m.EventTime-m.CurrentTime < link.Latency {
				t.Fatalf("seed %d: %+v arrived before the link latency", seed, m)
			}
		})
		for i := range byte(200) {
			port := c.IntN(len(sent))
			sent[port] = append(sent[port], i)
			r.route(newMessageToB(uint16(port), federate.TCP, []byte{i}))
			r.advance(min(r.getNextEventTime(), r.now+pick(c, 0, ms, 100*ms)))
		}
		for r.getNextEventTime() != never {
			r.advance(r.getNextEventTime())
		}
		if fmt.Sprint(got) != fmt.Sprint(sent) || r.delayQueue.bytes+len(r.delayQueue.lastDueByFlow) != 0 {
			t.Fatalf("seed %d: sent %v, got %v, and left %+v", seed, sent, got, r.delayQueue)
		}
	}
}

func TestLinkIsBoundedAndAllocationFree(t *testing.T) {
	r := newLinkedRouter(Link{aToB, 10 * ms, ms, 0}, 0, func(string, *federate.BaseMsg) {})
	m := newMessageToB(7, federate.UDP, make([]byte, 1<<15-messageOverhead))
	for range maxDelayedBytes>>15 + 5 {
		r.route(m)
	}
	if dropped := r.counts.dropped.Load(); dropped != 5 {
		t.Errorf("%d datagrams were dropped, expected 5", dropped)
	}
	r.advance(time.Second)
	if n := testing.AllocsPerRun(100, func() { r.route(m); r.advance(r.now + ms) }); n != 0 {
		t.Errorf("a message allocates %v times", n)
	}
}
