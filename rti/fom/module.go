package fom

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Module is one parsed file. It never changes, and may be part of many models.
type Module struct {
	objects, interactions                    []classDecl // each after its superclass
	dimensions, transportations, updateRates []decl
	dataTypes                                []DataType
	switches                                 *Switches
	source                                   Source
	is2025                                   bool
}

// Parse reads a module in any of the formats, which it detects from the content.
// The name only labels errors.
func Parse(name string, content []byte) (*Module, error) {
	name = sanitizeText(name)
	if len(content) > MaxModuleBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, MaxModuleBytes>>20)
	}
	text, err := decodeText(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return Source{Name: name, Text: text}.Parse()
}

// Parse reads the module again. Its text has been decoded, whichever encoding it names.
func (s Source) Parse() (*Module, error) {
	var p parser
	model, err := p.read(s.Name, s.Text)
	if err != nil {
		return nil, err
	}
	return p.parseModule(model, s)
}

// A parser extracts the declarations from a syntax tree.
type parser struct {
	isFED, is2025 bool
	spaces        map[string][]string // the dimensions of each routing space
}

func (p *parser) read(file, text string) (model *element, err error) {
	body := strings.TrimLeftFunc(text, unicode.IsSpace)
	start := position{file, 1 + strings.Count(text[:len(text)-len(body)], "\n")}
	switch {
	case body == "":
		return nil, start.errorf("the file is empty")
	case strings.IndexByte(body[:min(2, len(body))], 0) >= 0:
		return nil, start.errorf("binary data, or UTF-16 without a byte order mark: save the file as UTF-8")
	case body[0] == '<':
		model, p.is2025, err = readXML(file, text)
		return model, err
	case body[0] == '(' || body[0] == ';':
		p.isFED = true
		model, err = readFED(file, text)
		if err == nil {
			p.spaces = collectSpaces(model)
		}
		return model, err
	}
	return nil, start.errorf("not an object model: expected XML or (FED, found %.20q", body)
}

func (p *parser) parseModule(model *element, source Source) (m *Module, err error) {
	m = &Module{source: source, is2025: p.is2025}
	if err = checkPlacement(model); err != nil {
		return nil, err
	}
	if m.objects, err = p.parseClasses(model, objectKind); err != nil {
		return nil, err
	}
	if m.interactions, err = p.parseClasses(model, interactionKind); err != nil {
		return nil, err
	}
	if m.dimensions, err = p.parseTable(model, "dimensions", "dimension"); err != nil {
		return nil, err
	}
	if m.transportations, err = p.parseTable(model, "transportations", "transportation"); err != nil {
		return nil, err
	}
	if m.updateRates, err = p.parseTable(model, "updateRates", "updateRate"); err != nil {
		return nil, err
	}
	if m.dataTypes, err = parseDataTypes(model); err != nil {
		return nil, err
	}
	if m.switches, err = parseSwitches(model, p.is2025); err != nil {
		return nil, err
	}
	return m, nil
}

// checkPlacement rejects a class or member that a stray bracket or end tag has moved to where the parser would ignore it.
// Other tables and vendors' clauses are not checked.
func checkPlacement(parent *element) error {
	for _, e := range parent.children {
		parents, restricted := allowedParents[e.tag]
		if restricted && !slices.Contains(parents, parent.tag) {
			return e.errorf("%s does not belong in the %s that starts on line %d", e.tag, parent.tag, parent.line)
		}
		if restricted {
			if err := checkPlacement(e); err != nil {
				return err
			}
		}
	}
	return nil
}

var allowedParents = map[string][]string{
	"objects":          {"objectModel", "fed"},
	"interactions":     {"objectModel", "fed"},
	"spaces":           {"fed"},
	"space":            {"spaces"},
	"objectClass":      {"objects", "objectClass"},
	"interactionClass": {"interactions", "interactionClass"},
	"attribute":        {"objectClass"},
	"parameter":        {"interactionClass"},
}
