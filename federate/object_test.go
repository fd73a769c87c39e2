package federate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

const craftModel = `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects><objectClass name="HLAobjectRoot"><objectClass name="Craft">
    <attribute name="Place" transportation="HLAreliable" order="TimeStamp"/>
    <attribute name="Wake" transportation="HLAbestEffort" order="Receive"/>
    <objectClass name="Tug"><attribute name="Load" transportation="HLAreliable" order="TimeStamp"/></objectClass>
  </objectClass></objectClass></objects>
  <updateRates><updateRate name="Rare" rate="0.001"/></updateRates>
</objectModel>`

// objectPeer is a peer that publishes Craft.Tug.
type objectPeer struct {
	*peer
	tug                  *federate.ObjectClass
	position, wake, load federate.Attribute
	discovered           []*federate.Object
}

func (fx *fixture) joinObjectPeer(name string, options ...federate.Option) *objectPeer {
	s := &objectPeer{peer: fx.joinSubscriber(name, append(options, federate.WithModule("craft.xml", []byte(craftModel)))...)}
	s.tug = Must(s.PublishObjects(fx.ctx, "Craft.Tug"))
	s.position, s.wake, s.load = Must(s.tug.Attribute("Place")), Must(s.tug.Attribute("Wake")), Must(s.tug.Attribute("Load"))
	return s
}

func (s *objectPeer) appendLog(fields ...any) {
	s.log = append(s.log, strings.TrimSpace(fmt.Sprintln(fields...)))
}

// observeCraft subscribes to Craft, and logs discoveries, reflections and removals.
func (fx *fixture) observeCraft(s *objectPeer, observer federate.Observer) *federate.ObjectClass {
	newLogHandler := func(event string) func(*federate.Change) {
		return func(c *federate.Change) {
			fields := []any{event, c.Object().Name()}
			for _, value := range c.Values() {
				fields = append(fields, string(value))
			}
			if t, timed := c.Time(); timed {
				fields = append(fields, "@"+t.String())
			}
			s.appendLog(append(fields, string(c.Value(federate.Tag)))...)
		}
	}
	observer.OnReflect, observer.OnRemove = newLogHandler("reflect"), newLogHandler("remove")
	observer.OnDiscover = func(o *federate.Object) {
		s.discovered = append(s.discovered, o)
		s.appendLog("discover", o.Name(), o.Class().Name())
	}
	return Must(s.SubscribeObjects(fx.ctx, "Craft", observer))
}

const adaDiscovered = "discover ada HLAobjectRoot.Craft"

func TestObjectLifecycle(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, late := fx.joinObjectPeer("owner"), fx.joinObjectPeer("late")
		ada := Must(owner.RegisterNamed(fx.ctx, owner.tug, "ada"))
		owner.OnUpdateRequest(func(o *federate.Object, attributes []federate.Attribute, tag []byte) {
			owner.appendLog("asked", o == ada, attributes[0] == owner.position, len(attributes), string(tag))
			OK(owner.Update(fx.ctx, o, owner.load.With([]byte("hidden")), owner.position.With([]byte("here")), federate.Tag.With(tag)))
		})
		craft := fx.observeCraft(late, federate.Observer{})
		OK(late.RequestUpdates(fx.ctx, craft, []byte("all"), late.position))
		fx.expectLog(owner.peer, "asked true true 1 all")
		fx.expectLog(late.peer, adaDiscovered, "reflect ada here all")
		if Must(late.Object(fx.ctx, "ada")) != late.discovered[0] {
			fx.Error("Object returned a different *Object than OnDiscover")
		}
		fx.expectError(late.Delete(fx.ctx, late.discovered[0], nil), exception.DeletePrivilegeNotHeld)
		OK(late.Update(fx.ctx, late.discovered[0], late.position.With(nil)))
		fx.expectError(getError(late.Status(fx.ctx)), exception.AttributeNotOwned)

		OK(late.RequestUpdate(fx.ctx, late.discovered[0], []byte("one"), late.position))
		OK(late.Forget(fx.ctx, late.discovered[0]))
		owner.log, late.log = nil, nil
		fx.expectLog(owner.peer, "asked true true 1 one")
		OK(owner.Delete(fx.ctx, ada, []byte("sunk")))
		Must(owner.RegisterNamed(fx.ctx, owner.tug, "ada"))
		OK(owner.Resign(fx.ctx))
		fx.expectLog(late.peer, adaDiscovered, "reflect ada here one", "remove ada sunk", adaDiscovered, "remove ada")
	})
}

