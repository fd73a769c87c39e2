package fom

import (
	"iter"
	"strings"
)

// An element is a node of a module's syntax tree, in the vocabulary of 1516 XML.
// XML attributes are children like any other, since files use either for a field.
type element struct {
	tag, text string
	position
	children []*element
}

func (e *element) iterateChildren(tag string) iter.Seq[*element] {
	return func(yield func(*element) bool) {
		for _, child := range e.children {
			if child.tag == tag && !yield(child) {
				return
			}
		}
	}
}

// getField returns the first child of that tag that has text, or else an empty one.
func (e *element) getField(tag string) element {
	for child := range e.iterateChildren(tag) {
		if text := strings.TrimSpace(child.text); text != "" {
			return element{text: text, position: child.position}
		}
	}
	return element{position: e.position}
}

// A treeBuilder builds a syntax tree within the limits.
type treeBuilder struct {
	document element
	open     []*element
	count    int
}

func (b *treeBuilder) current() *element {
	if len(b.open) == 0 {
		return &b.document
	}
	return b.open[len(b.open)-1]
}

func (b *treeBuilder) add(e *element) error {
	b.count++
	if b.count > maxElements {
		return e.errorf("more elements than the limit of %d", maxElements)
	}
	parent := b.current()
	parent.children = append(parent.children, e)
	return nil
}

func (b *treeBuilder) push(e *element) error {
	if len(b.open) == maxDepth {
		return e.errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	err := b.add(e)
	b.open = append(b.open, e)
	return err
}

func (b *treeBuilder) pop() { b.open = b.open[:len(b.open)-1] }

// getRoot returns the one outermost element of a finished tree.
func (b *treeBuilder) getRoot(end position) (*element, error) {
	switch roots := b.document.children; len(roots) {
	case 0:
		return nil, end.errorf("the file holds no object model")
	case 1:
		return roots[0], nil
	default:
		return nil, roots[1].errorf("content after the end of the model that starts on line %d", roots[0].line)
	}
}
