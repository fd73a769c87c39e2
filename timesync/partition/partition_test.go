package partition

import (
	"encoding/xml"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawGraph(t *rapid.T, maxModels int) Graph {
	amount := rapid.SampledFrom([]float64{1, 1, 1, 2, 3, 7, 40, 0, 0.3})
	g := Graph{Loads: rapid.SliceOfN(amount, 1, maxModels).Draw(t, "loads")}
	model := rapid.Int32Range(0, int32(len(g.Loads)-1))
	for range rapid.IntRange(0, 3*len(g.Loads)).Draw(t, "links") {
		g.Links = append(g.Links, Link{model.Draw(t, "a"), model.Draw(t, "b"), amount.Draw(t, "weight")})
	}
	return g
}

func buildGrid(side int32) Graph {
	g := Graph{Loads: Equal(int(side * side))}
	for v := range side * side {
		if v%side > 0 {
			g.Links = append(g.Links, Link{v, v - 1, 1})
		}
		if v >= side {
			g.Links = append(g.Links, Link{v, v - side, 1})
		}
	}
	return g
}

func mustMap(t testing.TB, g Graph, capacities []float64) Result {
	t.Helper()
	result, err := Map(g, Options{Capacities: capacities, Tolerance: DefaultTolerance})
	if err != nil || result.Imbalance > DefaultTolerance+roundingTolerance {
		t.Fatalf("imbalance %v: %v", result.Imbalance, err)
	}
	return result
}

// findMinImbalance tries every mapping.
func findMinImbalance(loads, partLoads, capacities []float64) float64 {
	if len(loads) == 0 {
		return computeImbalance(partLoads, capacities)
	}
	minimum := math.Inf(1)
	for part := range partLoads {
		next := slices.Clone(partLoads)
		next[part] += loads[0]
		minimum = min(minimum, findMinImbalance(loads[1:], next, capacities))
	}
	return minimum
}

func TestBalanceIsMetWheneverFeasible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t, 7)
		capacities := rapid.SliceOfN(rapid.SampledFrom([]float64{1, 1, 2, 3.5}), 1, min(3, len(g.Loads))).Draw(t, "capacities")
		tolerance := rapid.SampledFrom([]float64{0, 0.03, 0.2}).Draw(t, "tolerance")
		result, err := Map(g, Options{Capacities: capacities, Tolerance: tolerance})
		minimum := findMinImbalance(g.Loads, make([]float64, len(capacities)), capacities)
		if _, rejected := errors.AsType[*BalanceError](err); rejected != (minimum > tolerance+roundingTolerance) || result.Imbalance > max(tolerance, minimum)+1e-3 {
			t.Fatalf("got an imbalance of %v, %v; the minimum is %v", result.Imbalance, err, minimum)
		}
	})
}

func TestMovesKeepCutAndLoadsConsistent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, r := drawGraph(t, 40).compile(), new(random)
		p := g.newPlacement(make([]int32, g.size()), slices.Repeat([]bool{true}, g.size()), newBalanceConstraint(g.total, Equal(4), 0.1))
		for range 50 {
			if v, to := int32(r.intN(g.size())), int32(r.intN(4)); p.nodes[v].part != to {
				p.moveVertex(v, to)
			}
		}
		p.refine(r)
		if fresh := g.newPlacement(p.listParts(), nil, p.balanceConstraint); fresh.cut != p.cut || !slices.Equal(fresh.partLoads, p.partLoads) || !slices.Equal(fresh.listInterior(), p.listInterior()) {
			t.Fatalf("kept a cut of %d and loads %v; counted %d and %v", p.cut, p.partLoads, fresh.cut, fresh.partLoads)
		}
	})
}

func TestGridsAreCutNearlyStraight(t *testing.T) {
	for parts, straight := range map[int]float64{2: 120, 4: 240, 16: 720} {
		if cut := mustMap(t, buildGrid(120), Equal(parts)).Cut; cut > 1.2*straight {
			t.Errorf("%d parts: the cut is %v, and straight lines cut %v", parts, cut, straight)
		}
	}
}

func TestLoadsFollowCapacities(t *testing.T) {
	capacities := []float64{4, 1, 2, 0.5, 2.5}
	for part, load := range mustMap(t, buildGrid(50), capacities).Loads {
		if share := 250 * capacities[part]; load < 0.85*share {
			t.Errorf("part %d has %v of its %v", part, load, share)
		}
	}
}

