package federate_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

// savePeer is an objectPeer that takes part in saves.
type savePeer struct {
	*objectPeer
	endedCount   int // saves and restores
	failure      error
	restoredName string
	restored     federate.Restored
}

func (fx *fixture) joinSavePeer(name string, options ...federate.Option) *savePeer {
	k := &savePeer{objectPeer: fx.joinObjectPeer(name, options...)}
	k.OnSaves(k.newHandlers())
	return k
}

func (k *savePeer) newHandlers() federate.Saves {
	return federate.Saves{
		Save:       func(string) error { return nil },
		Restore:    func(_, name string) error { k.restoredName = name; return nil },
		OnSaved:    func(string) { k.endedCount++ },
		OnRestored: func(r federate.Restored) { k.endedCount, k.restored = k.endedCount+1, r },
		OnFailed:   func(err error) { k.endedCount, k.failure = k.endedCount+1, err },
	}
}

// startReceivingSave runs k's handlers in the background until one more save or restore has ended.
func (fx *fixture) startReceivingSave(k *savePeer) func() error {
	return runInBackground(func() (err error) {
		for before := k.endedCount; k.endedCount == before && err == nil; {
			err = k.Receive(fx.ctx)
		}
		return err
	})
}

func (fx *fixture) save(label string, requester, other *savePeer) {
	wait := fx.startReceivingSave(other)
	OK(requester.Save(fx.ctx, label))
	OK(wait())
}

func (fx *fixture) restore(label string, requester, other *savePeer) {
	wait := fx.startReceivingSave(other)
	OK(requester.Restore(fx.ctx, label))
	fx.expectError(wait(), federate.ErrRestored)
}

// restartServer replaces the fixture's server with one that stores its saves in directory.
func (fx *fixture) restartServer(directory string) {
	fx.server.Close()
	fx.startServer(rti.Config{Saves: directory})
}

func TestRestoreRevertsTimeDeclarationsObjectsAndQueuedMessages(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, c := fx.joinSavePeer("A", federate.WithLookahead(1)), fx.joinSavePeer("C", federate.WithLookahead(1))
		fx.observeCraft(c.objectPeer, federate.Observer{})
		ada, bea := Must(a.RegisterNamed(fx.ctx, a.tug, "ada")), Must(a.RegisterNamed(fx.ctx, a.tug, "bea"))
		Must(a.SendAt(fx.ctx, a.note, 5, a.newTextValue("queued")))
		retraction := Must(a.SendAt(fx.ctx, a.note, 6, a.newTextValue("doubtful")))
		fx.save("s", a, c)

		OK(a.Delete(fx.ctx, bea, nil))
		cid := Must(a.RegisterNamed(fx.ctx, a.tug, "cid"))
		OK(a.Unpublish(fx.ctx, a.note))
		OK(a.Request(fx.ctx, timesync.TimeAdvance, 9))
		Must(c.Advance(fx.ctx, 9))
		OK(c.Unsubscribe(fx.ctx, c.note))
		fx.restore("s", c, a)

		fx.expectTime(a.Now()+c.Now(), 0)
		if known := a.restored.Objects; len(known) != 2 || known[0] != ada || known[1].Name() != "bea" {
			fx.Fatalf("A knows %v", known)
		}
		fx.expectError(a.Delete(fx.ctx, cid, nil), exception.ObjectInstanceNotKnown)
		OK(a.Retract(fx.ctx, retraction))
		OK(a.Retract(fx.ctx, Must(a.SendAt(fx.ctx, a.note, 7, a.newTextValue("withdrawn")))))
		Must(a.UpdateAt(fx.ctx, a.restored.Objects[1], 8, a.position.With([]byte("here"))))
		OK(a.Request(fx.ctx, timesync.TimeAdvance, 9))
		Must(c.Advance(fx.ctx, 9))
		fx.expectLog(c.peer, "discover ada HLAobjectRoot.Craft", "discover bea HLAobjectRoot.Craft", "discover cid HLAobjectRoot.Craft",
			"remove bea", "queued@5", "doubtful@6", "remove cid", "discover bea HLAobjectRoot.Craft", "queued@5", "reflect bea here @8")
	})
}

