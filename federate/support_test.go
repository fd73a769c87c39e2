package federate_test

import (
	"fmt"
	"testing"

	"github.com/rtid/rtid/federate"
	. "github.com/rtid/rtid/test/testutil"
)

func TestParameterAndAttributeNamesAndRates(t *testing.T) {
	const rates = `<objectModel><updateRates><updateRate name="Rare" rate="0.5"/></updateRates></objectModel>`
	runOnEachTransport(t, func(fx *fixture) {
		p := fx.joinPublisher("A", federate.WithModule("rates.xml", []byte(rates)))
		class := Must(p.SubscribeObjects(fx.ctx, "HLAmanager.HLAfederation", federate.Observer{Rate: "Rare"}))
		OK(p.Receive(fx.ctx))
		a := Must(class.Attribute("HLAautoProvide"))
		actual := fmt.Sprintln(Must(p.ParameterName(fx.ctx, p.note, p.text)), Must(p.AttributeName(fx.ctx, class, a)),
			Must(p.AttributeUpdateRate(fx.ctx, Must(p.Object(fx.ctx, "HLAfederation")), a)))
		if actual != "Text HLAautoProvide 0.5\n" {
			fx.Errorf("got %s", actual)
		}
	})
}

func TestPassiveSubscriberReceivesWithoutAdvisory(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		sender, listener := fx.joinPublisher("A"), fx.joinPublisher("B")
		Must(listener.SubscribePassively(fx.ctx, "Note", func(in *federate.Interaction) { listener.log = append(listener.log, string(in.Value(listener.text))) }))
		OK(sender.Advise(fx.ctx, federate.Advisories{OnClass: func(*federate.Class, bool) { fx.Error("the sender was advised") }}))
		OK(sender.Send(fx.ctx, sender.note, sender.newTextValue("hello")))
		Must(sender.Status(fx.ctx))
		OK(sender.Poll())
		fx.expectLog(listener, "hello")
	})
}
