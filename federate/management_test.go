package federate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

func (fx *fixture) dial() *federate.RTI {
	r := Must(federate.Dial(fx.ctx, fx.buildOptions()...))
	fx.Cleanup(r.Close)
	return r
}

func TestFederationLifecycle(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		r := fx.dial()
		fx.expectError(getError(federate.Join(fx.ctx, "test", "A", fx.buildOptions(federate.WithoutCreating())...)), exception.FederationExecutionDoesNotExist)
		OK(r.Create(fx.ctx, "test", federate.WithFloatTime()))
		OK(r.Create(fx.ctx, "other"))
		fx.expectError(r.Create(fx.ctx, "test"), exception.FederationExecutionAlreadyExists)
		if actual := Must(r.Federations(fx.ctx)); !slices.Equal(actual, []federate.Federation{{Name: "other"}, {Name: "test", Time: timesync.FloatTime}}) {
			fx.Errorf("federations: %v", actual)
		}
		fx.expectError(getError(federate.Join(fx.ctx, "other", "A", fx.buildOptions(federate.WithFloatTime())...)), exception.CouldNotCreateLogicalTimeFactory)

		a, unnamed := fx.joinSubscriber("A", federate.WithType("radar")), fx.joinSubscriber("")
		fx.expectError(getError(federate.Join(fx.ctx, "test", "A", fx.buildOptions()...)), exception.FederateNameAlreadyInUse)
		name := Must(a.NameOf(fx.ctx, unnamed.Handle()))
		if actual := Must(r.Members(fx.ctx, "test")); !slices.Equal(actual, []federate.Member{{Name: "A", Type: "radar"}, {Name: name}}) {
			fx.Errorf("members: %v", actual)
		}
		if Must(unnamed.HandleOf(fx.ctx, "A")) != a.Handle() {
			fx.Error("the handles of A differ")
		}
		if m := Must(a.Status(fx.ctx)).Members[0]; m.Carrier != fx.transport || (m.WhyNotRings == "") != (fx.transport == "shm") {
			fx.Errorf("on %s, because %q", m.Carrier, m.WhyNotRings)
		}
		fx.expectError(r.Destroy(fx.ctx, "test"), exception.FederatesCurrentlyJoined)
		OK(errors.Join(a.Resign(fx.ctx), unnamed.Resign(fx.ctx), r.Destroy(fx.ctx, "test")))
		fx.expectError(getError(r.Members(fx.ctx, "test")), exception.FederationExecutionDoesNotExist)
		fx.expectError(a.Send(fx.ctx, a.note), exception.NotConnected)
	})
}

func TestImplicitFederationIsDestroyedWithLastFederate(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		var group errgroup.Group
		for i := range 4 {
			group.Go(func() error {
				for range 10 {
					OK(Must(federate.Join(fx.ctx, "test", fmt.Sprint(i), fx.buildOptions()...)).Resign(fx.ctx))
				}
				return nil
			})
		}
		OK(group.Wait())
		fx.expectError(getError(federate.Join(fx.ctx, "test", "\n", fx.buildOptions()...)), exception.IllegalName)
		if remaining := Must(fx.dial().Federations(fx.ctx)); len(remaining) > 0 {
			fx.Errorf("remaining federations: %v", remaining)
		}
	})
}

func TestConcurrentJoinersReceiveNoPastTimestamps(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		var created atomic.Int32
		var group errgroup.Group
		for i := range 8 {
			group.Go(func() error {
				if err := fx.dial().Create(fx.ctx, "test"); err == nil {
					created.Add(1)
				} else if !errors.Is(err, exception.FederationExecutionAlreadyExists) {
					return err
				}
				p := fx.joinPublisher(fmt.Sprint(i), federate.WithLookahead(federate.Time(1+i%3)))
				Must(p.Subscribe(fx.ctx, "Note", func(in *federate.Interaction) {
					if timestamp, _ := in.Time(); timestamp < p.Now() || in.Order() != federate.TimestampOrder {
						fx.Errorf("at %v, got a message for %v", p.Now(), timestamp)
					}
				}))
				for range 100 {
					Must(p.SendAt(fx.ctx, p.note, p.Earliest()))
					Must(p.Advance(fx.ctx, p.Now()+1))
				}
				return p.Resign(fx.ctx)
			})
		}
		OK(group.Wait())
		if created.Load() != 1 {
			fx.Errorf("%d creations succeeded", created.Load())
		}
	})
}

