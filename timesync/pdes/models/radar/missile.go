package radar

import "math"

const (
	launchPeriod                         = 10             // launches are spread over this time
	minLaunchDistance, maxLaunchDistance = 15_000, 30_000 // a launch's distance from the site
	altitude                             = 3000           // of a launch
	targetRadius                         = 500            // targets lie this near the site
	windStdDev                           = 1              // the standard deviation of a scan's change in each part of the velocity
	steeringStepsPerScan                 = 4              // in a scan
	steeringStep                         = Scan / steeringStepsPerScan
	steeringLag                          = 0.25 // the time constant with which a missile turns to its target
)

// missile leaves its position and velocity in its timer: rounding would prevent Reverse from computing them backwards.
type missile struct {
	target vector
	ended  bool
}

func launchMissile(c *context, m *missile) {
	m.target = newHorizontalVector(targetRadius*math.Sqrt(c.Float64()), 2*math.Pi*c.Float64())
	bearing := 2 * math.Pi * c.Float64()
	position := newHorizontalVector(minLaunchDistance+(maxLaunchDistance-minLaunchDistance)*c.Float64(), bearing).add(vector{z: altitude})
	c.Send(c.Self(), launchPeriod*c.Float64(), Message{kind: fly, missile: c.Self(), position: position, velocity: newHorizontalVector(-speed, bearing)})
}

func (s *site) fly(c *context, m *missile, event Message) {
	switch {
	case m.ended:
	case event.kind == jam:
		s.endFlight(c, m, jam)
	case m.target.subtract(event.position).length() <= speed*Scan:
		s.endFlight(c, m, strike)
	default:
		c.Send(s.radar, delay, Message{kind: echo, missile: c.Self(), position: event.position})
		event.position, event.velocity = m.steer(event.position, event.velocity.add(drawWind(c)))
		c.Send(c.Self(), Scan, event)
	}
}

func (s *site) endFlight(c *context, m *missile, outcome kind) {
	c.Bits, m.ended = changed, true
	c.Send(s.score, delay, Message{kind: outcome})
}

func reverseFly(c *context, m *missile, _ Message) {
	if c.Bits == changed {
		m.ended = false
	}
}

func drawWind(c *context) vector {
	random := c.Rand()
	return vector{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}.scale(windStdDev)
}

// steer flies for one scan in pursuit of the target.
func (m *missile) steer(position, velocity vector) (vector, vector) {
	for range steeringStepsPerScan {
		desiredVelocity := m.target.subtract(position).withLength(speed)
		velocity = velocity.add(desiredVelocity.subtract(velocity).scale(steeringStep / steeringLag)).withLength(speed)
		position = position.add(velocity.scale(steeringStep))
	}
	return position, velocity
}

type vector struct{ x, y, z float64 }

// newHorizontalVector is the horizontal vector with the given length and bearing.
func newHorizontalVector(length, bearing float64) vector {
	sin, cos := math.Sincos(bearing)
	return vector{length * cos, length * sin, 0}
}

func (v vector) add(w vector) vector              { return vector{v.x + w.x, v.y + w.y, v.z + w.z} }
func (v vector) subtract(w vector) vector         { return v.add(w.scale(-1)) }
func (v vector) scale(k float64) vector           { return vector{k * v.x, k * v.y, k * v.z} }
func (v vector) length() float64                  { return math.Sqrt(v.x*v.x + v.y*v.y + v.z*v.z) }
func (v vector) withLength(length float64) vector { return v.scale(length / v.length()) }
