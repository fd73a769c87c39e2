// Package graphfile reads the input of the partitioner: a METIS graph, or a YAML description of models.
package graphfile

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/timesync/partition"
)

// File is a graph with the mapping options from its file.
type File struct {
	Graph   partition.Graph
	Options partition.Options
	// Names holds the models' names, and Complexity that of each type. A METIS graph has neither.
	Names      []string
	Complexity map[string]float64
	// Consistency is the consistency ratio of the combined judgements.
	Consistency float64
}

// Load reads a description if the name ends in .yaml or .yml, and a METIS graph otherwise.
func Load(path string) (*File, error) {
	f, read := &File{Options: partition.Options{Tolerance: partition.DefaultTolerance}}, (*File).readGraph
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		read = (*File).readDescription
	}
	if err := read(f, path); err != nil {
		return nil, yamlfile.AddLocation(path, err)
	}
	return f, nil
}

func (f *File) readGraph(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	f.Graph, err = readMETIS(file)
	return err
}
