package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const radarModels = "../../examples/partition/radar.yaml"

func runPartition(t *testing.T, args ...string) (report partitionReport, err error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"partition", "--json"}, args...))
	if err = root.Execute(); out.Len() > 0 {
		if err := json.Unmarshal([]byte(out.String()), &report); err != nil {
			t.Fatal(err)
		}
	}
	return report, err
}

func TestPartitionMapsPublishedCase(t *testing.T) {
	for parts, cut := range map[string]float64{"4": 126, "5": 0, "8": 318} {
		r, err := runPartition(t, radarModels, "--parts", parts)
		if err != nil || !r.Balanced || r.Imbalance > 0.03 || r.Cut > cut || len(r.Clusters) != 5 {
			t.Fatalf("%s parts: got %+v, %v", parts, r, err)
		}
		for _, cluster := range r.Clusters {
			if strings.Count(strings.Join(cluster, ""), cluster[0][len(cluster[0])-1:]) != 4 {
				t.Errorf("%v is not one group", cluster)
			}
		}
		for name, expected := range map[string]float64{"missile": 0.53, "decision": 0.11, "jamming": 0.08, "radar": 0.29} {
			if math.Abs(r.Complexity[name]-expected) > 0.005 {
				t.Errorf("the complexity of %s is %v, not %v", name, r.Complexity[name], expected)
			}
		}
	}
}

func TestUnbalancedPartitionWritesBestMappingAndFails(t *testing.T) {
	out, svg := filepath.Join(t.TempDir(), "parts"), filepath.Join(t.TempDir(), "ring.svg")
	r, err := runPartition(t, radarModels, "--parts", "7", "--out", out, "--svg", svg)
	if err == nil || r.Balanced || !strings.Contains(r.Reason, "10 heaviest models on 7 parts") || !strings.Contains(err.Error(), r.Reason) {
		t.Errorf("got %+v, %v", r, err)
	}
	parts, _ := os.ReadFile(out)
	if svgContent, _ := os.ReadFile(svg); len(parts) != 2*20 || !strings.Contains(string(svgContent), ">jamming5<") {
		t.Errorf("wrote %q and %.100q", parts, svgContent)
	}
}

func TestPartitionReadsMETISGraph(t *testing.T) {
	graph, out := writeFOM(t, "path.graph", "4 3 1\n2 5\n1 5 3 5\n2 5 4 1\n3 1\n"), filepath.Join(t.TempDir(), "parts")
	r, err := runPartition(t, graph, "--capacities", "1,3", "--out", out)
	if parts, _ := os.ReadFile(out); err != nil || r.Cut != 1 || r.Imbalance != 0 || string(parts) != "1\n1\n1\n0\n" {
		t.Errorf("got %+v, %q, %v", r, parts, err)
	}
	for expected, args := range map[string][]string{
		"say how many processors":            nil,
		"5 parts are more than the 4 models": {"--parts", "5"},
		"--parts is 0":                       {"--parts", "0"},
		"there are 2 capacities":             {"--parts", "3", "--capacities", "1,2"},
		"--tolerance: 1.03 is ambiguous":     {"--parts", "2", "--tolerance", "1.03"},
		"named twice":                        {"--parts", "2", "--out", graph},
	} {
		if _, err := runPartition(t, append(args, graph)...); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%v: got %v; expected %q", args, err, expected)
		}
	}
}
