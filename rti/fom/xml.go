package fom

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

type xmlReader struct {
	treeBuilder
	position
	text      []byte // since the last tag; comments and CDATA split it into many tokens
	namespace string // of the outermost element
}

// readXML returns a document's tree, and whether it follows IEEE 1516-2025.
// The decoder never opens a DTD and expands no entity that one declares.
func readXML(file, text string) (model *element, is2025 bool, err error) {
	r := xmlReader{position: position{file: file}}
	if err := r.read(text); err != nil {
		return nil, false, err
	}
	if model, err = r.getRoot(r.position); err != nil {
		return nil, false, err
	}
	if model.tag != "objectModel" {
		return nil, false, model.errorf("not an object model: expected <objectModel>, found <%s>", model.tag)
	}
	return model, strings.Contains(r.namespace, "1516-202"), nil // drafts end in 202X
}

func (r *xmlReader) read(text string) error {
	// The decoder gathers all of a tag's attributes before the tree can count them.
	if strings.Count(text, "=") > maxElements && strings.Count(text, `"`)+strings.Count(text, "'") > 2*maxElements {
		return position{r.file, 1}.errorf("more XML attributes than the limit of %d", maxElements)
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		r.line, _ = decoder.InputPos()
		token, err := decoder.Token()
		if err != nil {
			return r.convertError(err)
		}
		if err := r.consumeToken(token); err != nil {
			return err
		}
	}
}

func (r *xmlReader) convertError(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return position{r.file, syntax.Line}.errorf("malformed XML: %s", syntax.Msg)
	}
	return r.errorf("%v", err)
}

func (r *xmlReader) consumeToken(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		return r.startElement(token)
	case xml.CharData:
		r.text = append(r.text, token...)
	case xml.EndElement:
		r.current().text, r.text = string(r.text), r.text[:0]
		r.pop()
	}
	return nil
}

func (r *xmlReader) startElement(tag xml.StartElement) error {
	if r.count == 0 {
		r.namespace = tag.Name.Space
	}
	r.text = r.text[:0]
	if err := r.push(&element{tag: tag.Name.Local, position: r.position}); err != nil {
		return err
	}
	for _, attr := range tag.Attr {
		if err := r.add(&element{tag: attr.Name.Local, text: attr.Value, position: r.position}); err != nil {
			return err
		}
	}
	return nil
}
