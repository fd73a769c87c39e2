package radar

import (
	"math"

	"github.com/rtid/rtid/timesync/pdes"
)

// The radar drives round the jammer, which stands at the origin of the site's coordinates.
const (
	patrolRadius = 200
	patrolSpeed  = 10
)

// site holds the constants that the handlers of one site share.
type site struct {
	number              uint16
	radar, post, jammer pdes.LP
	*observers
}

// changed is the branch bit of a handler that changed its state.
const changed = 1

type (
	radar  struct{ detections int }
	post   struct{ resources int }
	jammer struct{ successes int }
)

func (s *site) addTo(model *pdes.Model[Message], missiles int) {
	pdes.Add(model, pdes.Type[missile, Message]{Name: "missile", Count: missiles, Init: launchMissile, Handle: s.fly, Reverse: reverseFly})
	s.radar = pdes.Add(model, pdes.Type[radar, Message]{Name: "radar", Count: 1, Handle: s.detect, Reverse: reverseDetect}).First
	s.post = pdes.Add(model, pdes.Type[post, Message]{Name: "post", Count: 1, Init: initPost, Handle: s.decide, Reverse: reverseDecide}).First
	s.jammer = pdes.Add(model, pdes.Type[jammer, Message]{Name: "jammer", Count: 1, Handle: s.jam, Reverse: reverseJam}).First
}

func (s *site) detect(c *context, r *radar, m Message) {
	antenna := newHorizontalVector(patrolRadius, math.Mod(c.Now()*patrolSpeed/patrolRadius, 2*math.Pi))
	if m.position.subtract(antenna).length() <= maxRange && c.Float64() < detectProbability {
		c.Bits = changed
		r.detections++
		m.kind = plot
		c.Send(s.post, delay, m)
	}
}

func reverseDetect(c *context, r *radar, _ Message) {
	if c.Bits == changed {
		r.detections--
	}
}

func initPost(_ *context, p *post) { p.resources = Resources }

func (s *site) decide(c *context, p *post, m Message) {
	if m.kind == supply {
		p.resources++
	} else if p.resources > 0 && m.position.length() <= maxRange && c.Float64() < identifyProbability {
		c.Bits = changed
		p.resources--
		s.sendOrder(c, m)
	}
}

func reverseDecide(c *context, p *post, m Message) {
	if m.kind == supply {
		p.resources--
	} else if c.Bits == changed {
		p.resources++
	}
}

func (s *site) sendOrder(c *context, m Message) {
	m.kind, m.site = order, s.number
	c.Send(s.jammer, delay, m)
	if s.hasDepot {
		c.Send(s.depot, delay, m)
	}
}

func (s *site) jam(c *context, j *jammer, m Message) {
	if c.Float64() < jamProbability {
		c.Bits = changed
		j.successes++
		c.Send(m.missile, delay, Message{kind: jam})
	}
}

func reverseJam(c *context, j *jammer, _ Message) {
	if c.Bits == changed {
		j.successes--
	}
}
