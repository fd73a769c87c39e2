package fom

import (
	"slices"
	"strings"
	"unicode"
)

// A decl is one declaration of a name in a module.
type decl struct {
	name, semantics string
	unspecified     string // a dimension's value when unspecified
	position
	traits traits
	nameLists
}

// nameLists holds references to names that any module, or none, may declare. Each declaration adds to the lists.
type nameLists struct{ dimensions, directed []string }

type classDecl struct {
	decl    // with the qualified name
	parent  string
	members []decl
	extends bool // adds to the class's members (1516-2025), instead of listing them all
}

func (p *parser) parseClasses(model *element, k *classKind) (classes []classDecl, err error) {
	for section := range model.iterateChildren(k.sectionTag) {
		if classes, err = p.appendSubclasses(classes, section, k, ""); err != nil {
			return nil, err
		}
	}
	return classes, nil
}

func (p *parser) appendSubclasses(classes []classDecl, parent *element, k *classKind, parentName string) ([]classDecl, error) {
	for e := range parent.iterateChildren(k.classTag) {
		class, err := p.parseClass(e, k, parentName)
		if err != nil {
			return nil, err
		}
		if len(classes) == maxNames {
			return nil, e.errorf("more classes than the limit of %d", maxNames)
		}
		if classes, err = p.appendSubclasses(appendDoubling(classes, class), e, k, class.name); err != nil {
			return nil, err
		}
	}
	return classes, nil
}

func (p *parser) parseClass(e *element, k *classKind, parent string) (c classDecl, err error) {
	c = classDecl{parent: parent, extends: p.is2025}
	if c.decl, err = p.parseDecl(e); err != nil {
		return c, err
	}
	if c.members, err = p.appendDecls(nil, e, k.memberTag); err != nil {
		return c, err
	}
	if parent == "" && k.isRoot(c.name) {
		c.name = k.root
		normalizePrivilegeName(k, c.members)
		return c, nil
	}
	return c, c.qualifyName(k)
}

// qualifyName puts the class below its parent, which is the root if the file has none.
func (c *classDecl) qualifyName(k *classKind) error {
	if strings.Contains(c.name, ".") {
		return c.errorf("the class name %q has a dot: nest the class in its superclass instead", c.name)
	}
	if c.name == k.root {
		return c.errorf("%s cannot be a subclass", k.root)
	}
	if c.parent == "" {
		c.parent = k.root
	}
	c.name = c.parent + "." + c.name
	if len(c.name) > maxNameBytes {
		return c.errorf("the qualified name is longer than the limit of %d bytes", maxNameBytes)
	}
	return nil
}

// normalizePrivilegeName gives the 1.3 attribute its 1516 name, unless the root has both.
func normalizePrivilegeName(k *classKind, members []decl) {
	old := slices.IndexFunc(members, func(d decl) bool { return isFEDPrivilege(d.name) })
	if k == objectKind && old >= 0 && !slices.ContainsFunc(members, func(d decl) bool { return d.name == privilege }) {
		members[old].name = privilege
	}
}

// parseTable returns the declarations in all sections of one kind.
func (p *parser) parseTable(model *element, section, tag string) (decls []decl, err error) {
	for e := range model.iterateChildren(section) {
		if decls, err = p.appendDecls(decls, e, tag); err != nil {
			return nil, err
		}
	}
	return decls, nil
}

func (p *parser) appendDecls(decls []decl, parent *element, tag string) ([]decl, error) {
	lines := map[string]int{}
	for e := range parent.iterateChildren(tag) {
		d, err := p.parseDecl(e)
		if err != nil {
			return nil, err
		}
		if first, repeated := lines[d.name]; repeated {
			return nil, e.errorf("%s %s is already declared on line %d", tag, d.name, first)
		}
		lines[d.name] = d.line
		decls = append(decls, d)
	}
	return decls, nil
}

func (p *parser) parseDecl(e *element) (d decl, err error) {
	d.position, d.semantics = e.position, readDescription(e, "semantics")
	if d.name, err = validateName(e.getField("name")); err != nil {
		return d, err
	}
	if d.name == "" {
		return d, e.errorf("%s without a name", e.tag)
	}
	if d.dimensions, err = p.parseDimensionNames(e); err != nil {
		return d, err
	}
	for directed := range e.iterateChildren("directedInteraction") {
		d.directed = append(d.directed, directed.getField("name").text)
	}
	if e.tag == "dimension" {
		d.unspecified = readDescription(e, "value")
	}
	d.traits, err = p.parseTraits(e)
	return d, err
}

// readDescription copies the start of a free-text field.
func readDescription(e *element, tag string) string {
	text := e.getField(tag).text
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxDescriptionBytes)], ""))
}

// validateName checks a name, and copies it so that it does not keep the file in memory.
// Joiners are invisible, but Persian and emoji are spelt with them.
func validateName(field element) (string, error) {
	if len(field.text) > maxNameBytes {
		return "", field.errorf("the name is longer than the limit of %d bytes", maxNameBytes)
	}
	if strings.ContainsFunc(field.text, func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }) {
		return "", field.errorf("the name %q has an unprintable character", field.text)
	}
	return strings.Clone(field.text), nil
}
