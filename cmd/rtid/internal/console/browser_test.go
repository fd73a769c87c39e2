package console_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/rtid/rtid/cmd/rtid/internal/console"
	"github.com/rtid/rtid/federate"
	. "github.com/rtid/rtid/test/testutil"
)

const forever = federate.Time(math.MaxInt64)

// page is a fixture's console in Chromium. A script exception or a content security policy violation fails the test.
type page struct {
	*fixture
	tab context.Context
}

func requireBrowser(t *testing.T) {
	SkipUnlessSystemTests(t, "needs chromium")
}

func (f *fixture) openPage() page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"))
	browser, closeBrowser := chromedp.NewExecAllocator(f.ctx, options...)
	tab, closeTab := chromedp.NewContext(browser, chromedp.WithListener(f.reportPageError))
	f.Cleanup(func() {
		closeTab()
		closeBrowser()
	})
	p := page{f, tab}
	p.runActions(chromedp.EmulateViewport(1280, 760), chromedp.Navigate(f.url))
	return p
}

func (f *fixture) reportPageError(event any) {
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		f.Errorf("the page threw %v", event.ExceptionDetails)
	case *log.EventEntryAdded:
		if event.Entry.Source == "security" {
			f.Error(event.Entry.Text)
		}
	}
}

func (p page) runActions(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.tab, steps...); err != nil {
		p.Fatal(err)
	}
}

func (p page) click(selector string) { p.runActions(chromedp.Click(chromedp.CSS(selector))) }

func (p page) enterText(selector, text string) {
	p.runActions(chromedp.SendKeys(chromedp.CSS(selector), text+"\r"))
}

func (p page) getTexts(selector string) []string {
	return Must(chromedp.Run(p.tab, chromedp.Evaluate[[]string](
		fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.getClientRects().length).map(e => e.textContent)", selector))))
}

// waitForText waits until the visible elements that match selector contain text.
func (p page) waitForText(selector, text string) {
	p.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(strings.Join(p.getTexts(selector), "\n"), text); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("%s never showed %q, but %.200q; the page has %.2000q", selector, text, p.getTexts(selector), p.getTexts("main"))
		}
	}
}

// saveScreenshot writes a screenshot if RTID_TEST_SCREENSHOTS names a directory.
func (p page) saveScreenshot(name string) {
	if dir := os.Getenv("RTID_TEST_SCREENSHOTS"); dir != "" {
		OK(os.WriteFile(filepath.Join(dir, name+".png"), Must(chromedp.Run(p.tab, chromedp.CaptureScreenshot())), 0o644))
	}
}

func TestBrowserShowsBlockerAsText(t *testing.T) {
	requireBrowser(t)
	const name, content = "<script>", "<img src=x onerror=alert(1)>"
	f := newFixture(t)
	p := f.openPage()
	p.waitForText("#idle", "No federation")
	blocker, waiter := f.join(name, federate.WithModuleFiles("testdata/yard.xml")), f.join("waiter")
	Must(waiter.Subscribe(f.ctx, "Report", func(*federate.Interaction) {}))
	f.startStepping(waiter, forever, doNothing)
	p.waitForText("#state", "Stalled")
	p.waitForText("#why", name)
	p.waitForText("tr.blocker", name+"blocker")
	p.waitForText("tr:not(.blocker)", "waits for "+name)

	report := Must(blocker.Publish(f.ctx, "Report"))
	text := Must(report.Parameter("Text")).With(append([]byte{0, 0, 0, byte(len(content))}, content...))
	f.startStepping(blocker, forever, func() error { return blocker.Send(f.ctx, report, text) })
	p.enterText("#pace input", "1")
	for _, view := range []struct{ tab, selector, text string }{
		{"traffic", ".flows tr", name + "Reportwaiter"}, {"messages", "#inspector", content}, {"model", "dd", name},
	} {
		p.click("nav a[href='#" + view.tab + "']")
		p.waitForText(view.selector, view.text)
		if elementCount := Must(chromedp.Run(p.tab, chromedp.Evaluate[int]("document.querySelectorAll('main script, main img').length"))); elementCount > 0 {
			t.Errorf("%s: text became %d elements", view.tab, elementCount)
		}
		p.saveScreenshot(view.tab)
	}
	p.waitForText("dd", "<b>What</b> a unit says.")
	p.click(".members .link")
	p.waitForText("h2", "HLAASCIIstring")
}

