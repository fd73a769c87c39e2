package execution

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti/fom"
)

// handleMOMInteraction executes the message that sender has just sent, if it is an interaction for the RTI.
func (x *Execution) handleMOMInteraction(sender *Federate, number wire.Number, body []byte) {
	var m wire.Message
	if m.ParseSend(number, body, x.timeKind) != nil || m.Kind != wire.Interaction {
		return
	}
	p := &parameterReader{x: x, class: x.model.InteractionClassAt(fom.Handle(m.Class)), values: m.Values}
	path := x.getMOMPath(p.class)
	if path == nil {
		return
	}
	if subject, err := x.executeMOMInteraction(sender, p, path[2], path[3], path[4]); err != nil {
		x.sendFederateReport(subject.Handle, "MOMexception", namedValues{
			"HLAservice": encodeText(p.class.Name), "HLAexception": encodeText(err.Error()), "HLAparameterError": encodeBool(p.err != nil),
		})
	}
}

// getMOMPath returns the parts of class's name if the RTI subscribes to class or to a superclass, and otherwise nil.
// The parts start with the root, HLAmanager, HLAfederate or HLAfederation, the group and the standard's interaction.
func (x *Execution) getMOMPath(class *fom.InteractionClass) []string {
	if !fom.IsManagement(class.Name) {
		return nil
	}
	path := strings.Split(class.Name, ".")
	if len(path) < 5 || path[3] == "HLAreport" || !x.model.InteractionClass(strings.Join(path[:5], ".")).BuiltIn() {
		return nil
	}
	return path
}

// executeMOMInteraction returns the federate that the interaction targets, or else its sender.
func (x *Execution) executeMOMInteraction(sender *Federate, p *parameterReader, target, group, name string) (*Federate, error) {
	if target == "HLAfederation" {
		return sender, x.executeFederationInteraction(p, name)
	}
	h := decodeHandle(p.readHandle("HLAfederate"))
	f := x.findFederateByHandle(uint32(h))
	if f == nil {
		p.failf("HLAfederate", "is %d, which no member has", h)
		return sender, p.err
	}
	defer x.syncFederateState(f)
	switch group {
	case "HLAadjust":
		return f, x.executeAdjust(f, p, name)
	case "HLArequest":
		return f, x.executeRequest(f, p, strings.TrimPrefix(name, "HLArequest"))
	}
	return f, x.invokeServiceFor(f, sender, p, name)
}

func (x *Execution) executeAdjust(f *Federate, p *parameterReader, name string) error {
	switches := f.switches
	switch name {
	case "HLAsetTiming":
		if seconds := p.readEnum("HLAreportPeriod", 0, math.MaxInt32); p.err == nil {
			x.setTiming(f, time.Duration(seconds)*time.Second)
		}
		return p.err
	case "HLAmodifyAttributeState":
		return x.modifyAttributeState(f, p)
	case "HLAsetServiceReporting":
		switches.ServiceReporting = p.readFlag("HLAreportingState")
	case "HLAsetExceptionReporting":
		switches.ExceptionReporting = p.readFlag("HLAreportingState")
	default:
		p.readSwitches(&switches)
	}
	if p.err != nil {
		return p.err
	}
	return x.setSwitches(f, switches)
}

func (p *parameterReader) readSwitches(switches *fom.Switches) {
	named := getSwitchesByName(switches)
	for _, field := range p.class.Parameters() {
		if on := named[field.Name]; on != nil && p.has(field.Name) {
			*on = p.readFlag(field.Name)
		}
	}
	if name := "HLAautomaticResignAction"; p.has(name) {
		switches.AutomaticResignAction = fom.ResignAction(p.readResignAction(name))
	}
}

func (x *Execution) setSwitches(f *Federate, switches fom.Switches) error {
	if err := x.setServiceReporting(f, switches.ServiceReporting); err != nil {
		return err
	}
	f.switches = switches
	x.sendDueAdvisories(f)
	return nil
}

// modifyAttributeState notifies neither the old owner nor the new one.
func (x *Execution) modifyAttributeState(f *Federate, p *parameterReader) error {
	object, h, owned := p.readHandle("HLAobjectInstance"), decodeHandle(p.readHandle("HLAattribute")), p.readFlag("HLAattributeState")
	if p.err != nil {
		return p.err
	}
	o, k, err := x.findKnownObject(f, uint32(decodeHandle(object)))
	if err != nil {
		return err
	}
	switch a, err := x.findKnownAttribute(o, k, h); {
	case err != nil:
		return err
	case a.owner == x.mom.rti:
		return errors.New("the RTI keeps the attributes of its own objects")
	case !owned:
		x.releaseOwnership(f, o, func(other fom.Handle) bool { return other == h })
	case !k.getDeclaration().published[h]:
		return exception.AttributeNotPublished.Errorf("%s does not publish %s", f.Name, x.model.AttributeAt(h).Name)
	case a.owner != f:
		x.assignOwner(o.ensureTransfer(a), a, k)
		x.refreshObject(o)
	}
	return nil
}
