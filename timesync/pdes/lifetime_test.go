package pdes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

const (
	testLPCount   = 8
	scheduleCount = 12
)

func buildModel[S any](lpType pdes.Type[S, int]) *pdes.Model[int] {
	model := &pdes.Model[int]{Phases: []float64{5}}
	lpType.Name, lpType.Count = "node", testLPCount
	pdes.Add(model, lpType)
	return model
}

// runSchedule runs a model to time 40 on three workers, in the interleaving and with the worker resizes that the seed selects.
func runSchedule(model *pdes.Model[int], seed int) (pdes.Result, error) {
	return pdes.RunInterleaved(model, pdes.Options{Workers: 3, Until: 40}, rand.New(rand.NewPCG(uint64(seed), 0)))
}

func runSequentially(t *testing.T, model *pdes.Model[int]) pdes.Result {
	return Must(pdes.Run(NewTestContext(t), model, pdes.Options{Mode: pdes.Sequential, Until: 40}))
}

// requireSequentialDigest returns how many events all the schedules rolled back.
func requireSequentialDigest(t *testing.T, model *pdes.Model[int]) (rolledBack uint64) {
	t.Helper()
	expected := runSequentially(t, model)
	for seed := range scheduleCount {
		actual, err := runSchedule(model, seed)
		if err != nil || actual.Digest != expected.Digest {
			t.Fatalf("schedule %d: got %+v, %v; expected %+v", seed, actual, err, expected)
		}
		rolledBack += actual.RolledBack
	}
	return rolledBack
}

func sendToRandomLP(c *ctx) { c.Send(pdes.LP(c.IntN(testLPCount)), c.Exp(1), 0) }

type zipfState struct{ zipf *rand.Zipf }

func (s zipfState) Clone() zipfState { return s }

func TestGeneratorFromInitFollowsItsLP(t *testing.T) {
	model := buildModel(pdes.Type[zipfState, int]{
		Init: func(c *ctx, s *zipfState) {
			s.zipf = rand.NewZipf(c.Rand(), 1.1, 1, testLPCount-1)
			c.Send(c.Self(), 0, 0)
		},
		Handle: func(c *ctx, s *zipfState, _ int) {
			c.Commit(func() {})
			c.Send(pdes.LP(s.zipf.Uint64()), c.Exp(1), 0)
		},
	})
	if requireSequentialDigest(t, model) == 0 {
		t.Error("no schedule rolled back")
	}
	expected := runSequentially(t, model)
	for _, options := range []pdes.Options{{Check: true, Until: 40}, {Workers: 2, AutoMap: true, Until: 40}} {
		if actual, err := pdes.Run(NewTestContext(t), model, options); err != nil || actual.Digest != expected.Digest {
			t.Errorf("%+v: got %+v, %v; expected %+v", options, actual, err, expected)
		}
	}
}

func TestGeneratorSharedBetweenLPsFailsOnSeveralWorkers(t *testing.T) {
	var shared *rand.Rand
	model := buildModel(pdes.Type[int, int]{
		Init: func(c *ctx, _ *int) {
			if c.Self() == 0 {
				shared = c.Rand()
			}
			c.Send(c.Self(), 0, 0)
		},
		Handle: func(c *ctx, _ *int, _ int) { c.Send(c.Self(), shared.ExpFloat64(), 0) },
	})
	runSequentially(t, model)
	_, err := pdes.RunInterleaved(model, pdes.Options{Workers: 2, KeepWorkers: true, Until: 40}, rand.New(rand.NewPCG(1, 1)))
	checkErrorContains(t, err, "generator built in Init of LP 0 (node 0)")
	_, err = pdes.Run(NewTestContext(t), model, pdes.Options{Check: true, Until: 40})
	checkErrorContains(t, err, "generator built in Init of LP 0 (node 0)")
}

// contextUses holds one use of each method of a context.
var contextUses = map[string]func(*ctx){
	"Now":     func(c *ctx) { c.Now() },
	"Self":    func(c *ctx) { c.Self() },
	"Sender":  func(c *ctx) { c.Sender() },
	"Send":    func(c *ctx) { c.Send(0, 1000, 0) },
	"Commit":  func(c *ctx) { c.Commit(func() {}) },
	"Uint64":  func(c *ctx) { c.Uint64() },
	"Float64": func(c *ctx) { c.Float64() },
	"IntN":    func(c *ctx) { c.IntN(2) },
	"Exp":     func(c *ctx) { c.Exp(1) },
	"Rand":    func(c *ctx) { c.Rand().Uint64() },
}

