package rti

import (
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// newAlarmFunc returns the execution's Alarm. Its timer ends with the last federate that has periodic updates.
func (fed *federation) newAlarmFunc() func(after time.Duration) {
	var timer *time.Timer // the federation's lock guards it
	return func(after time.Duration) {
		if timer != nil {
			timer.Stop()
		}
		timer = time.AfterFunc(after, func() { fed.updateAndFlush(fed.state.Tick) })
	}
}

// handleForcedResignation handles a resignation that the federate did not request. A direct stream stays open outside
// the federation. A session on rings or on a relay channel is ended, because its calls would never be answered.
func (m *joinedFederate) handleForcedResignation() {
	m.federation.log.Info("federate resigned", "federate", m.federate.Name, "cause", m.federate.ForcedResignReason)
	if m.isOnRings() || m.session.channel != nil {
		m.endSession(status.Error(codes.Aborted, m.federate.ForcedResignReason))
	}
	m.federate.ForcedResignReason = ""
	m.federation.retryPending = true
}
