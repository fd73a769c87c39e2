package federate

import (
	"context"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Retraction identifies a timestamped message. Retraction values are comparable.
type Retraction struct{ handle wire.Retraction }

// Retract retracts a message whose timestamp is later than [Federate.Earliest].
// Undelivered copies are discarded, and federates that have received the message get a retraction request.
func (f *Federate) Retract(ctx context.Context, r Retraction) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_Retract{Retract: &pb.OfHandle{Handle: r.handle.Handle()}}}, nil, func() { f.objects.undoRemoval(r.handle) })
}

func (f *Federate) handleRetractionCallback(callback *pb.Callback) {
	if request := callback.GetRequestRetraction(); request != nil {
		r := Retraction{wire.ParseRetraction(request.Handle.GetData())}
		f.objects.undoRemoval(r.handle)
		if handler := f.onRetract; handler != nil {
			f.runHandler(func() { handler(r) })
		}
	}
}

// OnRetraction sets the handler for the retraction of messages that this federate has already received.
func (f *Federate) OnRetraction(handler func(Retraction)) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.onRetract = handler
}

// SetSpeculative sets whether the RTI retracts all of this federate's retractable messages if the federate resigns or is lost.
// Once the flag has been set, the delivery digest and count exclude the messages that this federate receives.
func (f *Federate) SetSpeculative(ctx context.Context, speculative bool) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_SetSpeculative{SetSpeculative: &pb.OfFlag{Flag: speculative}}}, nil, nil)
}