func TestRestoreRevertsDirectedSubscriptions(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, c := fx.joinSavePeer("A"), fx.joinSavePeer("C")
		craft := fx.observeCraft(c.objectPeer, federate.Observer{})
		subscribeDirected := func(objectClass *federate.ObjectClass, word string) {
			Must(c.SubscribeDirected(fx.ctx, objectClass, "Note", federate.OwnedObjects, func(*federate.Object, *federate.Interaction) { c.appendLog(word) }))
		}
		subscribeDirected(craft, "saved")
		loud := Must(a.PublishDirected(fx.ctx, fx.observeCraft(a.objectPeer, federate.Observer{}), "Note.Loud"))
		Must(c.RegisterNamed(fx.ctx, c.tug, "ada"))
		fx.save("s", a, c)
		OK(c.UnsubscribeDirected(fx.ctx, craft, c.note))
		subscribeDirected(c.tug, "later")
		fx.restore("s", a, c)
		OK(a.Direct(fx.ctx, a.discovered[0], loud, a.newTextValue("stop")))
		fx.expectLog(c.peer, "saved")
	})
}

func TestSaveSurvivesRestartWithDifferentJoinAndModuleOrder(t *testing.T) {
	fx, directory := newFixture(t, "grpc"), t.TempDir()
	fx.restartServer(directory)
	a, c := fx.joinSavePeer("A", federate.WithLookahead(1)), fx.joinSavePeer("C", federate.WithLookahead(1), federate.WithType("chart"))
	fx.observeCraft(c.objectPeer, federate.Observer{})
	Must(a.UpdateAt(fx.ctx, Must(a.RegisterNamed(fx.ctx, a.tug, "ada")), 5, a.position.With([]byte("old"))))
	Must(a.SendAt(fx.ctx, a.note, 6, a.newTextValue("old")))
	OK(a.RegisterPoint(fx.ctx, "S", nil))
	OK(a.Achieve(fx.ctx, "S", true))
	fx.save("../s", a, c)
	before := *a.objectPeer

	fx.restartServer(directory)
	const other = `(FED (Federation test) (FEDversion v1.3) (objects (class ObjectRoot (class Buoy (attribute Light reliable receive))))
	  (interactions (class InteractionRoot reliable receive (class Horn reliable receive (parameter Pitch)))))`
	c = fx.joinSavePeer("renamed", federate.WithModule("other.fed", []byte(other)), federate.WithType("chart"))
	a = fx.joinSavePeer("A")
	fx.observeCraft(c.objectPeer, federate.Observer{})
	fx.restore("../s", a, c)
	if a.position == before.position || a.text == before.text || a.Handle() != before.Handle() || c.restoredName != "C" {
		t.Fatalf("A has the handle %d, and the other is %q", a.Handle(), c.restoredName)
	}
	Must(a.UpdateAt(fx.ctx, a.restored.Objects[0], 7, a.position.With([]byte("new"))))
	OK(a.Request(fx.ctx, timesync.TimeAdvance, 9))
	Must(c.Advance(fx.ctx, 9))
	fx.expectLog(c.peer, "discover ada HLAobjectRoot.Craft", "reflect ada old @5", "old@6", "reflect ada new @7")
	OK(c.Synchronize(fx.ctx, "S"))
	OK(a.Synchronize(fx.ctx, "S"))
}

