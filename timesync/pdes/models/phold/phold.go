// Package phold is PHOLD, the usual benchmark of parallel event kernels: a fixed
// number of events hop among LPs that do no work.
package phold

import "github.com/rtid/rtid/timesync/pdes"

// Config holds PHOLD's parameters.
type Config struct {
	LPs int
	// Events is how many each LP starts with.
	Events int
	// Remote is the probability that an event's successor goes to an LP drawn from all of them.
	Remote float64
	// Lookahead is added to each delay, which is otherwise exponential with mean 1.
	Lookahead float64
}

type none = struct{}

// New returns the model. It never runs out of events, so give the run an end time.
func New(p Config) *pdes.Model[none] {
	return p.buildModel("phold", func(c *pdes.Context[none], _ *none, _ none) {
		to := c.Self()
		if c.Float64() <= p.Remote {
			to = pdes.LP(c.IntN(p.LPs))
		}
		c.Send(to, p.Lookahead+c.Exp(1), none{})
	})
}

func (p Config) buildModel(name string, handle func(*pdes.Context[none], *none, none)) *pdes.Model[none] {
	model := &pdes.Model[none]{Lookahead: p.Lookahead, Phases: []float64{1}}
	pdes.Add(model, pdes.Type[none, none]{Name: name, Count: p.LPs, Init: p.sendInitialEvents, Handle: handle})
	return model
}

func (p Config) sendInitialEvents(c *pdes.Context[none], _ *none) {
	for range p.Events {
		c.Send(c.Self(), p.Lookahead+c.Exp(1), none{})
	}
}
