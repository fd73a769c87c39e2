package shmadapter

import (
	"errors"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
)

// The group waits for its next message while the retracted message is the only one in its queue.
func TestRetractedMessageIsNotDelivered(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.addScenario("echo", "1.1", "echo", 7)
	fx.addSubscriber(federate.Outer, func(f *federate.Federate) error {
		ctx, m := t.Context(), federate.BaseMsg{SendSockAddr: externalAddress, RecvSockAddr: echoPort, EventTime: 100 * ms, MsgContent: []byte("retracted")}
		retractable, sendErr := f.SendRetractableMsg(ctx, federate.Outer, &m)
		_, err := f.Advance(ctx, federate.Time(98*ms))
		m.MsgContent = []byte("ok")
		return errors.Join(sendErr, err, f.Retract(ctx, retractable), f.SendMsg(ctx, federate.Outer, &m))
	})
	fx.run().expectOutput("echo", "2 from 127.0.9.9 at 100000")
}
