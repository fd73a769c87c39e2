package bench_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/encoding"
	. "github.com/rtid/rtid/test/testutil"
)

var sizes = []int{500, 5_000, 50_000}

func BenchmarkObjects(b *testing.B) {
	forEachSize(b, func(fx *fixture) {
		owner, early, late := fx.join("owner"), fx.join("early"), fx.join("late")
		early.subscribeObjectClass("Craft", federate.Observer{})
		objects := make([]*federate.Object, fx.size)
		fx.measureEach("register", func(i int) { objects[i] = Must(owner.RegisterNamed(fx.ctx, owner.craftClass, fmt.Sprint("craft", i))) }, early.startReceiving())
		fx.measureEach("update", func(i int) { OK(owner.Update(fx.ctx, objects[i], owner.placeValue)) }, early.startReceiving())
		fx.measurePhase("discover", func() { late.subscribeObjectClass("Craft", federate.Observer{}); late.awaitCallbacks(fx.size) })
		OK(late.Resign(fx.ctx))
		owner.OnUpdateRequest(func(*federate.Object, []federate.Attribute, []byte) { owner.callbackCount++ })
		fx.measurePhase("request", func() { OK(early.RequestUpdates(fx.ctx, early.craftClass, nil)); owner.awaitCallbacks(fx.size) })
		fx.measureEach("delete", func(i int) { OK(owner.Delete(fx.ctx, objects[i], nil)) }, early.startReceiving())
		wait := early.startReceiving()
		Must(owner.RegisterMany(fx.ctx, owner.craftClass, fx.size))
		wait()
		fx.measurePhase("resign", func() { OK(owner.Resign(fx.ctx)); early.awaitCallbacks(fx.size) })
	}, sizes...)
}

func BenchmarkOwnership(b *testing.B) {
	forEachSize(b, func(fx *fixture) {
		owner, acquirer := fx.join("owner"), fx.join("heir")
		objects := Must(owner.RegisterMany(fx.ctx, owner.craftClass, fx.size))
		acquirer.subscribeObjectClass("Craft", federate.Observer{})
		acquirer.awaitCallbacks(fx.size)
		for _, p := range []*testFederate{owner, acquirer} {
			countCallback := func(*federate.Object, []federate.Attribute, []byte) { p.callbackCount++ }
			p.OnTransfers(federate.Transfers{OnReleaseRequest: countCallback, OnAcquired: countCallback, OnOffered: countCallback})
		}
		fx.measureEach("acquire", func(i int) { OK(acquirer.Acquire(fx.ctx, acquirer.discovered[i], nil)) }, owner.startReceiving())
		fx.measureEach("release", func(i int) { Must(owner.DivestIfWanted(fx.ctx, objects[i], nil)) }, acquirer.startReceiving())
		fx.measureEach("offer", func(i int) { OK(acquirer.Offer(fx.ctx, acquirer.discovered[i], nil)) }, owner.startReceiving())
		fx.measurePhase("unpublish", func() { OK(acquirer.UnpublishObjects(fx.ctx, acquirer.craftClass)) })
	}, sizes...)
}

