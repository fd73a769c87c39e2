package encoding_test

import (
	"testing"

	"github.com/rtid/rtid/federate/encoding"
)

type track struct {
	Name     string
	Position [3]float64
	Velocity struct{ X, Y, Z float32 }
	Mode     choice
	Parts    []padded
}

var sample = track{Name: "Eagle 1", Mode: choice{Kind: 2, Wide: 1}, Parts: make([]padded, 2)}

func BenchmarkAppend(b *testing.B) {
	b.ReportAllocs()
	var data []byte
	for b.Loop() {
		data, _ = encoding.Append(data[:0], &sample)
	}
	b.SetBytes(int64(len(data)))
}

func BenchmarkUnmarshal(b *testing.B) {
	b.ReportAllocs()
	data, _ := encoding.Marshal(&sample)
	var decoded track
	for b.Loop() {
		if err := encoding.Unmarshal(data, &decoded); err != nil {
			b.Fatal(err)
		}
	}
	b.SetBytes(int64(len(data)))
}
