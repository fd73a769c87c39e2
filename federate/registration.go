package federate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// registrationBatchSize is the number of registrations that RegisterMany sends before it waits for the replies.
const registrationBatchSize = 2048

// Register registers an object of a published class, with a name that the RTI generates.
// The federate owns the attributes that it publishes.
func (f *Federate) Register(ctx context.Context, c *ObjectClass) (*Object, error) {
	return takeFirst(f.RegisterMany(ctx, c, 1))
}

func takeFirst(registered []*Object, err error) (*Object, error) {
	if len(registered) == 0 {
		return nil, err
	}
	return registered[0], err
}

// RegisterMany registers count objects with pipelined calls. With an error, it returns the objects that are known
// to be registered.
func (f *Federate) RegisterMany(ctx context.Context, c *ObjectClass, count int) ([]*Object, error) {
	return f.registerMany(ctx, c, &pb.Call{Call: &pb.Call_RegisterObject{RegisterObject: &pb.OfHandle{Handle: wire.EncodeHandle(c.handle)}}}, count)
}

func (f *Federate) registerMany(ctx context.Context, c *ObjectClass, call *pb.Call, count int) ([]*Object, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	var registered []*Object
	registration := f.newRegistrationCall(c, "", func(o *Object) { registered = append(registered, o) }) // replies are handled one at a time, so all calls can share a result
	for len(registered) < count {
		pendingCalls := clonePendingCall(registration, min(count-len(registered), registrationBatchSize))
		err := f.conn.callPipelined(ctx, slices.Repeat([]*pb.Call{call}, len(pendingCalls)), pendingCalls)
		if err := cmp.Or(err, findFirstError(pendingCalls)); err != nil {
			return slices.Clip(registered), err
		}
	}
	return registered, nil
}

func clonePendingCall(pending *pendingCall, count int) []*pendingCall {
	copies, pendingCalls := slices.Repeat([]pendingCall{*pending}, count), make([]*pendingCall, count)
	for i := range copies {
		pendingCalls[i] = &copies[i]
	}
	return pendingCalls
}

// newRegistrationCall returns a pending call that records the new object before any callback about the object runs.
func (f *Federate) newRegistrationCall(c *ObjectClass, name string, onRegistered func(*Object)) *pendingCall {
	result := new(pb.OfHandle)
	return &pendingCall{result: result, onAccepted: func() {
		handle := decodeHandle(result.Handle)
		onRegistered(f.objects.add(c, handle, cmp.Or(name, wire.FormatObjectName(handle))))
	}}
}

// RegisterNamed is like Register, with a name that needs no prior reservation. The name is released when the object is deleted.
func (f *Federate) RegisterNamed(ctx context.Context, c *ObjectClass, name string) (*Object, error) {
	request := &pb.HandleAndName{Handle: wire.EncodeHandle(c.handle), Name: name}
	return f.registerNamed(ctx, c, name, &pb.Call{Call: &pb.Call_RegisterObjectWithName{RegisterObjectWithName: request}})
}

func (f *Federate) registerNamed(ctx context.Context, c *ObjectClass, name string, call *pb.Call) (*Object, error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	var registered *Object
	reservation, registration := &pendingCall{}, f.newRegistrationCall(c, name, func(o *Object) { registered = o })
	err := f.conn.callPipelined(ctx, []*pb.Call{
		{Call: &pb.Call_ReserveName{ReserveName: &pb.OfName{Name: name}}},
		call,
		{Call: &pb.Call_ReleaseName{ReleaseName: &pb.OfName{Name: name}}},
	}, []*pendingCall{reservation, registration, {}})
	if errors.Is(registration.err, exception.ObjectInstanceNameNotReserved) {
		registration.err = exception.ObjectInstanceNameInUse.Errorf("another federate has reserved %q", name)
	}
	return registered, cmp.Or(err, reservation.err, registration.err)
}

// ReserveNames reserves all the names, or none, until the federate passes them to RegisterNamed or ReleaseNames, or resigns.
// The call runs handlers while it waits.
func (f *Federate) ReserveNames(ctx context.Context, names ...string) error {
	result, err := f.callAndAwaitResult(ctx, &pb.Call{Call: &pb.Call_ReserveNames{ReserveNames: &pb.OfNames{Names: names}}})
	if result.GetNamesRefused() != nil {
		return exception.ObjectInstanceNameInUse.Errorf("one of the %d names is taken", len(names))
	}
	return err
}

// ReleaseNames undoes ReserveNames.
func (f *Federate) ReleaseNames(ctx context.Context, names ...string) error {
	return f.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_ReleaseNames{ReleaseNames: &pb.OfNames{Names: names}}}, nil, nil)
}
