package fom

import (
	"fmt"
	"slices"
)

// A Source is a module as it was given.
type Source struct {
	Name, Text string
	MIM        bool // it was given as the management model
}

// ParseMIM is Parse for a module that extends the built-in management model.
func ParseMIM(name string, content []byte) (*Module, error) {
	m, err := Parse(name, content)
	if err == nil {
		m.source.MIM = true
	}
	return m, err
}

// Sources returns the model's modules in the order in which they came, each text once.
func (m *Model) Sources() []Source { return m.sources }

// SourceOf returns one of the model's modules under its own name. The text is shared with identical modules.
func (m *Model) SourceOf(module *Module) Source {
	source := module.source
	if i := m.findSourceIndex(source); i >= 0 {
		source.Text = m.sources[i].Text
	}
	return source
}

// Is2025 reports whether the model was created with a module of 1516-2025.
func (m *Model) Is2025() bool { return m.is2025 }

func (m *Model) findSourceIndex(source Source) int {
	return slices.IndexFunc(m.sources, func(s Source) bool { return s.Text == source.Text })
}

func (m *Model) addSource(source Source) error {
	if m.findSourceIndex(source) >= 0 {
		return nil
	}
	m.sources = append(slices.Clip(m.sources), source)
	size := 0
	for _, s := range m.sources {
		size += len(s.Text)
	}
	if size > maxSourceBytes || len(m.sources) > MaxModules {
		return fmt.Errorf("%s: a model may have %d different modules, of %d MiB in all", source.Name, MaxModules, maxSourceBytes>>20)
	}
	return nil
}