func withInteractionModule(name, class, parameter string) federate.Option {
	return federate.WithModule(name, fmt.Appendf(nil, `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010"><interactions>
		<interactionClass><name>HLAinteractionRoot</name><interactionClass><name>%s</name><parameter><name>%s</name></parameter>
		</interactionClass></interactionClass></interactions></objectModel>`, class, parameter))
}

func TestModulesAtJoinKeepHandles(t *testing.T) {
	joinInEveryOrder(t, withInteractionModule("a.xml", "First", "A"), "First", "A")
}

func TestJoinsWithRPRModuleKeepHandles(t *testing.T) {
	directory := os.Getenv("RTID_TEST_FOMS")
	if directory == "" {
		t.Skip("set RTID_TEST_FOMS to the directory of public object models")
	}
	joinInEveryOrder(t, federate.WithModuleFiles(filepath.Join(directory, "ivct-framework/RPR_FOM_v2.0_1516-2010.xml")), "WeaponFire", "FuseType")
}

// joinInEveryOrder joins one federate with a module that has the class and parameter, one with another, and one with none.
func joinInEveryOrder(t *testing.T, first federate.Option, class, parameter string) {
	fx := newFixture(t, "grpc")
	modules := [][]federate.Option{{first}, {withInteractionModule("b.xml", "Second", "B")}, nil}
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		var peers []*peer
		for _, i := range order {
			peers = append(peers, fx.joinSubscriber(fmt.Sprint(i), modules[i]...))
		}
		var handles []federate.Parameter
		for _, p := range peers {
			handles = append(handles, p.text, Must(Must(p.Class(fx.ctx, "Second")).Parameter("B")), Must(Must(p.Publish(fx.ctx, class)).Parameter(parameter)))
		}
		if !slices.Equal(handles, slices.Repeat(handles[:3], 3)) {
			t.Errorf("order %v: handles %v", order, handles)
		}
		OK(peers[0].Send(fx.ctx, peers[0].note, peers[0].newTextValue("still valid")))
		fx.expectLog(peers[2], "still valid")
		for _, p := range peers {
			OK(p.Resign(fx.ctx))
		}
	}
}

func TestInvalidModuleAtJoinChangesNothing(t *testing.T) {
	fx := newFixture(t, "grpc")
	a := fx.joinSubscriber("A", withInteractionModule("one.xml", "Clash", "X"))
	_, err := federate.Join(fx.ctx, "test", "B", fx.buildOptions(withInteractionModule("extra.xml", "Extra", "E"), withInteractionModule("two.xml", "Clash", "Y"))...)
	fx.expectError(err, exception.InconsistentFOM)
	for _, word := range []string{"Clash", "one.xml", "two.xml"} {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not name %s", err, word)
		}
	}
	fx.expectError(getError(a.Class(fx.ctx, "Extra")), exception.NameNotFound)
	fx.expectError(getError(a.HandleOf(fx.ctx, "B")), exception.NameNotFound)
	fx.expectError(getError(federate.Join(fx.ctx, "test", "B", fx.buildOptions(federate.WithModule("bad.fed", []byte("(FED \xff")))...)), exception.ErrorReadingFOM)
	fx.expectError(getError(federate.Join(fx.ctx, "test", "B", fx.buildOptions(federate.WithModuleFiles("absent.xml"))...)), exception.CouldNotOpenFOM)
}

func TestTwoRTIsAreIsolated(t *testing.T) {
	one, other := newFixture(t, "grpc"), newFixture(t, "grpc")
	one.joinSubscriber("A")
	if members := Must(other.joinSubscriber("A").Status(other.ctx)).Members; len(members) != 1 {
		t.Errorf("members: %v", members)
	}
}

func TestFederateWaitsForItsRTI(t *testing.T) {
	listener := ListenLoopback()
	address := listener.Addr().String()
	joined := runInBackground(func() error {
		return Must(federate.Join(t.Context(), "test", "early", federate.WithRTI(address))).Resign(t.Context())
	})
	OK(Must(listener.Accept()).Close()) // the federate's first attempt fails
	server := rti.New(rti.Config{})
	go func() { OK(server.Serve(listener)) }()
	OK(joined())
	server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := federate.Dial(ctx, federate.WithRTI(address)); !errors.Is(err, exception.ConnectionFailed) || !strings.Contains(err.Error(), address) {
		t.Errorf("with no RTI: %v", err)
	}
}

// withSingleConnectionProxy connects to the RTI through a proxy that accepts only one connection.
func (fx *fixture) withSingleConnectionProxy() federate.Option {
	proxy := ListenLoopback()
	go func() {
		local, remote := Must(proxy.Accept()), Must(net.Dial("tcp", fx.address))
		OK(proxy.Close())
		go func() { _, _ = io.Copy(local, remote) }()
		_, _ = io.Copy(remote, local)
		_ = remote.Close()
	}()
	return federate.WithRTI(proxy.Addr().String())
}