func BenchmarkRegions(b *testing.B) {
	forEachSize(b, func(fx *fixture) {
		owner, subscriber := fx.join("owner"), fx.join("watcher")
		east := Must(owner.Dimension(fx.ctx, "East"))
		getCellRange := func(i int) federate.Range { return east.Range(uint32(10*i), uint32(10*i+9)) }
		ownerRegions, subscriberRegions, objects := make([]*federate.Region, fx.size), make([]*federate.Region, fx.size), make([]*federate.Object, fx.size)
		fx.measureEach("create", func(i int) { ownerRegions[i] = Must(owner.CreateRegion(fx.ctx, getCellRange(i))) })
		for i := range subscriberRegions {
			subscriberRegions[i] = Must(subscriber.CreateRegion(fx.ctx, getCellRange(i)))
		}
		attribute := owner.placeValue.Parameter
		fx.measureEach("register", func(i int) {
			objects[i] = Must(owner.RegisterIn(fx.ctx, owner.craftClass, ownerRegions[i].For(attribute)))
		})
		fx.measureEach("subscribe", func(i int) {
			subscriber.subscribeObjectClass("Craft", federate.Observer{Attributes: []string{"Place"}, Regions: subscriberRegions[i : i+1]})
		}, func() { subscriber.awaitCallbacks(fx.size) })
		fx.measureEach("update", func(i int) { OK(owner.Update(fx.ctx, objects[i], owner.placeValue)) }, subscriber.startReceiving())
		fx.measureEach("move", func(i int) { OK(owner.Move(fx.ctx, ownerRegions[i], getCellRange(fx.size-1-i))) })
		fx.measureEach("look", func(i int) { OK(subscriber.Move(fx.ctx, subscriberRegions[i], getCellRange(fx.size-1-i))) })
		fx.measureEach("unsubscribe", func(i int) {
			OK(subscriber.UnsubscribeObjectsIn(fx.ctx, subscriber.craftClass, subscriberRegions[i].For(attribute)))
		})
		fx.measureEach("delete", func(i int) { OK(subscriber.DeleteRegion(fx.ctx, subscriberRegions[i])) })
		fx.measurePhase("resign", func() { OK(owner.Resign(fx.ctx)) })
	}, 200, 2_000, 20_000)
}

func BenchmarkPoints(b *testing.B) {
	forEachSize(b, func(fx *fixture) {
		first, second := fx.join("first"), fx.join("second")
		first.OnSynchronized(func(string, []federate.Handle) { first.callbackCount++ })
		fx.measureEach("register", func(i int) { OK(first.RegisterPoint(fx.ctx, fmt.Sprint(i), nil)) })
		fx.measureEach("achieve", func(i int) {
			OK(first.Achieve(fx.ctx, fmt.Sprint(i), true))
			OK(second.Achieve(fx.ctx, fmt.Sprint(i), true))
		}, func() { first.awaitCallbacks(fx.size) })
	}, 10, 100, 1_000)
}

// BenchmarkQueues fills a receiver's queue in random order, and drains it by retraction, time advance and next-message requests.
func BenchmarkQueues(b *testing.B) {
	forEachSize(b, func(fx *fixture) {
		sender, receiver := fx.join("sender", federate.WithLookahead(1)), fx.join("receiver", federate.WithLookahead(1))
		OK(sender.DisableConstrained(fx.ctx))
		receiver.subscribeInteraction("Note")
		order, sent := rand.New(rand.NewPCG(1, 2)).Perm(fx.size), make([]federate.Retraction, fx.size)
		send := func(i int) {
			sent[i] = Must(sender.SendAt(fx.ctx, sender.noteClass, sender.Now()+federate.Time(2+order[i]), sender.textValue))
		}
		awaitDelivery := func() { Must(sender.GALT(fx.ctx)) }
		advanceSender := func() federate.Time { return Must(sender.Advance(fx.ctx, sender.Now()+federate.Time(fx.size+2))) }
		fx.measureEach("send", send, awaitDelivery)
		fx.measureEach("retract", func(i int) { OK(sender.Retract(fx.ctx, sent[i])) })
		fx.measureEach("send", send, awaitDelivery)
		fx.measurePhase("advance", func() { Must(receiver.Advance(fx.ctx, advanceSender())); receiver.awaitCallbacks(fx.size) })
		fx.measureEach("send", send, awaitDelivery)
		end := advanceSender()
		fx.measureEach("next", func(int) { Must(receiver.NextMessage(fx.ctx, end)) }, func() { receiver.awaitCallbacks(fx.size) })
	}, 1_000, 10_000, 100_000)
}

