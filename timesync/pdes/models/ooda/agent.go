package ooda

import "math"

type agent struct {
	contact
	stopped bool

	// The results of observe, orient and decide.
	seen        contactList
	scores      [len(moves)]float64
	destination cell
	target      contact // its health is killed if there is no target
}

func (b *battle) deploy(c *context, a *agent, id int) {
	const half = gridWidth / 2
	a.contact = contact{cell{int8(id/Side*half + c.IntN(half)), int8(c.IntN(gridWidth))}, uint8(id), alive}
	c.Send(b.getSectorLP(a.cell), 0, Message{kind: update, about: a.contact})
	c.Send(c.Self(), 0, Message{kind: observe})
}

func (b *battle) handle(c *context, a *agent, m Message) {
	switch {
	case a.health == killed || a.stopped:
	case m.kind == sighting:
		a.seen += m.seen
	case m.kind == hit:
		b.applyHit(c, a)
	case m.kind == stop:
		a.stopped = true
	default:
		b.runPhase(c, a, m.kind)
		c.Send(c.Self(), phaseLength, Message{kind: (m.kind + 1) % (act + 1)})
	}
}

func (b *battle) runPhase(c *context, a *agent, timer kind) {
	switch timer {
	case observe:
		b.observe(c, a)
	case orient:
		a.orient()
	case decide:
		a.destination, a.target = a.chooseCell(c), a.chooseTarget(c)
	case act:
		b.move(c, a)
		b.fire(c, a)
	}
}

func (b *battle) observe(c *context, a *agent) {
	a.seen = ""
	for column := getBand(a.x - sensorRange); column <= getBand(a.x+sensorRange); column++ {
		for row := getBand(a.y - sensorRange); row <= getBand(a.y+sensorRange); row++ {
			c.Send(b.sectors[column].At(row), delay, Message{kind: query, about: a.contact})
		}
	}
}

// orient scores each cell in reach by its mean distance to each class of agent.
func (a *agent) orient() {
	weights := a.computeWeights()
	a.scores = [len(moves)]float64{}
	for other := range a.seen.all() {
		weight := weights[a.classify(other)]
		for i, move := range moves {
			a.scores[i] += computeMoveCost(weight, move, a.add(move).distanceTo(other.cell))
		}
	}
}

// computeMoveCost forbids a move to an occupied cell. An agent may always stay.
func computeMoveCost(weight float64, move cell, distance float64) float64 {
	if distance == 0 && move != (cell{}) {
		return math.Inf(1)
	}
	return weight * distance
}

const (
	aliveFriend = iota
	injuredFriend
	aliveEnemy
	injuredEnemy
	classCount
)

func (a *agent) classify(other contact) int {
	class := int(alive - other.health)
	if other.isRed() != a.isRed() {
		class += aliveEnemy
	}
	return class
}

// computeWeights returns what a unit of distance to one agent of each class adds to a score.
func (a *agent) computeWeights() (weights [classCount]float64) {
	var counts [classCount]float64
	for other := range a.seen.all() {
		counts[a.classify(other)]++
	}
	advantage := counts[aliveFriend] + counts[injuredFriend] - counts[aliveEnemy] - counts[injuredEnemy]
	for class, count := range counts {
		weights[class] = classWeight / (max(count, 1) * math.Sqrt2 * sensorRange)
		if class >= aliveEnemy && advantage < threshold {
			weights[class] *= -1
		}
	}
	return weights
}

// chooseCell draws among the cells of the lowest score.
func (a *agent) chooseCell(c *context) (choice cell) {
	lowest, ties := math.Inf(1), 0
	for i, score := range a.scores {
		to := a.add(moves[i])
		if !to.isOnGrid() || score > lowest {
			continue
		}
		if score < lowest {
			lowest, ties = score, 0
		}
		ties++
		if c.IntN(ties) == 0 {
			choice = to
		}
	}
	return choice
}

// chooseTarget draws among the enemies in fire range.
func (a *agent) chooseTarget(c *context) (choice contact) {
	candidates := 0
	for other := range a.seen.all() {
		if other.isRed() == a.isRed() || !other.isWithin(fireRange, a.cell) {
			continue
		}
		candidates++
		if c.IntN(candidates) == 0 {
			choice = other
		}
	}
	return choice
}

func (b *battle) move(c *context, a *agent) {
	if left := b.getSectorLP(a.cell); left != b.getSectorLP(a.destination) {
		c.Send(left, delay, Message{kind: update, about: contact{id: a.id, health: killed}})
	}
	a.cell = a.destination
	c.Send(b.getSectorLP(a.cell), delay, Message{kind: update, about: a.contact})
}

func (b *battle) fire(c *context, a *agent) {
	probability := hitProbability
	if a.health == injured {
		probability /= 2
	}
	if a.target.health != killed && c.Float64() < probability {
		c.Send(b.agents[a.target.id], delay, Message{kind: hit})
	}
}

func (b *battle) applyHit(c *context, a *agent) {
	a.health--
	c.Send(b.getSectorLP(a.cell), delay, Message{kind: update, about: a.contact})
	if a.health == killed {
		c.Send(b.referee, delay, Message{kind: loss, about: a.contact})
	}
}
