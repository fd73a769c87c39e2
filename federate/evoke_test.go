package federate_test

import (
	"context"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

// enqueueEchoes queues texts for p, which has echo enabled. The Status reply arrives after the echoed callbacks.
func (fx *fixture) enqueueEchoes(p *peer, texts ...string) {
	for _, text := range texts {
		OK(p.Send(fx.ctx, p.note, p.newTextValue(text)))
	}
	Must(p.Status(fx.ctx))
}

func TestEvokeWaitsForMinDuration(t *testing.T) {
	const minDuration = 200 * time.Millisecond // only a lower bound is checked, which load cannot break
	runOnEachTransport(t, func(fx *fixture) {
		p := fx.joinSubscriber("A", federate.WithEcho())
		fx.enqueueEchoes(p, "one")
		start := time.Now()
		if more := Must(p.Evoke(fx.ctx, minDuration, 500*time.Millisecond)); more || len(p.log) != 1 || time.Since(start) < minDuration {
			fx.Errorf("got %q in %v, more: %v", p.log, time.Since(start), more)
		}
	})
}

func TestEvokeEndsOnEmptyQueueOrMaxDuration(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		p := fx.joinSubscriber("A", federate.WithEcho())
		fx.enqueueEchoes(p, "one", "two", "three")
		if more := Must(p.Evoke(fx.ctx, 0, 0)); !more || len(p.log) != 1 {
			fx.Errorf("with no time: got %q, more: %v", p.log, more)
		}
		if more := Must(p.Evoke(fx.ctx, 0, time.Hour)); more || len(p.log) != 3 {
			fx.Errorf("with time to spare: got %q, more: %v", p.log, more)
		}
		shortCtx, cancel := context.WithTimeout(fx.ctx, time.Millisecond)
		defer cancel()
		fx.expectError(getError(p.Evoke(shortCtx, time.Hour, time.Hour)), context.DeadlineExceeded)
		fx.server.Close()
		fx.expectError(getError(p.Evoke(fx.ctx, time.Hour, time.Hour)), exception.NotConnected)
	})
}
