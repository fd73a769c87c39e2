package fomgen

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/rtid/rtid/rti/fom"
)

const maxTypeBytes = 16 << 20 // in memory; Go rejects far larger types

// A goType is the plan for one data type.
type goType struct {
	*fom.DataType
	name       string // in Go
	rawReason  string // why the type's values stay raw bytes, or empty
	dependents []*goType
	isPlanned  bool // false while the type's components are being planned

	underlying  string  // set for a number or a string
	format      string  // the options for package encoding
	base        *goType // the representation, element type or discriminant type
	prefix      string  // of an array type, such as [] or [3]
	fields      []goField
	size        int64 // in memory, without padding
	isUnbounded bool  // the encoding consumes all remaining bytes
}

// nativeTypes are the built-in types that need no declaration.
var nativeTypes = map[string]string{
	"HLAboolean": "bool", "HLAunicodeString": "string", "HLAopaqueData": "[]byte",
	"HLAoctet": "byte", "HLAbyte": "byte", "HLAASCIIchar": "byte",
}

// planTypes plans the model's own types, and the built-in ones that are used.
func (g *generator) planTypes(classes []*class) {
	for _, t := range g.model.DataTypes() {
		if t.Declared {
			g.planType(t.Name)
		}
	}
	for _, c := range classes {
		for _, field := range c.getFields() {
			g.planType(field.DataType)
		}
	}
	for done := 0; done < len(g.order); { // planElements appends to g.order
		g.planElements(g.order[done])
		done++
	}
	for _, t := range g.order {
		t.propagateRawReason()
	}
}

func (g *generator) planType(name string) *goType {
	if t := g.types[name]; t != nil {
		return t
	}
	t := &goType{DataType: g.model.DataType(name)}
	g.types[name] = t
	if t.DataType == nil {
		t.DataType, t.rawReason, t.isPlanned = &fom.DataType{Name: name}, "no module declares it", true
		return t
	}
	g.order = append(g.order, t)
	g.planKind(t)
	if t.size > maxTypeBytes {
		t.size = 0
		t.failf("it is larger than the limit of %d MiB", maxTypeBytes>>20)
	}
	t.name, t.isPlanned = nativeTypes[name], true
	if t.name == "" && !t.Declared && t.Kind == fom.Basic && t.format == "" {
		t.name = t.underlying
	}
	if t.name == "" {
		t.name = g.names.allocateName(name)
	}
	return t
}

func (g *generator) planKind(t *goType) {
	switch t.Kind {
	case fom.Basic:
		t.planBasic()
	case fom.Simple, fom.Enumerated:
		t.base = g.planComponent(t, t.Of)
		t.underlying, t.format, t.size, t.isUnbounded = t.base.underlying, t.base.format, t.base.size, t.base.isUnbounded
		if t.Name == "HLAboolean" {
			t.underlying = "bool"
		}
	case fom.Array:
		g.planArray(t)
	case fom.FixedRecord:
		g.planFixedRecord(t)
	case fom.VariantRecord:
		g.planVariantRecord(t)
	}
}

// planComponent plans a type that t holds by value.
func (g *generator) planComponent(t *goType, name string) *goType {
	component := g.planType(name)
	component.dependents = append(component.dependents, t)
	if !component.isPlanned {
		t.failf("it contains itself")
	}
	if component.Kind == "" {
		t.failf("no module declares its part %q", name)
	}
	return component
}

func (t *goType) failf(format string, args ...any) {
	t.rawReason = cmp.Or(t.rawReason, fmt.Sprintf(format, args...))
}

func (t *goType) propagateRawReason() {
	for _, dependent := range t.dependents {
		if t.rawReason != "" && dependent.rawReason == "" {
			dependent.failf("its part %s stays raw", t.Name)
			dependent.propagateRawReason()
		}
	}
}

func (t *goType) planBasic() {
	if t.Bits != 32 && t.Bits != 64 && (t.Encoding == fom.Float || t.Bits != 8 && t.Bits != 16) {
		t.failf("Go has no %s type of %d bits", t.Encoding, t.Bits)
		return
	}
	t.size = int64(t.Bits / 8)
	t.underlying = map[string]string{fom.Signed: "int", fom.Unsigned: "uint", fom.Float: "float"}[t.Encoding] + strconv.Itoa(t.Bits)
	if t.LittleEndian && t.Bits > 8 {
		t.format = "le"
	}
}

func (t *goType) isInteger() bool { return strings.Contains(t.underlying, "int") }