// BenchmarkSaves has an object and a queued message for each unit.
func BenchmarkSaves(b *testing.B) {
	forEachSize(b, func(fx *fixture) {
		p := fx.join("keeper", federate.WithLookahead(1), federate.WithEcho())
		p.OnSaves(federate.Saves{Save: func(string) error { return nil }, Restore: func(_, _ string) error { return nil }})
		p.subscribeInteraction("Note")
		for i := range Must(p.RegisterMany(fx.ctx, p.craftClass, fx.size)) {
			Must(p.SendAt(fx.ctx, p.noteClass, federate.Time(2+i), p.textValue))
		}
		fx.measurePhase("save", func() { OK(p.Save(fx.ctx, "all")) })
		fx.measurePhase("restore", func() { OK(p.Restore(fx.ctx, "all")) })
	}, 1_000, 10_000, 100_000)
}

// BenchmarkMembers has federates that know 100 objects, and a monitor that follows them through the management model.
func BenchmarkMembers(b *testing.B) {
	forEachTransport(b, func(b *testing.B, transport federate.Option) {
		forEachSize(b, func(fx *fixture) { measureFederates(fx, transport) }, 5, 50, 512)
	})
}

func measureFederates(fx *fixture, transport federate.Option) {
	monitor, all := fx.join("monitor"), make([]*testFederate, fx.size)
	Must(monitor.RegisterMany(fx.ctx, monitor.craftClass, 100))
	class := monitor.subscribeObjectClass("HLAmanager.HLAfederate", federate.Observer{})
	fx.measureEach("join", func(i int) {
		all[i] = fx.join(fmt.Sprint("member", i), transport, federate.WithLookahead(1))
		all[i].subscribeObjectClass("Craft", federate.Observer{})
	})
	fx.measurePhase("synchronize", func() {
		OK(monitor.RegisterPoint(fx.ctx, "all", nil))
		for _, p := range all {
			OK(p.Achieve(fx.ctx, "all", true))
		}
		OK(monitor.Synchronize(fx.ctx, "all"))
	})
	fx.measurePhase("monitor", func() {
		monitor.callbackCount = 0
		OK(monitor.RequestUpdates(fx.ctx, class, nil))
		monitor.awaitCallbacks(fx.size)
	})
	fx.measurePhase("status", func() { Must(monitor.Status(fx.ctx)) })
	fx.measureEach("resign", func(i int) { OK(all[i].Resign(fx.ctx)) })
}

// BenchmarkManagement asks for a report on a federate with many objects, and has each of its calls reported.
func BenchmarkManagement(b *testing.B) {
	const classPrefix = "HLAmanager.HLAfederate."
	forEachSize(b, func(fx *fixture) {
		owner, monitor := fx.join("owner"), fx.join("monitor")
		sendRequest := func(name string, trueParameters ...string) {
			class := Must(monitor.Publish(fx.ctx, classPrefix+name))
			values := []federate.Value{Must(class.Parameter("HLAfederate")).With(Must(encoding.Marshal(binary.BigEndian.AppendUint32(nil, uint32(owner.Handle())))))}
			for _, parameter := range trueParameters {
				values = append(values, Must(class.Parameter(parameter)).With([]byte{0, 0, 0, 1}))
			}
			OK(monitor.Send(fx.ctx, class, values...))
			Must(monitor.HandleOf(fx.ctx, "owner")) // the RTI has handled the request
		}
		objects := Must(owner.RegisterMany(fx.ctx, owner.craftClass, fx.size))
		monitor.subscribeInteraction(classPrefix + "HLAreport.HLAreportObjectInstancesThatCanBeDeleted")
		fx.measurePhase("census", func() { sendRequest("HLArequest.HLArequestObjectInstancesThatCanBeDeleted"); monitor.awaitCallbacks(1) })
		monitor.subscribeInteraction(classPrefix + "HLAreport.HLAreportServiceInvocation")
		sendRequest("HLAadjust.HLAsetServiceReporting", "HLAreportingState")
		fx.measureEach("report", func(i int) { OK(owner.Update(fx.ctx, objects[i], owner.placeValue)) }, monitor.startReceiving())
	}, sizes...)
}
