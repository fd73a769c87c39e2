package pdes_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
	reference "github.com/rtid/rtid/timesync/pdes/models/phold"
)

func buildClusteredModel(lps, size int) *pdes.Model[struct{}] {
	return reference.NewClustered(reference.Config{LPs: lps, Events: 2, Remote: 0.02, Lookahead: 0.1}, size)
}

func mustPlan[M any](t *testing.T, model *pdes.Model[M], workers, federates int) *pdes.Plan {
	t.Helper()
	plan, err := pdes.NewPlan(t.Context(), model, pdes.Options{Workers: workers}, federates)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestAutoMapFindsClustersAndKeepsDigest(t *testing.T) {
	model := buildClusteredModel(6000, 25)
	expected, err := pdes.Run(t.Context(), model, pdes.Options{Mode: pdes.Sequential, Until: 15, AutoMap: true})
	got, errAuto := pdes.Run(t.Context(), model, pdes.Options{Workers: 2, Until: 15, AutoMap: true})
	if err := errors.Join(err, errAuto); err != nil || got.Digest != expected.Digest || expected.Plan != nil {
		t.Fatalf("got %+v, %v; expected %+v", got, err, expected)
	}
	if plan := got.Plan; plan.Crossing > 0.012 || plan.Imbalance > 0.03 || plan.Unbalanced != "" {
		t.Errorf("%v of the events cross, at an imbalance of %v: %s", plan.Crossing, plan.Imbalance, plan.Unbalanced)
	}
	if kps := slices.Max(got.Plan.Mapping.KPs) + 1; kps < 800 || kps > 2048 {
		t.Errorf("3,000 LPs share %d KPs", kps)
	}
}

func TestPlanKeepsClustersInsideFederatesFirst(t *testing.T) {
	model := buildClusteredModel(400, 200)
	plan := mustPlan(t, model, 3, 2)
	if again := mustPlan(t, model, 3, 2); !reflect.DeepEqual(plan.Mapping, again.Mapping) {
		t.Error("two plans differ")
	}
	graph, _ := pdes.Pilot(t.Context(), model, pdes.Options{})
	between := 0
	for _, l := range graph.Links {
		if plan.Mapping.Workers[l.A]/3 != plan.Mapping.Workers[l.B]/3 {
			between++
		}
	}
	if between > len(graph.Links)/15 || plan.Imbalance > 0.03 {
		t.Errorf("%d of %d events pass between federates, at an imbalance of %v", between, len(graph.Links), plan.Imbalance)
	}
}

// buildPairedModel has two types of LP. Each LP of the second type exchanges messages with its partner in the first.
func buildPairedModel(count int, pinned bool, onEvent func(*pdes.Context[int]), onFinal func()) *pdes.Model[int] {
	model := &pdes.Model[int]{}
	lpType := pdes.Type[int, int]{
		Name: "player", Count: count, Final: func(pdes.LP, *int) { onFinal() },
		Handle: func(c *pdes.Context[int], _ *int, _ int) {
			onEvent(c)
			c.Send(c.Sender(), 1, 0)
		},
	}
	pdes.Add(model, lpType)
	lpType.Pinned, lpType.Count = pinned, count/4
	lpType.Init = func(c *pdes.Context[int], _ *int) {
		c.Send(c.Self()-pdes.LP(count), 1, 0)
	}
	pdes.Add(model, lpType)
	return model
}

func TestPilotCountsEventsAndHasNoEffects(t *testing.T) {
	effects := 0
	effect := func() { effects++ }
	graph, err := pdes.Pilot(t.Context(), buildPairedModel(4, false, func(c *pdes.Context[int]) { c.Commit(effect) }, effect), pdes.Options{Until: 6})
	if err != nil || effects != 0 || !slices.Equal(graph.Loads, []float64{3, 0, 0, 0, 2}) || len(graph.Links) != 5 {
		t.Errorf("got %v, %v and %d effects", graph, err, effects)
	}
}

func TestPilotFailureIsReportedByMainRun(t *testing.T) {
	commits := 0
	_, err := pdes.Run(t.Context(), buildPairedModel(4, false, func(c *pdes.Context[int]) {
		c.Commit(func() { commits++ })
		if c.Now() == 4 {
			panic("out of fuel")
		}
	}, func() {}), pdes.Options{Workers: 2, AutoMap: true})
	if err == nil || !strings.Contains(err.Error(), "out of fuel") || commits != 3 {
		t.Errorf("got %v after %d commits", err, commits)
	}
}

func TestPilotEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := pdes.NewPlan(ctx, buildPairedModel(4, false, func(*pdes.Context[int]) { cancel() }, nil), pdes.Options{}, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPinnedLPsStayOnFirstWorkerAndCount(t *testing.T) {
	plan := mustPlan(t, buildPairedModel(16, true, func(*pdes.Context[int]) {}, nil), 2, 2)
	if workers := plan.Mapping.Workers; slices.Max(workers[16:]) != 0 || slices.Min(workers[:4]) == 0 || !strings.Contains(plan.Unbalanced, "heaviest") {
		t.Errorf("got %+v", plan)
	}
	if plan := mustPlan(t, buildClusteredModel(3, 1), 4, 2); plan.Unbalanced == "" {
		t.Errorf("3 LPs on 8 workers: got %+v", plan)
	}
}

func TestSavedMappingFitsOnlyItsModel(t *testing.T) {
	model, two := buildClusteredModel(12, 3), pdes.Options{Workers: 2}
	plan := mustPlan(t, model, 2, 1)
	var file strings.Builder
	if err := plan.Save(&file); err != nil {
		t.Fatal(err)
	}
	saved := file.String()
	for _, text := range []string{saved, "\ufeff" + strings.ReplaceAll(saved, "\n", " \r\n\r\n")} {
		if got, err := pdes.LoadMapping(strings.NewReader(text), model, two, 1); err != nil || !reflect.DeepEqual(got, plan.Mapping) {
			t.Errorf("got %v, %v; expected %v", got, err, plan.Mapping)
		}
	}
	for expected, text := range map[string]string{
		"line 1: this is not a saved mapping":         "0\n1\n",
		"only version 1":                              strings.Replace(saved, "mapping 1", "mapping 2", 1),
		"line 2: the mapping was made for `model 13":  strings.Replace(saved, "model 12", "model 13", 1),
		"but this run has `federates 1, workers 2`":   strings.Replace(saved, "workers 2", "workers 4", 1),
		"line 4: LP 0 needs a worker from 0 to 1 and": strings.Replace(saved, "workers 2\n", "workers 2\n2 0\n", 1),
		"cut short":                       strings.TrimSuffix(saved, "end\n"),
		"goes on past the model's 12 LPs": saved + "0 0\n",
	} {
		if _, err := pdes.LoadMapping(strings.NewReader(text), model, two, 1); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v; expected %q", err, expected)
		}
	}
}

func TestPilotCountsPendingEvents(t *testing.T) {
	model := reference.NewClustered(reference.Config{LPs: 4, Events: 1 << 16}, 2)
	if graph, err := pdes.Pilot(t.Context(), model, pdes.Options{}); err != nil || len(graph.Links) < 7500 {
		t.Errorf("got %d links, %v; half of the 16,384 sends go to another LP", len(graph.Links), err)
	}
}