func TestBrowserControls(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	first, second := f.join("first"), f.join("second")
	f.startStepping(first, forever, doNothing)
	p := f.openPage()
	p.waitForText("#pause", "Pause")
	p.click("#pause")
	p.waitForText("#state", "Paused")
	f.startStepping(second, forever, doNothing)
	for _, now := range []string{"10ms", "20ms"} {
		WaitFor(f, "both advance requests", func() bool {
			state := f.getFederation().Federates
			return state[0].Requested != nil && state[1].Requested != nil
		})
		p.click("#step")
		p.waitForText("#now", now)
		p.waitForText("#state", "Paused")
	}
	p.enterText("#run-to input", "1.5s")
	p.waitForText("#now", "1.5s")
	p.enterText("#run-to input", "?")
	p.waitForText("#fault", "1.5s?")
	p.enterText("#pace input", "2")
	p.waitForText(".figures", "paced to 2×")
	if state := f.getFederation(); !state.Paused || state.Time.Text != "1.5s" {
		t.Fatal(state)
	}
	p.click("#pause")
	p.waitForText("#state", "Running")
	p.click(".federates tbody tr")
	Must(chromedp.Run(p.tab, chromedp.Evaluate[bool]("(window.confirm = () => true)()")))
	p.click("#remove")
	WaitFor(f, "the removal", func() bool { state := f.getFederation().Federates; return len(state) == 1 && state[0].Name == "second" })
	f.console.Close()
	p.waitForText("#fault", "does not answer")
}

func TestBrowserSignsIn(t *testing.T) {
	requireBrowser(t)
	dir, token := newCredentials(t)
	f := newFixtureWithConsole(t, Must(console.ListenWithTLS(dir)))
	f.join("insider")
	p := f.openPage()
	p.enterText("#sign-in input", "a-guess")
	p.waitForText("#refused", "not the token")
	p.saveScreenshot("sign-in")
	p.enterText("#sign-in input", token)
	p.waitForText(".federates", "insider")
	p.runActions(chromedp.Reload())
	p.waitForText(".federates", "insider")
	if location := Must(chromedp.Run(p.tab, chromedp.Location())); strings.Contains(location, token) {
		t.Error("the token is in the page's address")
	}
}

func TestBrowserWith200Federates(t *testing.T) {
	requireBrowser(t)
	const count, blockerIndex = 200, 137
	f := newFixture(t)
	var all []*federate.Federate
	for i := range count {
		all = append(all, f.join("unit-"+strconv.Itoa(i), federate.WithModuleFiles("testdata/yard.xml")))
		if i%25 == 0 {
			Must(all[i].Subscribe(f.ctx, "Report", func(*federate.Interaction) {}))
		}
	}
	p := f.openPage()
	p.click("nav a[href='#traffic']")
	p.waitForText("#view", "Nothing has been delivered")
	for i, unit := range all {
		report, until := Must(unit.Publish(f.ctx, "Report")), forever
		if i == blockerIndex {
			until = 50 * step
		}
		f.startStepping(unit, until, func() error { return unit.Send(f.ctx, report) })
	}
	p.waitForText("#state", "Stalled")
	p.waitForText(".vertex.blocker", "unit-137")
	p.waitForText(".flows", "Report")
	p.saveScreenshot("traffic-200")
	p.click("nav a[href='#time']")
	p.waitForText(".federates tbody tr:first-child", "unit-137blocker")
	p.saveScreenshot("time-200")
	p.enterText("input[type=search]", "unit-19")
	p.waitForText(".heading", "11 of 200 federates")
}
