package encoding_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/rtid/rtid/federate/encoding"
)

// largeVariant takes one byte when encoded, and 16 KiB in memory.
type largeVariant struct {
	Kind uint8         `hla:"discriminant"`
	Rare [1 << 14]byte `hla:"case=255"`
}

func FuzzDecodingTakesNoMoreMemoryThanStated(f *testing.F) {
	targets := []any{[]largeVariant{}, [][]largeVariant{}, []string{}, [][][]float64{}, tree{}, counted{}, harmonics{}, []extendable{}, rpr{}}
	for i := range targets {
		f.Add(uint8(i), decodeHex("7fffffff 00000001 00000001 00"))
		f.Add(uint8(i), append(decodeHex("00001000"), make([]byte, 4096)...))
	}
	f.Fuzz(func(t *testing.T, i uint8, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decodeAsTypeOf(targets[int(i)%len(targets)], data)
		runtime.ReadMemStats(&after)
		const slack = 1 << 20 // for the codec of a new type, and the rounding of sizes
		if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20+64*uint64(len(data))+slack || err != nil && !errors.Is(err, encoding.ErrMalformed) {
			t.Errorf("%d bytes took %d, and gave %v", len(data), used, err)
		}
	})
}
