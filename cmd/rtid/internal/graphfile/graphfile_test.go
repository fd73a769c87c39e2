package graphfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rtid/rtid/timesync/partition"
)

func loadText(t *testing.T, name, content string) (*File, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestMETISAcceptsEncodingsAndLineEndings(t *testing.T) {
	const clean = "% a comment\n4 2 011\n5 3 9 2 7\n6 1 7\n0 1 9\n1\n"
	expected := partition.Graph{Loads: []float64{5, 6, 0, 1}, Links: []partition.Link{{A: 0, B: 1, Weight: 7}, {A: 0, B: 2, Weight: 9}}}
	utf16Text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, utf16Text, "\ufeff" + clean, strings.TrimSpace(clean), strings.ReplaceAll(clean, " ", "\t"),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", " \n\n"),
		"4 2 111 1\n8 5 3 9 2 7\n8 6 1 7\n8 0 1 9\n8 1\n",
	} {
		if got, err := loadText(t, "g", text); err != nil || !reflect.DeepEqual(got.Graph, expected) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	if got, err := loadText(t, "g", "3 1\n3\n\n1\n\n"); err != nil || len(got.Graph.Loads) != 3 || got.Graph.Links[0].B != 2 {
		t.Errorf("with a vertex without edges: got %v, %v", got, err)
	}
}

func expectErrors(t *testing.T, name string, cases map[string]string) {
	for text, expected := range cases {
		if _, err := loadText(t, name, text); err == nil || !strings.Contains(err.Error(), name+":"+expected) {
			t.Errorf("%q: got %v; expected %q", text, err, expected)
		}
	}
}

func TestMETISErrorsReportLine(t *testing.T) {
	expectErrors(t, "g", map[string]string{
		"":                       "1: the file is empty",
		"3 2\n2 3\n1\n\n":        "2: vertex 1 lists 3, but vertex 3 on line 4 does not list 1",
		"3 2\n2\n1\n1\n":         "4: vertex 3 lists 1, but vertex 1 on line 2 does not list 3",
		"3 2\n2 3\n3\n1 2\n":     "2: vertex 1 lists 2, but vertex 2 on line 3 does not list 1",
		"2 1\n3\n1\n":            "2: vertex 1 lists 3, but the vertices are 1 to 2",
		"2 1\n2\n0\n":            "3: vertex 2 lists 0, but",
		"2 1\n\n2\n1\n":          "3: vertex 2 lists itself (a blank line, such as line 2,",
		"2 1\n2 2\n1\n":          "2: vertex 1 lists 2 twice",
		"2 1\n2\n1 1\n":          "3: vertex 2 lists 1 twice",
		"2 1 1\n2 -4\n1 -4\n":    "2: the edge from vertex 1 to 2 has the negative weight -4",
		"2 1 1\n2 4\n1 5\n":      "3: the edge from vertex 2 to 1 weighs 5 here, but 4 on line 2",
		"2 1 1\n2\n1 5\n":        "2: the edge from vertex 1 to 2 has no weight",
		"2 1 10\n-1 2\n1 1\n":    "2: vertex 1 has the negative weight -1",
		"2 5\n2\n1\n":            "1: the header promises 5 edges, but there are 1",
		"99999999 1\n2\n1\n":     "1: the header promises 99999999 vertices, but the file ends after 2",
		"2 1\n2\n1\n1\n":         "4: the header on line 1 promises 2 vertices",
		"2 1 10 2\n1 1 2\n1 1 1": "1: each vertex has 2 weights",
		"2 1\n2.5\n":             `2: "2.5" is not a whole number`,
	})
}

func TestLoadsIncreaseWithInteraction(t *testing.T) {
	got, err := loadText(t, "m.YML", `
capacities: [2, 1]
tolerance: 5%
models: [{name: a, complexity: 2}, {name: b}, {name: c, load: 7}, {name: d}]
interactions:
  - {between: [a, b], frequency: 8, probability: 50%, size: 3}
  - {between: [c, a], size: 4}`)
	expected := &File{
		Graph:   partition.Graph{Loads: []float64{3, 1.25, 7, 0.5}, Links: []partition.Link{{A: 0, B: 1, Weight: 12}, {A: 2, B: 0, Weight: 4}}},
		Options: partition.Options{Capacities: []float64{2, 1}, Tolerance: 0.05}, Names: []string{"a", "b", "c", "d"},
	}
	if err != nil || !reflect.DeepEqual(got, expected) {
		t.Errorf("got %v, %v; expected %v", got, err, expected)
	}
}

func TestDescriptionAcceptsYAML12WithNulls(t *testing.T) {
	got, err := loadText(t, "m.yaml", "%YAML 1.2\n---\n"+`{"models": [{"name": "a\/b", "complexity": 2, "load": null}], "tolerance": null}`)
	expected := &File{
		Graph: partition.Graph{Loads: []float64{2}}, Options: partition.Options{Tolerance: partition.DefaultTolerance}, Names: []string{"a/b"},
	}
	if err != nil || !reflect.DeepEqual(got, expected) {
		t.Errorf("got %v, %v; expected %v", got, err, expected)
	}
}

func TestDescriptionErrorsReportLine(t *testing.T) {
	const two = "models: [{name: a}, {name: b}]\n"
	expectErrors(t, "m.yaml", map[string]string{
		"models: []":                                                "1: there are no models",
		"models:\n- name: a\n- name: a":                             `3: name: "a" is already used on line 2`,
		`models: [{name: "a\e"}]`:                                   `1: name: "a\x1b" has a control character`,
		"models:\n- {name: a, load: -1}":                            "2: load: -1 is negative",
		"models:\n- {name: a, load: nan}":                           "2: load: nan is not from 0",
		"models:\n- {name: a, load: 1, complexity: 1}":              "2: a model takes only one",
		"models:\n- {name: a, type: t}":                             "2: type: a type gets its complexity from",
		two + "capacities: [1, 1, 1]":                               "2: capacities: 3 parts are more than the 2 models",
		two + "capacities: [1, 0]":                                  "2: 0 is not above zero",
		two + "tolerance: 3":                                        "2: tolerance: 3 is ambiguous",
		two + "interactions:\n- between: [a, c]":                    `3: there is no model "c"`,
		two + "interactions:\n- between: [a, a]":                    "3: an interaction is between two different",
		two + "interactions:\n- between: [a, b]\n  probability: 20": "4: probability: 20 is above 1",
		two + "types: [x, y]\njudgements:\n- [[1]]":                 "4: the matrix has 1 rows, and `types` lists 2",
		two + "types: [x, y]\njudgements:\n- [[1], [1, 1, 1]]":      `4: "x" against "x", in judgement 1, row 1, column 1: the row has 1 entries`,

		two + "types: [x, y]\njudgements:\n- - [1, 2]\n  - [2, 1]":                                             `5: "y" against "x", in judgement 1, row 2, column 1: 2 is not the reciprocal`,
		two + "types: [x, y, z, w]\njudgements:\n- [[1, 1, 1, 1], [1, 1, 8, 1], [1, 1/8, 1, 1], [1, 1, 1, 1]]": `4: "y" against "z", in judgement 1, row 2, column 3: the judgement is inconsistent`,
	})
}
