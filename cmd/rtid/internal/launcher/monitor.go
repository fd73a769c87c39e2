package launcher

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/realtime"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/wire"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

const (
	fastPollInterval = 5 * time.Millisecond
	slowPollInterval = 200 * time.Millisecond
	// reportTimeout is long enough for the RTI's own request to another node to time out.
	reportTimeout = 3 * time.Second
)

// pollUntil evaluates condition at each interval and whenever a supervised task finishes, until it returns true or an error.
func (r *run) pollUntil(ctx context.Context, interval time.Duration, condition func() (bool, error)) error {
	for {
		if ok, err := condition(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(interval):
		case <-r.taskFinished:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitReady starts the run once every federate has achieved the start point.
// timeManaged reports whether any federate is time-regulating or time-constrained.
func (r *run) awaitReady(ctx context.Context) (timeManaged bool, err error) {
	var status federate.Status
	for names, backoff := r.listFederateNames(), newNoticeBackoff(r.StallNoticeDelay); ; {
		if status, err = r.getStatus(ctx); err != nil {
			return false, err
		}
		absent := describeMissingFederates(names, status.Members)
		if len(absent) == 0 && !slices.ContainsFunc(status.Members, isNotReady) {
			break
		}
		if elapsed, due := backoff.pollDue(); due {
			r.console.printNotice("not started after %v: %s", elapsed, r.explainStartDelay(ctx, absent))
		}
		// Back off: the longer startup has taken, the less the polling delay matters.
		time.Sleep(min(fastPollInterval+time.Since(backoff.start)/50, slowPollInterval))
	}
	if err := r.observer.SetActivity(ctx, ""); err != nil {
		return false, r.wrapRTIError(err)
	}
	r.reportTransportFallbacks(status.Members)
	r.started.Store(true)
	return slices.ContainsFunc(status.Members, isTimeManaged), r.observer.Achieve(ctx, federate.StartPoint, true)
}

func isNotReady(m federate.MemberStatus) bool {
	return slices.Contains(m.UnachievedPoints, federate.StartPoint)
}

func describeMissingFederates(names []string, members []federate.MemberStatus) (reasons []string) {
	joined := map[string]bool{}
	for _, m := range members {
		joined[m.Name] = true
	}
	for _, name := range names {
		if !joined[name] {
			reasons = append(reasons, fmt.Sprintf("%q has not joined", name))
		}
	}
	return reasons
}

// explainStartDelay returns why the run has not started. The missing
// federates are also reported to the RTI, which does not have the file.
func (r *run) explainStartDelay(ctx context.Context, absent []string) string {
	_ = r.observer.SetActivity(ctx, joinReasons(absent)) // the next getStatus reports a lost connection
	if len(absent) > 0 {
		return joinReasons(absent)
	}
	return r.getWaitReason(ctx).Sentence
}

// getFederationReport returns nil if the federation's leader node does not respond.
func (r *run) getFederationReport(ctx context.Context) *adminpb.Federation {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	overview, _ := r.admin.GetOverview(ctx, &adminpb.OverviewRequest{Federation: r.file.Name})
	if len(overview.GetFederations()) == 0 {
		return nil
	}
	return overview.Federations[0]
}

func (r *run) getWaitReason(ctx context.Context) *adminpb.Why {
	return cmp.Or(r.getFederationReport(ctx).GetWhy(), &adminpb.Why{Sentence: "the federation's home does not answer"})
}

func (r *run) reportStall(ctx context.Context, timeManaged bool) {
	if why := r.getWaitReason(ctx); ctx.Err() == nil && why.Cause != adminpb.Cause_CAUSE_PACE && (timeManaged || why.Stalled) {
		r.console.printNotice("time has stood still: %s", why.Sentence)
	}
}

// trackOperatorPauses keeps clock from catching up on the time for which an operator paused the run.
func (r *run) trackOperatorPauses(ctx context.Context, clock *realtime.Clock) {
	clock.GetPausedTime = func() time.Duration {
		return time.Duration(r.getFederationReport(ctx).GetSteeredSeconds() * float64(time.Second))
	}
}

// reportTransportFallbacks prints a notice for each local federate that could not use shared memory.
// Clients without shared-memory support, such as scripts, report no reason and are skipped.
func (r *run) reportTransportFallbacks(members []federate.MemberStatus) {
	own := r.listLocalFederateNames()
	for _, m := range members {
		if r.Via == wire.TransportSHM && m.WhyNotRings != "" && slices.Contains(own, m.Name) {
			r.console.printNotice("%q is on %s, which is slower: %s", m.Name, m.Carrier, m.WhyNotRings)
		}
	}
}

// awaitEndTime returns when every message due by `until` has been delivered, or every federate has finished.
func (r *run) awaitEndTime(ctx context.Context, timeManaged bool) error {
	var previousSum federate.Time
	backoff := newNoticeBackoff(r.StallNoticeDelay)
	return r.pollUntil(ctx, slowPollInterval, func() (bool, error) {
		galt, status, err := r.getGALTAndStatus(ctx)
		if err != nil || r.activeCount.Load() == 0 && !r.hasRemoteFederates(status.Members) || timeManaged && hasReachedEndTime(status.Members, galt, r.getEndTime()) {
			return true, err
		}
		latest, sum := summarizeLogicalTimes(status.Members)
		r.console.showProgress(min(latest, r.getEndTime()).Duration(), status.Messages)
		if sum != previousSum {
			previousSum, backoff = sum, newNoticeBackoff(r.StallNoticeDelay)
		} else if _, due := backoff.pollDue(); due {
			r.reportStall(ctx, timeManaged)
		}
		return false, nil
	})
}

// getGALTAndStatus returns the least timestamp that can still be sent, and a status that is at least as recent.
func (r *run) getGALTAndStatus(ctx context.Context) (federate.Time, federate.Status, error) {
	stopTimer := r.startSlowResponseTimer()
	galt, err := r.observer.GALT(ctx)
	stopTimer()
	if err != nil {
		return 0, federate.Status{}, r.wrapRTIError(err)
	}
	status, err := r.getStatus(ctx)
	return galt, status, err
}

func isTimeManaged(m federate.MemberStatus) bool { return m.Regulating || m.Constrained }

// hasReachedEndTime reports whether every time-managed federate is at until, or has received all its messages and requested a later time.
func hasReachedEndTime(members []federate.MemberStatus, galt, until federate.Time) bool {
	return !slices.ContainsFunc(members, func(m federate.MemberStatus) bool {
		blockedOnlyByObserver := galt > until && m.Advancing && m.BacklogBytes == 0 && !m.Paused
		return isTimeManaged(m) && m.Time < until && !blockedOnlyByObserver
	})
}

// summarizeLogicalTimes returns the latest time that the run is known to have reached, and a sum that changes when any federate advances.
func summarizeLogicalTimes(members []federate.MemberStatus) (latest, sum federate.Time) {
	for _, m := range members {
		sum += m.Time
		if m.Constrained {
			latest = max(latest, m.Time)
		}
	}
	return latest, sum
}

func joinReasons(reasons []string) string {
	const maxReasons = 5
	if len(reasons) > maxReasons {
		reasons = append(reasons[:maxReasons:maxReasons], fmt.Sprintf("and %d more", len(reasons)-maxReasons))
	}
	return strings.Join(reasons, "; ")
}

// noticeBackoff spaces the notices about one wait with exponential backoff.
type noticeBackoff struct {
	start     time.Time
	nextDelay time.Duration
}

func newNoticeBackoff(initialDelay time.Duration) *noticeBackoff {
	return &noticeBackoff{time.Now(), initialDelay}
}

func (s *noticeBackoff) pollDue() (elapsed time.Duration, due bool) {
	elapsed = time.Since(s.start)
	if elapsed < s.nextDelay {
		return 0, false
	}
	s.nextDelay = 4 * elapsed
	return elapsed.Round(time.Second), true
}
