package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Key describes a key that a mapping may have.
type Key struct {
	name     string
	required bool
	read     Reader
}

// A Reader parses and stores the value of a node.
type Reader = func(*yaml.Node) error

// Required returns a key that a mapping must have.
func Required(name string, read Reader) Key { return Key{name, true, read} }

// Optional returns a key that may be omitted or null.
func Optional(name string, read Reader) Key { return Key{name, false, read} }

// KeyLines maps each key of a mapping to its line number, and "" to the line number of the mapping.
type KeyLines map[string]int

// GetLine returns the line number of key, or that of the mapping if key is absent.
func (p KeyLines) GetLine(key string) int { return cmp.Or(p[key], p[""]) }

// ReadKeys reads a mapping in the order of keys, so each key's Reader may depend on the earlier keys.
func ReadKeys(node *yaml.Node, description string, keys []Key) (KeyLines, error) {
	values, lines, err := indexByKey(node, description, keys)
	if err != nil {
		return nil, WithLine(node.Line, err)
	}
	for _, k := range keys {
		switch value := values[k.name]; {
		case value == nil && k.required:
			return nil, ErrorAt(node.Line, "%s needs the key %q", description, k.name)
		case value == nil, isNullLiteral(value) && !k.required:
			delete(lines, k.name)
		default:
			err = k.read(value)
		}
		if err != nil {
			return nil, WithLine(lines[k.name], fmt.Errorf("%s: %w", k.name, err))
		}
	}
	return lines, nil
}

func indexByKey(node *yaml.Node, description string, keys []Key) (map[string]*yaml.Node, KeyLines, error) {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	if node.Kind != yaml.MappingNode {
		return nil, nil, fmt.Errorf("%s must be `key: value` lines, with the keys %s", description, strings.Join(names, ", "))
	}
	values, lines := map[string]*yaml.Node{}, KeyLines{"": node.Line}
	return values, lines, ForEachEntry(node, strings.ToLower, func(name string, line int, value *yaml.Node) error {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no key %.60q; its keys are %s", description, name, strings.Join(names, ", "))
		}
		values[name], lines[name] = value, line
		return nil
	})
}

type visitor func(name string, line int, value *yaml.Node) error

// ForEachEntry visits a mapping's entries. Entries merged with << come first, so a later visit overrides an earlier one.
func ForEachEntry(node *yaml.Node, normalizeKey func(string) string, visit visitor) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("expected `key: value` lines")
	}
	for _, source := range slices.Backward(getMergeSources(node)) {
		if err := ForEachEntry(source, normalizeKey, visit); err != nil {
			return WithLine(source.Line, err)
		}
	}
	seen := KeyLines{}
	for entry := range slices.Chunk(node.Content, 2) {
		name, line := normalizeKey(entry[0].Value), entry[0].Line
		if firstLine := seen[name]; firstLine != 0 {
			return ErrorAt(line, "%.60q is already set on line %d", name, firstLine)
		}
		seen[name] = line
		if !isMerge(entry[0]) {
			if err := visit(name, line, entry[1]); err != nil {
				return WithLine(line, err)
			}
		}
	}
	return nil
}

func getMergeSources(node *yaml.Node) []*yaml.Node {
	for entry := range slices.Chunk(node.Content, 2) {
		if isMerge(entry[0]) {
			return AsList(entry[1])
		}
	}
	return nil
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// AsList returns the items of a sequence, or any other node as a list of one.
func AsList(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// ReadList returns a Reader that calls read for each item of a list, which may be empty.
func ReadList(read Reader) Reader {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.SequenceNode && !IsEmpty(node) {
			return errors.New("expected a list, with a dash before each item")
		}
		for _, item := range node.Content {
			if err := read(item); err != nil {
				return WithLine(item.Line, err)
			}
		}
		return nil
	}
}

// ParseInto returns a Reader that parses a scalar and stores the result in target.
func ParseInto[T any](target *T, parse func(string) (T, error)) Reader {
	return func(node *yaml.Node) error {
		if isNullLiteral(node) {
			return fmt.Errorf("%s means no value; for the text, write %[1]q", node.Value)
		}
		if IsEmpty(node) {
			return errors.New("it has no value")
		}
		text, err := ReadScalar(node)
		if err == nil {
			*target, err = parse(strings.TrimSpace(text))
		}
		return err
	}
}

// ReadScalar returns a scalar's source text, so that 010 and 1.50 keep their digits, and null is the string "null".
func ReadScalar(node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", errors.New("expected a single value; put it in quotes if it has brackets or a colon")
	}
	if strings.Contains(node.Value, "\x00") {
		return "", errors.New("a value cannot hold a zero byte")
	}
	return node.Value, nil
}
