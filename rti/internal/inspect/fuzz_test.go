package inspect

import (
	"strings"
	"testing"
	"unicode"

	"github.com/rtid/rtid/rti/fom"
)

func FuzzTextIsOneShortPrintableLine(f *testing.F) {
	module, _ := fom.Parse("types.xml", []byte(dataTypesModule))
	model, err := fom.New(module)
	if err != nil {
		f.Fatal(err)
	}
	names := strings.Fields("Pair Floats Rest Marking Nothings Record Endless Variant Sized HLAunicodeString HLAASCIIstring HLAopaqueData HLAboolean")
	for i := range names {
		f.Add(uint8(i), []byte("\x00\x00\x00\x01\x00\x00\x00\x01\x1b"), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, i uint8, value []byte, partial bool) {
		text, err := Text(model, names[int(i)%len(names)], value, partial)
		if len(text) > 8*maxTextBytes || strings.ContainsFunc(text, unicode.IsControl) || err != nil && !strings.HasPrefix(text, "0x") {
			t.Errorf("got %q, %v", text, err)
		}
	})
}