// joinCountingStepper joins a federate that sends its received-message count at each step. The saved state is the message log.
func (fx *fixture) joinCountingStepper(name string, onStep func(*peer, time.Duration) error) func() string {
	p := fx.joinSubscriber(name, federate.WithLookahead(1))
	var saved []string
	p.OnSaves(federate.Saves{
		Save:       func(string) error { saved = slices.Clone(p.log); return nil },
		Restore:    func(string, string) error { return nil },
		OnRestored: func(federate.Restored) { p.log = saved },
	})
	return func() string {
		err := p.Run(fx.ctx, federate.Loop{Step: 1, Until: 40, OnStep: func(now time.Duration) error {
			return errors.Join(getError(p.SendAt(fx.ctx, p.note, federate.Time(now+3), p.newTextValue(fmt.Sprint(len(p.log))))), onStep(p, now))
		}})
		if err != nil {
			return err.Error()
		}
		return strings.Join(p.log, " ")
	}
}

func TestSaveAndRestorePreserveLoopResults(t *testing.T) {
	t.Parallel()
	var expected []string
	for now := range 38 {
		expected = append(expected, fmt.Sprintf("%d@%d", max(0, now-2), now+3))
	}
	for _, timed := range []bool{true, false} {
		runOnEachTransportSerially(t, func(fx *fixture) {
			operator, due := fx.joinSavePeer("operator"), make(chan struct{}, 2)
			a := fx.joinCountingStepper("A", func(p *peer, now time.Duration) error {
				if now == 10 && !timed {
					due <- struct{}{}
				}
				if now == 0 && timed {
					return p.SaveAt(fx.ctx, "s", 10)
				}
				return nil
			})
			c := fx.joinCountingStepper("C", func(*peer, time.Duration) error { return nil })
			// The operator regulates, so that the other federates cannot finish before its save and restore.
			OK(operator.EnableRegulation(fx.ctx, 20))
			results := make(chan string, 2)
			for _, run := range []func() string{a, c} {
				go func() { results <- run() }()
			}
			if timed {
				OK(fx.startReceivingSave(operator)())
			} else {
				<-due
				OK(operator.Save(fx.ctx, "s"))
			}
			OK(operator.Restore(fx.ctx, "s"))
			OK(operator.Resign(fx.ctx))
			for range 2 {
				if actual := <-results; actual != strings.Join(expected, " ") {
					fx.Errorf("got %s\nexpected %s", actual, expected)
				}
			}
		})
	}
}

func TestFailedSaveReportsCauseAndFederationContinues(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, c := fx.joinSavePeer("A"), fx.joinSavePeer("C")
		handlers := c.newHandlers()
		handlers.Save = nil
		c.OnSaves(handlers)
		wait := fx.startReceivingSave(c)
		err := a.Save(fx.ctx, "s")
		OK(wait())
		if !errors.Is(err, federate.ErrNotSaved) || !strings.Contains(err.Error(), "C could not") || !strings.Contains(c.failure.Error(), "OnSaves") {
			fx.Fatalf("got %v, and %v", err, c.failure)
		}
		if err := a.Restore(fx.ctx, "s"); !errors.Is(err, federate.ErrNotRestored) || !strings.Contains(err.Error(), "no such save") {
			fx.Fatalf("got %v", err)
		}
		OK(a.Send(fx.ctx, a.note, a.newTextValue("still")))
		fx.expectLog(c.peer, "still")
	})
}

func TestStatusAndAbortWhileOneFederateLags(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		a, c := fx.joinSavePeer("A"), fx.joinSavePeer("C")
		fx.save("s", a, c)
		OK(a.SaveAt(fx.ctx, "t", 0))
		if actual := Must(a.SaveStatus(fx.ctx))[c.Handle()]; actual != pb.SaveStatus_SAVE_STATUS_INSTRUCTED {
			fx.Fatalf("C is %v", actual)
		}
		fx.expectError(a.Send(fx.ctx, a.note), exception.SaveInProgress)
		fx.expectError(getError(federate.Join(fx.ctx, "test", "late", fx.buildOptions()...)), exception.SaveInProgress)
		OK(c.Send(fx.ctx, c.note, c.newTextValue("crossed")))
		OK(c.AbortSave(fx.ctx))
		fx.expectLog(a.peer, "crossed")
		fx.expectError(a.failure, federate.ErrNotSaved)
		OK(fx.startReceivingSave(c)())

		handlers := c.newHandlers()
		handlers.Restore = func(string, string) error { return c.AbortRestore(fx.ctx) }
		c.OnSaves(handlers)
		wait := fx.startReceivingSave(c)
		fx.expectError(a.Restore(fx.ctx, "s"), federate.ErrNotRestored)
		OK(wait())
		if actual, listed := Must(a.RestoreStatus(fx.ctx))[c.Handle()]; !listed || actual != pb.RestoreStatus_RESTORE_STATUS_NONE {
			fx.Fatalf("C is %v", actual)
		}
	})
}

