package execution

import (
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// interactionDeclaration is what one federate has declared about one interaction class.
type interactionDeclaration struct {
	deliveryMode
	initialized, published bool
	subscribed, passive    bool
	advised                bool      // the federate was advised to turn interactions on
	coverage               *coverage // nil unless the subscription has regions
}

// getInteractionDeclaration returns f's declaration for class. The pointer is valid until the next call.
func (f *Federate) getInteractionDeclaration(class *fom.InteractionClass) *interactionDeclaration {
	if missing := int(class.Handle) + 1 - len(f.interactionClasses); missing > 0 {
		f.interactionClasses = append(f.interactionClasses, make([]interactionDeclaration, missing)...)
	}
	declared := &f.interactionClasses[class.Handle]
	if !declared.initialized {
		*declared = interactionDeclaration{initialized: true, deliveryMode: newDeliveryMode(class.Delivery)}
	}
	return declared
}

// findSubscribedClass returns the nearest class that f subscribes to, from sent upward, or nil.
func (f *Federate) findSubscribedClass(sent *fom.InteractionClass) *fom.InteractionClass {
	for class := sent; class != nil; class = class.Parent {
		if int(class.Handle) < len(f.interactionClasses) && f.interactionClasses[class.Handle].subscribed {
			return class
		}
	}
	return nil
}

func (x *Execution) findInteractionClass(h fom.Handle) (*fom.InteractionClass, error) {
	if class := x.model.InteractionClassAt(h); class != nil {
		return class, nil
	}
	return nil, exception.InteractionClassNotDefined.Errorf("no interaction class has the handle %d", h)
}

func (x *Execution) findPublishedClass(f *Federate, h fom.Handle) (*fom.InteractionClass, *interactionDeclaration, error) {
	class, err := x.findInteractionClass(h)
	if err != nil {
		return nil, nil, err
	}
	declared := f.getInteractionDeclaration(class)
	return class, declared, validate.Published(declared.published, class.Name)
}

// handleInteractionDeclarationCall runs the declarations about interaction classes.
func (x *Execution) handleInteractionDeclarationCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_PublishInteraction:
		return nil, x.setInteractionPublished(f, c.PublishInteraction.Handle, true)
	case *pb.Call_UnpublishInteraction:
		return nil, x.setInteractionPublished(f, c.UnpublishInteraction.Handle, false)
	case *pb.Call_SubscribeInteraction:
		return nil, x.setInteractionSubscribed(f, c.SubscribeInteraction.Handle, true, false)
	case *pb.Call_SubscribeInteractionPassively:
		return nil, x.setInteractionSubscribed(f, c.SubscribeInteractionPassively.Handle, true, true)
	case *pb.Call_UnsubscribeInteraction:
		return nil, x.setInteractionSubscribed(f, c.UnsubscribeInteraction.Handle, false, false)
	case *pb.Call_DescribeInteraction:
		return x.describeInteraction(f, c.DescribeInteraction.Name)
	}
	return nil, ErrUnhandledCall
}

func (x *Execution) setInteractionPublished(f *Federate, h *pb.Handle, published bool) error {
	class, err := x.findInteractionClass(decodeHandle(h))
	if err != nil {
		return err
	}
	declared := f.getInteractionDeclaration(class)
	declared.published, declared.advised = published, declared.advised && published
	x.advisePublisher(f)
	return nil
}

func (x *Execution) setInteractionSubscribed(f *Federate, h *pb.Handle, subscribed, passive bool) error {
	class, err := x.findInteractionClass(decodeHandle(h))
	if err != nil {
		return err
	}
	declared := f.getInteractionDeclaration(class)
	declared.subscribed, declared.passive = declared.coverage.setDefaultRegion(subscribed), passive || !subscribed
	x.refreshInteractionSubscriptions()
	if !subscribed {
		x.discardUnsubscribed(f)
	}
	return nil
}