func TestRetainedContextFailsOnSeveralWorkers(t *testing.T) {
	for method, use := range contextUses {
		for _, origin := range []string{"Init", "Handle"} {
			var retained [testLPCount]*ctx
			_, err := runSchedule(buildModel(pdes.Type[int, int]{
				Init: func(c *ctx, _ *int) {
					if origin == "Init" {
						retained[c.Self()] = c
					}
					sendToRandomLP(c)
				},
				Handle: func(c *ctx, _ *int, _ int) {
					if retained[c.Self()] == nil {
						retained[c.Self()] = c
					}
					use(retained[c.Self()])
					sendToRandomLP(c)
				},
			}), 0)
			if err == nil || !strings.Contains(err.Error(), "Context") {
				t.Errorf("%s on a context from %s: got %v", method, origin, err)
			}
		}
	}
}

func TestContextFailsInFinalAndProgress(t *testing.T) {
	var retained *ctx
	lpType := pdes.Type[int, int]{Init: func(c *ctx, _ *int) { retained = c; sendToRandomLP(c) }, Handle: func(c *ctx, _ *int, _ int) { sendToRandomLP(c) }}
	_, err := pdes.Run(NewTestContext(t), buildModel(lpType), pdes.Options{Workers: 1, Until: 5, Progress: func(float64) { retained.Send(0, 1, 0) }})
	checkErrorContains(t, err, "in Progress", "a Context was used after")
	lpType.Final = func(pdes.LP, *int) { retained.Now() }
	_, err = pdes.Run(NewTestContext(t), buildModel(lpType), pdes.Options{Workers: 1, Until: 5})
	checkErrorContains(t, err, "in Final", "a Context was used after")
}

func TestContextInCommitActionDescribesItsEvent(t *testing.T) {
	actionCount := 0
	describe := func(c *ctx) string { return fmt.Sprint(c.Now(), c.Self(), c.Sender(), c.Bits) }
	handle := func(c *ctx, _ *int, _ int) {
		c.Bits = uint32(c.IntN(1000))
		expected := describe(c)
		c.Commit(func() {
			actionCount++
			if actual := describe(c); actual != expected {
				panic(fmt.Sprintf("the context describes %s, expected %s", actual, expected))
			}
		})
		sendToRandomLP(c)
	}
	model := buildModel(pdes.Type[int, int]{Init: func(c *ctx, s *int) { handle(c, s, 0) }, Handle: handle})
	requireSequentialDigest(t, model)
	for _, options := range []pdes.Options{{Workers: 1}, {Workers: 3}, {Workers: 2, Mode: pdes.Phase}, {Check: true}} {
		actionCount, options.Until = 0, 100
		if result, err := pdes.Run(NewTestContext(t), model, options); err != nil || actionCount != int(result.Committed)+testLPCount {
			t.Errorf("%+v: %d actions, %+v, %v", options, actionCount, result, err)
		}
	}
}

func TestCommitActionMustNotDrawSendOrCommit(t *testing.T) {
	for method, use := range contextUses {
		if slices.Contains([]string{"Now", "Self", "Sender"}, method) {
			continue
		}
		t.Run(method, func(t *testing.T) {
			runInEachMode(t, func(t *testing.T, options pdes.Options) {
				options.Until = 10
				_, err := pdes.Run(NewTestContext(t), buildTickModel(pdes.Type[int, int]{Handle: func(c *ctx, _ *int, _ int) { c.Commit(func() { use(c) }) }}), options)
				checkErrorContains(t, err, "a Commit action")
			})
		})
	}
}

func TestReverseRepeatsDrawsOfHandle(t *testing.T) {
	rolledBack := requireSequentialDigest(t, buildModel(pdes.Type[uint64, int]{
		Init:    func(c *ctx, _ *uint64) { sendToRandomLP(c) },
		Handle:  func(c *ctx, sum *uint64, _ int) { *sum += c.Uint64(); sendToRandomLP(c) },
		Reverse: func(c *ctx, sum *uint64, _ int) { *sum -= c.Uint64() },
	}))
	if rolledBack == 0 {
		t.Error("no schedule rolled back")
	}
}

func TestStateKeepsItsAddress(t *testing.T) {
	var addresses [testLPCount]*int
	requireSequentialDigest(t, buildModel(pdes.Type[int, int]{
		Init:   func(c *ctx, count *int) { addresses[c.Self()] = count; sendToRandomLP(c) },
		Handle: func(c *ctx, _ *int, _ int) { *addresses[c.Self()]++; sendToRandomLP(c) },
	}))
}
