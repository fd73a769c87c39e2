package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/graphfile"
	"github.com/rtid/rtid/timesync/partition"
)

type partitionReport struct {
	Cut         float64            `json:"cut"`
	Imbalance   float64            `json:"imbalance"`
	Balanced    bool               `json:"balanced"`
	Reason      string             `json:"reason,omitempty"`
	Loads       []float64          `json:"loads"`
	Seconds     float64            `json:"seconds"`
	Models      [][]string         `json:"models,omitempty"`
	Clusters    [][]string         `json:"clusters,omitempty"`
	Complexity  map[string]float64 `json:"complexity,omitempty"`
	Consistency float64            `json:"consistency_ratio,omitempty"`
}

func newPartitionReport(file *graphfile.File, m partition.Result, unbalanced *partition.BalanceError, elapsed time.Duration) partitionReport {
	r := partitionReport{
		Cut: m.Cut, Imbalance: m.Imbalance, Balanced: unbalanced == nil, Loads: m.Loads, Seconds: elapsed.Seconds(),
		Complexity: file.Complexity, Consistency: file.Consistency,
	}
	if unbalanced != nil {
		r.Reason = unbalanced.Reason
	}
	if file.Names == nil {
		return r
	}
	r.Models, r.Clusters = make([][]string, len(m.Loads)), make([][]string, len(m.Clusters))
	for model, part := range m.Parts {
		r.Models[part] = append(r.Models[part], file.Names[model])
	}
	for i, cluster := range m.Clusters {
		for _, model := range cluster {
			r.Clusters[i] = append(r.Clusters[i], file.Names[model])
		}
	}
	return r
}

func (r partitionReport) formatText(file *graphfile.File, m partition.Result) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(r.Complexity)) {
		lines = append(lines, fmt.Sprintf("complexity of %s: %.2f", name, r.Complexity[name]))
	}
	for _, cluster := range r.Clusters {
		lines = append(lines, "cluster: "+strings.Join(cluster, ", "))
	}
	for part, load := range m.Loads {
		line := fmt.Sprintf("part %d: load %s", part, formatAmount(load))
		if r.Models != nil {
			line += ": " + strings.Join(r.Models[part], ", ")
		}
		lines = append(lines, line)
	}
	return strings.Join(append(lines, fmt.Sprintf("cut %s, imbalance %.2f%% (tolerance %.4g%%)", formatAmount(r.Cut), 100*r.Imbalance, 100*file.Options.Tolerance)), "\n")
}

func formatAmount(x float64) string {
	if x >= 1000 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.4g", x)
}
