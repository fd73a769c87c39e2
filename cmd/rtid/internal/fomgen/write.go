package fomgen

import (
	"fmt"

	"github.com/rtid/rtid/rti/fom"
)

func (g *generator) writeType(t *goType) {
	if nativeTypes[t.Name] != "" || t.name == t.underlying {
		return
	}
	g.printf("\n")
	g.writeComment(t.buildDescription())
	switch hasConstants := t.Kind == fom.Enumerated && (t.isInteger() || t.underlying == "string"); {
	case t.rawReason != "":
		g.warnf("data type %s stays raw bytes: %s", t.Name, t.rawReason)
		g.printf("type %s = %s\n", t.name, g.importName("encoding", "Raw"))
	case hasConstants:
		g.writeDefined(t, t.underlying)
		g.writeEnumerators(t)
	case t.Kind == fom.Simple || t.Kind == fom.Enumerated:
		g.printf("type %s = %s\n", t.name, t.base.name)
	case t.prefix != "":
		g.writeDefined(t, t.prefix+t.base.name)
	case t.underlying != "" && t.format == "":
		g.printf("type %s = %s\n", t.name, t.underlying)
	case t.underlying != "":
		g.writeDefined(t, t.underlying)
	default:
		g.writeRecord(t)
	}
}

func (t *goType) buildDescription() string {
	text := fmt.Sprintf("%s is a data type (%s). %s", t.name, t.Kind, t.Semantics)
	if t.Units != "" && t.Units != "NA" {
		text += " Units: " + t.Units + "."
	}
	if t.rawReason != "" {
		text += " It stays raw bytes: " + t.rawReason + "."
	}
	return text
}

func (g *generator) writeDefined(t *goType, underlying string) {
	g.printf("type %s %s\n", t.name, underlying)
	if t.format != "" {
		g.printf("\n// HLAFormat gives the type's encoding.\nfunc (%s) HLAFormat() string { return %q }\n", t.name, t.format)
	}
}

func (g *generator) writeRecord(t *goType) {
	g.printf("type %s struct {\n", t.name)
	for _, f := range t.fields {
		typ, tag := "struct{}", ""
		if f.typ != nil {
			typ = f.typ.name
		}
		if f.tag != "" {
			tag = formatStructTag(f.tag)
		}
		g.writeComment(f.semantics)
		g.printf("%s %s %s\n", f.name, typ, tag)
	}
	g.printf("}\n")
}