func TestDegenerateGraphsAreBalanced(t *testing.T) {
	star, components, extreme := Graph{Loads: Equal(4000)}, Graph{Loads: Equal(4000)}, buildGrid(40)
	for v := range int32(4000) {
		star.Links = append(star.Links, Link{0, v, 1})
		components.Links = append(components.Links, Link{v, v % 80, 1})
	}
	for i := range extreme.Links {
		extreme.Links[i].Weight = []float64{1e-90, 1e90}[i%2]
	}
	for name, c := range map[string]struct {
		Graph
		parts  int
		maxCut float64
	}{
		"star": {star, 8, 3500}, "islands": {components, 8, 0}, "no links": {Graph{Loads: Equal(4000)}, 7, 0},
		"no loads": {Graph{make([]float64, 900), buildGrid(30).Links}, 2, 40}, "a part each": {buildGrid(18), 324, 612}, "extreme weights": {extreme, 4, 100e90},
	} {
		result := mustMap(t, c.Graph, Equal(c.parts))
		if used := slices.Compact(slices.Sorted(slices.Values(result.Parts))); result.Cut > c.maxCut || len(used) != c.parts {
			t.Errorf("%s: a cut of %v in %d parts; expected at most %v in %d", name, result.Cut, len(used), c.maxCut, c.parts)
		}
	}
}

func TestResultDoesNotDependOnProcessors(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	expected := mustMap(t, buildRandomGraph(3000), Equal(13))
	runtime.GOMAXPROCS(8)
	if got := mustMap(t, buildRandomGraph(3000), Equal(13)); !slices.Equal(got.Parts, expected.Parts) {
		t.Errorf("the cuts are %v and %v", got.Cut, expected.Cut)
	}
}

func TestInvalidInputErrorsNameCause(t *testing.T) {
	pair, two := Equal(2), Options{Capacities: Equal(2)}
	for expected, c := range map[string]struct {
		Graph
		Options
	}{
		"has 0 models":                       {Graph{}, two},
		"load of model 1 is NaN":             {Graph{Loads: []float64{1, math.NaN()}}, two},
		"link 0 joins models 0 and 2":        {Graph{pair, []Link{{0, 2, 1}}}, two},
		"weight of link 0 is -1":             {Graph{pair, []Link{{0, 1, -1}}}, two},
		"3 parts are more than the 2 models": {Graph{Loads: pair}, Options{Capacities: Equal(3)}},
		"capacity of part 1 is 0":            {Graph{Loads: pair}, Options{Capacities: []float64{1, 0}}},
		"tolerance is -1":                    {Graph{Loads: pair}, Options{Capacities: pair, Tolerance: -1}},
		"heaviest model alone":               {Graph{Loads: []float64{1, 9}}, two},
		"3 heaviest models on 2 parts":       {Graph{Loads: []float64{4, 4, 4, 2}}, two},
		"whole models":                       {Graph{Loads: Equal(1001)}, two},
	} {
		if _, err := Map(c.Graph, c.Options); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v; expected %q", err, expected)
		}
	}
}

func TestGroupsStayWithinTheirCountAndFollowLinks(t *testing.T) {
	for _, count := range []int{1, 2, 100, 1000} {
		clusterOf, err := Group(buildRadarGroups(100), count)
		if err != nil || int(slices.Max(clusterOf)) >= count || count == 1000 && !slices.Equal(clusterOf, newIdentityPermutation(400)) {
			t.Fatalf("%d groups: got %d, %v", count, slices.Max(clusterOf)+1, err)
		}
		if cut := buildRadarGroups(100).Measure(clusterOf, Equal(count)).Cut; count == 100 && cut > 1000 {
			t.Errorf("the groups cut %v of 6360", cut)
		}
	}
}

func TestDrawingsAreXMLWithEveryNameAndPart(t *testing.T) {
	for _, g := range []Graph{buildGrid(2), buildGrid(30)} {
		names := slices.Repeat([]string{`<a&"b">`}, len(g.Loads))
		picture, err := Draw(g, mustMap(t, g, Equal(4)), names)
		var svg struct {
			Texts []string `xml:"text"`
		}
		if err := errors.Join(err, xml.Unmarshal(picture, &svg)); err != nil {
			t.Fatal(err)
		}
		if slices.Contains(svg.Texts, names[0]) != (len(names) <= MaxRing) || !strings.HasPrefix(svg.Texts[len(svg.Texts)-1], "part 3: load") {
			t.Errorf("%d models: the texts are %q", len(names), svg.Texts)
		}
	}
}

func BenchmarkMillion(b *testing.B) {
	for name, g := range map[string]Graph{"grid": buildGrid(1000), "random": buildRandomGraph(1_000_000)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(mustMap(b, g, Equal(64)).Cut, "cut")
			}
		})
	}
}
