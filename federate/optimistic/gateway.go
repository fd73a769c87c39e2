package optimistic

import (
	"context"
	"errors"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/timesync/pdes"
)

// Gateway is an LP that represents the rest of the federation. A message that the model sends to the gateway is
// sent speculatively as a BaseMsg, and is retracted on a rollback. A BaseMsg from another federate is processed
// speculatively, and is rolled back if the sender retracts it.
type Gateway[M any] struct {
	// Latency is the time from a message's arrival at the gateway to its timestamp. Latency must exceed one nanosecond.
	Latency time.Duration
	// Outbound, if set, returns the class and the BaseMsg for a message to the gateway. The gateway sets CurrentTime and EventTime.
	Outbound func(M) (class string, m federate.BaseMsg)
	// Subscribe names the BaseMsg classes that are passed to Inbound.
	Subscribe []string
	// Inbound returns the event that a BaseMsg causes at its timestamp, if any.
	// Simultaneous events are ordered by a hash of their senders' names, and then by send order.
	Inbound func(*federate.BaseMsg) (to pdes.LP, message M, ok bool)

	isAdded bool
	session *session[M]
}

// AddTo adds the gateway to a model, and returns its LP.
func (g *Gateway[M]) AddTo(model *pdes.Model[M]) pdes.LP {
	g.isAdded = true
	return pdes.Add(model, pdes.Type[struct{}, M]{Name: "gateway", Count: 1, Pinned: true, Handle: g.send, Reverse: g.retract}).First
}

// send does nothing in a run without a federation, such as a check, or in the pilot run that precedes the first exchange.
func (g *Gateway[M]) send(c *pdes.Context[M], _ *struct{}, message M) {
	s := g.session
	if s == nil || !s.isOpened || g.Outbound == nil {
		return
	}
	class, m := g.Outbound(message)
	m.CurrentTime = toFederateTime(c.Now()).Duration()
	m.EventTime = m.CurrentTime + g.Latency
	retraction, err := s.f.SendRetractableMsg(s.ctx, class, &m)
	s.recordError(err)
	s.sent, c.Bits = append(s.sent, retraction), 1
	c.Commit(s.recordCommit)
}

// retract relies on an LP's events being rolled back in reverse order.
func (g *Gateway[M]) retract(c *pdes.Context[M], _ *struct{}, _ M) {
	if s := g.session; c.Bits == 1 {
		last := len(s.sent) - 1
		s.recordError(s.f.Retract(s.ctx, s.sent[last]))
		s.sent = s.sent[:last]
	}
}

func (g *Gateway[M]) open(ctx context.Context, f *federate.Federate, model *pdes.Model[M], options pdes.Options) (clock[M], error) {
	switch {
	case !g.isAdded:
		return nil, errors.New("add the gateway to the model with AddTo")
	case g.Latency <= time.Nanosecond:
		return nil, errors.New("the gateway's Latency must be over a nanosecond")
	case len(g.Subscribe) > 0 && g.Inbound == nil:
		return nil, errors.New("a gateway that subscribes needs an Inbound function")
	case options.Check:
		return nil, errors.New("check a model that has a gateway with pdes.Run, outside a federation")
	}
	g.session = newSession(ctx, f, g, model.LPs(), options)
	return g.session, g.session.declareInterests()
}
