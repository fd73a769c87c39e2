package pdes

import (
	"math/bits"
	"math/rand/v2"
)

// stream is the random numbers of the LP that is running.
type stream struct {
	counter uint64 // a copy of the LP's counter, which saves an indirection
	access  access
	random  rand.Rand
}

// Uint64 draws from the LP's own random stream, which depends only on the seed and the LP.
func (s *stream) Uint64() uint64 {
	if s.access < accessReverse {
		panic(invalidDrawPanic)
	}
	return (*validSource)(s).Uint64()
}

// setAccess also selects the source of random, so that its draws need no test of access.
func (s *stream) setAccess(a access) {
	s.access = a
	if a < accessReverse {
		s.random = *rand.New(invalidSource{})
	} else {
		s.random = *rand.New((*validSource)(s))
	}
}

// validSource is a stream whose access permits draws.
type validSource stream

func (s *validSource) Uint64() uint64 {
	s.counter++
	return mixBits(s.counter * wyrandIncrement)
}

type invalidSource struct{}

func (invalidSource) Uint64() uint64 { panic(invalidDrawPanic) }

// Float64 draws uniformly from [0, 1).
func (s *stream) Float64() float64 { return float64(int64(s.Uint64()>>11)) * 0x1p-53 }

// IntN draws uniformly from 0 to n-1.
func (s *stream) IntN(n int) int {
	if n <= 0 {
		panic("IntN needs a positive number")
	}
	high, _ := bits.Mul64(s.Uint64(), uint64(n))
	return int(high)
}

// Exp draws from the exponential distribution with the given mean.
func (s *stream) Exp(mean float64) float64 { return float64(mean * s.random.ExpFloat64()) }
