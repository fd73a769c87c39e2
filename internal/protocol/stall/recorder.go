package stall

import (
	"fmt"

	"github.com/dustin/go-humanize"

	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

func isWaitingForRecorder(f *federate) bool { return f.Cause == adminpb.Cause_CAUSE_SLOW_RECORDER }

// reportSlowRecorder leaves Blockers and Chain empty, because they list only federates.
func reportSlowRecorder(diagnosis *adminpb.Why, f *adminpb.Federation) {
	var waiters []string
	for _, candidate := range f.Federates {
		if isWaitingForRecorder(candidate) {
			waiters = append(waiters, candidate.Name)
		}
	}
	recorder := f.SlowRecorder
	diagnosis.Cause, diagnosis.Seconds, diagnosis.Stalled = adminpb.Cause_CAUSE_SLOW_RECORDER, recorder.Seconds, recorder.Seconds >= stallSeconds
	diagnosis.Sentence = fmt.Sprintf("%sfor the recorder connected from %s, which has not taken %s of the recording for %s",
		formatWaiters(waiters), recorder.Address, humanize.IBytes(recorder.BacklogBytes), formatDuration(recorder.Seconds))
}
