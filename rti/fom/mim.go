package fom

import (
	_ "embed"
	"strings"
	"sync"
)

// StandardMIM is the designator of the built-in management model.
const StandardMIM = "HLAstandardMIM"

// mimTable has the names of the management model in 1516-2010 and -2025 together: the object classes, an
// empty line, and the interaction classes. A line has a class, indented below its superclass, or a dot to continue
// the previous class. Members and @dimensions follow. It has no data types, as the editions differ in them.
//
//go:embed mim.txt
var mimTable string

func buildMIMModule() *Module {
	objects, interactions, _ := strings.Cut(strings.ReplaceAll(mimTable, "\r", ""), "\n\n")
	m := &Module{objects: parseMIMClasses(objects, objectKind), interactions: parseMIMClasses(interactions, interactionKind)}
	m.dimensions = []decl{
		newMIMDecl("HLAfederate", upperBound, ""), newMIMDecl("HLAserviceGroup", upperBound, "7"),
		newMIMDecl("HLAobjectClass", upperBound, ""), newMIMDecl("HLAinteractionClass", upperBound, ""), newMIMDecl("HLAobjectInstance", upperBound, ""),
	}
	return m
}

func parseMIMClasses(table string, k *classKind) (classes []classDecl) {
	ancestors := []string{k.root}
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		if depth := strings.Index(line, words[0]); words[0] != "." {
			ancestors = append(ancestors[:depth+1], ancestors[depth]+"."+words[0])
			classes = append(classes, classDecl{decl: newMIMDecl(ancestors[depth+1], order, receiveOrder), parent: ancestors[depth], extends: true})
		}
		classes[len(classes)-1].addWords(words[1:])
	}
	return classes
}

func (c *classDecl) addWords(words []string) {
	for _, word := range words {
		if dimension, ok := strings.CutPrefix(word, "@"); ok {
			c.dimensions = append(c.dimensions, dimension)
		} else {
			c.members = append(c.members, newMIMDecl(word, order, receiveOrder))
		}
	}
}

func newMIMDecl(name string, t trait, value string) decl {
	d := decl{name: name, position: position{StandardMIM, 1}}
	d.traits[t].value, d.traits[t].at = value, &d.position
	return d
}

// withMIM returns m with the management model, whose names count as built in.
func (m *Model) withMIM() *Model {
	next := must(m.mergeModules([]*Module{buildMIMModule()}))
	for _, h := range []*hierarchy{&next.objects, &next.interactions} {
		for i := range h.classes.rows {
			h.classes.rows[i].Declared, h.classes.rows[i].builtIn = false, true
		}
		for i := range h.members.rows {
			h.members.rows[i].Declared, h.members.rows[i].builtIn = false, true
		}
	}
	for i := range next.dimensions.rows {
		next.dimensions.rows[i].Declared = false
	}
	next.sources = nil
	next.buildExportedView()
	return next
}

// IsManagement reports whether a class of that qualified name is part of the management model, or extends it.
func IsManagement(class string) bool {
	_, path, _ := strings.Cut(class, ".")
	return path == "HLAmanager" || strings.HasPrefix(path, "HLAmanager.")
}

// StandardMIMText is what is built in, as a module.
func StandardMIMText() string { return standardMIMText() }

var standardMIMText = sync.OnceValue(func() string { return getBuiltInModel().Text() })
