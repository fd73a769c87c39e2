package execution

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// handleObjectCall runs the calls for name reservation, registration, local deletion and object lookup.
func (x *Execution) handleObjectCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_RegisterObject:
		return x.registerObject(f, c.RegisterObject.Handle, nil)
	case *pb.Call_RegisterObjectWithName:
		return x.registerObject(f, c.RegisterObjectWithName.Handle, &c.RegisterObjectWithName.Name)
	case *pb.Call_ReserveName:
		return nil, x.reserveNames(f, []string{c.ReserveName.Name},
			&pb.Callback{Callback: &pb.Callback_NameReserved{NameReserved: c.ReserveName}},
			&pb.Callback{Callback: &pb.Callback_NameRefused{NameRefused: c.ReserveName}})
	case *pb.Call_ReserveNames:
		return nil, x.reserveNames(f, c.ReserveNames.Names,
			&pb.Callback{Callback: &pb.Callback_NamesReserved{NamesReserved: c.ReserveNames}},
			&pb.Callback{Callback: &pb.Callback_NamesRefused{NamesRefused: c.ReserveNames}})
	case *pb.Call_ReleaseName:
		return nil, x.releaseNames(f, c.ReleaseName.Name)
	case *pb.Call_ReleaseNames:
		return nil, x.releaseNames(f, c.ReleaseNames.Names...)
	case *pb.Call_DeleteObjectLocally:
		return nil, x.deleteObjectLocally(f, c.DeleteObjectLocally.Handle)
	case *pb.Call_GetObjectHandle:
		if o := x.findViewedObject(f, c.GetObjectHandle.Name); o != nil {
			return wrapHandle(o.handle), nil
		}
		return nil, exception.ObjectInstanceNotKnown.Errorf("%s knows no object named %.256q", f.Name, c.GetObjectHandle.Name)
	case *pb.Call_GetObjectName:
		return x.queryKnownObject(f, c.GetObjectName.Handle, func(o *object, _ *knownInstance) proto.Message { return &pb.OfName{Name: o.name} })
	case *pb.Call_GetKnownClass:
		return x.queryKnownObject(f, c.GetKnownClass.Handle, func(_ *object, k *knownInstance) proto.Message { return wrapHandle(k.class) })
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) queryKnownObject(f *Federate, h *pb.Handle, buildReply func(*object, *knownInstance) proto.Message) (proto.Message, error) {
	o, k, err := x.findKnownObject(f, uint32(decodeHandle(h)))
	if err != nil {
		return nil, err
	}
	if !k.hasDiscovered() {
		return nil, newUnknownObjectError(f, o.handle)
	}
	return buildReply(o, k), nil
}

// reserveNames reserves all the names or none, and sends onSuccess or onFailure.
func (x *Execution) reserveNames(f *Federate, names []string, onSuccess, onFailure *pb.Callback) error {
	if err := x.checkNames(names); err != nil {
		return err
	}
	if slices.ContainsFunc(names, func(name string) bool { return x.reservedNames[name] != nil || x.objects.findByName(name) != nil }) {
		x.sendCallback(f, onFailure)
		return nil
	}
	for _, name := range names {
		x.reservedNames[name] = f
	}
	x.sendCallback(f, onSuccess)
	return nil
}

func (x *Execution) checkNames(names []string) error {
	if len(names) == 0 {
		return exception.NameSetWasEmpty.Errorf("there is no name to reserve")
	}
	if len(x.reservedNames)+len(names) > MaxObjects {
		return exception.LimitExceeded.Errorf("a federation may have %d reserved names", MaxObjects)
	}
	for _, name := range names {
		if err := validate.Name("object name", name); err != nil {
			return err
		}
		if strings.HasPrefix(name, "HLA") {
			return exception.IllegalName.Errorf("%q starts with HLA, which is for the RTI's own names", name)
		}
	}
	return nil
}

func (x *Execution) releaseNames(f *Federate, names ...string) error {
	for _, name := range names {
		if err := x.checkReserved(f, name); err != nil {
			return err
		}
	}
	for _, name := range names {
		delete(x.reservedNames, name)
	}
	return nil
}

func (x *Execution) checkReserved(f *Federate, name string) error {
	if x.reservedNames[name] != f {
		return exception.ObjectInstanceNameNotReserved.Errorf("%s has not reserved %.256q", f.Name, name)
	}
	return nil
}

// registerObject generates a name if name is nil.
func (x *Execution) registerObject(f *Federate, class *pb.Handle, name *string) (proto.Message, error) {
	if err := x.checkRegistration(f, decodeHandle(class), name); err != nil {
		return nil, err
	}
	o := x.newObject(f, decodeHandle(class), name)
	x.refreshObject(o)
	return wrapHandle(o.handle), nil
}

func (x *Execution) checkRegistration(f *Federate, h fom.Handle, name *string) error {
	class, err := x.findObjectClass(h)
	switch {
	case err != nil:
		return err
	case len(f.getObjectDeclaration(h).published) == 0:
		return exception.ObjectClassNotPublished.Errorf("publish %s before registering an instance", class.Name)
	case name != nil && x.objects.findByName(*name) != nil:
		return exception.ObjectInstanceNameInUse.Errorf("there is already an object %q", *name)
	case name != nil && x.reservedNames[*name] != f:
		return x.checkReserved(f, *name)
	case x.objects.byHandle.Len() >= MaxObjects || x.objects.attributeCount >= MaxAttributes || x.objects.lastHandle == firstMOMHandle-1:
		return exception.LimitExceeded.Errorf("a federation may have %d objects with %d attributes at once, and %d objects in its life", MaxObjects, MaxAttributes, firstMOMHandle-1)
	}
	return f.checkReceiverCapacity(x.getObjectSubscribers(h)...)
}

// newObject adds an object whose published attributes f owns. No federate discovers it until refreshObject is called.
func (x *Execution) newObject(f *Federate, class fom.Handle, name *string) *object {
	x.objects.lastHandle++
	o := &object{handle: x.objects.lastHandle, class: class, registrar: f.Handle, attributes: slices.Clone(x.getAttributeTemplate(class))}
	f.registeredCount++
	if name != nil {
		o.name, o.digestKey = *name, xxhash.Sum64String(*name)
	} else {
		o.name, o.digestKey = wire.FormatObjectName(o.handle), xxhash.Sum64String(f.Name)+f.registeredCount
	}
	o.knownInstances = append(make([]knownInstance, 0, 2), knownInstance{federate: f, class: class})
	for i := range o.attributes {
		if a := &o.attributes[i]; f.getObjectDeclaration(class).published[a.handle] {
			x.setOwner(a, &o.knownInstances[0])
		}
	}
	x.objects.add(o)
	return o
}
