package simstudy

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
)

func TestMappingIsSavedAndReused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved.map")
	study := Study{Config: smallPHOLD, Modes: []pdes.Mode{pdes.Sequential, pdes.Optimistic}, Seeds: 1}
	study.Workers, study.Federates, study.Cluster = 2, 1, 8
	for _, study.Mapping = range []Mapping{{Map: "auto", SaveMap: path}, {Map: path}} {
		runs, err := study.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if text := NewReport("phold", runs).String(); strings.Contains(text, "mapped in") != study.isAuto() {
			t.Errorf("with %+v the report is %s", study.Mapping, text)
		}
	}
	study.Cluster = 4
	if _, err := study.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "saved.map: line 2: the mapping was made for") {
		t.Errorf("on another model: got %v", err)
	}
	study.SaveMap = path
	if study.Validate() == nil {
		t.Error("--save-map was taken without --map auto")
	}
}
