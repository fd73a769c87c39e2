package execution

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/hlacodec"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// invokeServiceFor runs the call that an HLAservice interaction specifies, on behalf of f.
func (x *Execution) invokeServiceFor(f, sender *Federate, p *parameterReader, service string) error {
	call := wire.NewCallByName(p.buildCall(service))
	if p.err != nil {
		return p.err
	}
	blockedBy := f.BlockedBy
	err := x.runWithoutReply(f, call)
	if errors.Is(err, ErrBlocked) {
		err = fmt.Errorf("%s is too far behind", f.BlockedBy.Name)
	}
	f.BlockedBy = blockedBy
	if f.Resigned {
		f.ForcedResignReason = sender.Name + " resigned it through the management model"
		x.sendCallback(f, &pb.Callback{Callback: &pb.Callback_FederateResigned{FederateResigned: &pb.OfName{Name: f.ForcedResignReason}}})
	}
	return err
}

// runWithoutReply runs call without a reply, and consumes none of the retraction numbers that f's client counts.
func (x *Execution) runWithoutReply(f *Federate, call *pb.Call) error {
	encoded, err := proto.Marshal(call)
	number, body := wire.ParseOneof(encoded)
	if f.frozen {
		err = cmp.Or(err, x.checkFrozen(f, number))
	}
	if err != nil {
		return err
	}
	if wire.IsUnanswered(number) {
		defer func(own uint64) { f.timedSendCount = own }(f.timedSendCount)
		f.timedSendCount = 1<<63 + uint64(x.sequence)
		return x.sendOrAdvance(f, number, body)
	}
	_, err = x.dispatchToServiceGroup(f, call)
	return err
}

// isMOMSaveInteraction identifies the MOM interactions that apply only during a save or restore, and are therefore allowed while frozen.
func (x *Execution) isMOMSaveInteraction(number wire.Number, body []byte) bool {
	var m wire.Message
	if number != wire.Send || m.ParseSend(number, body, x.timeKind) != nil {
		return false
	}
	class := x.model.InteractionClassAt(fom.Handle(m.Class))
	return class != nil && strings.HasPrefix(class.Name, "HLAinteractionRoot.HLAmanager.HLAfederate.HLAservice.HLAfederate")
}

// parameterlessServices are the calls without parameters, and timedServices those with a time parameter.
var (
	parameterlessServices = map[string]string{
		"HLAfederateSaveBegun":           "save_begun",
		"HLAdisableTimeRegulation":       "disable_regulation",
		"HLAenableTimeConstrained":       "enable_constrained",
		"HLAdisableTimeConstrained":      "disable_constrained",
		"HLAenableAsynchronousDelivery":  "enable_asynchronous_delivery",
		"HLAdisableAsynchronousDelivery": "disable_asynchronous_delivery",
	}
	timedServices = map[string]string{
		"HLAtimeAdvanceRequest":          "time_advance",
		"HLAtimeAdvanceRequestAvailable": "time_advance_available",
		"HLAnextMessageRequest":          "next_message",
		"HLAnextMessageRequestAvailable": "next_message_available",
		"HLAflushQueueRequest":           "flush_queue",
	}
)

func (p *parameterReader) buildCall(service string) (name string, request proto.Message) {
	if name := parameterlessServices[service]; name != "" {
		return name, &pb.Empty{}
	}
	if name := timedServices[service]; name != "" {
		return name, p.readTime("HLAtimeStamp")
	}
	switch service {
	case "HLAresignFederationExecution":
		return "resign", &pb.OfResignAction{Action: p.readResignAction("HLAresignAction")}
	case "HLAsynchronizationPointAchieved":
		return "achieve_point", &pb.AchievePoint{Label: p.readText("HLAlabel"), Successfully: true}
	case "HLAfederateSaveComplete":
		return p.selectByFlag("HLAsuccessIndicator", "save_complete", "save_not_complete"), &pb.Empty{}
	case "HLAfederateRestoreComplete":
		return p.selectByFlag("HLAsuccessIndicator", "restore_complete", "restore_not_complete"), &pb.Empty{}
	case "HLAenableTimeRegulation":
		return "enable_regulation", p.readTime("HLAlookahead")
	case "HLAmodifyLookahead":
		return "modify_lookahead", p.readTime("HLAlookahead")
	}
	if p.isStandardParameter("HLAobjectInstance") {
		return p.buildObjectCall(service, p.readHandle("HLAobjectInstance"))
	}
	if p.isStandardParameter("HLAobjectClass") {
		return p.buildObjectClassCall(service, p.readHandle("HLAobjectClass"))
	}
	return p.buildInteractionClassCall(service, p.readHandle("HLAinteractionClass"))
}

func (p *parameterReader) selectByFlag(flag, ifTrue, ifFalse string) string {
	if p.readFlag(flag) {
		return ifTrue
	}
	return ifFalse
}

