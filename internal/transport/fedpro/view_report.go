package fedpro

import (
	"encoding/binary"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// The serverCodec passes a client's view to the core in report_view calls among the client's own, so that reports also pass through a relay.

const (
	firstJoin wire.Number = 15
	// maxUnreportedCallbacks makes the core release the earlier state of a client that makes no calls.
	maxUnreportedCallbacks = 1024
)

type viewReport struct {
	scope         pb.View_Scope
	callbackCount uint64
}

func isJoin(call wire.Number) bool { return call >= firstJoin && call <= lastJoin }

// appendCall appends a call to batch, after the view in which the client made it.
func (r *serverCodec) appendCall(batch []byte, call Frame) []byte {
	batch = appendField(r.updateView(batch), 1, call.Payload)
	r.pendingCalls.push(call.Number)
	if number, _ := wire.ParseOneof(call.Payload); isJoin(number) && !r.usesExtensions {
		// The core must count from the new federate's first callback.
		return r.reportView(batch, viewReport{pb.View_SCOPE_ALL, r.view.begunCount})
	}
	return batch
}

// updateView appends a report to batch if the view has changed. A client that makes rtid's own calls keeps its view itself.
func (r *serverCodec) updateView(batch []byte) []byte {
	switch {
	case r.reported.scope == pb.View_SCOPE_UNSPECIFIED:
	case r.usesExtensions:
		r.view = viewTracker{}
		return r.reportView(batch, viewReport{})
	case r.reported.callbackCount != r.view.begunCount:
		return r.reportView(batch, viewReport{pb.View_SCOPE_ALL, r.view.begunCount})
	}
	return batch
}

func (r *serverCodec) reportView(batch []byte, report viewReport) []byte {
	r.reported = report
	r.pendingCalls.push(None)
	view := &pb.View{Scope: report.scope, CallbackCount: report.callbackCount, FollowsProducerSwitch: r.dialect.isEvolved}
	batch, _ = wire.AppendCall(batch, &pb.Call{Call: &pb.Call_ReportView{ReportView: view}}) // cannot fail without a string field
	return batch
}

// isViewReportNext reports whether the next reply is to a view report, which the client did not make.
func (r *serverCodec) isViewReportNext() bool {
	return r.pendingCalls.Len() > 0 && binary.LittleEndian.Uint32(r.pendingCalls.Pending()) == None
}
