package recorder_test

import (
	"testing"

	"github.com/rtid/rtid/cmd/rtid/internal/replay"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

// The recorded sender is the only regulating federate, so its replay federate needs a regulator to advance.
func TestReplayAdvancesWithNonRegulatedGrantOff(t *testing.T) {
	for _, kind := range []timesync.Kind{timesync.IntegerTime, timesync.FloatTime} {
		fx := newFixture(t, rti.Config{})
		fx.timeKind = kind
		fx.options = []federate.Option{federate.WithModule("2025.xml", []byte(`<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025"/>`))}
		sender, viewer := fx.join("sender", federate.WithLookahead(fx.toLogicalTime(1))), fx.join("viewer")
		Must(viewer.Subscribe(fx.ctx, "Hail", func(*federate.Interaction) {}))
		stop := fx.startRecording()
		Must(sender.SendAt(fx.ctx, Must(sender.Publish(fx.ctx, "Hail")), fx.toLogicalTime(5)))
		OK(sender.Resign(fx.ctx))
		original := stop()

		stop = fx.startRecording()
		plan := Must(replay.Load(original, func(name string) bool { return name == "sender" }, nil))
		OK(plan.Run(fx.ctx, replay.Config{RTI: fx.address, Federation: "harbour", Replayed: []string{"sender"}, Pace: 1}))
		if comparison := fx.diffRecordings(original, stop()); !comparison.Equal || comparison.Messages[1] != 1 {
			t.Errorf("%v: expected the one recorded message, got %+v", kind, comparison)
		}
	}
}