func (p *parameterReader) buildObjectCall(service string, object *pb.Handle) (name string, request proto.Message) {
	switch service {
	case "HLAdeleteObjectInstance":
		return p.buildDeleteCall(object)
	case "HLArequestAttributeTransportationTypeChange":
		return "change_attribute_transportation", &pb.SetAndHandle{Handle: object, Set: p.readHandles("HLAattributeList"), Other: p.readTransportation()}
	case "HLAunconditionalAttributeOwnershipDivestiture":
		return "divest_unconditionally", &pb.SetAndTag{Handle: object, Set: p.readHandles("HLAattributeList")}
	case "HLAchangeAttributeOrderType":
		return "change_attribute_order", &pb.SetAndOrder{Handle: object, Set: p.readHandles("HLAattributeList"), Order: p.readOrder()}
	}
	return "delete_object_locally", &pb.OfHandle{Handle: object}
}

// buildDeleteCall treats an empty HLAtimeStamp array, which is how the MOM encodes an undefined time, as omitted.
func (p *parameterReader) buildDeleteCall(object *pb.Handle) (name string, request proto.Message) {
	deletion := &pb.DeleteObject{Object: object}
	if p.has("HLAtag") {
		deletion.Tag = readParameter(p, "HLAtag", (*hlacodec.Reader).Opaque)
	}
	if !p.has("HLAtimeStamp") || len(p.readTime("HLAtimeStamp").Time.Data) == 0 {
		return "delete_object", deletion
	}
	deletion.Time = p.readTime("HLAtimeStamp").Time
	return "delete_object_with_time", deletion
}

// selectSubscribeCall returns activeCall, or its passive form if HLAactive is present and false.
func (p *parameterReader) selectSubscribeCall(activeCall string) string {
	if p.readOptionalFlag("HLAactive", true) {
		return activeCall
	}
	return activeCall + "_passively"
}

// buildWithdrawCall returns listCall with the handles of the parameter list, or classCall, for the whole class, if list is omitted.
func (p *parameterReader) buildWithdrawCall(class *pb.Handle, list, listCall, classCall string) (name string, request proto.Message) {
	if !p.has(list) {
		return classCall, &pb.OfHandle{Handle: class}
	}
	return listCall, &pb.HandleAndSet{Handle: class, Set: p.readHandles(list)}
}

func (p *parameterReader) buildObjectClassCall(service string, class *pb.Handle) (name string, request proto.Message) {
	buildRequest := func(list string) proto.Message { return &pb.HandleAndSet{Handle: class, Set: p.readHandles(list)} }
	switch service {
	case "HLApublishObjectClassAttributes":
		return "publish_attributes", buildRequest("HLAattributeList")
	case "HLAunpublishObjectClassAttributes":
		return p.buildWithdrawCall(class, "HLAattributeList", "unpublish_attributes", "unpublish_object_class")
	case "HLAsubscribeObjectClassAttributes":
		return p.selectSubscribeCall("subscribe_attributes"), buildRequest("HLAattributeList")
	case "HLAunsubscribeObjectClassAttributes":
		return p.buildWithdrawCall(class, "HLAattributeList", "unsubscribe_attributes", "unsubscribe_object_class")
	case "HLApublishObjectClassDirectedInteractions":
		return "publish_directed", buildRequest("HLAinteractionClassList")
	case "HLAunpublishObjectClassDirectedInteractions":
		return p.buildWithdrawCall(class, "HLAinteractionClassList", "unpublish_directed", "unpublish_all_directed")
	case "HLAsubscribeObjectClassDirectedInteractions":
		return "subscribe_directed", buildRequest("HLAinteractionClassList")
	}
	return p.buildWithdrawCall(class, "HLAinteractionClassList", "unsubscribe_directed", "unsubscribe_all_directed")
}

func (p *parameterReader) buildInteractionClassCall(service string, class *pb.Handle) (name string, request proto.Message) {
	switch service {
	case "HLArequestInteractionTransportationTypeChange":
		return "change_interaction_transportation", &pb.HandlePair{First: class, Second: p.readTransportation()}
	case "HLAchangeInteractionOrderType":
		return "change_interaction_order", &pb.HandleAndOrder{Handle: class, Order: p.readOrder()}
	case "HLApublishInteractionClass":
		return "publish_interaction", &pb.OfHandle{Handle: class}
	case "HLAunpublishInteractionClass":
		return "unpublish_interaction", &pb.OfHandle{Handle: class}
	case "HLAsubscribeInteractionClass":
		return p.selectSubscribeCall("subscribe_interaction"), &pb.OfHandle{Handle: class}
	}
	return "unsubscribe_interaction", &pb.OfHandle{Handle: class}
}

// isStandardParameter reports whether the standard gives the class such a parameter.
func (p *parameterReader) isStandardParameter(name string) bool {
	field := p.class.Parameter(name)
	return field != nil && field.BuiltIn()
}
