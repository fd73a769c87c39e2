package recorder_test

import (
	"context"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a daemon on which tests create the federation "harbour".
type fixture struct {
	*testing.T
	ctx      context.Context
	address  string
	timeKind timesync.Kind
	options  []federate.Option
}

func newFixture(t *testing.T, config rti.Config) *fixture {
	return &fixture{T: t, ctx: NewTestContext(t), address: Serve(t, rti.New(config))}
}

func (fx *fixture) toLogicalTime(n int) federate.Time {
	return fx.timeKind.FromDuration(time.Duration(n) * time.Second)
}

func (fx *fixture) join(name string, options ...federate.Option) *federate.Federate {
	options = append(append(options, fx.options...), federate.WithRTI(fx.address), federate.WithModuleFiles("testdata/harbour.fed"))
	if fx.timeKind == timesync.FloatTime {
		options = append(options, federate.WithFloatTime())
	}
	f := Must(federate.Join(fx.ctx, "harbour", name, options...))
	fx.Cleanup(f.Close)
	return f
}

// startRecording returns a function that stops the recording and returns its path.
func (fx *fixture) startRecording() (stop func() string) {
	path := filepath.Join(fx.TempDir(), "harbour.rec")
	r := Must(recorder.Start(fx.ctx, recorder.Source{RTI: fx.address, Federation: "harbour"}, recorder.Files{Recording: path}))
	return func() string {
		OK(r.Stop())
		return path
	}
}

// The pilot's name and text contain a spreadsheet formula and terminal control sequences.
const pilotName, injectionPayload = "=cmd|' /C calc'!A0;@x\u202e", "\x1b[2J\a+1"

// recordScenario records a pilot that sends every kind of message, and a tower that answers each hail.
func (fx *fixture) recordScenario(text string) (path string) {
	pilot, tower := fx.join(pilotName, federate.WithLookahead(fx.toLogicalTime(1))), fx.join("tower", federate.WithLookahead(fx.toLogicalTime(1)))
	stop := fx.startRecording()
	Must(pilot.Subscribe(fx.ctx, "Hail", func(*federate.Interaction) {}))
	var group errgroup.Group
	group.Go(fx.prepareTower(tower))
	fx.runPilot(pilot, text)
	OK(group.Wait())
	return stop()
}

func (fx *fixture) prepareTower(f *federate.Federate) (run func() error) {
	hail := Must(f.Publish(fx.ctx, "Hail"))
	Must(f.SubscribeObjects(fx.ctx, "Boat", federate.Observer{Attributes: []string{"Place"}}))
	OK(f.SubscribeMsg(fx.ctx, federate.Outer, func(*federate.BaseMsg) {}))
	Must(f.Subscribe(fx.ctx, "Hail", func(in *federate.Interaction) {
		text := Must(hail.Parameter("Words"))
		Must(f.SendAt(fx.ctx, hail, f.Earliest(), text.With(append([]byte("re: "), in.Value(text)...))))
	}))
	return func() error {
		for t := 1; t <= 8; t++ {
			Must(f.Advance(fx.ctx, fx.toLogicalTime(t)))
		}
		return f.Resign(fx.ctx)
	}
}

func (fx *fixture) runPilot(f *federate.Federate, text string) {
	hail, boat := Must(f.Publish(fx.ctx, "Hail")), Must(f.PublishObjects(fx.ctx, "Boat"))
	place := Must(boat.Attribute("Place"))
	boats := []*federate.Object{Must(f.RegisterNamed(fx.ctx, boat, "-tug")), Must(f.Register(fx.ctx, boat))}
	for i, o := range boats {
		Must(f.UpdateAt(fx.ctx, o, fx.toLogicalTime(2), place.With([]byte{byte(i), 0xff})))
	}
	Must(f.SendAt(fx.ctx, hail, fx.toLogicalTime(4), Must(hail.Parameter("Words")).With([]byte(text)), federate.Tag.With([]byte("urgent"))))
	Must(f.SendAt(fx.ctx, hail, fx.toLogicalTime(1), Must(hail.Parameter("Words")).With([]byte("ahoy")), Must(hail.Parameter("Count")).With(nil)))
	OK(f.Retract(fx.ctx, Must(f.SendAt(fx.ctx, hail, fx.toLogicalTime(5)))))
	OK(Must(f.ListenUDP(fx.ctx, netip.MustParseAddrPort("10.0.0.1:7"), nil)).SendTo(fx.ctx, netip.MustParseAddrPort("10.0.0.2:9"), []byte("ping")))
	for _, o := range boats {
		OK(f.SetAttributeOrder(fx.ctx, o, federate.TimestampOrder, Must(boat.Attribute("HLAprivilegeToDeleteObject"))))
		Must(f.DeleteAt(fx.ctx, o, fx.toLogicalTime(6), []byte("sunk")))
	}
	Must(f.Advance(fx.ctx, fx.toLogicalTime(8)))
	OK(f.Resign(fx.ctx))
}
