package console_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rtid/rtid/cmd/rtid/internal/console"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

func TestBrowserKeepsSelectedFederation(t *testing.T) {
	requireBrowser(t)
	const selected = "zone & #1"
	f := newFixture(t)
	f.join("first")
	p := f.openPage()
	p.waitForText(".federates", "first")
	second := f.joinFederation(selected, "second")
	p.selectOption("#federation", selected)
	p.waitForText(".federates", "second")
	p.runActions(chromedp.Reload())
	p.waitForText(".federates", "second")

	tab, closeTab := chromedp.NewContext(p.tab, chromedp.WithListener(f.reportPageError))
	defer closeTab()
	url := p.getURL()
	p = page{f, tab}
	p.runActions(chromedp.EmulateViewport(1280, 760), chromedp.Navigate(url))
	p.waitForText(".federates", "second")
	p.click("#pause")
	p.waitForText("#state", "Paused")
	if f.isPaused("yard") || !f.isPaused(selected) {
		t.Errorf("Pause did not act on %q alone", selected)
	}

	OK(second.Resign(f.ctx))
	p.waitForText("#idle h1", `The federation "zone & #1" has ended`)
	p.saveScreenshot("ended")
	p.runActions(chromedp.Reload())
	p.waitForText("#idle h1", `The federation "zone & #1" has ended`)
	p.waitUntilAbsent("#pause")
	p.click("#idle a")
	p.waitForText(".federates", "first")
}

func TestBrowserDoesNotGuessAmongFederations(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	f.join("first")
	f.joinFederation("zone", "second")
	p := f.openPage()
	p.waitForText("#idle", "Choose a federation")
	p.click("#idle a:last-child")
	p.waitForText(".federates", "second")
	p.selectOption("#federation", "yard")
	p.waitForText(".federates", "first")
	evaluateScript[bool](p, "history.back() ?? true")
	p.waitForText(".federates", "second")
}

func TestBrowserReportsUnresponsiveLink(t *testing.T) {
	requireBrowser(t)
	for name, insertProxy := range map[string]func(*testing.T) (*fixture, *faultnet.Proxy){
		"browser to console": func(t *testing.T) (*fixture, *faultnet.Proxy) {
			f := newFixture(t)
			proxy := faultnet.New(t, f.console.Addr().String())
			f.url = "http://" + proxy.Address()
			return f, proxy
		},
		"console to daemon": func(t *testing.T) (*fixture, *faultnet.Proxy) {
			address := Serve(t, rti.New(rti.Config{}))
			proxy := faultnet.New(t, address)
			f := newFixtureForRTI(t, Must(console.Listen("127.0.0.1:0", console.Config{})), proxy.Address())
			f.rti = address
			return f, proxy
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, proxy := insertProxy(t)
			f.startAtRealTime(f.join("first"))
			p := f.openPage()
			p.waitForText("#state", "Running")
			proxy.BlackHole()
			p.waitForText("#state", "No answer")
			p.waitForText("#fault", "does not answer")
			p.waitForText("#pause:disabled", "Pause")
			p.waitUntilAbsent(".status.running")
			p.saveScreenshot("silent-link")
			proxy.Restore()
			proxy.CloseConnections()
			p.waitForText("#state", "Running")
			p.waitUntilAbsent("#fault p")
		})
	}
}

// The federation's leader is reached through a proxy, and the console is at the other node.
func TestBrowserReportsUnresponsiveLeader(t *testing.T) {
	requireBrowser(t)
	leader, leaderListener, follower, followerListener := rti.New(rti.Config{}), ListenLoopback(), rti.New(rti.Config{}), ListenLoopback()
	proxy := faultnet.New(t, leaderListener.Addr().String())
	gossip := Must(leader.JoinCluster(t.Context(), rti.Membership{Node: "leader", Address: proxy.Address(), Gossip: NewLoopbackAddress()}))
	leaderAddress := ServeOn(t, leader, leaderListener)
	Must(follower.JoinCluster(t.Context(), rti.Membership{Node: "follower", Address: followerListener.Addr().String(), Gossip: NewLoopbackAddress(), Join: []string{gossip}}))
	f := newFixtureForRTI(t, Must(console.Listen("127.0.0.1:0", console.Config{})), ServeOn(t, follower, followerListener))
	f.rti = leaderAddress
	f.join("first")
	p := f.openPage()
	p.waitForText(".federates", "first")

	proxy.BlackHole()
	p.waitForText("#fault", `The leader node of this federation, "leader", does not answer`)
	p.waitForText("#state", "No answer")
	p.saveScreenshot("silent-leader")
	for _, url := range []string{p.getURL(), f.url} {
		p.runActions(chromedp.Navigate(url))
		p.waitForText("#idle h1", `No answer from node "leader"`)
	}
	proxy.Restore()
	proxy.CloseConnections()
	p.waitForText(".federates", "first")
}

// The link is down between the runs, so the page never sees the name unused.
func TestBrowserSeparatesIncarnations(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	proxy := faultnet.New(t, f.console.Addr().String())
	f.url = "http://" + proxy.Address()
	sender, receiver := f.joinReporters("old sender", "receiver")
	OK(receiver.DisableRegulation(f.ctx))
	OK(sender.DisableRegulation(f.ctx))
	clock := f.join("clock")
	Must(clock.Advance(f.ctx, 10000*step))
	p := f.openPage()
	p.waitForText("#now", "100s")
	p.click("nav a[href='#messages']")
	p.sendUntilShown(sender, receiver, "Report")

	proxy.BlackHole()
	OK(sender.Resign(f.ctx))
	OK(receiver.Resign(f.ctx))
	OK(clock.Resign(f.ctx))
	sender, receiver = f.joinReporters("new sender", "receiver")
	f.join("clock")
	proxy.Restore()
	proxy.CloseConnections()
	p.waitForText("#fault", `This is a new run of "yard"`)
	p.sendUntilShown(sender, receiver, "Report.Alarm")
	if text := p.getText(".messages"); strings.Contains(text, "old sender") {
		t.Errorf("the list has messages of the previous run: %.200q", text)
	}
	evaluateScript[bool](p, "(window.chartLabels = []) && !!(CanvasRenderingContext2D.prototype.fillText = text => chartLabels.push(text))")
	p.click("nav a[href='#time']")
	p.waitForText(".federates", "clock")
	if labels := evaluateScript[[]string](p, "chartLabels"); !slices.Contains(labels, "clock") || slices.Contains(labels, "100s") {
		t.Errorf("the chart has the labels %q, expected the federate \"clock\" and an axis without the previous run's 100s", labels)
	}
}
