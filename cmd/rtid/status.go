package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rtid/rtid/internal/protocol/stall"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

// describeAbsence does not claim that subject is absent from the cluster while a node that may be its leader is unresponsive.
func describeAbsence(subject string, overview *adminpb.Overview) string {
	if len(describeUnresponsiveNodes(overview)) > 0 {
		return "the nodes that answer have no " + subject
	}
	return "there is no " + subject
}

func formatWaitReasons(overview *adminpb.Overview) string {
	var lines []string
	for _, f := range overview.Federations {
		lines = append(lines, stall.EscapeUnprintable(f.Name+": "+f.Why.GetSentence()))
	}
	if len(lines) == 0 {
		lines = []string{describeAbsence("federation", overview)}
	}
	return strings.Join(append(lines, describeUnresponsiveNodes(overview)...), "\n")
}

func describeUnresponsiveNodes(overview *adminpb.Overview) (lines []string) {
	for _, n := range overview.Nodes {
		if n.Fault != "" {
			lines = append(lines, fmt.Sprintf("the node %q does not answer: %s", n.Name, stall.EscapeUnprintable(n.Fault)))
		}
	}
	return lines
}

func formatStatus(overview *adminpb.Overview) string {
	sections := []string{formatTable("NODE ADDRESS VERSION UP STATE", overview.Nodes, formatNodeRow)}
	for _, f := range overview.Federations {
		sections = append(sections, formatFederation(f))
	}
	if len(overview.Federations) == 0 {
		sections = append(sections, describeAbsence("federation", overview))
	}
	return strings.Join(sections, "\n\n")
}

func formatNodeRow(n *adminpb.Node) []string {
	up, state := (time.Duration(n.UptimeSeconds) * time.Second).String(), "serving"
	if n.Fault != "" {
		up, state = "", n.Fault
	} else if n.Draining {
		state = "draining"
	}
	return []string{n.Name, n.Address, n.Version, up, state}
}

func formatFederation(f *adminpb.Federation) string {
	text := stall.EscapeUnprintable(formatHeadline(f)) + stall.EscapeUnprintable(fmt.Sprintf("; on %s; %s, speed %s, %d messages (%.0f/s), %d objects",
		f.Node, strings.ToLower(strings.TrimPrefix(f.State.String(), "STATE_")), formatSpeed(f.Speed), f.Messages, f.MessagesPerSecond, f.Objects))
	if len(f.Federates) > 0 {
		text += "\n" + formatTable("FEDERATE NODE VIA TIME LOOKAHEAD ASKS WAITS-FOR HELD UNTAKEN SENT/S GOT/S DROPS", f.Federates, formatFederateRow)
	}
	if f.Why.GetStalled() {
		text += "\nstalled: " + stall.EscapeUnprintable(f.Why.Sentence)
	}
	return text
}

// formatSpeed keeps significant digits, so that a slow pace does not print as 0.
func formatSpeed(speed float64) string {
	if speed < 1 {
		return fmt.Sprintf("%.2g", speed)
	}
	return humanize.FtoaWithDigits(speed, 2)
}

func formatHeadline(f *adminpb.Federation) string {
	text := f.Name + ": at " + f.Time.GetText()
	if f.Paused {
		text = f.Name + ": paused at " + f.Time.GetText()
	} else if f.StopAt != nil {
		text += ", pausing at " + f.StopAt.Text
	}
	if f.Pace > 0 {
		text += fmt.Sprintf(", paced at %g times real time", f.Pace)
	}
	if f.RequestedPace > f.Pace {
		text += fmt.Sprintf(" (the run's own pace, which the requested %g cannot exceed)", f.RequestedPace)
	}
	return text + fmt.Sprintf(", federates: %d", len(f.Federates))
}

var waitCauseLabels = map[adminpb.Cause]string{
	adminpb.Cause_CAUSE_PAUSE: "(pause)", adminpb.Cause_CAUSE_PACE: "(pace)", adminpb.Cause_CAUSE_SAVE: "(save)",
	adminpb.Cause_CAUSE_SLOW_RECORDER: "(recorder)",
}

func formatFederateRow(f *adminpb.Federate) []string {
	via := f.Carrier
	if !f.Connected {
		via += " (down)"
	}
	return []string{
		f.Name, f.Node, via, f.Time.GetText(), f.Lookahead.GetText(), f.Requested.GetText(), cmp.Or(f.WaitsFor, waitCauseLabels[f.Cause]),
		fmt.Sprint(f.HeldMessages), humanize.IBytes(f.BacklogBytes), fmt.Sprintf("%.0f", f.SentPerSecond), fmt.Sprintf("%.0f", f.ReceivedPerSecond), fmt.Sprint(f.Dropped),
	}
}

// formatTable escapes unprintable characters in every cell, so that none can control the terminal.
func formatTable[T any](headings string, items []T, formatRow func(T) []string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, strings.ReplaceAll(headings, " ", "\t"))
	for _, item := range items {
		cells := formatRow(item)
		for i, cell := range cells {
			cells[i] = stall.EscapeUnprintable(cmp.Or(cell, "-"))
		}
		fmt.Fprint(columns, "\n", strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // a strings.Builder never fails
	return text.String()
}
