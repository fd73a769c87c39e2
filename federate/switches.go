package federate

import (
	"context"

	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Switch is a setting of a federate or of its federation. The object model specifies the initial value.
type Switch struct{ name string }

// The switches of a federate. [Federate.Advise] sets the first four along with their handlers.
var (
	ObjectClassRelevance = Switch{"class_relevance"}
	InteractionRelevance = Switch{"interaction_relevance"}
	AttributeRelevance   = Switch{"attribute_relevance"}
	AttributeScope       = Switch{"attribute_scope"}
	ConveyRegionSets     = Switch{"convey_regions"}
	ServiceReporting     = Switch{"service_reporting"}
	ExceptionReporting   = Switch{"exception_reporting"}
	ServiceReportsToLog  = Switch{"reports_to_file"}
)

// The switches of a federation, which [Federate.SetSwitch] cannot change.
var (
	AutoProvide                 = Switch{"auto_provide"}
	DelaySubscriptionEvaluation = Switch{"delay_subscription"}
	AdvisoriesUseKnownClass     = Switch{"known_class"}
	AllowRelaxedRegions         = Switch{"relaxed_regions"}
	NonRegulatedGrant           = Switch{"non_regulated_grant"}
)

// Switch reports whether s is on.
func (f *Federate) Switch(ctx context.Context, s Switch) (bool, error) {
	var result pb.OfFlag
	if err := f.callByName(ctx, "get_"+s.name+"_switch", &pb.Empty{}, &result); err != nil {
		return false, err
	}
	return result.Flag, nil
}

// SetSwitch turns one of the federate's own switches on or off.
func (f *Federate) SetSwitch(ctx context.Context, s Switch, on bool) error {
	return f.callByName(ctx, "set_"+s.name+"_switch", &pb.OfFlag{Flag: on}, nil)
}
