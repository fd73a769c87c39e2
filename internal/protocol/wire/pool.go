package wire

import (
	"math/bits"
	"sync"
)

// bufferPool holds buffers for gRPC in power-of-two sizes, and does not clear them: the codec overwrites all bytes that it uses.
// gRPC's default pool clears a whole mebibyte for any message above 32 KiB.
type bufferPool [bits.UintSize]sync.Pool

var buffers bufferPool

func (p *bufferPool) Get(length int) *[]byte {
	sizeClass := bits.Len(uint(max(length, 1) - 1))
	if b, found := p[sizeClass].Get().(*[]byte); found {
		*b = (*b)[:length]
		return b
	}
	return new(make([]byte, length, 1<<sizeClass))
}

func (p *bufferPool) Put(b *[]byte) { p[bits.Len(uint(cap(*b)))-1].Put(b) }
