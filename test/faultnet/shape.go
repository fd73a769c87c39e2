package faultnet

import (
	"bytes"
	"io"
	"time"
)

const (
	// maxChunkBytes bounds one read of a proxy.
	maxChunkBytes = 32 << 10
	// chunksPerSecond makes a rate-limited link deliver in small steps.
	chunksPerSecond = 50
	// maxChunksInFlight bounds what a link has read and not delivered.
	maxChunksInFlight = 256
)

// Shape describes a lossless link. The zero value is a fast one.
type Shape struct {
	// RoundTrip is twice the delay of each direction.
	RoundTrip time.Duration
	// BytesPerSecond limits the rate, unless it is 0.
	BytesPerSecond int
}

func (s Shape) getChunkBytes() int {
	if s.BytesPerSecond == 0 {
		return maxChunkBytes
	}
	return min(max(s.BytesPerSecond/chunksPerSecond, 1), maxChunkBytes)
}

// forward passes each read from source to deliver, at the link's rate and after its delay, until source fails.
func (s Shape) forward(source io.Reader, chunkBytes int, deliver func(chunk []byte)) {
	type delayedChunk struct {
		data []byte
		due  time.Time
	}
	capacity := 0
	if s.RoundTrip > 0 {
		capacity = maxChunksInFlight
	}
	inFlight := make(chan delayedChunk, capacity)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, chunkBytes)
		for n, err := source.Read(buffer); err == nil; n, err = source.Read(buffer) {
			if s.BytesPerSecond > 0 {
				time.Sleep(time.Duration(n) * time.Second / time.Duration(s.BytesPerSecond))
			}
			inFlight <- delayedChunk{bytes.Clone(buffer[:n]), time.Now().Add(s.RoundTrip / 2)}
		}
	}()
	for chunk := range inFlight {
		time.Sleep(time.Until(chunk.due))
		deliver(chunk.data)
	}
}
