package pdes_test

import (
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
)

func FuzzLoadedMappingKeepsDigest(f *testing.F) {
	model := buildClusteredModel(4, 2)
	expected, err := pdes.Run(f.Context(), model, pdes.Options{Mode: pdes.Sequential, Until: 2})
	plan, planErr := pdes.NewPlan(f.Context(), model, pdes.Options{Workers: 2}, 1)
	var saved strings.Builder
	if err != nil || planErr != nil || plan.Save(&saved) != nil {
		f.Fatal(err, planErr)
	}
	header := strings.Join(strings.SplitAfter(saved.String(), "\n")[:3], "")
	f.Add(header, "0 0\n1 2147483647\r\n\n1 0\n0 7\nend")
	f.Add(header, "1 1\n1 1\n1 1\n1 1\nend\n")
	f.Fuzz(func(t *testing.T, header, rest string) {
		options := pdes.Options{Workers: 2, Until: 2}
		var err error
		if options.Mapping, err = pdes.LoadMapping(strings.NewReader(header+rest), model, options, 1); err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\n") {
				t.Errorf("unusable error %q", err)
			}
		} else if got, err := pdes.Run(t.Context(), model, options); err != nil || got.Digest != expected.Digest {
			t.Errorf("%v gave %+v, %v", options.Mapping, got, err)
		}
	})
}
