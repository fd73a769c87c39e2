package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/test/leakcheck"
	. "github.com/rtid/rtid/test/testutil"
)

var (
	steps  = flag.Int("steps", 6000, "steps of the soak, in all")
	cycles = flag.Int("cycles", 40, "join cycles on each route of the soak, and federation cycles")
)

var model = federate.WithModule("soak.xml", []byte(`<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">
  <objects><objectClass name="HLAobjectRoot"><objectClass name="Craft" dimensions="East">
    <attribute name="Place" transportation="HLAreliable" order="TimeStamp"/></objectClass></objectClass></objects>
  <interactions><interactionClass name="HLAinteractionRoot">
    <interactionClass name="Note" dimensions="East" transportation="HLAreliable" order="TimeStamp"><parameter name="Text"/></interactionClass>
  </interactionClass></interactions>
  <dimensions><dimension name="East" upperBound="100"/></dimensions>
  <switches><nonRegulatedGrant isEnabled="true"/></switches>
</objectModel>`))

var payload = make([]byte, 64)

// soakFederate is a time-managed federate with an object in a region, which counts its callbacks.
type soakFederate struct {
	*federate.Federate
	note                          *federate.Class
	text, placeAttribute          federate.Parameter
	craft                         *federate.Object
	interactionCount, updateCount int
	discoverCount, removeCount    int
}

func joinSoakFederate(ctx context.Context, federation, name string, r route) *soakFederate {
	m := &soakFederate{Federate: Must(federate.Join(ctx, federation, name, r.getJoinOption(), model, federate.WithLookahead(1)))}
	region := Must(m.CreateRegion(ctx, Must(m.Dimension(ctx, "East")).Range(0, 10)))
	class := Must(m.PublishObjects(ctx, "Craft"))
	m.note = Must(m.Publish(ctx, "Note"))
	m.text, m.placeAttribute = Must(m.note.Parameter("Text")), Must(class.Attribute("Place"))
	Must(m.SubscribeIn(ctx, "Note", func(*federate.Interaction) { m.interactionCount++ }, region))
	Must(m.SubscribeObjects(ctx, "Craft", federate.Observer{
		Attributes: []string{"Place"}, Regions: []*federate.Region{region},
		OnDiscover: func(*federate.Object) { m.discoverCount++ },
		OnReflect:  func(*federate.Change) { m.updateCount++ },
		OnRemove:   func(*federate.Change) { m.removeCount++ },
	}))
	m.craft = Must(m.RegisterNamedIn(ctx, class, name+"'s craft", region.For(m.placeAttribute)))
	return m
}

func (m *soakFederate) sendMessages(ctx context.Context, at federate.Time) {
	Must(m.SendAt(ctx, m.note, at, m.text.With(payload)))
	Must(m.UpdateAt(ctx, m.craft, at, m.placeAttribute.With(payload)))
}

// joinTransientFederate joins a federate that leaves state behind: future messages, one of them retracted, and an open synchronization point.
func joinTransientFederate(ctx context.Context, name string, r route) *soakFederate {
	m := joinSoakFederate(ctx, "soak", name, r)
	m.sendMessages(ctx, m.Earliest()+1)
	OK(m.Retract(ctx, Must(m.SendAt(ctx, m.note, m.Earliest()+2))))
	OK(m.ReserveNames(ctx, name+"'s spare"))
	OK(m.RegisterPoint(ctx, name, nil, m.Handle()))
	return m
}

type transientConfig struct {
	Name  string
	Route route
}

func init() {
	roles["transient"] = func(configJSON []byte) {
		v := decodeJSON[transientConfig](configJSON)
		writeReport(joinTransientFederate(context.Background(), v.Name, v.Route).Handle())
		Must(io.ReadAll(os.Stdin))
	}
}

// soakFixture is a leader and a relay, with a federation that lasts as long as the test.
type soakFixture struct {
	*testing.T
	daemons    []*daemon
	persistent *soakFederate
	cycleCount int
}

func TestSoak(t *testing.T) {
	SkipUnlessSystemTests(t, "is long")
	leader := startDaemon(t, "leader", waitTimeout)
	s := &soakFixture{daemons: []*daemon{leader, startDaemon(t, "relay", waitTimeout, leader.Gossip)}}
	s.persistent = joinSoakFederate(t.Context(), "soak", "persistent", route{leader.Address, "shm"})
	defer s.persistent.Close()
	linkHolder := s.openRelayLink(t.Context())
	for _, d := range s.daemons {
		for _, transport := range transports {
			s.runSubtest(t, fmt.Sprint("joins by ", transport, " at the ", d.Node), func() { s.soakJoins(route{d.Address, transport}) })
		}
	}
	OK(linkHolder.Resign(t.Context()))
	s.runSubtest(t, "killed federates", s.soakKilledFederates)
	s.runSubtest(t, "federations", s.soakFederations)
	s.runSubtest(t, "steps on rings", func() { s.soakSteps(*steps, route{leader.Address, "shm"}) })
	s.runSubtest(t, "steps on every route", func() { s.soakSteps(*steps/50, s.listRoutes()...) })
}

