package federate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rtid/rtid/federate"
)

// A federate that reports a position every 10 ms. With echo, the federate receives its own messages one step later.
func Example() {
	ctx := context.Background()
	f, err := federate.Join(ctx, "yard", "target", federate.WithEcho())
	if err != nil {
		log.Fatal(err)
	}
	err = f.SubscribeMsg(ctx, "BaseMsg", func(m *federate.BaseMsg) {
		fmt.Printf("%v: %s\n", m.EventTime, m.MsgContent)
	})
	if err != nil {
		log.Fatal(err)
	}
	err = f.Run(ctx, federate.Loop{
		Step:  10 * time.Millisecond,
		Until: 30 * time.Millisecond,
		OnStep: func(now time.Duration) error {
			position := fmt.Appendf(nil, "x = %g m", 250*now.Seconds())
			return f.SendMsg(ctx, federate.Outer, &federate.BaseMsg{MsgContent: position})
		},
	})
	if err := errors.Join(err, f.Resign(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 10ms: x = 0 m
	// 20ms: x = 2.5 m
	// 30ms: x = 5 m
}
