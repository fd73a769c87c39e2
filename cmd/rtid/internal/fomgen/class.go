package fomgen

import (
	"fmt"
	"strings"

	"github.com/rtid/rtid/rti/fom"
)

type class struct {
	kind      string // Object or Interaction
	qualified string
	semantics string
	getFields func() []*fom.Member
	name      string // in Go
}

// listClasses returns the classes that modules declare, except the root classes.
func listClasses(m *fom.Model) (classes []*class) {
	for c := range m.ObjectClasses() {
		if c.Declared && c.Parent != nil {
			classes = append(classes, &class{kind: "Object", qualified: c.Name, semantics: c.Semantics, getFields: c.Attributes})
		}
	}
	for c := range m.InteractionClasses() {
		if c.Declared && c.Parent != nil {
			classes = append(classes, &class{kind: "Interaction", qualified: c.Name, semantics: c.Semantics, getFields: c.Parameters})
		}
	}
	return classes
}

func (c *class) getLeafName() string { return c.qualified[strings.LastIndexByte(c.qualified, '.')+1:] }

// nameClasses names a class by its leaf name, or by its full path if other classes of its
// kind have the same leaf name, and appends the kind if the name is still in use.
func (g *generator) nameClasses(classes []*class) {
	leafCounts := map[[2]string]int{}
	for _, c := range classes {
		leafCounts[[2]string{c.kind, c.getLeafName()}]++
	}
	for _, c := range classes {
		name := c.getLeafName()
		if leafCounts[[2]string{c.kind, name}] > 1 {
			_, name, _ = strings.Cut(c.qualified, ".")
		}
		if g.names[toIdentifier(name)] > 0 {
			name += c.kind
		}
		c.name = g.names.allocateName(name)
	}
}

func (g *generator) writeClass(c *class) {
	method := "HLA" + c.kind + "Class"
	names := scope{method: 1}
	g.printf("\n")
	g.writeComment(fmt.Sprintf("%s is the %s class %s. %s", c.name, strings.ToLower(c.kind), c.qualified, c.semantics))
	g.printf("type %s struct {\n", c.name)
	for _, field := range c.getFields() {
		switch field.Name {
		case "HLAprivilegeToDeleteObject": // this attribute has no value
		case "-":
			g.warnf("%s lacks its member -, which a tag cannot name", c.qualified)
		default:
			g.writeComment(field.Semantics)
			g.printf("%s %s[%s] %s\n", names.allocateName(field.Name), g.importName("typed", "Optional"), g.resolveFieldType(field), formatStructTag(field.Name))
		}
	}
	g.printf("}\n\n// %s gives the class's name.\nfunc (%s) %[1]s() string { return %[3]q }\n", method, c.name, c.qualified)
}

func (g *generator) resolveFieldType(field *fom.Member) string {
	t := g.types[field.DataType]
	if t.Kind != "" {
		return t.name
	}
	if t.Name != "" && t.name == "" {
		g.warnf("data type %s stays raw bytes: %s", t.Name, t.rawReason)
	}
	t.name = g.importName("encoding", "Raw")
	return t.name
}
