package rti

import (
	"slices"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/internal/execution"
)

// A slow recorder blocks sends and advances as a slow receiver does. The federation's lock
// stays free meanwhile, so other calls, status reports and control requests are answered.

const (
	// recorderBacklogBytes is the backlog at which a recorder blocks sends and advances.
	recorderBacklogBytes = 4 << 20
	// maxRecorderBacklogBytes bounds the deliveries that continue meanwhile, such as those of an earlier advance.
	maxRecorderBacklogBytes = 1 << 30
)

// throttledExecution replaces a federation's execution while a recorder
// is slow, so that calls need no back-pressure check at other times.
type throttledExecution struct{ *execution.Execution }

func (x throttledExecution) Call(f *execution.Federate, call []byte) error {
	if number, _ := wire.ParseOneof(call); wire.IsUnanswered(number) && !f.Departing {
		return f.BlockOnRecorder()
	}
	return x.Execution.Call(f, call)
}

// updateBackPressure follows a change of the backlog, and needs the federation's lock.
func (r *recorder) updateBackPressure() {
	fed, m := r.fed, &r.fed.monitor
	isSlow, wasSlow := r.backlog.Len() >= recorderBacklogBytes && !r.isClosed, !r.slowSince.IsZero()
	switch {
	case isSlow && !wasSlow:
		r.slowSince = time.Now()
		r.lastProgress = r.slowSince
		m.slowRecorders = append(m.slowRecorders, r)
		fed.execution = throttledExecution{fed.state}
	case wasSlow && !isSlow:
		r.slowSince = time.Time{}
		m.slowRecorders = slices.DeleteFunc(m.slowRecorders, func(other *recorder) bool { return other == r })
		if len(m.slowRecorders) == 0 {
			fed.execution, fed.retryPending = fed.state, true
		}
	}
}

// checkProgress fails a recorder that has blocked the federation for the grace period without taking a chunk.
func (r *recorder) checkProgress() {
	grace := r.fed.server.config.Grace
	if r.err == nil && !r.slowSince.IsZero() && time.Since(r.lastProgress) >= grace {
		r.failRecording("the recorder took nothing for %v, so the federation went on without it", grace)
	}
}

// reportSlowRecorder returns nil if no recorder is slow.
func (fed *federation) reportSlowRecorder(now time.Time) *adminpb.SlowRecorder {
	if len(fed.monitor.slowRecorders) == 0 {
		return nil
	}
	r := fed.monitor.slowRecorders[0]
	return &adminpb.SlowRecorder{Address: r.address, BacklogBytes: uint64(r.backlog.Len()), Seconds: now.Sub(r.slowSince).Seconds()}
}
