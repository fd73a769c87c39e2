package partition

import (
	"math/bits"
	"sort"
	"sync"
)

// random is SplitMix64. It is a value, so each branch of a search takes its own, whatever thread it runs on.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	x := uint64(*r)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (r *random) fork() *random { return new(random(r.next())) }

func (r *random) intN(n int) int {
	high, _ := bits.Mul64(r.next(), uint64(n))
	return int(high)
}

func (r *random) nextFloat() float64 { return float64(float64(r.next()>>11) * 0x1p-53) }

// selectByRoulette draws an index, given the running sums of the weights.
func (r *random) selectByRoulette(sums []float64) int {
	return sort.SearchFloat64s(sums, r.nextFloat()*sums[len(sums)-1])
}

func (r *random) shuffle(list []int32) {
	for i := len(list) - 1; i > 0; i-- {
		j := r.intN(i + 1)
		list[i], list[j] = list[j], list[i]
	}
}

func newIdentityPermutation(n int) []int32 {
	list := make([]int32, n)
	for i := range list {
		list[i] = int32(i)
	}
	return list
}

// runInParallel runs n branches, each with a generator of its own.
func runInParallel(n int, r *random, branch func(i int, r *random)) {
	var group sync.WaitGroup
	for i := range n {
		own := r.fork()
		group.Go(func() { branch(i, own) })
	}
	group.Wait()
}
