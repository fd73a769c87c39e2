package stall

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

func formatChain(waiters []string, c waitChain, seconds float64) string {
	text := formatWaiters(waiters) + formatWaitEdge(c[0])
	for _, f := range c[1 : len(c)-1] {
		text += ", which waits " + formatWaitEdge(f)
	}
	if c.isCircular() {
		return text + ": they have been deadlocked for " + formatDuration(seconds)
	}
	return text + ", which " + formatBlocker(c.last(), c.getCause(), "it", seconds)
}

func formatWaiters(names []string) string {
	if len(names) == 1 {
		return formatNames(names) + " waits "
	}
	return formatNames(names) + " wait "
}

func formatWaitEdge(f *federate) string {
	switch f.Cause {
	case adminpb.Cause_CAUSE_POINT:
		return fmt.Sprintf("at the point %q for %q", f.Point, f.WaitsFor)
	case adminpb.Cause_CAUSE_SLOW_RECEIVER:
		return fmt.Sprintf("to send to %q", f.WaitsFor)
	}
	return fmt.Sprintf("for %q", f.WaitsFor)
}

func formatIdleFederate(f *federate, cause adminpb.Cause, seconds float64) string {
	var point string
	if cause == adminpb.Cause_CAUSE_POINT {
		point = fmt.Sprintf("the point %q", f.UnachievedPoints[0])
	}
	return fmt.Sprintf("%q %s", f.Name, formatBlocker(f, cause, point, seconds))
}

// formatBlocker describes the action that the blocking federate f has not taken, its activity and its connection state.
func formatBlocker(f *federate, cause adminpb.Cause, point string, seconds float64) string {
	var text string
	switch {
	case cause == adminpb.Cause_CAUSE_POINT:
		text = "has not achieved " + point
	case cause == adminpb.Cause_CAUSE_SAVE && f.DelayedSave != nil:
		text = fmt.Sprintf("is at %s and has not asked to advance, as the save %q requires,", f.Time.GetText(), f.GetDelayedSave())
	case cause == adminpb.Cause_CAUSE_SAVE:
		text = "has not done its part of a save or restore"
	case cause == adminpb.Cause_CAUSE_SLOW_RECEIVER || f.Requested != nil:
		text = "has not taken " + humanize.IBytes(f.BacklogBytes) + " of messages"
	case f.Lookahead != nil:
		text = fmt.Sprintf("is at %s with lookahead %s and has not asked to advance", f.Time.GetText(), f.Lookahead.Text)
	default:
		text = fmt.Sprintf("is at %s and has not asked to advance", f.Time.GetText())
	}
	text += " for " + formatDuration(seconds)
	if f.Activity != "" {
		text += " (" + EscapeUnprintable(f.Activity) + ")"
	}
	if f.Connected {
		return text + "; its connection is alive"
	}
	return text + "; its connection is down"
}

func formatRTIWait(f *adminpb.Federation, cause adminpb.Cause) string {
	switch cause {
	case adminpb.Cause_CAUSE_PACE:
		return fmt.Sprintf("the federation is at %s, and keeps to %g times real time", f.Time.GetText(), f.Pace)
	case adminpb.Cause_CAUSE_PAUSE:
		return fmt.Sprintf("the federation is at %s, and pauses at %s", f.Time.GetText(), f.StopAt.GetText())
	case adminpb.Cause_CAUSE_SAVE:
		return "the federation waits for a save or restore"
	}
	return fmt.Sprintf("more than %d federates wait in a row, each for the next", maxChainEdges)
}

func formatMissingRegulator(f *federate) string {
	return fmt.Sprintf("%q waits for another federate to regulate, because the nonRegulatedGrant switch is off, which is the default in a 1516-2025 model; "+
		`to advance without a regulator, add <nonRegulatedGrant isEnabled="true"/> to the model's <switches>`, f.Name)
}

func formatNoWaiters(federates []*federate) string {
	if len(federates) == 0 {
		return "no federate has joined"
	}
	return "nobody waits for another federate"
}

func formatDuration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Second {
		return "under 1s"
	}
	return d.Truncate(time.Second).String()
}

func formatNames(names []string) string {
	const maxNames = 4
	var items []string
	for _, name := range names[:min(len(names), maxNames)] {
		items = append(items, strconv.Quote(name))
	}
	if len(names) > maxNames {
		items = append(items, fmt.Sprint(len(names)-maxNames, " more"))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return items[0]
}

// EscapeUnprintable escapes the characters that are unsafe for a terminal, such as control and bidirectional formatting characters.
func EscapeUnprintable(text string) string {
	var escaped strings.Builder
	for _, c := range text {
		if quoted := strconv.QuoteRune(c); strconv.IsPrint(c) {
			escaped.WriteRune(c)
		} else {
			escaped.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	return escaped.String()
}
