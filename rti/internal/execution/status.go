package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

func (x *Execution) buildStatus() *pb.Status {
	status := &pb.Status{Messages: x.deliveredCount}
	if x.digest != nil {
		status.Digest = x.digest.String()
	}
	for _, f := range x.federates {
		status.Members = append(status.Members, x.buildFederateStatus(f))
	}
	return status
}

func (x *Execution) buildFederateStatus(f *Federate) *pb.MemberStatus {
	status := &pb.MemberStatus{
		Name: f.Name, Time: wire.EncodeTime(f.time.Now), Lookahead: wire.EncodeTime(f.time.ActualLookahead()),
		Regulating: f.time.Regulating, Constrained: f.time.Constrained, Advancing: f.time.Advancing,
		Carrier: f.transport, WhyNotRings: f.ringFallbackReason, Speculative: f.speculative,
		BacklogBytes: uint64(f.outbox.Len()), HeldBytes: uint64(f.queuedBytes), Dropped: f.getDroppedCount(), Paused: x.timeLimit.isStopped(f),
	}
	if f.BlockedBy != nil {
		status.BlockedBy = f.BlockedBy.Name
	}
	status.UnachievedPoints = x.listUnachievedPoints(f)
	return status
}

func (x *Execution) listUnachievedPoints(f *Federate) (labels []string) {
	for _, p := range x.syncPoints {
		if p.awaited[f] {
			labels = append(labels, p.label)
		}
	}
	return labels
}
