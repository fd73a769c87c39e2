package graphfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/timesync/partition"
	"github.com/rtid/rtid/timesync/partition/ahp"
)

// descriptionReader reads models, their interactions and judgements of their complexity.
type descriptionReader struct {
	*File
	types  []string
	models []model
	index  map[string]int32 // of each model, by name
}

type model struct {
	line            int
	complexity      float64
	hasExplicitLoad bool // the load is given in the file, not estimated
}

func (f *File) readDescription(path string) error {
	root, err := yamlfile.ReadYAML(path, "set of models")
	if err != nil {
		return err
	}
	d := descriptionReader{File: f, index: map[string]int32{}}
	lines, err := yamlfile.ReadKeys(root, "a description", []yamlfile.Key{
		yamlfile.Optional("capacities", yamlfile.ReadList(appendTo(&f.Options.Capacities, parsePositive))),
		yamlfile.Optional("tolerance", yamlfile.ParseInto(&f.Options.Tolerance, ParseTolerance)),
		yamlfile.Optional("threshold", yamlfile.ParseInto(&f.Options.Threshold, parseNonNegative)),
		yamlfile.Optional("types", yamlfile.ReadList(appendTo(&d.types, d.parseNewType))),
		yamlfile.Optional("judgements", d.readJudgements),
		yamlfile.Required("models", yamlfile.ReadList(d.readModel)),
		yamlfile.Optional("interactions", yamlfile.ReadList(d.readInteraction)),
	})
	switch parts := len(f.Options.Capacities); {
	case err != nil:
		return err
	case len(d.models) == 0:
		return yamlfile.ErrorAt(lines.GetLine("models"), "there are no models")
	case parts > len(d.models):
		return yamlfile.ErrorAt(lines.GetLine("capacities"), "capacities: %d parts are more than the %d models", parts, len(d.models))
	}
	d.estimateLoads()
	return nil
}

func (d *descriptionReader) parseNewType(name string) (string, error) {
	if slices.Contains(d.types, name) {
		return "", fmt.Errorf("%.60q is listed twice", name)
	}
	if len(d.types) == ahp.MaxTypes {
		return "", fmt.Errorf("judgements can compare at most %d types", ahp.MaxTypes)
	}
	return name, checkName(name)
}

func (d *descriptionReader) readJudgements(node *yaml.Node) error {
	var judgements []ahp.Judgement
	err := yamlfile.ReadList(func(matrix *yaml.Node) error {
		j, err := d.readJudgement(matrix)
		judgements = append(judgements, j)
		return err
	})(node)
	if err != nil || len(judgements) == 0 {
		return err
	}
	complexity, ratio, err := ahp.Complexity(judgements)
	if judgementErr, ok := errors.AsType[*ahp.JudgementError](err); ok {
		return yamlfile.ErrorAt(node.Content[judgementErr.Judgement].Content[judgementErr.Row].Line, "%.60q against %.60q, in %w", d.types[judgementErr.Row], d.types[judgementErr.Column], err)
	}
	d.Complexity, d.Consistency = map[string]float64{}, ratio
	for i, c := range complexity {
		d.Complexity[d.types[i]] = c
	}
	return err
}

func (d *descriptionReader) readJudgement(matrix *yaml.Node) (j ahp.Judgement, err error) {
	err = yamlfile.ReadList(func(row *yaml.Node) error {
		j = append(j, nil)
		return yamlfile.ReadList(appendTo(&j[len(j)-1], parseNonNegative))(row)
	})(matrix)
	if err == nil && (len(j) != len(d.types) || len(j) == 0) {
		err = fmt.Errorf("the matrix has %d rows, and `types` lists %d; it needs a row for each type", len(j), len(d.types))
	}
	return j, err
}

func (d *descriptionReader) readModel(node *yaml.Node) error {
	m, name := model{line: node.Line, complexity: 1}, ""
	lines, err := yamlfile.ReadKeys(node, "a model", []yamlfile.Key{
		yamlfile.Required("name", yamlfile.ParseInto(&name, d.parseNewModel)),
		yamlfile.Optional("type", yamlfile.ParseInto(&m.complexity, d.parseType)),
		yamlfile.Optional("complexity", yamlfile.ParseInto(&m.complexity, parseNonNegative)),
		yamlfile.Optional("load", yamlfile.ParseInto(&m.complexity, parseNonNegative)),
	})
	if loadKeyCount := min(lines["type"], 1) + min(lines["complexity"], 1) + min(lines["load"], 1); loadKeyCount > 1 {
		return errors.New("a model takes only one of type, complexity and load")
	}
	m.hasExplicitLoad, d.index[name] = lines["load"] != 0, int32(len(d.models))
	d.models, d.Names = append(d.models, m), append(d.Names, name)
	return err
}

func (d *descriptionReader) parseNewModel(name string) (string, error) {
	if i, used := d.index[name]; used {
		return "", fmt.Errorf("%.60q is already used on line %d", name, d.models[i].line)
	}
	return name, checkName(name)
}

func (d *descriptionReader) parseType(name string) (float64, error) {
	if complexity, ok := d.Complexity[name]; ok {
		return complexity, nil
	}
	if d.Complexity == nil {
		return 0, errors.New("a type gets its complexity from `types` and `judgements`; give those, or the model's own `complexity`")
	}
	return 0, fmt.Errorf("there is no type %.60q; the types are %.60q", name, d.types)
}

func (d *descriptionReader) parseModel(name string) (int32, error) {
	if i, ok := d.index[name]; ok {
		return i, nil
	}
	return 0, fmt.Errorf("there is no model %.60q", name)
}

func (d *descriptionReader) readInteraction(node *yaml.Node) error {
	var endpoints []int32
	frequency, probability, size := 1.0, 1.0, 1.0
	_, err := yamlfile.ReadKeys(node, "an interaction", []yamlfile.Key{
		yamlfile.Required("between", yamlfile.ReadList(appendTo(&endpoints, d.parseModel))),
		yamlfile.Optional("frequency", yamlfile.ParseInto(&frequency, parseNonNegative)),
		yamlfile.Optional("probability", yamlfile.ParseInto(&probability, parseProbability)),
		yamlfile.Optional("size", yamlfile.ParseInto(&size, parseNonNegative)),
	})
	if err != nil || len(endpoints) != 2 || endpoints[0] == endpoints[1] {
		return cmp.Or(err, errors.New("an interaction is between two different models, as in `between: [radar, decision]`"))
	}
	d.Graph.Links = append(d.Graph.Links, partition.Link{A: endpoints[0], B: endpoints[1], Weight: frequency * probability * size})
	return nil
}

// estimateLoads scales each model's complexity by its interaction weight. A model with the mean weight has its complexity as its load.
func (d *descriptionReader) estimateLoads() {
	interaction, mean := make([]float64, len(d.models)), 0.0
	for _, l := range d.Graph.Links {
		interaction[l.A] += l.Weight
		interaction[l.B] += l.Weight
		mean += 2 * l.Weight / float64(len(d.models))
	}
	for i, m := range d.models {
		load := m.complexity
		if !m.hasExplicitLoad && mean > 0 {
			load *= (1 + interaction[i]/mean) / 2
		}
		d.Graph.Loads = append(d.Graph.Loads, load)
	}
}
