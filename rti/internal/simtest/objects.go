package simtest

import (
	"fmt"
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/test/historycheck"
)

// objectInstance is an object that a federate knows. Each is a channel.
type objectInstance struct {
	handle    uint32
	canDelete bool // the federate has the privilege to delete
	owned     bool // the federate owns the single attribute
	// The RTI has requested a release of the attribute, or the confirmation of a negotiated divestiture.
	releaseRequested, confirmationRequested bool
}

func formatObjectChannel(object uint32) string { return fmt.Sprint("object ", object) }

func (c class) newDeclaration() *pb.HandleAndSet {
	return &pb.HandleAndSet{Handle: wire.EncodeHandle(c.handle), Set: newHandleSet(c.field)}
}

// newAttributeRequest names the class's attribute, of an object or of the class.
func (c class) newAttributeRequest(handle uint32) *pb.SetAndTag {
	return &pb.SetAndTag{Handle: wire.EncodeHandle(handle), Set: newHandleSet(c.field)}
}

func (f *federate) buildObjectScript() []func() {
	c := getModel().object
	return []func(){
		f.newCallStep(&pb.Call{Call: &pb.Call_PublishAttributes{PublishAttributes: c.newDeclaration()}}),
		f.newCallStep(&pb.Call{Call: &pb.Call_SubscribeAttributes{SubscribeAttributes: c.newDeclaration()}}),
	}
}

func (f *federate) addInstance(t objectInstance) {
	f.instances = append(f.instances, t)
	f.appendLog(historycheck.Entry{Kind: historycheck.Subscribe, Name: formatObjectChannel(t.handle)})
}

func (f *federate) removeInstance(object uint32) {
	f.instances = slices.DeleteFunc(f.instances, func(t objectInstance) bool { return t.handle == object })
	f.appendLog(historycheck.Entry{Kind: historycheck.Unsubscribe, Name: formatObjectChannel(object)})
}

// findInstance returns a dummy for an object that is not known.
func (f *federate) findInstance(object uint32) *objectInstance {
	if i := slices.IndexFunc(f.instances, func(t objectInstance) bool { return t.handle == object }); i >= 0 {
		return &f.instances[i]
	}
	return &objectInstance{}
}

func (f *federate) registerObject() {
	f.sendCall(&pb.Call{Call: &pb.Call_RegisterObject{RegisterObject: newHandleArgument(getModel().object.handle)}}).onSuccess = func(reply []byte) {
		f.addInstance(objectInstance{handle: decodeHandle(parseResult[pb.OfHandle](reply).Handle), canDelete: true, owned: true})
	}
}

func (f *federate) registerOrDelete() {
	i := slices.IndexFunc(f.instances, func(t objectInstance) bool { return t.canDelete })
	if i < 0 {
		f.registerObject()
		return
	}
	object := f.instances[i].handle
	f.sendMessage(&wire.Message{Kind: wire.Deletion, Object: object}, formatObjectChannel(object), 0)
	f.removeInstance(object)
}

func (f *federate) updateAttribute() {
	i := slices.IndexFunc(f.instances, func(t objectInstance) bool { return t.owned })
	if i < 0 {
		f.registerObject()
		return
	}
	f.sendMessage(&wire.Message{Kind: wire.Update, Object: f.instances[i].handle}, formatObjectChannel(f.instances[i].handle), getModel().object.field)
}

// transferOwnership performs one step of a random ownership transfer protocol.
func (f *federate) transferOwnership() {
	if len(f.instances) == 0 {
		return
	}
	t := pickRandom(f.rand, f.instances...)
	request, markDivested := getModel().object.newAttributeRequest(t.handle), func([]byte) { *f.findInstance(t.handle) = objectInstance{handle: t.handle, canDelete: t.canDelete} }
	switch useFirstVariant := f.rand.IntN(2) == 0; {
	case !t.owned && useFirstVariant:
		f.tryCall(&pb.Call{Call: &pb.Call_Acquire{Acquire: request}})
	case !t.owned:
		f.tryCall(&pb.Call{Call: &pb.Call_AcquireIfAvailable{AcquireIfAvailable: request}})
	case t.confirmationRequested:
		f.tryCall(&pb.Call{Call: &pb.Call_ConfirmDivestiture{ConfirmDivestiture: request}}).onSuccess = markDivested
	case t.releaseRequested:
		f.tryCall(&pb.Call{Call: &pb.Call_DivestIfWanted{DivestIfWanted: request}}).onSuccess = func(reply []byte) {
			if len(parseResult[pb.OfHandles](reply).Handles.GetHandles()) > 0 {
				markDivested(nil)
			}
		}
	case useFirstVariant:
		f.tryCall(&pb.Call{Call: &pb.Call_DivestByNegotiation{DivestByNegotiation: request}})
	default:
		f.tryCall(&pb.Call{Call: &pb.Call_DivestUnconditionally{DivestUnconditionally: request}}).onSuccess = markDivested
	}
}

func (f *federate) onObjectCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_Discover:
		if decodeHandle(c.Discover.Class) == getModel().object.handle {
			f.addInstance(objectInstance{handle: decodeHandle(c.Discover.Object)})
			f.incrementCount("discoveries")
		}
	case *pb.Callback_Acquired:
		f.findInstance(decodeHandle(c.Acquired.Handle)).owned = true
		f.incrementCount("transfers")
	case *pb.Callback_RequestRelease:
		f.findInstance(decodeHandle(c.RequestRelease.Handle)).releaseRequested = true
	case *pb.Callback_RequestDivestitureConfirmation:
		f.findInstance(decodeHandle(c.RequestDivestitureConfirmation.Handle)).confirmationRequested = true
	}
}

// checkOwners fails if two joined federates both consider themselves the owner of an attribute.
func (w *simulation) checkOwners() {
	owners := map[uint32]string{}
	for _, f := range w.federates {
		for _, t := range f.instances {
			if !t.owned || !f.isPresent() {
				continue
			}
			if other, taken := owners[t.handle]; taken {
				w.failf("%s and %s both own %s", other, f.name, formatObjectChannel(t.handle))
			}
			owners[t.handle] = f.name
		}
	}
}
