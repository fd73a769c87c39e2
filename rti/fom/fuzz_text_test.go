package fom_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

// listDeclarations lists what a model has, without the handles, which depend on the order.
func listDeclarations(m *fom.Model) (lines []string) {
	for _, line := range describeModel(m) {
		if rest, isRoot := strings.CutPrefix(line, "HLAinteractionRoot "); isRoot {
			line = strings.Replace(rest, formatDelivery(m.InteractionClassAt(1)), "", 1) // a model is created with its own
		}
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" =0123456789", r) })
		lines = append(lines, strings.Join(words, " "))
	}
	return slices.Sorted(slices.Values(lines))
}

// The seeds are short, so that mutations affect the structure.
func FuzzModelTextRoundTrips(f *testing.F) {
	f.Add("(FED (spaces (space S (dimension D))) (objects (class ObjectRoot (class A (attribute B reliable timestamp S)))) ; c\n" +
		"(interactions (class InteractionRoot reliable receive (class \"C\" best_effort receive S (parameter P)))))")
	f.Add(formatXMLInteractions(2010, `<interactionClass name="HLAinteractionRoot"><interactionClass name="A" order="TimeStamp"><parameter name="Q" dataType="T"/></interactionClass></interactionClass>`))
	f.Add(formatXMLModule(`<dimensions><dimension name="D" upperBound="9"/></dimensions><objects><objectClass name="HLAobjectRoot"><objectClass name="A"><attribute name="B" dimensions="D"/></objectClass></objectClass></objects>`))
	builtIn := createModel(f)
	f.Fuzz(func(t *testing.T, text string) {
		m := joinIfConsistent(t, builtIn, parseIfValid(t, text))
		if m == builtIn {
			return
		}
		again := createModel(t, parseModule(t, "text", m.Text()))
		if got, expected := listDeclarations(again), listDeclarations(m); !slices.Equal(got, expected) {
			t.Errorf("the reparsed model gained %q and lost %q", subtractLines(got, expected), subtractLines(expected, got))
		}
	})
}

func subtractLines(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
