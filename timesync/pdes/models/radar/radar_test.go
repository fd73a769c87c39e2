package radar

import (
	"math"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
)

// runModel returns the score and how many resources each site spent. The depot replaces up to supplies resources for each site.
func runModel(t *testing.T, missiles, supplies int, options pdes.Options) (score Score, spent [Sites]int) {
	t.Helper()
	config := Config{Missiles: missiles, Report: func(s Score) { score = s }}
	config.Depot = func(model *pdes.Model[Message]) pdes.LP {
		return pdes.Add(model, pdes.Type[[Sites]int, Message]{
			Count: 1, Final: func(_ pdes.LP, s *[Sites]int) { spent = *s },
			Handle: func(c *context, s *[Sites]int, m Message) {
				s[m.Site()]++
				if s[m.Site()] <= supplies {
					post, supply := config.Supply(m.Site())
					c.Send(post, delay, supply)
				}
			},
		}).First
	}
	if result, err := pdes.Run(t.Context(), New(config), options); err != nil || !result.Exhausted || score.Jammed+score.Struck != missiles {
		t.Fatalf("got %+v, %+v, %v", score, result, err)
	}
	return score, spent
}

func TestSitesShareMissilesAsPublished(t *testing.T) {
	for site, expected := range []int{130, 130, 130, 125, 125} {
		if c := (Config{Missiles: 640}); c.getFirstMissile(site+1)-c.getFirstMissile(site) != expected {
			t.Errorf("site %d does not have %d missiles", site, expected)
		}
	}
}

func TestSufficientResourcesJamEveryMissile(t *testing.T) {
	score, spent := runModel(t, 256, 0, pdes.Options{})
	attempts := 0
	for _, n := range spent {
		attempts += n
	}
	if score.Struck != 0 || math.Abs(256/float64(attempts)-jamProbability) > 0.07 {
		t.Errorf("got %+v after %d attempts", score, attempts)
	}
}

func TestSiteSpendsOnlyAvailableResources(t *testing.T) {
	const supplies = 5
	score, spent := runModel(t, 640, supplies, pdes.Options{Workers: 3})
	for site, n := range spent {
		if n != Resources+supplies || score.Struck == 0 {
			t.Errorf("site %d spent %d, and the score is %+v", site, n, score)
		}
	}
}

func TestReverseHandlers(t *testing.T) {
	runModel(t, 8, 1, pdes.Options{Check: true})
}

func TestFlightKeepsItsSpeed(t *testing.T) {
	m, from := missile{}, vector{20_000, 0, altitude}
	to, velocity := m.steer(from, vector{-speed, 5, 0})
	if math.Abs(velocity.length()-speed) > 1e-6 || math.Abs(to.subtract(from).length()-speed*Scan) > 1e-3 {
		t.Errorf("the missile flew to %v at %v", to, velocity)
	}
}
