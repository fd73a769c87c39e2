package execution

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// The management object model (MOM) is inactive until a federate declares one of its classes. From then on
// it inspects the state after each change, so no other service depends on it.

// momState is the state of the active MOM.
type momState struct {
	// rti owns the MOM's objects and sends its messages, with the handle 0. processRTICallbacks consumes its output.
	rti                *Federate
	federation         momObject[federationState]
	federates          []*Federate // the federates that have a MOM object
	reportingFederates []*Federate // the federates with service reporting enabled

	deletable        map[*Federate]classCounts // computed on demand, valid until the next syncMOM
	modelText        []byte                    // of the first modelModuleCount modules
	modelModuleCount int
}

// handleMOMCall activates the MOM before the first call that needs it, and forwards all calls to the other handlers.
func (x *Execution) handleMOMCall(f *Federate, call *pb.Call) (proto.Message, error) {
	class, subscribing := x.getDeclaredClass(call)
	if subscribing && class == serviceReport && f.switches.ServiceReporting {
		return nil, exception.FederateServiceInvocationsAreBeingReportedViaMOM.Errorf("turn off the reporting of %s's services first", f.Name)
	}
	startsLogging := call.GetSetReportsToFileSwitch().GetFlag() || call.GetSetServiceReportingSwitch().GetFlag() && f.switches.SendServiceReportsToFile
	if x.mom != nil || !fom.IsManagement(class) && !startsLogging {
		return nil, ErrUnhandledCall
	}
	x.activateMOM()
	defer x.syncMOM()
	return x.dispatchToServiceGroup(f, call)
}

// getDeclaredClass names the class that a call subscribes to, or the interaction class that it publishes.
func (x *Execution) getDeclaredClass(call *pb.Call) (name string, subscribing bool) {
	var object, interaction *pb.Handle
	switch c := call.Call.(type) {
	case *pb.Call_SubscribeAttributes, *pb.Call_SubscribeAttributesPassively, *pb.Call_SubscribeAttributesWithRate,
		*pb.Call_SubscribeAttributesPassivelyWithRate, *pb.Call_SubscribeAttributesWithRegions, *pb.Call_SubscribeAttributesWithRegionsAndRate:
		object = getFirstHandle(call)
	case *pb.Call_SubscribeInteraction, *pb.Call_SubscribeInteractionPassively, *pb.Call_SubscribeInteractionWithRegions:
		interaction, subscribing = getFirstHandle(call), true
	case *pb.Call_PublishInteraction:
		interaction = c.PublishInteraction.Handle
	default:
		return "", false
	}
	if class := x.model.ObjectClassAt(decodeHandle(object)); class != nil {
		return class.Name, true
	}
	if class := x.model.InteractionClassAt(decodeHandle(interaction)); class != nil {
		return class.Name, subscribing
	}
	return "", false
}

func getFirstHandle(call *pb.Call) *pb.Handle {
	request := getBody(call)
	return request.Get(request.Descriptor().Fields().ByNumber(1)).Message().Interface().(*pb.Handle)
}

func newMOMState() *momState { return &momState{rti: &Federate{Name: "the RTI"}} }

func (x *Execution) activateMOM() {
	x.mom = newMOMState()
	x.mom.federation.object = x.newMOMObject(federationClass, 0, "HLAfederation")
	x.syncMOM()
}

// recordJoin records the modules that f joined with, and updates or activates the MOM.
func (x *Execution) recordJoin(f *Federate, modules []*fom.Module) {
	for _, module := range modules {
		f.modules = append(f.modules, x.model.SourceOf(module))
	}
	if x.mom != nil {
		x.runWithMOMSync(func() {})
	} else if f.switches.ServiceReporting && f.switches.SendServiceReportsToFile {
		x.activateMOM()
	}
}

// runWithMOMSync runs change, and then synchronizes the MOM if it is active.
func (x *Execution) runWithMOMSync(change func()) {
	if x.mom == nil {
		change()
		return
	}
	reportingFederates := x.mom.reportingFederates
	before := mapSlice(reportingFederates, func(f *Federate) int { return f.outbox.Len() })
	change()
	if x.mom != nil { // a restore may have deactivated the MOM
		x.syncMOM()
		x.reportCallbacks(reportingFederates, before)
	}
}

