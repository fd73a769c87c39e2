package console_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/stall"
	adminv1 "github.com/rtid/rtid/proto/rtid/admin/v1"
	. "github.com/rtid/rtid/test/testutil"
)

// startAtRealTime advances stepper at real time, which leaves CPU time for the browser.
func (f *fixture) startAtRealTime(stepper *federate.Federate) {
	Must(f.admin.Control(f.ctx, &adminv1.ControlRequest{Action: &adminv1.ControlRequest_Pace{Pace: 1}}))
	f.startStepping(stepper, forever, doNothing)
}

func TestBrowserShowsSlowPacerAsRunning(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	f.join("pacer")
	pacer := &adminv1.Pacer{Federate: "pacer", Pace: 0.00001, StepNanoseconds: int64(step)}
	Must(f.admin.Control(f.ctx, &adminv1.ControlRequest{Action: &adminv1.ControlRequest_DeclarePacer{DeclarePacer: pacer}}))
	f.startStepping(f.join("waiter"), forever, doNothing)
	p := f.openPage()
	p.waitForText(".federates", "waits for pacer")
	p.enterText("#pace input", "4")
	p.waitForText("#pace-limit", "pace of 4× cannot exceed")
	p.waitForText(".figures", "paced to 0.00001×")
	p.waitForText("#state", "Running")
	p.saveScreenshot("slow-pace")
}

func TestBrowserShowsMicrosecondStep(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	first := f.join("first")
	Must(first.Advance(f.ctx, federate.Time(100*time.Second)))
	p := f.openPage()
	p.click("#pause")
	p.waitForText("#state", "Paused")
	f.steppers.Go(func() { _, _ = first.Advance(f.ctx, first.Now()+federate.Time(time.Microsecond)) }) // the page shows the result
	WaitFor(f, "the request", func() bool { return f.getFederation().Federates[0].Requested != nil })
	p.click("#step")
	p.waitForText("#now", "100.000001s")
	p.waitForText(".federates", "100.000001s")
	p.saveScreenshot("microsecond-step")
}

func TestBrowserClearsErrors(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	f.join("first")
	p := f.openPage()
	p.click("#step")
	p.waitForText("#fault", "there is no step to take")
	if f.isPaused("yard") {
		t.Error("the rejected step paused the federation")
	}
	p.waitUntilAbsent("#fault p")

	watchCtx, stopWatchers := context.WithCancel(f.ctx)
	defer stopWatchers()
	for err := error(nil); err == nil; {
		_, err = Must(f.admin.Watch(watchCtx, &adminv1.WatchRequest{})).Recv()
	}
	p.click("nav a[href='#traffic']")
	p.waitForText("#fault", "limit of 16 watchers")
	stopWatchers()
	p.waitUntilAbsent("#fault p")
}

func TestBrowserFiltersByParentClass(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	sender, receiver := f.joinReporters("sender", "receiver")
	p := f.openPage()
	p.click("nav a[href='#messages']")
	p.selectOption("#class", "HLAinteractionRoot.Report")
	p.sendUntilShown(sender, receiver, "Report.Alarm")
}

func TestBrowserShowsSuffixOfLongNames(t *testing.T) {
	requireBrowser(t)
	const prefix = "northern-test-range-ground-surveillance-radar-"
	f := newFixture(t)
	sender, receiver := f.joinReporters(prefix+"17", prefix+"18")
	f.startStepping(f.join(prefix+"19"), forever, doNothing)
	p := f.openPage()
	checkEnds := func(screenshotName string, selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			p.waitForText(selector, prefix)
			if !p.isTextVisible(selector) {
				t.Errorf("the end of the name in %q is not visible", selector)
			}
		}
		p.saveScreenshot(screenshotName)
	}
	p.click(".federates tbody tr")
	checkEnds("long-names-time", ".federates td", ".federates tr:last-child td:nth-child(2)", ".chain .chip", ".details h2")
	if !p.isTextVisible("#remove + button") {
		t.Error("the name pushes the Close button out of the details")
	}
	p.click("nav a[href='#messages']")
	p.sendUntilShown(sender, receiver, "Report")
	checkEnds("long-names-messages", ".messages td:nth-child(2)", ".messages td:nth-child(3)")
	p.selectOption("#sender", prefix+"17")
	if label := evaluateScript[string](p, "document.querySelector('#sender').selectedOptions[0].text"); label != "northern…llance-radar-17" {
		t.Errorf("the selected sender is shown as %q", label)
	}
	p.click("nav a[href='#traffic']")
	class := Must(sender.Publish(f.ctx, "Report"))
	WaitFor(f, "a flow", func() bool {
		OK(sender.Send(f.ctx, class))
		return len(p.getTexts(".flows")) > 0
	})
	p.waitForText(".vertex text", "radar-18")
	checkEnds("long-names-traffic", ".flows td", ".flows td:nth-child(3)")
	p.click("nav a[href='#model']")
	checkEnds("long-names-model", "dd .chip")
}

func TestBrowserShowsDetailsOfScrolledRow(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	for i := range 60 {
		f.join(fmt.Sprint("unit-", i))
	}
	p := f.openPage()
	for _, width := range []int64{1280, 700} {
		p.runActions(chromedp.EmulateViewport(width, 760))
		p.click(".federates tbody tr:nth-child(50) td")
		p.waitForText(".details h2", "unit-49")
		if !p.isTextVisible(".details h2") || !p.isTextVisible("#remove") {
			t.Errorf("the details are outside a viewport of width %d", width)
		}
		p.saveScreenshot(fmt.Sprint("low-row-", width))
		p.click("#remove + button")
		p.waitUntilAbsent(".details")
	}
}

func TestBrowserWarnsThatRemoveEndsRun(t *testing.T) {
	requireBrowser(t)
	f := newFixture(t)
	f.join("first")
	p := f.openPage()
	p.click(".federates tbody tr")
	getPrompt := func() string {
		evaluateScript[bool](p, "(window.confirm = text => { window.lastPrompt = text; return false })()")
		p.click("#remove")
		return evaluateScript[string](p, "window.lastPrompt")
	}
	if prompt := getPrompt(); !strings.HasPrefix(prompt, "Remove first?") || strings.Contains(prompt, "rtid run") {
		t.Errorf("the prompt without a launcher is %q", prompt)
	}
	f.join("launcher", federate.WithType(stall.LauncherType))
	p.waitForText(".federates", "launcher")
	if prompt := getPrompt(); !strings.Contains(prompt, "ends the whole run") {
		t.Errorf("the prompt with a launcher is %q", prompt)
	}
}
