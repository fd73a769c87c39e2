package execution

import (
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// handleSwitchCall reads every switch, and sets those that bring no advisories.
func (x *Execution) handleSwitchCall(f *Federate, call *pb.Call) (proto.Message, error) {
	switch c := call.Call.(type) {
	case *pb.Call_SetConveyRegionsSwitch:
		f.switches.ConveyRegionDesignatorSets = c.SetConveyRegionsSwitch.Flag
	case *pb.Call_SetServiceReportingSwitch:
		return nil, x.setServiceReporting(f, c.SetServiceReportingSwitch.Flag)
	case *pb.Call_SetExceptionReportingSwitch:
		f.switches.ExceptionReporting = c.SetExceptionReportingSwitch.Flag
	case *pb.Call_SetReportsToFileSwitch:
		f.switches.SendServiceReportsToFile = c.SetReportsToFileSwitch.Flag
	default:
		if on := x.findQueriedSwitch(f, call); on != nil {
			return &pb.OfFlag{Flag: *on}, nil
		}
		return nil, ErrUnhandledCall
	}
	return nil, nil
}

func (x *Execution) findQueriedSwitch(f *Federate, call *pb.Call) *bool {
	switch call.Call.(type) {
	case *pb.Call_GetClassRelevanceSwitch:
		return &f.switches.ObjectClassRelevanceAdvisory
	case *pb.Call_GetAttributeRelevanceSwitch:
		return &f.switches.AttributeRelevanceAdvisory
	case *pb.Call_GetAttributeScopeSwitch:
		return &f.switches.AttributeScopeAdvisory
	case *pb.Call_GetInteractionRelevanceSwitch:
		return &f.switches.InteractionRelevanceAdvisory
	case *pb.Call_GetConveyRegionsSwitch:
		return &f.switches.ConveyRegionDesignatorSets
	case *pb.Call_GetServiceReportingSwitch:
		return &f.switches.ServiceReporting
	case *pb.Call_GetExceptionReportingSwitch:
		return &f.switches.ExceptionReporting
	case *pb.Call_GetReportsToFileSwitch:
		return &f.switches.SendServiceReportsToFile
	case *pb.Call_GetAutoProvideSwitch:
		return &x.switches.AutoProvide
	case *pb.Call_GetDelaySubscriptionSwitch:
		return &x.switches.DelaySubscriptionEvaluation
	case *pb.Call_GetKnownClassSwitch:
		return &x.switches.AdvisoriesUseKnownClass
	case *pb.Call_GetRelaxedRegionsSwitch:
		return &x.switches.AllowRelaxedDDM
	case *pb.Call_GetNonRegulatedGrantSwitch:
		return &x.switches.NonRegulatedGrant
	}
	return nil
}

// setServiceReporting prevents a federate from receiving reports of its own services, each of which would cause another report.
func (x *Execution) setServiceReporting(f *Federate, on bool) error {
	if class := x.model.InteractionClass(serviceReport); on && f.findSubscribedClass(class) == class {
		return exception.ReportServiceInvocationsAreSubscribed.Errorf("%s subscribes to the reports of services", f.Name)
	}
	f.switches.ServiceReporting = on
	return nil
}