// openRelayLink keeps one link open for all transient federates at the relay, and fills the link's history, whose growth would look like a leak.
func (s *soakFixture) openRelayLink(ctx context.Context) *federate.Federate {
	relayOption := federate.WithRTI(s.daemons[1].Address)
	linkHolder, filler := Must(federate.Join(ctx, "soak", "link holder", relayOption)), Must(federate.Join(ctx, "soak", "filler", relayOption, federate.WithEcho()))
	OK(filler.SubscribeMsg(ctx, federate.Outer, func(*federate.BaseMsg) {}))
	for i := range 3 * relaylink.HistoryBytes / (64 << 10) {
		OK(errors.Join(filler.SendMsg(ctx, federate.Outer, &federate.BaseMsg{MsgContent: fmt.Appendf(nil, "%65536d", i)}), filler.Receive(ctx)))
	}
	OK(filler.Resign(ctx))
	return linkHolder
}

func (s *soakFixture) runSubtest(t *testing.T, name string, soak func()) {
	t.Run(name, func(t *testing.T) {
		s.T = t
		soak()
	})
}

func (s *soakFixture) newGauges() (all []*leakcheck.Gauge) {
	for _, d := range s.daemons {
		all = append(all, &leakcheck.Gauge{Name: d.Node, Measure: d.measureUsage})
	}
	return all
}

func (s *soakFixture) listRoutes() (all []route) {
	for _, transport := range transports {
		for _, d := range s.daemons {
			all = append(all, route{d.Address, transport})
		}
	}
	return all
}

func (s *soakFixture) repeatCycles(count int, cycle func(i int)) {
	done := 0
	leakcheck.CheckNoGrowth(s.T, s.newGauges(), func() {
		for range max(count/leakcheck.LapCount, 1) {
			cycle(done)
			done++
		}
	})
}

// checkJoinCycle calls joinAndLeave, and checks that the persistent federate receives everything that the transient federate left behind.
func (s *soakFixture) checkJoinCycle(joinAndLeave func(name string)) {
	ctx, cancel := context.WithTimeout(s.Context(), waitTimeout)
	defer cancel()
	r := s.persistent
	r.interactionCount, r.discoverCount, r.removeCount = 0, 0, 0
	s.cycleCount++
	joinAndLeave(fmt.Sprint("transient ", s.cycleCount))
	Must(r.Advance(ctx, r.Now()+10))
	if r.interactionCount != 1 || r.discoverCount != 1 || r.removeCount != 1 {
		s.Fatalf("cycle %d delivered %d interactions, %d discoveries and %d removals, expected 1 of each", s.cycleCount, r.interactionCount, r.discoverCount, r.removeCount)
	}
}

// soakJoins alternates between federates that resign and federates that drop their connection.
func (s *soakFixture) soakJoins(r route) {
	s.repeatCycles(*cycles, func(i int) {
		s.checkJoinCycle(func(name string) {
			m := joinTransientFederate(s.Context(), name, r)
			defer m.Close()
			if i%2 == 0 {
				OK(m.Resign(s.Context()))
			}
		})
	})
}

func (s *soakFixture) soakKilledFederates() {
	routes := s.listRoutes()
	s.repeatCycles(max(*cycles/10, 2*leakcheck.LapCount), func(i int) {
		s.checkJoinCycle(func(name string) {
			p := startProcess("transient", transientConfig{name, routes[i%len(routes)]})
			defer p.kill()
			OK(p.output.Decode(new(federate.Handle)))
		})
	})
}

// soakFederations creates, uses and destroys federations with distinct names, rotating over the nodes and routes.
func (s *soakFixture) soakFederations() {
	ctx, routes := s.Context(), s.listRoutes()
	var managers []*federate.RTI
	for _, d := range s.daemons {
		manager := Must(federate.Dial(ctx, federate.WithRTI(d.Address)))
		defer manager.Close()
		managers = append(managers, manager)
	}
	s.repeatCycles(*cycles, func(i int) {
		name := fmt.Sprint("federation ", i)
		OK(managers[i/len(routes)%2].Create(ctx, name, model))
		m := joinSoakFederate(ctx, name, "only", routes[i%len(routes)])
		m.sendMessages(ctx, 1)
		Must(m.Advance(ctx, 1))
		OK(errors.Join(m.Resign(ctx), managers[i%2].Destroy(ctx, name)))
	})
}

// soakSteps makes the persistent federate and one federate per route exchange an interaction and an update in every step.
func (s *soakFixture) soakSteps(count int, routes ...route) {
	ctx, federates := s.Context(), []*soakFederate{s.persistent}
	for i, r := range routes {
		m := joinSoakFederate(ctx, "soak", fmt.Sprint("stepper ", i, " of ", len(routes)), r)
		defer func() { OK(m.Resign(ctx)) }()
		federates = append(federates, m)
	}
	now, stepsPerLap := s.persistent.Now()+10, max(count/leakcheck.LapCount, 1)
	leakcheck.CheckNoGrowth(s.T, s.newGauges(), func() {
		var group errgroup.Group
		for _, m := range federates {
			group.Go(func() error { return m.runSteps(ctx, now, stepsPerLap, len(routes)) })
		}
		OK(group.Wait())
		now += federate.Time(stepsPerLap)
	})
}

func (m *soakFederate) runSteps(ctx context.Context, from federate.Time, count, peerCount int) error {
	m.interactionCount, m.updateCount = 0, 0
	for i := range federate.Time(count) {
		m.sendMessages(ctx, from+i)
		Must(m.Advance(ctx, from+i))
	}
	if m.interactionCount != count*peerCount || m.updateCount != count*peerCount {
		return fmt.Errorf("%d steps with %d peers delivered %d interactions and %d updates", count, peerCount, m.interactionCount, m.updateCount)
	}
	return nil
}
