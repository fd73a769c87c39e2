package ooda

import (
	"math"

	"github.com/rtid/rtid/timesync/pdes"
)

const (
	sectorsPerAxis = 5
	sectorWidth    = gridWidth / sectorsPerAxis
)

type cell struct{ x, y int8 }

// moves leads to the cells in the move range of 1.
var moves = [...]cell{{-1, -1}, {-1, 0}, {-1, 1}, {0, -1}, {0, 0}, {0, 1}, {1, -1}, {1, 0}, {1, 1}}

func (c cell) add(d cell) cell { return cell{c.x + d.x, c.y + d.y} }

func (c cell) isOnGrid() bool { return min(c.x, c.y) >= 0 && max(c.x, c.y) < gridWidth }

// isWithin takes a range to be a square, whose corners are sqrt(2) times as far as its sides.
func (c cell) isWithin(maxDistance int8, d cell) bool {
	return max(c.x-d.x, d.x-c.x, c.y-d.y, d.y-c.y) <= maxDistance
}

func (c cell) distanceTo(d cell) float64 {
	x, y := float64(c.x-d.x), float64(c.y-d.y)
	return math.Sqrt(x*x + y*y)
}

// getBand is the column or row of sectors that is nearest to a coordinate.
func getBand(coordinate int8) int { return int(min(max(coordinate, 0), gridWidth-1)) / sectorWidth }

func (b *battle) getSectorLP(c cell) pdes.LP { return b.sectors[getBand(c.x)].At(getBand(c.y)) }

// handleSector is the handler of a sector, whose state is the agents in it.
func handleSector(c *context, sector *contactList, m Message) {
	if m.kind == update {
		*sector = sector.filter(func(other contact) bool { return other.id != m.about.id })
		if m.about.health != killed {
			*sector += m.about.encode()
		}
		return
	}
	seen := sector.filter(func(other contact) bool { return other.id != m.about.id && other.isWithin(sensorRange, m.about.cell) })
	if seen != "" {
		c.Send(c.Sender(), delay, Message{kind: sighting, seen: seen})
	}
}
