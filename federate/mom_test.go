package federate_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/encoding"
	"github.com/rtid/rtid/internal/protocol/hlacodec"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

func decodeUnicode(value []byte) string { return (&hlacodec.Reader{Bytes: value}).Unicode() }

// sendMOMInteraction sends an interaction about a federate, with at most one more parameter.
func (fx *fixture) sendMOMInteraction(sender *peer, class string, subject *peer, parameter string, number int32) {
	c := Must(sender.Publish(fx.ctx, "HLAmanager.HLAfederate."+class))
	handle := Must(encoding.Marshal(binary.BigEndian.AppendUint32(nil, uint32(subject.Handle()))))
	OK(sender.Send(fx.ctx, c, Must(c.Parameter("HLAfederate")).With(handle), Must(c.Parameter(parameter)).With(Must(encoding.Marshal(number)))))
}

func TestMonitorGetsPeriodicUpdatesAndLosses(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, monitor := fx.joinPublisher("A"), fx.joinPublisher("monitor")
		name := Must(Must(monitor.ObjectClass(fx.ctx, "HLAmanager.HLAfederate")).Attribute("HLAfederateName"))
		class := Must(monitor.SubscribeObjects(fx.ctx, "HLAmanager.HLAfederate", federate.Observer{
			OnReflect: func(c *federate.Change) {
				monitor.log = append(monitor.log, c.Object().Name()+" "+decodeUnicode(c.Value(name)))
			},
			OnRemove: func(c *federate.Change) { monitor.log = append(monitor.log, c.Object().Name()+" left") },
		}))
		OK(monitor.RequestUpdates(fx.ctx, class, nil, name))
		fx.expectLog(monitor, "HLAfederate1 A", "HLAfederate2 monitor")
		monitor.log = nil
		fx.sendMOMInteraction(monitor, "HLAadjust.HLAsetTiming", a, "HLAreportPeriod", 1)
		fx.expectLog(monitor, "HLAfederate1 ")
		const lost = "HLAmanager.HLAfederate.HLAreport.HLAreportFederateLost"
		nameParameter := Must(Must(monitor.Class(fx.ctx, lost)).Parameter("HLAfederateName"))
		Must(monitor.Subscribe(fx.ctx, lost, func(in *federate.Interaction) {
			monitor.log = append(monitor.log, "lost "+decodeUnicode(in.Value(nameParameter)))
		}))
		a.Close()
		for !slices.Contains(monitor.log, "HLAfederate1 left") {
			OK(monitor.Receive(fx.ctx))
		}
		if !slices.Contains(monitor.log, "lost A") {
			fx.Errorf("got %q", monitor.log)
		}
	})
}

func TestFederateIsResignedByAnother(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		manager, a := fx.joinPublisher("manager"), fx.joinPublisher("A")
		fx.sendMOMInteraction(manager, "HLAservice.HLAresignFederationExecution", a, "HLAresignAction", 6)
		fx.expectError(getError(manager.HandleOf(fx.ctx, "A")), exception.NameNotFound)
		var err error
		for err == nil {
			err = a.Receive(fx.ctx)
		}
		fx.expectError(err, exception.NotConnected)
		if !strings.Contains(err.Error(), "manager resigned it") {
			fx.Errorf("got %v", err)
		}
		fx.joinPublisher("A")
	})
}

func TestFederationIsCreatedWithMIM(t *testing.T) {
	const mim = `<objectModel><objects><objectClass name="HLAobjectRoot"><attribute name="UniqueId"/></objectClass></objects></objectModel>`
	runOnEachTransport(t, func(fx *fixture) {
		r := Must(federate.Dial(fx.ctx, fx.buildOptions()...))
		defer r.Close()
		fx.expectError(r.Create(fx.ctx, "test", federate.WithMIM("HLAstandardMIM", []byte(mim))), exception.DesignatorIsHLAstandardMIM)
		fx.expectError(r.Create(fx.ctx, "test", federate.WithMIM("mine.xml", []byte("<object"))), exception.ErrorReadingMIM)
		OK(r.Create(fx.ctx, "test", federate.WithMIM("mine.xml", []byte(mim))))
		p := fx.joinPublisher("A")
		class := Must(p.ObjectClass(fx.ctx, "HLAmanager.HLAfederation"))
		Must(class.Attribute("UniqueId"))
		designator := Must(class.Attribute("HLAMIMdesignator"))
		Must(p.SubscribeObjects(fx.ctx, class.Name(), federate.Observer{OnReflect: func(c *federate.Change) { p.log = append(p.log, decodeUnicode(c.Value(designator))) }}))
		OK(p.RequestUpdates(fx.ctx, class, nil))
		fx.expectLog(p, "mine.xml")
	})
}

func TestMonitorKnowsItsObjectsAfterRestore(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		p := fx.joinPublisher("A")
		p.OnSaves(federate.Saves{Save: func(string) error { return nil }, Restore: func(_, _ string) error { return nil }})
		class := Must(p.ObjectClass(fx.ctx, "HLAmanager.HLAfederation"))
		last := Must(class.Attribute("HLAlastSaveName"))
		Must(p.SubscribeObjects(fx.ctx, class.Name(), federate.Observer{
			Attributes: []string{"HLAlastSaveName"},
			OnReflect:  func(c *federate.Change) { p.log = append(p.log, c.Object().Name()+" "+decodeUnicode(c.Value(last))) },
		}))
		OK(p.Save(fx.ctx, "one"))
		fx.expectLog(p, "HLAfederation one")
		p.log = nil
		OK(p.Restore(fx.ctx, "one"))
		fx.expectLog(p, "HLAfederation one")
	})
}
