// Package stall diagnoses, in one sentence, what a federation waits for. It does no I/O.
package stall

import (
	"cmp"
	"slices"

	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

// LauncherType is the type of the federate with which `rtid run` monitors a run. That federate blocks
// only the start and times past the end, and achieves other synchronization points automatically.
const LauncherType = "launcher"

// stallSeconds is how long a blocker must make no progress before the wait counts as a stall.
const stallSeconds = 1

type federate = adminpb.Federate

// waitChain is a path in the wait-for graph. It ends at a federate that waits for no other, or that is already on the path.
type waitChain []*federate

func (c waitChain) last() *federate { return c[len(c)-1] }

func (c waitChain) isCircular() bool { return slices.Index(c, c.last()) < len(c)-1 }

// getCause returns the cause of the last edge, or of the only federate's own wait.
func (c waitChain) getCause() adminpb.Cause {
	switch {
	case c.isCircular():
		return adminpb.Cause_CAUSE_DEADLOCK
	case c.last().Cause != adminpb.Cause_CAUSE_UNSPECIFIED || len(c) == 1:
		return c.last().Cause
	}
	return c[len(c)-2].Cause
}

// endsAtBlocker is false for a chain that ends at the RTI's own pause, pacing or storage.
func (c waitChain) endsAtBlocker() bool {
	return c.last().Cause == adminpb.Cause_CAUSE_UNSPECIFIED || c.isCircular()
}

// Explain sets f.Why. idleSeconds is the time since the last activity in f.
func Explain(f *adminpb.Federation, idleSeconds float64) {
	chains := buildChains(f.Federates)
	diagnosis := &adminpb.Why{Seconds: idleSeconds}
	switch {
	case f.Paused:
		diagnosis.Cause, diagnosis.Sentence = adminpb.Cause_CAUSE_PAUSE, "the federation is paused at "+f.Time.GetText()+", until `rtid resume`"
	case f.SlowRecorder != nil && slices.ContainsFunc(f.Federates, isWaitingForRecorder):
		reportSlowRecorder(diagnosis, f)
	case len(chains) == 0:
		reportIdleFederate(diagnosis, f.Federates)
	default:
		if primary := slices.MaxFunc(chains, compareChains); primary.endsAtBlocker() {
			reportChain(diagnosis, primary, chains)
		} else if end := primary.last(); end.Cause == adminpb.Cause_CAUSE_TIME && end.WaitsFor == "" {
			diagnosis.Cause, diagnosis.Sentence, diagnosis.Stalled = end.Cause, formatMissingRegulator(end), diagnosis.Seconds >= stallSeconds
		} else {
			diagnosis.Cause, diagnosis.Sentence = primary.getCause(), formatRTIWait(f, primary.getCause())
		}
	}
	f.Why = diagnosis
}

func buildChains(federates []*federate) (chains []waitChain) {
	federatesByName := map[string]*federate{}
	for _, f := range federates {
		federatesByName[f.Name] = f
	}
	for _, f := range federates {
		clearLauncherWait(f, federatesByName[f.WaitsFor])
	}
	for _, f := range federates {
		if f.Cause != adminpb.Cause_CAUSE_UNSPECIFIED {
			chains = append(chains, buildChain(f, federatesByName))
		}
	}
	return chains
}

func clearLauncherWait(f, awaited *federate) {
	if f.Type == LauncherType || awaited.GetType() == LauncherType && f.Cause == adminpb.Cause_CAUSE_TIME {
		f.WaitsFor, f.Cause, f.Point = "", adminpb.Cause_CAUSE_UNSPECIFIED, ""
	}
}

// maxChainEdges bounds the work for each federate, and the length of a sentence.
const maxChainEdges = 16

func buildChain(f *federate, federatesByName map[string]*federate) waitChain {
	c := waitChain{f}
	for c.last().WaitsFor != "" && !c.isCircular() && len(c) <= maxChainEdges {
		c = append(c, federatesByName[c.last().WaitsFor])
	}
	return c
}

// compareChains prefers a chain that ends at a blocker, then one that blocks time or a sender, then a longer one.
func compareChains(a, b waitChain) int {
	rank := func(c waitChain) (rank int) {
		if c.endsAtBlocker() {
			rank += 2
		}
		if c[0].Cause != adminpb.Cause_CAUSE_POINT {
			rank++
		}
		return rank
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a.last().StillSeconds, b.last().StillSeconds))
}

func reportChain(diagnosis *adminpb.Why, primary waitChain, all []waitChain) {
	var waiters []string
	for _, c := range all {
		if len(c) > 1 && c[1] == primary[1] && c[0].Cause == primary[0].Cause && (!primary.isCircular() || c[0] == primary[0]) {
			waiters = append(waiters, c[0].Name)
		}
		if c.endsAtBlocker() {
			diagnosis.Blockers = append(diagnosis.Blockers, c.last().Name)
		}
	}
	diagnosis.Blockers = slices.Compact(slices.Sorted(slices.Values(diagnosis.Blockers)))
	for _, f := range primary {
		diagnosis.Chain = append(diagnosis.Chain, f.Name)
	}
	diagnosis.Cause = primary.getCause()
	if diagnosis.Cause == adminpb.Cause_CAUSE_TIME {
		diagnosis.Seconds = primary.last().StillSeconds
	}
	diagnosis.Stalled = diagnosis.Seconds >= stallSeconds
	diagnosis.Sentence = formatChain(waiters, primary, diagnosis.Seconds)
}

// reportIdleFederate reports, when no federate waits, the one that is most likely expected to act next.
func reportIdleFederate(diagnosis *adminpb.Why, federates []*federate) {
	idleFederates := slices.DeleteFunc(slices.Clone(federates), func(f *federate) bool {
		return f.Type == LauncherType || f.Requested != nil || getPendingAction(f) == adminpb.Cause_CAUSE_UNSPECIFIED
	})
	if len(idleFederates) == 0 {
		diagnosis.Sentence = formatNoWaiters(federates)
		return
	}
	f := slices.MinFunc(idleFederates, func(a, b *federate) int {
		return cmp.Or(cmp.Compare(b.Activity, a.Activity), cmp.Compare(getPendingAction(b), getPendingAction(a)), cmp.Compare(a.Time.GetSeconds(), b.Time.GetSeconds()))
	})
	diagnosis.Cause = getPendingAction(f)
	if diagnosis.Cause == adminpb.Cause_CAUSE_TIME {
		diagnosis.Seconds = f.StillSeconds
	}
	diagnosis.Blockers, diagnosis.Chain, diagnosis.Stalled = []string{f.Name}, []string{f.Name}, (f.Activity != "" || f.DelayedSave != nil) && diagnosis.Seconds >= stallSeconds
	diagnosis.Sentence = formatIdleFederate(f, diagnosis.Cause, diagnosis.Seconds)
}

// getPendingAction returns the kind of action that the federation may expect of f next.
func getPendingAction(f *federate) adminpb.Cause {
	switch {
	case f.DelayedSave != nil:
		return adminpb.Cause_CAUSE_SAVE
	case f.BacklogBytes > 0:
		return adminpb.Cause_CAUSE_SLOW_RECEIVER
	case len(f.UnachievedPoints) > 0:
		return adminpb.Cause_CAUSE_POINT
	case f.Regulating || f.Constrained:
		return adminpb.Cause_CAUSE_TIME
	}
	return adminpb.Cause_CAUSE_UNSPECIFIED
}
