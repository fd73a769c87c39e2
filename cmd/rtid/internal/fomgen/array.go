package fomgen

import (
	"strconv"
	"strings"

	"github.com/rtid/rtid/rti/fom"
)

const sliceBytes = 24

func (g *generator) planArray(t *goType) {
	switch encoding := t.ArrayEncoding(); {
	case encoding == "HLAfixedArray":
		g.planFixedArray(t)
	case strings.Contains(t.Cardinality, ","):
		t.failf("it has several dimensions, and is not fixed")
	case encoding == "HLAvariableArray":
		g.planVariableArray(t)
	case encoding == "RPRlengthlessArray":
		t.prefix, t.format, t.size, t.isUnbounded = "[]", "lengthless", sliceBytes, true
	case encoding == "RPRnullTerminatedArray" && g.isAliasOf(t.Of, "HLAoctet"):
		t.underlying, t.format, t.size = "string", "nullterminated", sliceBytes
	case encoding == "RPRpaddingTo32Array":
		t.underlying, t.format = "[0]byte", "pad32"
	case encoding == "RPRpaddingTo64Array":
		t.underlying, t.format = "[0]byte", "pad64"
	default:
		t.failf("its encoding %.60q of %s is unknown", encoding, t.Of)
	}
}

func (g *generator) planFixedArray(t *goType) {
	t.base = g.planComponent(t, t.Of)
	t.size = max(t.base.size, 1)
	for length := range strings.SplitSeq(t.Cardinality, ",") {
		n, err := strconv.ParseUint(length, 10, 31)
		if err != nil {
			t.failf("it is fixed, but has the cardinality %.60q", t.Cardinality)
		}
		t.prefix += "[" + strconv.FormatUint(n, 10) + "]"
		t.size = min(t.size*int64(max(n, 1)), maxTypeBytes+1)
	}
}

func (g *generator) planVariableArray(t *goType) {
	t.size = sliceBytes
	switch {
	case g.isAliasOf(t.Of, "HLAunicodeChar"):
		t.underlying = "string"
	case g.isAliasOf(t.Of, "HLAASCIIchar"):
		t.underlying, t.format = "string", "ascii"
	default:
		t.prefix = "[]"
	}
}

// isAliasOf reports whether name is other, or a chain of simple types that ends in other.
func (g *generator) isAliasOf(name, other string) bool {
	for range 10 { // the chain may be cyclic
		t := g.model.DataType(name)
		if name == other || t == nil || t.Kind != fom.Simple {
			break
		}
		name = t.Of
	}
	return name == other
}

// planElements runs after all types that are held by value are planned, since a type may
// hold a slice of itself.
func (g *generator) planElements(t *goType) {
	if t.prefix == "[]" {
		t.base = g.planComponent(t, t.Of)
	}
	if t.prefix != "" && t.base.isUnbounded {
		t.failf("nothing tells where each of its elements ends")
	}
}
