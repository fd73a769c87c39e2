package execution

import (
	"cmp"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// objectDeclaration is what one federate has declared about one object class. Its maps are keyed by attribute, unless noted.
type objectDeclaration struct {
	published          map[fom.Handle]bool
	subscribed         map[fom.Handle]*subscription
	defaults           map[fom.Handle]deliveryMode // where they differ from the model's
	publishedDirected  map[fom.Handle]bool         // by interaction class
	subscribedDirected map[fom.Handle]bool         // by interaction class; true if universal, false if by ownership
	// regionlessCache marks the attributes known to be subscribed without regions. Any subscription change clears it.
	regionlessCache []bool

	privilegeImplied bool // the privilege to delete is published implicitly
	advised          bool // the federate was advised to start registration
}

// subscription is a subscription to one attribute at one class.
type subscription struct {
	passive  bool
	rate     string
	hertz    float64   // 0 for no limit
	coverage *coverage // nil unless the subscription has regions
}

func (f *Federate) getObjectDeclaration(class fom.Handle) *objectDeclaration {
	if int(class) < len(f.objectClasses) && f.objectClasses[class] != nil {
		return f.objectClasses[class]
	}
	return f.newObjectDeclaration(class)
}

func (f *Federate) newObjectDeclaration(class fom.Handle) *objectDeclaration {
	f.objectClasses = append(f.objectClasses, make([]*objectDeclaration, max(0, int(class)+1-len(f.objectClasses)))...)
	f.objectClasses[class] = &objectDeclaration{
		published: map[fom.Handle]bool{}, subscribed: map[fom.Handle]*subscription{}, defaults: map[fom.Handle]deliveryMode{},
		publishedDirected: map[fom.Handle]bool{}, subscribedDirected: map[fom.Handle]bool{},
	}
	return f.objectClasses[class]
}

// handleObjectDeclarationCall runs the declarations about object classes.
func (x *Execution) handleObjectDeclarationCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_PublishAttributes:
		return nil, x.applyDeclaration(f, c.PublishAttributes, x.publishAttributes)
	case *pb.Call_UnpublishAttributes:
		return nil, x.applyDeclaration(f, c.UnpublishAttributes, x.unpublishAttributes)
	case *pb.Call_UnpublishObjectClass:
		return nil, x.applyDeclaration(f, x.newWholeClassRequest(c.UnpublishObjectClass.Handle), x.unpublishAttributes)
	case *pb.Call_SubscribeAttributes:
		return nil, x.applyDeclaration(f, c.SubscribeAttributes, x.newSubscribeFunc("", false))
	case *pb.Call_SubscribeAttributesPassively:
		return nil, x.applyDeclaration(f, c.SubscribeAttributesPassively, x.newSubscribeFunc("", true))
	case *pb.Call_SubscribeAttributesWithRate:
		return nil, x.applyDeclaration(f, c.SubscribeAttributesWithRate, x.newSubscribeFunc(c.SubscribeAttributesWithRate.Name, false))
	case *pb.Call_SubscribeAttributesPassivelyWithRate:
		return nil, x.applyDeclaration(f, c.SubscribeAttributesPassivelyWithRate, x.newSubscribeFunc(c.SubscribeAttributesPassivelyWithRate.Name, true))
	case *pb.Call_UnsubscribeAttributes:
		return nil, x.applyDeclaration(f, c.UnsubscribeAttributes, x.unsubscribeAttributes)
	case *pb.Call_UnsubscribeObjectClass:
		return nil, x.applyDeclaration(f, x.newWholeClassRequest(c.UnsubscribeObjectClass.Handle), x.unsubscribeAttributes)
	case *pb.Call_DescribeObjectClass:
		return x.describeObjectClass(c.DescribeObjectClass.Name)
	}
	return nil, ErrUnhandledCall
}

// handleAndSet is any call about some attributes of a class or object.
type handleAndSet interface {
	GetHandle() *pb.Handle
	GetSet() *pb.Handles
}

// declarationFunc applies a declaration to the sorted attributes of a class.
type declarationFunc func(f *Federate, class fom.Handle, attributes []fom.Handle) error

// applyDeclaration validates the request's class and attributes, and passes them to apply.
func (x *Execution) applyDeclaration(f *Federate, request handleAndSet, apply declarationFunc) error {
	class, err := x.findObjectClass(decodeHandle(request.GetHandle()))
	if err != nil {
		return err
	}
	attributes := decodeHandleSet(request.GetSet())
	for _, h := range attributes {
		if class.AttributeAt(h) == nil {
			return newUndefinedAttributeError(class, h)
		}
	}
	return apply(f, class.Handle, attributes)
}

func (x *Execution) findObjectClass(h fom.Handle) (*fom.ObjectClass, error) {
	if class := x.model.ObjectClassAt(h); class != nil {
		return class, nil
	}
	return nil, exception.ObjectClassNotDefined.Errorf("no object class has the handle %d", h)
}

