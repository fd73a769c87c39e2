package console_test

import (
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/rtid/rtid/federate"
	adminv1 "github.com/rtid/rtid/proto/rtid/admin/v1"
	. "github.com/rtid/rtid/test/testutil"
)

func evaluateScript[T any](p page, script string) T {
	return Must(chromedp.Run(p.tab, chromedp.Evaluate[T](script)))
}

func (p page) getURL() string { return Must(chromedp.Run(p.tab, chromedp.Location())) }

func (p page) getText(selector string) string { return strings.Join(p.getTexts(selector), "\n") }

func (p page) waitUntilAbsent(selector string) {
	p.Helper()
	WaitFor(p, selector+" to disappear", func() bool { return len(p.getTexts(selector)) == 0 })
}

func (p page) selectOption(selector, value string) {
	p.Helper()
	WaitFor(p, "the option "+value, func() bool {
		return evaluateScript[bool](p, fmt.Sprintf(`((select, value) => {
			if (![...select?.options ?? []].some(option => option.value === value)) return false;
			select.value = value;
			return select.dispatchEvent(new Event("change"));
		})(document.querySelector(%q), %q)`, selector, value))
	})
}

// isTextVisible reports whether the last character of the first match's text is painted in the viewport, neither clipped nor covered.
func (p page) isTextVisible(selector string) bool {
	return evaluateScript[bool](p, fmt.Sprintf(`(node => {
		while (node.lastChild) node = node.lastChild;
		const range = new Range();
		range.setStart(node, node.length - 1);
		range.setEnd(node, node.length);
		const box = range.getBoundingClientRect();
		return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === node.parentElement;
	})(document.querySelector(%q))`, selector))
}

func (f *fixture) joinFederation(federation, name string) *federate.Federate {
	joined := Must(federate.Join(f.ctx, federation, name, federate.WithRTI(f.rti), federate.WithoutRings()))
	f.Cleanup(joined.Close)
	return joined
}

func (f *fixture) isPaused(federation string) bool {
	return Must(f.admin.GetOverview(f.ctx, &adminv1.OverviewRequest{Federation: federation})).Federations[0].Paused
}

// sendUntilShown repeats a message from sender to receiver until the page lists it, since a watch starts asynchronously.
func (p page) sendUntilShown(sender, receiver *federate.Federate, className string) {
	p.Helper()
	class := Must(sender.Publish(p.ctx, className))
	WaitFor(p, "a message of class "+className, func() bool {
		OK(sender.Send(p.ctx, class))
		OK(receiver.Receive(p.ctx))
		return strings.Contains(p.getText(".messages"), className)
	})
}

// joinReporters joins a sender and a receiver of the class Report and its subclasses.
func (f *fixture) joinReporters(senderName, receiverName string) (sender, receiver *federate.Federate) {
	sender, receiver = f.join(senderName, federate.WithModuleFiles("testdata/yard.xml")), f.join(receiverName)
	OK(receiver.DisableConstrained(f.ctx)) // a constrained federate receives only while it advances
	Must(receiver.Subscribe(f.ctx, "Report", func(*federate.Interaction) {}))
	return sender, receiver
}
