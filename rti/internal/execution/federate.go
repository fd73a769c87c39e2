package execution

import (
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/timesync"
)

// Federate is a joined federate of an execution.
type Federate struct {
	Name, Type string
	Handle     uint32
	Resigned   bool
	// Host is the federate's host, if known. ForcedResignReason is set if another federate resigned this one through the MOM.
	Host, ForcedResignReason string
	// BlockedBy is the slow receiver that blocked the federate's latest call, or nil.
	BlockedBy *Federate
	blockedOn buffer
	// Departing is set by the server while it runs the last calls of a disconnected federate.
	// Those may exceed the receivers' usual limits, so that the federate is resigned without delay.
	Departing bool

	// Acknowledged enables replies to the federate's sends and advances. The server may set it at the join.
	Acknowledged   bool
	lateReplyCount int
	sentInOrder    bool // the order type of the federate's latest timestamped send

	view view

	// Datagrams is nil unless the server sets it.
	Datagrams *DatagramState

	transport, ringFallbackReason string

	checkpoints checkpoints
	// rejectedSendCount counts the sends that failed after the client had accepted them.
	rejectedSendCount uint64

	outbox             wire.Queue
	hasNewOutput       bool
	interactionClasses []interactionDeclaration // by handle
	echo               bool

	objectClasses   []*objectDeclaration // by handle, nil until used
	registeredCount uint64               // objects that the federate has registered
	switches        fom.Switches

	watchesLosses bool
	saveParticipant
	modules []fom.Source // supplied at the join
	totals  messageTotals
	mom     *momFederate // nil while the MOM is inactive

	time               *timesync.Member[*Federate, *delivery]
	enablingRegulation bool // the pending advance is the one that enables regulation
	asynchronous       bool
	receiveOrderQueue  timesync.Queue[*delivery] // receive-order messages that wait, by sequence
	queuedBytes        int
	droppedCount       uint64

	activity string

	rank           timesync.Rank
	timedSendCount uint64
	retractable    retractableMessages
	speculative    bool
	// excludedFromDigest is set for a speculative federate, because its deliveries and their order depend on timing.
	excludedFromDigest bool
}

// Output returns the events that f has not taken yet. They are valid until the execution next changes.
func (f *Federate) Output() []byte { return f.outbox.Pending() }

// RejectedSends is the number of f's sends that failed without the sending call waiting for the result.
func (f *Federate) RejectedSends() uint64 { return f.rejectedSendCount }

// SetTransport records f's transport for status reports.
func (*Execution) SetTransport(f *Federate, transport, ringFallbackReason string) {
	f.transport, f.ringFallbackReason = transport, ringFallbackReason
}

func (x *Execution) sendCallback(f *Federate, sendCallback *pb.Callback) {
	x.setOutput(f, wire.AppendCallback(f.outbox.Bytes, sendCallback))
}