func TestObjectNames(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		first, second := fx.joinObjectPeer("first"), fx.joinObjectPeer("second")
		OK(first.ReserveNames(fx.ctx, "ada", "bob"))
		fx.expectError(second.ReserveNames(fx.ctx, "cy", "bob"), exception.ObjectInstanceNameInUse)
		fx.expectError(getError(second.RegisterNamed(fx.ctx, second.tug, "ada")), exception.ObjectInstanceNameInUse)
		fx.expectError(getError(second.RegisterNamed(fx.ctx, second.tug, "HLAada")), exception.IllegalName)
		Must(first.RegisterNamed(fx.ctx, first.tug, "ada"))
		OK(first.ReleaseNames(fx.ctx, "bob"))
		OK(second.ReserveNames(fx.ctx, "cy", "bob"))
		o := Must(second.Register(fx.ctx, second.tug))
		if Must(second.Object(fx.ctx, o.Name())) != o {
			fx.Errorf("%s is another object", o.Name())
		}
		OK(second.UnpublishObjects(fx.ctx, second.tug))
		fx.expectError(getError(second.Register(fx.ctx, second.tug)), exception.ObjectClassNotPublished)
	})
}

func TestTimedUpdatesAndRetractedDeletion(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, constrained, unconstrained := fx.joinObjectPeer("owner", federate.WithLookahead(1)), fx.joinObjectPeer("constrained"), fx.joinObjectPeer("unconstrained")
		OK(constrained.EnableConstrained(fx.ctx))
		fx.observeCraft(constrained, federate.Observer{})
		fx.observeCraft(unconstrained, federate.Observer{})
		ada := Must(owner.RegisterNamed(fx.ctx, owner.tug, "ada"))
		Must(owner.UpdateAt(fx.ctx, ada, 4, owner.position.With([]byte("b"))))
		OK(owner.Retract(fx.ctx, Must(owner.DeleteAt(fx.ctx, ada, 3, nil))))
		Must(owner.UpdateAt(fx.ctx, Must(owner.Object(fx.ctx, "ada")), 2, owner.position.With([]byte("a"))))
		Must(owner.DeleteAt(fx.ctx, ada, 5, nil))
		OK(owner.Resign(fx.ctx))
		Must(constrained.Advance(fx.ctx, 9))
		fx.expectLog(constrained.peer, adaDiscovered, "reflect ada a @2", "reflect ada b @4", "remove ada @5")
		fx.expectLog(unconstrained.peer, adaDiscovered, "reflect ada b @4", "remove ada @3", "reflect ada a @2", "remove ada @5")
	})
}

func TestRatesOrdersAndTransports(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, watcher := fx.joinObjectPeer("owner", federate.WithLookahead(5)), fx.joinObjectPeer("watcher")
		fx.observeCraft(watcher, federate.Observer{Rate: "Rare"})
		OK(owner.SetDefaultTransport(fx.ctx, owner.tug, federate.BestEffort, owner.load))
		OK(owner.SetDefaultOrder(fx.ctx, owner.tug, federate.ReceiveOrder, owner.load))
		ada := Must(owner.RegisterNamed(fx.ctx, owner.tug, "ada"))
		OK(owner.Update(fx.ctx, ada, owner.wake.With([]byte("1"))))
		OK(owner.Update(fx.ctx, ada, owner.wake.With([]byte("2"))))
		OK(owner.SetAttributeTransport(fx.ctx, ada, federate.Reliable, owner.wake))
		OK(owner.SetAttributeOrder(fx.ctx, ada, federate.ReceiveOrder, owner.position))
		Must(owner.UpdateAt(fx.ctx, ada, 1, owner.wake.With([]byte("3")), owner.position.With([]byte("4")), owner.load.With(nil)))
		actual := fmt.Sprint(Must(owner.AttributeTransport(fx.ctx, ada, owner.load)), Must(watcher.InteractionTransport(fx.ctx, owner.Handle(), watcher.note)), Must(owner.UpdateRate(fx.ctx, "Rare")))
		if expected := fmt.Sprint(federate.BestEffort, federate.Reliable, 0.001); actual != expected {
			fx.Errorf("got %s, expected %s", actual, expected)
		}
		fx.expectLog(watcher.peer, adaDiscovered, "reflect ada 1", "reflect ada 3 4 @1")
	})
}