// runCallWithMOMSync runs a call while the MOM is active.
func (x *Execution) runCallWithMOMSync(f *Federate, call []byte) (err error) {
	x.runWithMOMSync(func() {
		before := f.outbox.Len()
		if err = x.dispatchCall(f, call); err != nil || x.mom == nil {
			return
		}
		result, failure := findCallOutcome(f.Output()[before:])
		x.reportCall(f, call, result, failure)
		if number, body := wire.ParseOneof(call); failure == nil && wire.IsSend(number) {
			x.handleMOMInteraction(f, number, body)
		} else if int(number) < len(callServices) && changesRegions(callServices[number]) {
			x.refreshMOMObjectsFor(f)
		}
		x.syncFederateState(f)
	})
	return err
}

// findCallOutcome finds a call's reply or exception among the events that it caused. A successful send may have neither.
func findCallOutcome(events []byte) (result *pb.Reply, failure *pb.Exception) {
	for kind, body := range iterateEvents(events) {
		switch kind {
		case wire.Reply:
			result = decodeTrusted(body, new(pb.Reply))
			return result, result.GetException()
		case wire.Refusal:
			return nil, decodeTrusted(body, new(pb.Refusal)).Exception
		}
	}
	return nil, nil
}

func iterateEvents(events []byte) func(yield func(kind wire.Number, body []byte) bool) {
	return func(yield func(wire.Number, []byte) bool) {
		for event, size, _ := wire.NextItem(events); size > 0 && yield(wire.ParseOneof(event)); event, size, _ = wire.NextItem(events) {
			events = events[size:]
		}
	}
}

// decodeTrusted ignores errors. Use it only for bytes that the execution has encoded or already parsed.
func decodeTrusted[M proto.Message](encoded []byte, message M) M {
	_ = proto.Unmarshal(encoded, message)
	return message
}

// syncMOM brings the MOM's objects up to date.
func (x *Execution) syncMOM() {
	m := x.mom
	if m == nil {
		return
	}
	if len(m.federates) != len(x.federates) || len(m.federates) > 0 && m.federates[len(m.federates)-1] != x.federates[len(m.federates)-1] {
		x.syncMOMFederates()
	}
	for _, f := range x.readyFederates { // every change to a federate other than the caller also produces output for it
		x.syncFederateState(f)
	}
	x.syncFederationState()
	x.processRTICallbacks()
	m.deletable = nil
}

func (x *Execution) syncMOMFederates() {
	m := x.mom
	for _, f := range m.federates {
		if f.Resigned {
			x.distributeParts(m.rti, x.buildDeletionParts(m.rti, f.mom.object, &wire.Message{Kind: wire.Deletion, Object: f.mom.object.handle}))
		}
	}
	m.federates = slices.Clone(x.federates)
	for _, f := range m.federates {
		if f.mom == nil {
			x.addMOMFederate(f)
		}
	}
	m.updateReportingFederates()
}

func (m *momState) updateReportingFederates() {
	m.reportingFederates = slices.DeleteFunc(slices.Clone(m.federates), func(f *Federate) bool { return !f.switches.ServiceReporting })
}

// processRTICallbacks provides the attribute updates that federates have requested from the RTI.
func (x *Execution) processRTICallbacks() {
	rti := x.mom.rti
	events := slices.Clone(rti.Output())
	x.Outboxes.Take(rti, len(events))
	for _, body := range iterateEvents(events) {
		if request := decodeTrusted(body, new(pb.Callback)).GetProvideUpdate(); request != nil {
			x.provideMOMAttributes(uint32(decodeHandle(request.Handle)), decodeHandleSet(request.Set))
		}
	}
}

// exceedsMOMBacklog reports whether the RTI's message c must be dropped for f, because the RTI cannot block.
func (f *Federate) exceedsMOMBacklog(c *messageContent) bool {
	return c.Kind != wire.Deletion && (f.outbox.Len() >= HeldBytes || f.isOverQuota(c, MaxHeldBytes))
}
