package recorder_test

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// A receiver index above 127 takes two bytes, so its deliveries bypass the encoder's fast path.
func TestRecordsAllOfManyReceivers(t *testing.T) {
	fx := newFixture(t, rti.Config{})
	fx.options = []federate.Option{federate.WithFederateProtocol()}
	sender := fx.join("sender")
	var expected bytes.Buffer
	for i := range 130 {
		Must(fx.join(fmt.Sprint(i)).Subscribe(fx.ctx, "Hail", func(*federate.Interaction) {}))
		fmt.Fprintf(&expected, "-  sender -> %d  Hail\n", i)
	}
	stop := fx.startRecording()
	OK(sender.Send(fx.ctx, Must(sender.Publish(fx.ctx, "Hail"))))
	OK(sender.Resign(fx.ctx))
	if got := Must(printRecording(Must(os.ReadFile(stop())), recordfile.PrintText)); got != expected.String() {
		t.Errorf("got\n%s", got)
	}
}
