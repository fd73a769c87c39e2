package simstudy

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/timesync/pdes"
	"github.com/rtid/rtid/timesync/pdes/models/ooda"
	"github.com/rtid/rtid/timesync/pdes/models/phold"
)

var smallPHOLD = Config{Model: "phold", PHOLD: phold.Config{LPs: 32, Events: 2, Remote: 0.5, Lookahead: 0.1}, Until: 20}

func TestAllModesAndCheckProduceSameDigest(t *testing.T) {
	for _, config := range []Config{smallPHOLD, {Model: "radar", Missiles: 3}, {Model: "ooda", Until: 3}} {
		var runs []Run
		for _, config.Workers = range []int{1, 2, 5} {
			more, err := Study{Config: config, Modes: config.listSupportedModes(), Seeds: 1}.Run(t.Context())
			runs = append(runs, more...)
			if err != nil || len(more) != 5 {
				t.Fatal(config, err)
			}
		}
		if slices.ContainsFunc(runs, func(r Run) bool { return r.Digest != runs[0].Digest || r.Committed == 0 }) {
			t.Errorf("%s: got %+v", config.Model, runs)
		}
		config.Check = true
		if reply, err := config.run(t.Context(), runEnvironment{}, func(float64) {}); err != nil || reply.Result.Digest != runs[0].Digest {
			t.Errorf("%s: the check gave %+v, %v", config.Model, reply.Result, err)
		}
	}
}

func TestModeOrderRotatesBetweenSeeds(t *testing.T) {
	var done []float64
	study := Study{Config: smallPHOLD, Modes: []pdes.Mode{pdes.Sequential, pdes.Phase}, Seeds: 2, Progress: func(_ Config, d float64) { done = append(done, d) }}
	runs, err := study.Run(t.Context())
	var order []string
	for _, run := range runs {
		order = append(order, run.Mode)
	}
	if err != nil || strings.Join(order, " ") != "sequential phase phase sequential" || runs[1].Digest == runs[2].Digest {
		t.Errorf("got %+v, %v", runs, err)
	}
	if !slices.IsSorted(done) || done[len(done)-1] < 0.75 {
		t.Errorf("the progress was %v", done)
	}
}

func newOODARun(mode pdes.Mode, seed uint64, seconds float64, survivors ...ooda.Census) Run {
	result := pdes.Result{Committed: 30, RolledBack: 10, Seconds: seconds, Digest: "d", PeakBytes: seed}
	return newRun(Config{Mode: mode, Seed: seed}, Reply{Result: result, Outcome: Outcome{Survivors: survivors}})
}

func newOODAReport() Report {
	short := []ooda.Census{{Red: 100, Blue: 100}, {Cycle: 1, Blue: 60}}
	long := []ooda.Census{{Red: 100, Blue: 100}, {Cycle: 1, Red: 90, Blue: 80}, {Cycle: 2, Red: 50, Blue: 20}}
	return NewReport("ooda", []Run{
		newOODARun(pdes.Window, 1, 1, short...), newOODARun(pdes.Phase, 1, 8, short...),
		newOODARun(pdes.Phase, 2, 4, long...), newOODARun(pdes.Window, 2, 2, long...),
	})
}

func TestReport(t *testing.T) {
	r := newOODAReport()
	if r.Committed != 120 || r.Efficiency != 0.75 || r.PeakBytes != 2 || len(r.Modes) != 2 || r.Modes[0].MedianSeconds != 1.5 || r.Modes[1].MedianSeconds != 6 {
		t.Errorf("got %#v", r)
	}
	if red, blue := r.computeMeanSurvivors(); !slices.Equal(red, []float64{100, 45, 25}) || !slices.Equal(blue, []float64{100, 70, 40}) {
		t.Errorf("the mean survivors are %v and %v", red, blue)
	}
	if expected := "25 red and 40 blue left after 2 cycles"; !strings.Contains(r.String(), expected) {
		t.Errorf("%s\nlacks %q", r, expected)
	}
}

func TestCSV(t *testing.T) {
	r := newOODAReport()
	for expected, text := range map[string][]byte{
		"ooda window 2 2.000000 30 10 0.7500 0 2 false d 2 50 20": r.formatRunsCSV(),
		"2 2 50 20": r.formatSurvivorsCSV(),
	} {
		if rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll(); err != nil || strings.Join(rows[len(rows)-1], " ") != expected {
			t.Errorf("got %s, %v; expected the last row %q", text, err, expected)
		}
	}
}

func TestChart(t *testing.T) {
	var svg struct {
		Curves []struct{} `xml:"polyline"`
		Rects  []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(newOODAReport().Chart(), &svg); err != nil || len(svg.Curves) != 2 || len(svg.Rects) != 3 {
		t.Fatalf("got %+v, %v", svg, err)
	}
	// The axis has 530 pixels for 8 s.
	if svg.Rects[1].Width != "99.4" || svg.Rects[2].Width != "397.5" {
		t.Errorf("the bars are %v", svg.Rects[1:])
	}
}

func TestCheckWritableChangesNoFile(t *testing.T) {
	dir := t.TempDir()
	files := Files{Runs: filepath.Join(dir, "old.csv"), Chart: filepath.Join(dir, "new.svg")}
	if err := os.WriteFile(files.Runs, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := files.CheckWritable()
	old, _ := os.ReadFile(files.Runs)
	if entries, _ := os.ReadDir(dir); err != nil || string(old) != "old" || len(entries) != 1 {
		t.Errorf("got %q, %v, %v", old, entries, err)
	}
}
