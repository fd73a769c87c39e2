package execution

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

const (
	federateReport   = "HLAinteractionRoot.HLAmanager.HLAfederate.HLAreport.HLAreport"
	federationReport = "HLAinteractionRoot.HLAmanager.HLAfederation.HLAreport.HLAreport"
	serviceReport    = federateReport + "ServiceInvocation"
)

func (x *Execution) sendFederateReport(federate uint32, reportName string, report namedValues) {
	report["HLAfederate"] = encodeHandle(federate)
	x.sendReport(federateReport+reportName, report, momCoordinates{"HLAfederate": federate})
}

func (x *Execution) sendFederationReport(reportName string, report namedValues) {
	x.sendReport(federationReport+reportName, report, nil)
}

func (x *Execution) sendReport(className string, sendReport namedValues, coordinates momCoordinates) {
	rti, class := x.mom.rti, x.model.InteractionClass(className)
	p := x.newInteractionPart(rti, &wire.Message{Class: uint32(class.Handle), Values: sendReport.toWireValues(class.Parameters())}, class, deliveryMode{})
	for _, r := range x.getInteractionSubscribers(class) {
		if c := r.interactionClasses[r.findSubscribedClass(class).Handle].coverage; c.includesDefaultRegion() || x.coversCoordinates(c, coordinates, false) {
			p.receivers = append(p.receivers, r)
		}
	}
	x.distributeParts(rti, x.parts[:1])
}

func (x *Execution) reportLoss(f *Federate, reason string) {
	if x.mom == nil || f.Resigned {
		return
	}
	x.sendFederateReport(f.Handle, "FederateLost", namedValues{
		"HLAfederateName": encodeText(f.Name), "HLAtimeStamp": encodeTime(f.time.Now), "HLAfaultDescription": encodeText(reason),
	})
}

// invocation is one use of a service, by a federate or by the RTI.
type invocation struct {
	service
	supplied, returned []argument
	exception          string
}

// getServiceName returns the API's method name, except in a 1516-2025 federation, whose MIM prescribes upper camel case.
func (x *Execution) getServiceName(in invocation) string {
	if x.model.Is2025() {
		return in.name
	}
	name := cmp.Or(serviceNames2010[in.name], in.name)
	if switchName, isSetter := strings.CutPrefix(name, "Set"); isSetter && strings.HasSuffix(name, "AdvisorySwitch") {
		if joinArguments(in.supplied) == "flag=true" {
			return "enable" + switchName
		}
		return "disable" + switchName
	}
	return strings.ToLower(name[:1]) + name[1:]
}

func (x *Execution) reportCall(f *Federate, call []byte, reply *pb.Reply, failure *pb.Exception) {
	number, _ := wire.ParseOneof(call)
	if !f.switches.ServiceReporting && (failure == nil || !f.switches.ExceptionReporting) || int(number) >= len(callServices) {
		return
	}
	in := invocation{service: callServices[number], supplied: x.listArguments(decodeTrusted(call, new(pb.Call)))}
	if failure != nil {
		in.exception = failure.Name + ": " + failure.Details
	} else if reply != nil {
		in.returned = x.listArguments(reply)
	}
	if failure != nil && f.switches.ExceptionReporting {
		x.sendFederateReport(f.Handle, "Exception", namedValues{"HLAservice": encodeText(x.getServiceName(in)), "HLAexception": encodeText(in.exception)})
	}
	if f.switches.ServiceReporting {
		x.reportInvocation(f, in)
	}
}

// reportCallbacks copies all the output first, so that no report is itself reported.
func (x *Execution) reportCallbacks(reportingFederates []*Federate, before []int) {
	outputs := make([][]byte, len(reportingFederates))
	for i, f := range reportingFederates {
		outputs[i] = slices.Clone(f.Output()[before[i]:])
	}
	for i, f := range reportingFederates {
		for kind, body := range iterateEvents(outputs[i]) {
			if number, _ := wire.ParseOneof(body); kind == wire.Callback && int(number) < len(callbackServices) && f.switches.ServiceReporting {
				x.reportCallback(f, callbackServices[number], decodeTrusted(body, new(pb.Callback)))
			}
		}
	}
}

func (x *Execution) reportCallback(f *Federate, s service, callback proto.Message) {
	x.reportInvocation(f, invocation{service: s, supplied: x.listArguments(callback)})
}

func (x *Execution) reportInvocation(f *Federate, in invocation) {
	serial := f.mom.serial
	f.mom.serial++
	if f.switches.SendServiceReportsToFile {
		if x.Log != nil {
			x.Log("service", "federate", f.Name, "serial", serial, "name", x.getServiceName(in),
				"supplied", joinArguments(in.supplied), "returned", joinArguments(in.returned), "exception", in.exception)
		}
		return
	}
	report := namedValues{
		"HLAfederate": encodeHandle(f.Handle), "HLAservice": encodeText(x.getServiceName(in)), "HLAsuccessIndicator": encodeBool(in.exception == ""),
		"HLAexception": encodeText(in.exception), "HLAserialNumber": encodeCount(serial),
	}
	x.addArguments(report, in)
	x.sendReport(serviceReport, report, momCoordinates{"HLAfederate": f.Handle, "HLAserviceGroup": uint32(in.group)})
}

func (x *Execution) addArguments(report namedValues, in invocation) {
	if !x.model.Is2025() {
		report["HLAsuppliedArguments"], report["HLAreturnedArguments"] = encodeList(in.supplied, argument.encode2010), encodeList(in.returned, argument.encode2010)
		return
	}
	report["HLAserviceType"] = binary.BigEndian.AppendUint16(nil, uint16(in.group))
	report["HLAsuppliedArguments"] = encodeList(in.supplied, argument.encode2025)
	report["HLAreturnedArgument"] = append(in.returned, argument{kind: nullArgument})[0].encode2025()
}

func joinArguments(arguments []argument) string {
	var texts []string
	for _, a := range arguments {
		texts = append(texts, a.String())
	}
	return strings.Join(texts, " ")
}
