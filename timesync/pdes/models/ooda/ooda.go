// Package ooda is the combat model of Ma, Chang, Fan, Li and Kong, after
// Ilachinski's EINSTein. Red and blue agents on a grid observe, orient, decide
// and act, once in each unit of time.
//
// Agents, the grid's sectors and a referee are LPs, which communicate only by
// messages. None has a reverse handler: the kernel saves their states.
package ooda

import "github.com/rtid/rtid/timesync/pdes"

// The published parameters.
const (
	// Cycles is the longest that a battle lasts.
	Cycles = 500
	// Side is the number of agents that each side starts with.
	Side        = 100
	gridWidth   = 100
	sensorRange = 15
	fireRange   = 5
	classWeight = 0.25 // of each class of agent in a cell's score
	threshold   = 1    // the minimum advantage with which an agent seeks the enemy
)

const (
	agentCount     = 2 * Side
	hitProbability = 0.01 // of an agent that is not injured
	phaseLength    = 0.25
	// delay is the delay of every message between LPs. A query and its reply fit in one phase.
	delay = 0.1
)

// Census counts the agents that are not killed after a number of cycles.
type Census struct {
	Cycle int `json:"cycle"`
	Red   int `json:"red"`
	Blue  int `json:"blue"`
}

// Message is what the LPs send each other.
type Message struct {
	kind  kind
	about contact
	seen  contactList
}

type kind uint8

const (
	observe kind = iota // an agent's timers
	orient
	decide
	act
	query    // from an agent to the sectors in its sensor range
	sighting // a sector's answer, if it holds anyone in that range
	update   // from an agent to the sectors that it was in and is in
	hit      // from an agent to its target
	loss     // from an agent that is killed to the referee
	count    // the referee's timer
	stop     // from the referee to the agents
)

type context = pdes.Context[Message]

// battle holds the LPs' numbers, which never change.
type battle struct {
	agents  [agentCount]pdes.LP
	sectors [sectorsPerAxis]pdes.Group // by column
	referee pdes.LP
	report  func(Census)
}

// New returns the model. If report is set, it is called with each cycle's census once that is
// committed, in the first federate.
func New(report func(Census)) *pdes.Model[Message] { return (&battle{report: report}).buildModel() }

// buildModel puts each column of sectors amid a share of the agents, so that equal blocks of LPs have about equal work.
func (b *battle) buildModel() *pdes.Model[Message] {
	model := &pdes.Model[Message]{Lookahead: delay, Phases: []float64{phaseLength, phaseLength, phaseLength, phaseLength}}
	const agentsPerColumn = agentCount / sectorsPerAxis
	for column := range sectorsPerAxis {
		b.addAgents(model, column*agentsPerColumn, agentsPerColumn/2)
		b.sectors[column] = pdes.Add(model, pdes.Type[contactList, Message]{Name: "sector", Count: sectorsPerAxis, Handle: handleSector})
		b.addAgents(model, column*agentsPerColumn+agentsPerColumn/2, agentsPerColumn/2)
	}
	b.referee = pdes.Add(model, pdes.Type[Census, Message]{Name: "referee", Count: 1, Pinned: true, Init: initCensus, Handle: b.handleReferee}).First
	return model
}

func (b *battle) addAgents(model *pdes.Model[Message], firstID, count int) {
	var group pdes.Group
	group = pdes.Add(model, pdes.Type[agent, Message]{
		Name: "agent", Count: count, Handle: b.handle,
		Init: func(c *context, a *agent) { b.deploy(c, a, firstID+group.Index(c.Self())) },
	})
	for i := range count {
		b.agents[firstID+i] = group.At(i)
	}
}

func initCensus(c *context, census *Census) {
	*census = Census{Red: Side, Blue: Side}
	c.Send(c.Self(), 0, Message{kind: count})
}

func (b *battle) handleReferee(c *context, census *Census, m Message) {
	switch {
	case m.kind == count:
		b.closeCycle(c, *census)
		census.Cycle++
	case m.about.isRed():
		census.Red--
	default:
		census.Blue--
	}
}

func (b *battle) closeCycle(c *context, census Census) {
	if b.report != nil {
		c.Commit(func() { b.report(census) })
	}
	if census.Red > 0 && census.Blue > 0 && census.Cycle < Cycles {
		c.Send(c.Self(), 1, Message{kind: count})
		return
	}
	for _, lp := range b.agents {
		c.Send(lp, delay, Message{kind: stop})
	}
}