func newUndefinedAttributeError(class *fom.ObjectClass, h fom.Handle) error {
	return exception.AttributeNotDefined.Errorf("%s has no attribute with the handle %d", class.Name, h)
}

func (x *Execution) newWholeClassRequest(h *pb.Handle) handleAndSet {
	var attributes []fom.Handle
	if class := x.model.ObjectClassAt(decodeHandle(h)); class != nil {
		for _, field := range class.Attributes() {
			attributes = append(attributes, field.Handle)
		}
	}
	return &pb.HandleAndSet{Handle: h, Set: wire.EncodeHandles(attributes)}
}

// publishAttributes adds the privilege to delete to a class's first publication.
func (x *Execution) publishAttributes(f *Federate, class fom.Handle, attributes []fom.Handle) error {
	declared := f.getObjectDeclaration(class)
	if len(declared.published) == 0 && len(attributes) > 0 {
		declared.published[privilegeToDelete], declared.privilegeImplied = true, true
	}
	for _, h := range attributes {
		declared.published[h], declared.privilegeImplied = true, declared.privilegeImplied && h != privilegeToDelete
	}
	x.advisePublisher(f)
	for o, k := range x.iterateKnownAs(f, class) {
		x.requestAssumption(k, o)
	}
	return nil
}

// unpublishAttributes also divests the attributes, in the objects that f knows as class.
func (x *Execution) unpublishAttributes(f *Federate, class fom.Handle, attributes []fom.Handle) error {
	declared := f.getObjectDeclaration(class)
	remaining := declared.getPublishedWithout(attributes)
	isUnpublished := func(h fom.Handle) bool { return !remaining[h] }
	for o := range x.iterateKnownAs(f, class) {
		if err := x.checkNoPendingAcquisition(f, o, isUnpublished); err != nil {
			return err
		}
	}
	declared.published, declared.advised = remaining, declared.advised && len(remaining) > 0
	for o := range x.iterateKnownAs(f, class) {
		x.releaseOwnership(f, o, isUnpublished)
	}
	x.advisePublisher(f)
	return nil
}

// getPublishedWithout returns the published set minus attributes. An implicitly
// published privilege is removed with the last other attribute.
func (declared *objectDeclaration) getPublishedWithout(attributes []fom.Handle) map[fom.Handle]bool {
	remaining := maps.Clone(declared.published)
	for _, h := range attributes {
		delete(remaining, h)
	}
	if len(remaining) == 1 && declared.privilegeImplied {
		delete(remaining, privilegeToDelete)
	}
	return remaining
}

func (x *Execution) newSubscribeFunc(rate string, passive bool) declarationFunc {
	return func(f *Federate, class fom.Handle, attributes []fom.Handle) error {
		hertz, err := x.findUpdateRate(rate)
		if err != nil {
			return err
		}
		for _, h := range attributes {
			s := cmp.Or(f.getObjectDeclaration(class).subscribed[h], &subscription{})
			s.passive, s.rate, s.hertz, f.getObjectDeclaration(class).subscribed[h] = passive, rate, hertz, s
			s.coverage.setDefaultRegion(true)
		}
		x.refreshObjectSubscriptions(f, class)
		return nil
	}
}

func (x *Execution) findUpdateRate(name string) (hertz float64, err error) {
	hertz, known := x.model.UpdateRate(cmp.Or(name, fom.DefaultUpdateRate))
	if !known {
		return 0, exception.InvalidUpdateRateDesignator.Errorf("the object model has no update rate %.256q", name)
	}
	return hertz, nil
}

func (x *Execution) unsubscribeAttributes(f *Federate, class fom.Handle, attributes []fom.Handle) error {
	for _, h := range attributes {
		if s := f.getObjectDeclaration(class).subscribed[h]; s != nil && s.coverage.setDefaultRegion(false) {
			s.passive = true
		} else {
			delete(f.getObjectDeclaration(class).subscribed, h)
		}
	}
	x.refreshObjectSubscriptions(f, class)
	x.discardUnsubscribed(f)
	return nil
}

// refreshObjectSubscriptions must be called after any change to f's subscriptions at class.
func (x *Execution) refreshObjectSubscriptions(f *Federate, class fom.Handle) {
	f.getObjectDeclaration(class).regionlessCache = nil
	clear(x.objectRoutes)
	x.adviseOnClasses()
	for o := range x.iterateInstances(class) {
		x.refreshObjectFor(f, o)
	}
}

func (x *Execution) describeObjectClass(name string) (proto.Message, error) {
	class := x.model.ObjectClass(name)
	if class == nil {
		return nil, newNotFoundError("object class", name)
	}
	return &pb.ObjectClass{Handle: wire.EncodeHandle(class.Handle), Name: class.Name, Attributes: describeFields(class.Attributes())}, nil
}