func TestDirectedInteractions(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, caller, listener := fx.joinObjectPeer("owner"), fx.joinObjectPeer("caller"), fx.joinObjectPeer("listener")
		for s, reach := range map[*objectPeer]federate.Reach{owner: federate.OwnedObjects, listener: federate.KnownObjects} {
			Must(s.SubscribeDirected(fx.ctx, fx.observeCraft(s, federate.Observer{}), "Note", reach, func(o *federate.Object, in *federate.Interaction) {
				s.appendLog(o.Name(), string(in.Value(s.text)), in.Class() == s.note)
			}))
		}
		craft := fx.observeCraft(caller, federate.Observer{})
		loud := Must(caller.PublishDirected(fx.ctx, craft, "Note.Loud"))
		Must(owner.RegisterNamed(fx.ctx, owner.tug, "ada"))
		fx.expectLog(caller.peer, adaDiscovered)
		OK(caller.Direct(fx.ctx, caller.discovered[0], loud, caller.newTextValue("stop")))
		fx.expectLog(listener.peer, adaDiscovered, "ada stop true")
		OK(listener.UnsubscribeDirected(fx.ctx, listener.discovered[0].Class(), listener.note))
		Must(caller.DirectAt(fx.ctx, caller.discovered[0], loud, 1, caller.newTextValue("go")))
		OK(caller.UnpublishDirected(fx.ctx, craft, loud))
		OK(caller.Direct(fx.ctx, caller.discovered[0], loud))
		fx.expectError(getError(caller.Status(fx.ctx)), exception.InteractionClassNotPublished)
		fx.expectLog(owner.peer, "ada stop true", "ada go true")
		owner.Close()
		fx.expectLog(listener.peer, adaDiscovered, "ada stop true", "remove ada")
	})
}

func TestAdvisories(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, watcher := fx.joinObjectPeer("owner"), fx.joinObjectPeer("watcher")
		OK(owner.Advise(fx.ctx, federate.Advisories{
			OnObjectClass: func(c *federate.ObjectClass, isRelevant bool) { owner.appendLog("tugs", c == owner.tug && isRelevant) },
			OnClass:       func(c *federate.Class, isRelevant bool) { owner.appendLog("notes", c == owner.note && isRelevant) },
			OnUpdates: func(o *federate.Object, attributes []federate.Attribute, isRelevant bool, rate string) {
				owner.appendLog(o.Name(), len(attributes), isRelevant, rate)
			},
		}))
		OK(watcher.Advise(fx.ctx, federate.Advisories{
			OnScope: func(o *federate.Object, attributes []federate.Attribute, in bool) {
				watcher.appendLog(o.Name(), len(attributes), in)
			},
		}))
		Must(owner.RegisterNamed(fx.ctx, owner.tug, "ada"))
		fx.observeCraft(watcher, federate.Observer{Passive: true})
		OK(watcher.Unsubscribe(fx.ctx, watcher.note))
		OK(watcher.UnsubscribeObjects(fx.ctx, fx.observeCraft(watcher, federate.Observer{Attributes: []string{"Wake"}, Rate: "Rare"})))
		fx.expectLog(owner.peer, "notes true", "notes false", "tugs true", "ada 1 true Rare", "tugs false", "ada 1 false")
		fx.expectLog(watcher.peer, adaDiscovered, "ada 3 true", "ada 3 false")
	})
}

// discoverMany has one federate register objects while another discovers them.
func (fx *fixture) discoverMany(count int) {
	owner, watcher := fx.joinObjectPeer("owner"), fx.joinObjectPeer("watcher")
	names := make([]string, 0, count)
	Must(watcher.SubscribeObjects(fx.ctx, "Craft", federate.Observer{OnDiscover: func(o *federate.Object) { names = append(names, o.Name()) }}))
	start := time.Now()
	discovery := runInBackground(func() (err error) {
		for err == nil && len(names) < count {
			err = watcher.Receive(fx.ctx)
		}
		return err
	})
	registered := Must(owner.RegisterMany(fx.ctx, owner.tug, count))
	OK(discovery())
	fx.Logf("%d objects were registered and discovered in %v", count, time.Since(start))
	if !slices.EqualFunc(registered, names, func(o *federate.Object, name string) bool { return o.Name() == name }) {
		fx.Errorf("%d objects were made, and others or %d discovered", len(registered), len(names))
	}
}

func TestManyObjects(t *testing.T) {
	count := 10_000
	if SystemTestsEnabled() {
		count = 200_000
	}
	runOnEachTransport(t, func(fx *fixture) { fx.discoverMany(count) })
}
