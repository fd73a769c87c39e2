package pdes_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

// countingState holds a value of any type, and takes its Clone from a zero-size type, so that the state holds no function.
type countingState[V any, C interface{ cloneValue(V) V }] struct {
	Value      V
	eventCount int
}

func (s countingState[V, C]) Clone() countingState[V, C] {
	var cloner C
	return countingState[V, C]{cloner.cloneValue(s.Value), s.eventCount}
}

type (
	assignValue[V any] struct{}
	cloneSlice[E any]  struct{}
	cloneMap[E any]    struct{}
	cloneRing          struct{}
)

func (assignValue[V]) cloneValue(value V) V              { return value }
func (cloneSlice[E]) cloneValue(value []E) []E           { return slices.Clone(value) }
func (cloneMap[E]) cloneValue(value map[int]E) map[int]E { return maps.Clone(value) }

// ringNode has a cycle, and the references that need no copy.
type ringNode struct {
	next     *ringNode
	count    int
	name     string
	created  time.Time
	empty    []int
	boxed    any
	noFields *struct{}
}

func (cloneRing) cloneValue(node *ringNode) *ringNode {
	if node == nil {
		return nil
	}
	clone := *node
	clone.next = &clone
	return &clone
}

// buildCountingModel creates an LP's value at its third event, so that the first clones share nothing, and then calls update at each event.
func buildCountingModel[C interface{ cloneValue(V) V }, V any](create func() V, update func(V)) *pdes.Model[int] {
	return buildModel(pdes.Type[countingState[V, C], int]{
		Init: func(c *ctx, _ *countingState[V, C]) { sendToRandomLP(c) },
		Handle: func(c *ctx, s *countingState[V, C], _ int) {
			s.eventCount++
			if s.eventCount == 3 {
				s.Value = create()
			} else if s.eventCount > 3 {
				update(s.Value)
			}
			sendToRandomLP(c)
		},
	})
}

func TestShallowCloneGivesSequentialResult(t *testing.T) {
	type counts struct{ byKind [2][]int }
	for expectedPath, model := range map[string]*pdes.Model[int]{
		"state.Value":            buildCountingModel[assignValue[[]int]](func() []int { return []int{0} }, func(v []int) { v[0]++ }),
		"state.Value[]":          buildCountingModel[cloneSlice[*int]](func() []*int { return []*int{nil, new(0)} }, func(v []*int) { *v[1]++ }),
		"state.Value[].byKind[]": buildCountingModel[cloneMap[counts]](func() map[int]counts { return map[int]counts{7: {[2][]int{1: {0}}}} }, func(v map[int]counts) { v[7].byKind[1][0]++ }),
		"state.Value[][]":        buildCountingModel[cloneSlice[any]](func() []any { return []any{[1]map[int]int{{}}} }, func(v []any) { v[0].([1]map[int]int)[0][0]++ }),
	} {
		requireSequentialDigest(t, model)
		expected := runSequentially(t, model)
		for _, mode := range []pdes.Mode{pdes.Optimistic, pdes.Window, pdes.Phase} {
			actual, err := pdes.Run(NewTestContext(t), model, pdes.Options{Mode: mode, Workers: 2, KeepWorkers: true, Window: 10, Until: 40})
			if err != nil || actual.Digest != expected.Digest || actual.ShallowClone != expectedPath+" of node" {
				t.Errorf("%s in the %v mode: got %+v, %v; expected the digest %s", expectedPath, mode, actual, err, expected.Digest)
			}
		}
	}
}

type closureState struct {
	count     int
	increment func()
	next      func() int
}

func (s closureState) Clone() closureState { return s }

func TestClosureInStateGivesSequentialResult(t *testing.T) {
	requireSequentialDigest(t, buildModel(pdes.Type[closureState, int]{
		Init: func(c *ctx, s *closureState) {
			captured := 0
			s.increment, s.next = func() { s.count++ }, func() int { captured++; return captured }
			sendToRandomLP(c)
		},
		Handle: func(c *ctx, s *closureState, _ int) {
			s.increment()
			c.Send(pdes.LP(c.IntN(testLPCount)), c.Exp(1), s.next())
		},
	}))
}

func TestDeepCloneStillSpeculates(t *testing.T) {
	model := buildCountingModel[cloneRing](func() *ringNode {
		node := &ringNode{name: "ring", created: time.Unix(0, 0).In(time.FixedZone("zone", 0)), empty: []int{}, boxed: 1000, noFields: &struct{}{}}
		node.next = node
		return node
	}, func(node *ringNode) { node.next.count++ })
	rolledBack := requireSequentialDigest(t, model)
	result := Must(pdes.Run(NewTestContext(t), model, pdes.Options{Workers: 2, KeepWorkers: true, Until: 40}))
	if rolledBack == 0 || result.ShallowClone != "" {
		t.Errorf("%d events were rolled back; %+v", rolledBack, result)
	}
}
