package ooda

import (
	"math"
	"slices"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
)

// newOrientedAgent returns a red agent at (50, 50) that has seen the others.
func newOrientedAgent(others ...contact) *agent {
	a := &agent{contact: contact{cell{50, 50}, 0, alive}}
	for _, other := range others {
		a.seen += other.encode()
	}
	a.orient()
	return a
}

func (a *agent) getScore(move cell) float64 { return a.scores[slices.Index(moves[:], move)] }

func newFriend(x, y int8) contact { return contact{cell{x, y}, 1, alive} }
func newEnemy(x, y int8) contact  { return contact{cell{x, y}, Side, alive} }

func TestScoreIsWeightedMeanDistanceOfEachClass(t *testing.T) {
	a := newOrientedAgent(newFriend(53, 54), newFriend(50, 57), contact{cell{50, 48}, 2, injured}, newEnemy(60, 50))
	if got, expected := a.getScore(cell{}), 0.25*((5+7)/2+2+10)/(math.Sqrt2*15); math.Abs(got-expected) > 1e-12 {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestAgentApproachesEnemyOnlyWithAdvantage(t *testing.T) {
	east, west := cell{1, 0}, cell{-1, 0}
	if a := newOrientedAgent(newEnemy(60, 50), newFriend(50, 60)); a.getScore(east) <= a.getScore(west) {
		t.Error("the agent advances against equal numbers")
	}
	if a := newOrientedAgent(newEnemy(60, 50), newFriend(50, 60), newFriend(50, 40)); a.getScore(east) >= a.getScore(west) {
		t.Error("the agent retreats with one more friend than enemies")
	}
}

func TestOccupiedCellHasInfiniteCost(t *testing.T) {
	if a := newOrientedAgent(newFriend(51, 50), newFriend(50, 50)); !math.IsInf(a.getScore(cell{1, 0}), 1) || math.IsInf(a.getScore(cell{}), 0) {
		t.Errorf("got %v", a.scores)
	}
}

// addTestLP adds an LP with the given Init and Handle callbacks.
func addTestLP(model *pdes.Model[Message], init func(*context), handle func(Message)) {
	pdes.Add(model, pdes.Type[struct{}, Message]{
		Count: 1, Init: func(c *context, _ *struct{}) { init(c) },
		Handle: func(_ *context, _ *struct{}, m Message) { handle(m) },
	})
}

func TestBattleEndsWhenOneSideIsKilled(t *testing.T) {
	var censuses []Census
	b := &battle{report: func(c Census) { censuses = append(censuses, c) }}
	model := b.buildModel()
	addTestLP(model, func(c *context) {
		for _, red := range b.agents[:Side] {
			c.Send(red, 0.85, Message{kind: hit})
			c.Send(red, 1.85, Message{kind: hit})
		}
	}, nil)
	result, err := pdes.Run(t.Context(), model, pdes.Options{})
	if expected := []Census{{0, Side, Side}, {1, Side, Side}, {2, 0, Side}}; err != nil || !result.Exhausted || !slices.Equal(censuses, expected) {
		t.Errorf("got %v, %+v, %v", censuses, result, err)
	}
}

func TestSectorsHoldEachSurvivorOnce(t *testing.T) {
	const cycles = 120
	var last Census
	b := &battle{report: func(c Census) { last = c }}
	model, sightings, seen := b.buildModel(), 0, map[uint8]bool{}
	addTestLP(model, func(c *context) {
		for x := int8(sectorWidth / 2); x < gridWidth; x += sectorWidth {
			for y := int8(sectorWidth / 2); y < gridWidth; y += sectorWidth {
				c.Send(b.getSectorLP(cell{x, y}), cycles, Message{kind: query, about: contact{cell: cell{x, y}, id: agentCount}})
			}
		}
	}, func(m Message) {
		for c := range m.seen.all() {
			sightings, seen[c.id] = sightings+1, true
		}
	})
	_, err := pdes.Run(t.Context(), model, pdes.Options{Mode: pdes.Sequential, Until: cycles + 0.5})
	if left := last.Red + last.Blue; err != nil || left == agentCount || sightings != left || len(seen) != left {
		t.Errorf("%d sightings of %d agents, after %+v, %v", sightings, len(seen), last, err)
	}
}
