package fom

import (
	"iter"
	"strings"
	"unicode"
)

// A fedReader turns each bracketed clause into an element whose tag is the
// clause's keyword in lower case, and each later word into a child without a tag.
type fedReader struct {
	treeBuilder
	position
}

// readFED returns the tree of an HLA 1.3 file, as its XML equivalent would give it.
func readFED(file, text string) (*element, error) {
	r := fedReader{position: position{file: file}}
	if err := r.read(text); err != nil {
		return nil, err
	}
	model, err := r.getRoot(r.position)
	if err != nil {
		return nil, err
	}
	if model.tag != "fed" {
		return nil, model.errorf("not an object model: expected (FED, found (%s", model.tag)
	}
	translateTags(model, objectKind)
	dimensions, err := collectDimensions(model)
	if err != nil {
		return nil, err
	}
	model.children = append(model.children, dimensions)
	return model, nil
}

func (r *fedReader) read(text string) (err error) {
	for line := range strings.Lines(text) {
		r.line++
		for line = strings.TrimSpace(line); line != "" && line[0] != ';'; line = strings.TrimSpace(line) {
			if line, err = r.consumeToken(line); err != nil {
				return err
			}
		}
	}
	if len(r.open) > 0 {
		return r.current().errorf("the bracket of (%s is never closed", r.current().tag)
	}
	return nil
}

// consumeToken consumes the first token of a line.
func (r *fedReader) consumeToken(line string) (rest string, err error) {
	switch line[0] {
	case '(':
		return line[1:], r.push(&element{position: r.position})
	case ')':
		return line[1:], r.closeClause()
	case '"':
		word, rest, closedQuote := strings.Cut(line[1:], `"`)
		if !closedQuote {
			return "", r.errorf("the quotation mark is never closed")
		}
		return rest, r.addWord(word)
	}
	rest = strings.TrimLeftFunc(line, func(c rune) bool { return !unicode.IsSpace(c) && !strings.ContainsRune(`();"`, c) })
	return rest, r.addWord(line[:len(line)-len(rest)])
}

func (r *fedReader) closeClause() error {
	if len(r.open) == 0 {
		return r.errorf("a closing bracket too many")
	}
	if r.current().tag == "" {
		return r.current().errorf("an opening bracket without a keyword")
	}
	r.pop()
	return nil
}

func (r *fedReader) addWord(word string) error {
	if clause := r.current(); len(r.open) > 0 && clause.tag == "" && len(clause.children) == 0 {
		clause.tag = strings.ToLower(word)
		return nil
	}
	return r.add(&element{text: word, position: r.position})
}

// fedFieldTags holds the field tag of each word of a clause. Later words are vendor extensions.
var fedFieldTags = map[string][]string{
	"objectClass":      {"name"},
	"attribute":        {"name", "transportation", "order", "routingSpace"},
	"interactionClass": {"name", "transportation", "order", "routingSpace"},
	"parameter":        {"name"},
	"space":            {"name"},
	"dimension":        {"name"},
}

// translateTags gives a clause and all within it their XML tags.
func translateTags(clause *element, k *classKind) {
	switch clause.tag {
	case interactionKind.sectionTag:
		k = interactionKind
	case "class":
		clause.tag = k.classTag
	}
	tags := fedFieldTags[clause.tag]
	for _, child := range clause.children {
		if child.tag != "" {
			translateTags(child, k)
		} else if len(tags) > 0 {
			child.tag, tags = tags[0], tags[1:]
		}
	}
}

// collectDimensions gathers the dimensions of all routing spaces. Those that share a
// name are distinct, so each of them is called Space.Name.
func collectDimensions(model *element) (*element, error) {
	uses := map[string]int{}
	for _, dimension := range iterateSpaceDimensions(model) {
		uses[dimension.getField("name").text]++
	}
	all := &element{tag: "dimensions"}
	for space, dimension := range iterateSpaceDimensions(model) {
		if name := dimension.getField("name"); name.text != "" && uses[name.text] > 1 {
			qualified, err := validateName(element{text: space + "." + name.text, position: name.position})
			if err != nil {
				return nil, err
			}
			dimension.children = []*element{{tag: "name", text: qualified, position: name.position}}
		}
		all.children = append(all.children, dimension)
	}
	return all, nil
}

func collectSpaces(model *element) map[string][]string {
	spaces := map[string][]string{}
	for space, dimension := range iterateSpaceDimensions(model) {
		spaces[space] = append(spaces[space], strings.Clone(dimension.getField("name").text))
	}
	delete(spaces, "")
	return spaces
}

// iterateSpaceDimensions yields each dimension with the name of its routing space.
func iterateSpaceDimensions(model *element) iter.Seq2[string, *element] {
	return func(yield func(string, *element) bool) {
		for spaces := range model.iterateChildren("spaces") {
			for space := range spaces.iterateChildren("space") {
				name := space.getField("name").text
				for dimension := range space.iterateChildren("dimension") {
					if !yield(name, dimension) {
						return
					}
				}
			}
		}
	}
}