func TestOneTCPConnectionIsEnoughForObjects(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx := newFixture(t, transport)
		fx.checkPullTransfer(fx.joinOwnershipPair(fx.withSingleConnectionProxy()))
	})
}

func TestOneTCPConnectionIsEnoughForRegionsAndSaves(t *testing.T) {
	runOnNetworkTransports(t, func(t *testing.T, transport string) {
		fx, regionModule := newFixture(t, transport), federate.WithModule("chart.xml", []byte(regionModel))
		direct, proxied := fx.joinSavePeer("direct", regionModule), fx.joinSavePeer("proxied", regionModule, fx.withSingleConnectionProxy())
		east := Must(proxied.Dimension(fx.ctx, "East"))
		here, there := Must(direct.CreateRegion(fx.ctx, east.Range(0, 10))), Must(proxied.CreateRegion(fx.ctx, east.Range(5, 15)))
		fx.observeCraft(proxied.objectPeer, federate.Observer{Attributes: []string{"Place"}, Regions: []*federate.Region{there}})
		ada := Must(direct.RegisterNamedIn(fx.ctx, direct.tug, "ada", here.For(direct.position)))
		fx.save("near", proxied, direct)
		OK(proxied.Move(fx.ctx, there, east.Range(50, 60)))
		OK(direct.Update(fx.ctx, ada, direct.position.With([]byte("far"))))
		fx.restore("near", proxied, direct)
		OK(direct.Update(fx.ctx, ada, direct.position.With([]byte("near"))))
		fx.expectLog(proxied.peer, adaDiscovered, "reflect ada near")
	})
}

func TestOneTCPConnectionIsEnough(t *testing.T) {
	fx := newFixture(t, "grpc")
	direct, proxied := fx.joinSubscriber("direct", federate.WithLookahead(1)), fx.joinSubscriber("proxied", fx.withSingleConnectionProxy(), federate.WithLookahead(1))
	OK(proxied.RegisterPoint(fx.ctx, "S", nil))
	OK(direct.Achieve(fx.ctx, "S", true))
	OK(proxied.Synchronize(fx.ctx, "S"))
	Must(direct.SendAt(fx.ctx, direct.note, 3, direct.newTextValue("x")))
	OK(direct.Resign(fx.ctx))
	fx.expectTime(Must(proxied.NextMessage(fx.ctx, 9)), 3)
	fx.expectLog(proxied, "x@3")
}

func TestSynchronizationPoints(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, c := fx.joinSubscriber("A"), fx.joinSubscriber("C")
		OK(a.RegisterPoint(fx.ctx, "S", []byte("tag")))
		fx.expectError(c.RegisterPoint(fx.ctx, "S", nil), federate.ErrLabelInUse)
		fx.expectError(c.RegisterPoint(fx.ctx, "T", nil, 99), federate.ErrMemberNotJoined)
		fx.expectError(c.Achieve(fx.ctx, "T", true), exception.SynchronizationPointLabelNotAnnounced)
		late := fx.joinSubscriber("late")
		late.OnAnnounced(func(label string, tag []byte) { late.log = append(late.log, label+" "+string(tag)) })
		late.OnSynchronized(func(label string, failed []federate.Handle) { late.log = append(late.log, fmt.Sprint(label, failed)) })
		OK(errors.Join(a.Achieve(fx.ctx, "S", true), c.Achieve(fx.ctx, "S", false), late.Synchronize(fx.ctx, "S")))
		fx.expectLog(late, "S tag", fmt.Sprintf("S[%d]", c.Handle()))
	})
}

func TestStartBarrierBlocksFirstSend(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		launcher := fx.joinPublisher("launcher")
		OK(launcher.RegisterPoint(fx.ctx, federate.StartPoint, nil))
		waitForBarrier := runInBackground(func() error {
			return errors.Join(launcher.AwaitMembers(fx.ctx, "early", "late"), launcher.Synchronize(fx.ctx, federate.StartPoint))
		})
		early := fx.joinSubscriber("early")
		sent := runInBackground(func() error { return early.Send(fx.ctx, early.note, early.newTextValue("first")) })
		fx.awaitMember(early, "early", func(m federate.MemberStatus) bool { return len(m.UnachievedPoints) == 0 })
		fx.expectLog(fx.joinSubscriber("late"), "first")
		OK(errors.Join(waitForBarrier(), sent()))
	})
}