func TestCorruptSaveIsRejectedAndFederationContinues(t *testing.T) {
	fx, directory := newFixture(t, "grpc"), t.TempDir()
	fx.restartServer(directory)
	a, c := fx.joinSavePeer("A"), fx.joinSavePeer("C")
	fx.save("s", a, c)
	Must(a.Advance(fx.ctx, 7))
	path := Must(filepath.Glob(filepath.Join(directory, "*")))[0]
	validContent := Must(os.ReadFile(path))
	for cause, content := range map[string][]byte{
		"cut short":  validContent[:len(validContent)-1],
		"checksum":   slices.Concat(validContent[:40], []byte{^validContent[40]}, validContent[41:]),
		"version 99": slices.Concat(validContent[:11], []byte{99}, validContent[12:]),
		"not a save": []byte("<objectModel/>"),
	} {
		OK(os.WriteFile(path, content, 0o600))
		if err := a.Restore(fx.ctx, "s"); !errors.Is(err, federate.ErrNotRestored) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, expected %q", err, cause)
		}
	}
	fx.expectTime(a.Now(), 7)
	OK(a.Send(fx.ctx, a.note, a.newTextValue("still")))
	fx.expectLog(c.peer, "still")
}

func TestRestoreRecoversRegionsAndRetractableDeletions(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		regionModule := federate.WithModule("chart.xml", []byte(regionModel))
		a, c := fx.joinSavePeer("A", regionModule, federate.WithLookahead(1)), fx.joinSavePeer("C", regionModule)
		fx.observeCraft(c.objectPeer, federate.Observer{})
		region := Must(c.CreateRegion(fx.ctx, Must(c.Dimension(fx.ctx, "East")).Range(0, 5)))
		objects := Must(a.RegisterMany(fx.ctx, a.tug, 5000))
		deletion := Must(a.DeleteAt(fx.ctx, objects[0], 5, nil))
		fx.save("s", a, c)
		OK(c.DeleteRegion(fx.ctx, region))
		fx.restore("s", a, c)
		if len(c.restored.Objects) != len(objects)-1 || len(c.restored.Regions) != 1 {
			fx.Fatalf("C has %d objects and %d regions", len(c.restored.Objects), len(c.restored.Regions))
		}
		OK(c.DeleteRegion(fx.ctx, c.restored.Regions[0]))
		OK(a.Retract(fx.ctx, deletion))
		c.log = nil
		OK(a.Update(fx.ctx, Must(a.Object(fx.ctx, objects[0].Name())), a.position.With([]byte("back"))))
		fx.expectLog(c.peer, "reflect HLAobject1 back")
	})
}

func BenchmarkSaveAndRestoreOf200000Objects(b *testing.B) {
	address := Serve(b, rti.New(rti.Config{Saves: b.TempDir()}))
	f := Must(federate.Join(b.Context(), "test", "A", federate.WithRTI(address), federate.WithModule("craft.xml", []byte(craftModel))))
	defer f.Close()
	f.OnSaves(new(savePeer).newHandlers())
	Must(f.RegisterMany(b.Context(), Must(f.PublishObjects(b.Context(), "Craft.Tug")), 200_000))
	for i, run := range []func(context.Context, string) error{f.Save, f.Restore} {
		b.Run([]string{"save", "restore"}[i], func(b *testing.B) {
			for b.Loop() {
				OK(run(b.Context(), "s"))
			}
		})
	}
}
