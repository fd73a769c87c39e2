// Package pdestest draws models and options that stress a parallel kernel.
package pdestest

import (
	"fmt"
	"maps"
	"math"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/timesync/pdes"
)

// Message has padding and a string, which must affect neither the digest nor the encoding between federates.
type Message struct {
	Hops  uint8
	Value uint64
	Text  string
}

// Shape determines a model.
type Shape struct {
	LPs, Events, Hops int
	Lookahead         float64
	Delays            string
	Remote, FanOut    float64
	Phases            []float64
	Until             float64
	Seed              uint64
}

// DrawShape draws a model of at most some ten thousand events.
func DrawShape(t *rapid.T) Shape {
	return Shape{
		LPs: rapid.IntRange(1, 12).Draw(t, "LPs of each type"), Events: rapid.IntRange(1, 4).Draw(t, "events"), Hops: rapid.IntRange(1, 30).Draw(t, "hops"),
		Lookahead: rapid.SampledFrom([]float64{0, 0.01, 1}).Draw(t, "lookahead"),
		Delays:    rapid.SampledFrom([]string{"smooth", "ties", "zero", "skewed"}).Draw(t, "delays"),
		Remote:    rapid.SampledFrom([]float64{1, 0.3}).Draw(t, "remote"), FanOut: rapid.SampledFrom([]float64{0, 0.03}).Draw(t, "fan-out"),
		Phases: rapid.SampledFrom([][]float64{{1}, {0.3, 2, 0.1}, {1000}}).Draw(t, "phases"),
		Until:  rapid.SampledFrom([]float64{0, 3, 12.5}).Draw(t, "until"), Seed: rapid.Uint64().Draw(t, "seed"),
	}
}

// DrawOptions draws a way to run a shape on some kernels.
func (s Shape) DrawOptions(t *rapid.T, kernels int) pdes.Options {
	modes := []pdes.Mode{pdes.Optimistic, pdes.Window, pdes.Phase, pdes.Sequential}
	if s.Lookahead > 0 {
		modes = append(modes, pdes.Conservative)
	}
	o := s.Sequential()
	o.Mode, o.Workers = rapid.SampledFrom(modes).Draw(t, "mode"), rapid.SampledFrom([]int{2, 1, 3, 5}).Draw(t, "workers")
	o.Window = rapid.SampledFrom([]float64{0.5, 100}).Draw(t, "window")
	if rapid.Bool().Draw(t, "mapped") {
		o.Mapping.Workers = rapid.SliceOfN(rapid.Int32Range(0, int32(kernels*o.Workers-1)), 3*s.LPs, 3*s.LPs).Draw(t, "workers of LPs")
		o.Mapping.KPs = rapid.SliceOfN(rapid.Int32Range(0, 2), 3*s.LPs, 3*s.LPs).Draw(t, "KPs of LPs")
	}
	return o
}

// Sequential is the options of the run that all others must equal.
func (s Shape) Sequential() pdes.Options {
	return pdes.Options{Mode: pdes.Sequential, Seed: s.Seed, Until: s.Until}
}

type (
	copiedState     struct{ sum uint64 }
	reversibleState struct{ sum, odd uint64 }
	clonedState     struct{ seen map[pdes.LP]uint64 }
)

func (c clonedState) Clone() clonedState { return clonedState{maps.Clone(c.seen)} }

// Model builds the shape's model, with one type of LP for each rollback method. What
// an LP sends depends on all messages that it has received, in order. Some events commit a line to log.
func (s Shape) Model(log func(string)) *pdes.Model[Message] {
	type context = pdes.Context[Message]
	model := &pdes.Model[Message]{Lookahead: s.Lookahead, Phases: s.Phases}
	sendInitialEvents := func(c *context) {
		for range s.Events {
			s.send(c, 0, Message{Hops: uint8(s.Hops)})
		}
	}
	forwardMessage := func(c *context, sum uint64, m Message) {
		if line := fmt.Sprint(c.Now(), c.Self(), c.Sender(), sum); sum%4 == 0 {
			c.Commit(func() { log(line) })
		}
		for more := m.Hops > 0; more; more = c.Float64() < s.FanOut {
			s.send(c, sum, Message{m.Hops - 1, sum, fmt.Sprint(sum % 1000)})
		}
	}
	pdes.Add(model, pdes.Type[copiedState, Message]{
		Count: s.LPs, Init: func(c *context, _ *copiedState) { sendInitialEvents(c) },
		Handle: func(c *context, state *copiedState, m Message) {
			state.sum = state.sum*31 + m.Value + uint64(len(m.Text)) + c.Uint64()
			forwardMessage(c, state.sum, m)
		},
	})
	pdes.Add(model, pdes.Type[reversibleState, Message]{
		Count: s.LPs, Init: func(c *context, _ *reversibleState) { sendInitialEvents(c) },
		Handle: func(c *context, state *reversibleState, m Message) {
			state.sum += m.Value + 1
			if c.IntN(2) == 1 {
				state.odd, c.Bits = state.odd+1, 1
			}
			forwardMessage(c, state.sum+state.odd, m)
		},
		Reverse: func(c *context, state *reversibleState, m Message) {
			state.sum, state.odd = state.sum-m.Value-1, state.odd-uint64(c.Bits)
		},
	})
	pdes.Add(model, pdes.Type[clonedState, Message]{
		Count: s.LPs,
		Init: func(c *context, state *clonedState) {
			state.seen = map[pdes.LP]uint64{}
			sendInitialEvents(c)
		},
		Handle: func(c *context, state *clonedState, m Message) {
			state.seen[c.Sender()%3] += m.Value + uint64(len(state.seen))
			forwardMessage(c, state.seen[c.Sender()%3], m)
		},
	})
	return model
}

func (s Shape) send(c *pdes.Context[Message], sum uint64, m Message) {
	to, delay := c.Self(), 0.0
	if c.Float64() < s.Remote {
		to, delay = pdes.LP((sum+c.Uint64())%uint64(3*s.LPs)), s.Lookahead
	}
	switch s.Delays {
	case "smooth":
		delay += c.Exp(1)
	case "ties":
		delay += float64(c.IntN(3))
	case "zero":
		delay += float64(c.IntN(10) / 9)
	case "skewed":
		delay += math.Pow(10, float64(c.IntN(25)-20))
	}
	c.Send(to, delay, m)
}
