package execution

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// handleUpdateRequestCall runs the requests for updates, and the queries of their rates.
func (x *Execution) handleUpdateRequestCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_RequestObjectUpdate:
		request := c.RequestObjectUpdate
		o, _, err := x.resolveAttributes(f, request.Handle, request.Set, x.findKnownAttribute)
		if err != nil {
			return nil, err
		}
		return nil, x.requestUpdates(f, slices.Values([]*object{o}), decodeHandleSet(request.Set), request.Tag)
	case *pb.Call_RequestClassUpdate:
		return nil, x.applyDeclaration(f, c.RequestClassUpdate, func(f *Federate, class fom.Handle, attributes []fom.Handle) error {
			return x.requestUpdates(f, x.iterateInstances(class), attributes, c.RequestClassUpdate.Tag)
		})
	case *pb.Call_GetUpdateRate:
		hertz, err := x.findUpdateRate(c.GetUpdateRate.Name)
		return &pb.OfRate{Hertz: hertz}, err
	case *pb.Call_GetAttributeUpdateRate:
		k, a, err := x.resolveAttribute(f, c.GetAttributeUpdateRate)
		if err != nil || k.getDeclaration().subscribed[a.handle] == nil {
			return &pb.OfRate{}, err
		}
		return &pb.OfRate{Hertz: k.getDeclaration().subscribed[a.handle].hertz}, nil
	}
	return nil, ErrUnhandledCall
}

// resolveAttribute resolves an object and one attribute of it.
func (x *Execution) resolveAttribute(f *Federate, pair *pb.HandlePair) (*knownInstance, *attribute, error) {
	o, k, err := x.findKnownObject(f, uint32(decodeHandle(pair.First)))
	if err != nil {
		return nil, nil, err
	}
	a, err := x.findKnownAttribute(o, k, decodeHandle(pair.Second))
	return k, a, err
}

func (x *Execution) requestUpdates(f *Federate, objects iter.Seq[*object], attributes []fom.Handle, tag []byte) error {
	return x.requestUpdatesOfEach(f, func(yield func(*object, []fom.Handle) bool) {
		objects(func(o *object) bool { return yield(o, attributes) })
	}, tag)
}

// requestUpdatesOfEach blocks while any of the owners is behind.
func (x *Execution) requestUpdatesOfEach(f *Federate, requested iter.Seq2[*object, []fom.Handle], tag []byte) error {
	tagBytes := 0
	for o, attributes := range requested {
		for _, owned := range o.groupByOwner(f, attributes) {
			if err := f.checkReceiverCapacity(owned.key); err != nil {
				return err
			}
			tagBytes += len(tag)
			if tagBytes > wire.MaxPayloadBytes {
				return exception.LimitExceeded.Errorf("the copies of the request's tag come to more than %d bytes", wire.MaxPayloadBytes)
			}
		}
	}
	for o, attributes := range requested {
		x.sendProvideUpdate(f, o, attributes, tag)
	}
	return nil
}

// sendProvideUpdate requests an update from the owners of attributes, on behalf of f.
func (x *Execution) sendProvideUpdate(f *Federate, o *object, attributes []fom.Handle, tag []byte) {
	for _, owned := range o.groupByOwner(f, attributes) {
		request := &pb.SetAndTag{Handle: wire.EncodeHandle(o.handle), Set: wire.EncodeHandles(owned.handles), Tag: tag}
		x.sendCallback(owned.key, &pb.Callback{Callback: &pb.Callback_ProvideUpdate{ProvideUpdate: request}})
	}
}

// groupByOwner groups those of the attributes that a federate other than f owns and can still update.
func (o *object) groupByOwner(f *Federate, attributes []fom.Handle) (owned handleGroups[*Federate]) {
	for _, h := range attributes {
		if owner := o.findAttribute(h).owner; owner != nil && owner != f && o.findKnownInstance(owner) != nil {
			owned.add(owner, h)
		}
	}
	return owned
}
