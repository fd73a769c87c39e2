package federate

import (
	"context"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// TransferHandler handles an ownership callback for attributes of o. The tag is that of the call that caused the callback.
type TransferHandler func(o *Object, attributes []Attribute, tag []byte)

// Transfers holds the handlers for ownership callbacks. Every field is optional.
type Transfers struct {
	// OnOffered receives published attributes that their owner offers or has divested. The handler may call Acquire.
	OnOffered TransferHandler
	// OnAcquired, OnUnavailable and OnCancelled report the three possible results of an acquisition.
	OnAcquired, OnUnavailable, OnCancelled TransferHandler
	// OnReleaseRequest reports that another federate requests attributes. The handler should call DivestIfWanted or DenyRelease.
	OnReleaseRequest TransferHandler
	// OnOfferTaken reports that another federate requests offered attributes. The handler should call ConfirmOffer or CancelOffer.
	OnOfferTaken TransferHandler
}

// OnTransfers replaces the handlers for ownership callbacks.
func (f *Federate) OnTransfers(handlers Transfers) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.objects.transfers = handlers
}

// Acquire requests ownership of published attributes of o. The RTI sends a release request to their owners.
// In all ownership calls, tag may be nil, and an empty attribute list means all attributes of the object's class.
func (f *Federate) Acquire(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_Acquire{Acquire: o.toTaggedSet(attributes, tag)}}, nil, nil)
}

// AcquireIfAvailable requests ownership of attributes only if they are unowned or offered.
func (f *Federate) AcquireIfAvailable(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_AcquireIfAvailable{AcquireIfAvailable: o.toTaggedSet(attributes, tag)}}, nil, nil)
}

// CancelAcquisition cancels Acquire. The error is AttributeAlreadyOwned if the acquisition has already completed.
func (f *Federate) CancelAcquisition(ctx context.Context, o *Object, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_CancelAcquisition{CancelAcquisition: o.toAttributeSet(attributes)}}, nil, nil)
}

// Divest releases ownership of attributes immediately, whether or not another federate has requested them.
func (f *Federate) Divest(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DivestUnconditionally{DivestUnconditionally: o.toTaggedSet(attributes, tag)}}, nil, nil)
}

// DivestIfWanted releases the attributes that another federate has requested, and returns those attributes.
func (f *Federate) DivestIfWanted(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) ([]Attribute, error) {
	var divested pb.OfHandles
	if err := f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DivestIfWanted{DivestIfWanted: o.toTaggedSet(attributes, tag)}}, &divested, nil); err != nil {
		return nil, err
	}
	return decodeAttributes(divested.Handles), nil
}

// DenyRelease keeps ownership of attributes, and notifies every requesting federate that they are unavailable.
func (f *Federate) DenyRelease(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DenyRelease{DenyRelease: o.toTaggedSet(attributes, tag)}}, nil, nil)
}

// Offer starts a negotiated divestiture: the federate owns the attributes until it calls ConfirmOffer.
func (f *Federate) Offer(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_DivestByNegotiation{DivestByNegotiation: o.toTaggedSet(attributes, tag)}}, nil, nil)
}

// ConfirmOffer transfers offered attributes. If any attribute is no longer requested, the error is
// NoAcquisitionPending, all attributes stay offered, and OnOfferTaken runs again for those that are still
// requested.
func (f *Federate) ConfirmOffer(ctx context.Context, o *Object, tag []byte, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ConfirmDivestiture{ConfirmDivestiture: o.toTaggedSet(attributes, tag)}}, nil, nil)
}

// CancelOffer undoes Offer.
func (f *Federate) CancelOffer(ctx context.Context, o *Object, attributes ...Attribute) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_CancelDivestiture{CancelDivestiture: o.toAttributeSet(attributes)}}, nil, nil)
}

// Owns queries whether the federate owns attribute a of o. In a handler that precedes OnAcquired, the result is still false.
func (f *Federate) Owns(ctx context.Context, o *Object, a Attribute) (bool, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	var owns pb.OfFlag
	call := &pb.Call{Call: &pb.Call_IsOwned{IsOwned: toHandlePair(o.handle, a)}}
	if err := f.conn.call(ctx, call, &owns, nil); err != nil {
		return false, err
	}
	return owns.Flag && (!f.conn.isInHandler || !f.isAcquisitionPending(o, a)), nil
}

// Owner queries the owner of attribute a of o, if any. Handle 0 is the RTI itself. The call runs handlers while it waits.
func (f *Federate) Owner(ctx context.Context, o *Object, a Attribute) (owner Handle, owned bool, err error) {
	result, err := f.callAndAwaitResult(ctx, &pb.Call{Call: &pb.Call_QueryOwnership{QueryOwnership: o.toAttributeSet([]Attribute{a})}})
	return Handle(decodeHandle(result.GetOwnedBy().GetOther())), err == nil && result.GetNotOwned() == nil, err
}

func (o *Object) toAttributeSet(attributes []Attribute) *pb.HandleAndSet {
	return &pb.HandleAndSet{Handle: wire.EncodeHandle(o.handle), Set: o.class.toHandleSet(attributes)}
}

func (f *Federate) handleOwnershipCallback(callback *pb.Callback) {
	switch handlers := &f.objects.transfers; c := callback.Callback.(type) {
	case *pb.Callback_RequestAssumption:
		f.runTransferHandler(handlers.OnOffered, c.RequestAssumption)
	case *pb.Callback_Acquired:
		f.runTransferHandler(handlers.OnAcquired, c.Acquired)
	case *pb.Callback_Unavailable:
		f.runTransferHandler(handlers.OnUnavailable, c.Unavailable)
	case *pb.Callback_AcquisitionCancelled:
		f.runTransferHandler(handlers.OnCancelled, &pb.SetAndTag{Handle: c.AcquisitionCancelled.Handle, Set: c.AcquisitionCancelled.Set})
	case *pb.Callback_RequestRelease:
		f.runTransferHandler(handlers.OnReleaseRequest, c.RequestRelease)
	case *pb.Callback_RequestDivestitureConfirmation:
		f.runTransferHandler(handlers.OnOfferTaken, c.RequestDivestitureConfirmation)
	case *pb.Callback_OwnedBy, *pb.Callback_NotOwned, *pb.Callback_OwnedByRti:
		f.results.deliver(callback)
	}
}

func (f *Federate) runTransferHandler(handler TransferHandler, transfer *pb.SetAndTag) {
	if o := f.objects.known.Get(decodeHandle(transfer.Handle)); o != nil && handler != nil {
		f.runHandler(func() { handler(o, decodeAttributes(transfer.Set), transfer.Tag) })
	}
}
