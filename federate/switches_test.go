package federate_test

import (
	"fmt"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

func TestFederateSetsItsOwnSwitches(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		p, other := fx.joinPublisher("A"), fx.joinPublisher("B")
		for _, s := range []federate.Switch{
			federate.ObjectClassRelevance, federate.InteractionRelevance, federate.AttributeRelevance, federate.AttributeScope,
			federate.ConveyRegionSets, federate.ServiceReporting, federate.ExceptionReporting, federate.ServiceReportsToLog,
		} {
			before := Must(p.Switch(fx.ctx, s))
			OK(p.SetSwitch(fx.ctx, s, true))
			if before || !Must(p.Switch(fx.ctx, s)) || Must(other.Switch(fx.ctx, s)) {
				fx.Errorf("%v was not turned on for A alone", s)
			}
		}
		fx.expectError(p.SetSwitch(fx.ctx, federate.AutoProvide, true), exception.NameNotFound)
	})
}

func TestModelSetsFederationSwitches(t *testing.T) {
	switches := map[string]federate.Switch{
		"autoProvide": federate.AutoProvide, "delaySubscriptionEvaluation": federate.DelaySubscriptionEvaluation,
		"advisoriesUseKnownClass": federate.AdvisoriesUseKnownClass, "allowRelaxedDDM": federate.AllowRelaxedRegions,
		"nonRegulatedGrant": federate.NonRegulatedGrant,
	}
	for on := range switches {
		fx := newFixture(t, "grpc")
		p := fx.joinPublisher("A", federate.WithModule("switches.xml", fmt.Appendf(nil, `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025"><switches><%s isEnabled="true"/></switches></objectModel>`, on)))
		for name, s := range switches {
			if actual := Must(p.Switch(fx.ctx, s)); actual != (name == on) {
				t.Errorf("with %s on, %s is %v", on, name, actual)
			}
		}
	}
}

func TestNormalizing(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		p := fx.joinPublisher("A")
		actual := fmt.Sprint(Must(federate.Normalize(fx.ctx, p.Federate, p.Handle())), Must(federate.Normalize(fx.ctx, p.Federate, federate.ServiceGroup(6))),
			Must(federate.Normalize(fx.ctx, p.Federate, Must(p.Class(fx.ctx, "HLAinteractionRoot")))),
			Must(federate.Normalize(fx.ctx, p.Federate, Must(p.ObjectClass(fx.ctx, "HLAobjectRoot")))))
		if actual != "1 6 1 1" {
			fx.Errorf("got %s", actual)
		}
		fx.expectError(getError(federate.Normalize(fx.ctx, p.Federate, federate.ServiceGroup(7))), exception.InvalidServiceGroup)
	})
}
