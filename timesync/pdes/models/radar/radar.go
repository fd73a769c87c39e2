// Package radar is the radar model of Yu, Zhao, Lü and Guo: missiles fly at five
// sites, each of which detects, decides and jams. Times are in seconds and
// distances in metres.
//
// Every LP has a reverse handler. The handlers note the branches that they take in
// [pdes.Context.Bits], and whatever cannot be computed backwards travels in messages.
package radar

import "github.com/rtid/rtid/timesync/pdes"

// The published parameters.
const (
	Sites = 5
	// Resources is how many times a site can try to jam.
	Resources           = 128
	speed               = 900
	maxRange            = 2400 // of a radar and of a jammer
	detectProbability   = 0.6
	identifyProbability = 0.8
	jamProbability      = 0.8
)

// shareSums holds the running sums of the ratio 26:26:26:25:25, in which missiles are divided among the sites.
var shareSums = [Sites + 1]int{0, 26, 52, 78, 103, 128}

const (
	// Scan is the time between two echoes from a missile.
	Scan = 0.02
	// delay is the delay of every message between LPs. The four from an echo to its jamming fit in one scan.
	delay = Scan / 5
)

// Config holds the model's parameters.
type Config struct {
	Missiles int
	// Depot, if set, adds an LP to which each site sends a message whenever it spends a resource.
	Depot func(*pdes.Model[Message]) pdes.LP
	// Report, if set, is called with the score after the run, in the first federate.
	Report func(Score)
}

// Score counts the missiles whose flight has ended.
type Score struct {
	Jammed int `json:"jammed"`
	Struck int `json:"struck"`
}

// Message is what the LPs send each other.
type Message struct {
	kind               kind
	site               uint16
	missile            pdes.LP
	position, velocity vector
}

type kind uint16

const (
	fly    kind = iota // a missile's timer
	echo               // from a missile to the radar
	plot               // from the radar to the post
	order              // from the post to the jammer and the depot
	jam                // from the jammer to the missile, and from there to the score
	strike             // from a missile to the score
	supply             // from outside to the post
)

// Site numbers the site that a message to the depot comes from.
func (m Message) Site() int { return int(m.site) }

// Supply returns the event that gives a site one more resource.
func (c Config) Supply(site int) (pdes.LP, Message) {
	const equipment, postOffset = 3, 1
	return pdes.LP(c.getFirstMissile(site+1) + equipment*site + postOffset), Message{kind: supply}
}

func (c Config) getFirstMissile(site int) int { return c.Missiles * shareSums[site] / shareSums[Sites] }

type context = pdes.Context[Message]

// New returns the model. A site's LPs lie together, so that equal blocks cut few sites in two.
func New(config Config) *pdes.Model[Message] {
	model := &pdes.Model[Message]{Lookahead: delay, Phases: []float64{Scan}}
	shared := &observers{hasDepot: config.Depot != nil}
	for number := range Sites {
		s := &site{number: uint16(number), observers: shared}
		s.addTo(model, config.getFirstMissile(number+1)-config.getFirstMissile(number))
	}
	shared.score = addScore(model, config.Report)
	if shared.hasDepot {
		shared.depot = config.Depot(model)
	}
	return model
}

// observers are the LPs that receive messages from every site.
type observers struct {
	score, depot pdes.LP
	hasDepot     bool
}

func addScore(model *pdes.Model[Message], report func(Score)) pdes.LP {
	return pdes.Add(model, pdes.Type[Score, Message]{
		Name: "score", Count: 1, Pinned: true,
		Handle:  func(_ *context, s *Score, m Message) { *s.getCounter(m.kind)++ },
		Reverse: func(_ *context, s *Score, m Message) { *s.getCounter(m.kind)-- },
		Final: func(_ pdes.LP, s *Score) {
			if report != nil {
				report(*s)
			}
		},
	}).First
}

func (s *Score) getCounter(end kind) *int {
	if end == jam {
		return &s.Jammed
	}
	return &s.Struck
}
