package fomgen

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

type goField struct {
	name, tag, semantics string
	typ                  *goType // nil for an alternative that holds nothing
}

// rprCounts holds the lengthless arrays that RPR has in the middle of a value.
// Only the RPR standard's text, not its FOM, says which field gives their length.
var rprCounts = map[[2]string]struct{ option, field string }{
	{"SilentEntityStruct", "EntityAppearance"}:         {"count", "NumberOfAppearanceRecords"},
	{"SphericalHarmonicAntennaStruct", "Coefficients"}: {"harmonics", "Order"},
}

func (g *generator) planFixedRecord(t *goType) {
	if cmp.Or(t.Encoding, "HLAfixedRecord") != "HLAfixedRecord" {
		t.failf("its encoding %.60q is unknown", t.Encoding)
	}
	names := scope{}
	for _, f := range t.Fields {
		if t.isUnbounded {
			t.failf("nothing tells where the field before %s ends", f.Name)
		}
		field := goField{name: names.allocateName(f.Name), semantics: f.Semantics, typ: g.planComponent(t, f.DataType)}
		if strings.HasPrefix(field.typ.format, "pad") {
			field.name = "_"
		}
		field.tag = t.getCountOption(field)
		t.isUnbounded = field.typ.isUnbounded && field.tag == ""
		t.fields, t.size = append(t.fields, field), t.size+field.typ.size
	}
}

func (t *goType) getCountOption(array goField) string {
	count, known := rprCounts[[2]string{t.Name, array.name}]
	isCount := func(f goField) bool { return f.name == count.field && f.typ.isInteger() }
	if !known || array.typ.format != "lengthless" || !slices.ContainsFunc(t.fields, isCount) {
		return ""
	}
	return count.option + "=" + count.field
}

var variantOptions = map[string]string{
	"": "discriminant", "HLAvariantRecord": "discriminant",
	"HLAextendableVariantRecord": "extendable", "RPRextendedVariantRecord": "extended",
}

func (g *generator) planVariantRecord(t *goType) {
	names, option := scope{}, variantOptions[t.Encoding]
	if option == "" {
		t.failf("its encoding %.60q is unknown", t.Encoding)
	}
	t.base = g.planComponent(t, t.Of)
	if !t.base.isInteger() && t.base.underlying != "bool" {
		t.failf("its discriminant is no integer")
	}
	t.fields = []goField{{name: names.allocateName(cmp.Or(t.Discriminant, "Discriminant")), tag: option, typ: t.base}}
	cases := newCaseAllocator(t.base)
	for _, f := range t.Fields {
		field := goField{name: "_", semantics: "For " + f.Enumerators + ". " + f.Semantics, tag: cases.buildTagOption(f.Enumerators)}
		if field.tag == "" {
			g.warnf("%s lacks its alternative %s: no free value of %s is called %s", t.Name, f.Name, t.Of, f.Enumerators)
			continue
		}
		if f.DataType != "" {
			field.name, field.typ = names.allocateName(f.Name), g.planComponent(t, f.DataType)
			t.size += field.typ.size
			t.isUnbounded = t.isUnbounded || field.typ.isUnbounded && option == "discriminant"
		}
		t.fields = append(t.fields, field)
	}
}

// caseAllocator assigns each discriminant value to the first alternative that lists it.
type caseAllocator struct {
	enum       *goType
	index      map[string]int
	claimed    map[int64]bool
	hasDefault bool
}

func newCaseAllocator(enum *goType) *caseAllocator {
	for len(enum.Enumerators) == 0 && enum.base != nil && enum.rawReason == "" && enum.isPlanned {
		enum = enum.base
	}
	c := &caseAllocator{enum: enum, index: map[string]int{}, claimed: map[int64]bool{}}
	for i, e := range slices.Backward(enum.Enumerators) {
		c.index[e.Name] = i
	}
	return c
}

// buildTagOption returns the tag for a list such as "A, [C..E]", or "" if the list names no unclaimed value.
func (c *caseAllocator) buildTagOption(list string) string {
	if list == "HLAother" && !c.hasDefault {
		c.hasDefault = true
		return "default"
	}
	var values []string
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(strings.Trim(item, "[] "), "..")
		if !isRange {
			last = first
		}
		low, hasLow := c.index[strings.TrimSpace(first)]
		high, hasHigh := c.index[strings.TrimSpace(last)]
		for i := low; hasLow && hasHigh && i <= high; i++ {
			values = c.claimValues(values, c.enum.Enumerators[i].Values)
		}
	}
	if values == nil {
		return ""
	}
	return "case=" + strings.Join(values, "|")
}

func (c *caseAllocator) claimValues(values []string, list string) []string {
	for text := range strings.SplitSeq(list, ",") {
		if n, ok := c.enum.parseInteger(text); ok && !c.claimed[n] {
			c.claimed[n], values = true, append(values, strconv.FormatInt(n, 10))
		}
	}
	return values
}
