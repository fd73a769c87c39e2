package fom_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/rti/fom"
)

func TestLookups(t *testing.T) {
	m := createModel(t, parseModule(t, "depot", readFile(t, depotPaths[0])))
	honk, cart := m.InteractionClass("Order.Honk"), m.ObjectClass("ObjectRoot.Vehicle.Kärra")
	for _, name := range []string{"HLAinteractionRoot.Order.Honk", "InteractionRoot.Order.Honk", "interactionRoot.Order.Honk"} {
		checkEqual(t, m.InteractionClass(name) == honk, true)
	}
	for _, name := range []string{"", ".", "Honk", "order", "Order.", ".Order", "HLAinteractionRoot.", "HLAobjectRoot.Order"} {
		checkEqual(t, m.InteractionClass(name), "<nil>")
	}
	checkEqual(t, honk.Parent.Parent == m.InteractionClass("InteractionRoot") && honk.Parent.Parent.Parent == nil, true)
	checkEqual(t, honk.ParameterAt(honk.Parent.Parameter("Who").Handle).Name, "Who")
	checkEqual(t, cart.AttributeAt(cart.Parent.Attribute("Position").Handle).Name, "Position")
	checkEqual(t, cart.Attribute("privilegeToDelete").Name, "HLAprivilegeToDeleteObject")
	for _, h := range []fom.Handle{0, 1, honk.Parameter("Length").Handle, 1<<32 - 1} {
		checkEqual(t, honk.Parent.ParameterAt(h), "<nil>")
	}
}

func TestPrivilegeResolvesUndeclared(t *testing.T) {
	m := createModel(t, parseModule(t, "bare", "(FED (objects (class Crate)))"))
	checkEqual(t, formatMembers(m.ObjectClass("HLAobjectRoot.Crate").Attributes()), " HLAprivilegeToDeleteObject=1")
	checkEqual(t, m.Declared(), fom.Counts{ObjectClasses: 1})
}

func TestConflictsNameSubjectAndBothFiles(t *testing.T) {
	typed := `<interactionClass name="A"><parameter name="P" dataType="%s"/></interactionClass>`
	bounded := `<objectModel><dimensions><dimension name="D" upperBound="%d"/></dimensions></objectModel>`
	for _, c := range []struct{ first, second, subject string }{
		{formatFEDInteractions("(class A (parameter P))"), formatFEDInteractions("(class A (parameter Q))"), "HLAinteractionRoot.A"},
		{formatFEDInteractions("(class A (parameter P))"), formatFEDInteractions("(class A (parameter P) (parameter Q))"), "parameter Q"},
		{formatFEDInteractions("(class A reliable receive)"), formatFEDInteractions("(class A reliable timestamp)"), "HLAinteractionRoot.A has order"},
		{formatFEDInteractions("(class A reliable)"), formatFEDInteractions("(class A best_effort)"), "HLAinteractionRoot.A has transportation"},
		{"(FED (objects (class A (attribute P reliable))))", "(FED (objects (class A (class B (attribute P best_effort)))))", "attribute P of HLAobjectRoot.A"},
		{formatXMLInteractions(2025, fmt.Sprintf(typed, "X")), formatXMLInteractions(2025, fmt.Sprintf(typed, "Y")), "P of HLAinteractionRoot.A has dataType"},
		{fmt.Sprintf(bounded, 1), fmt.Sprintf(bounded, 2), "dimension D has upperBound"},
	} {
		a, b := parseModule(t, "first", c.first), parseModule(t, "second", "\n"+c.second)
		for _, pair := range [][]*fom.Module{{a, b}, {b, a}} {
			m := createModel(t, pair[0])
			before := describeModel(m)
			_, atJoin := m.With(pair[1])
			_, atCreation := fom.New(pair...)
			for _, err := range []error{atJoin, atCreation} {
				checkEqual(t, errors.Is(err, fom.ErrInconsistent), true)
				checkErrorContains(t, err, c.subject, "first:1", "second:2")
			}
			checkEqual(t, describeModel(m), before)
		}
	}
}

func TestExtendingSuperclassKeepsHandles(t *testing.T) {
	base := parseModule(t, "base", formatFEDInteractions("(class A (parameter P) (class B (parameter Q)))"))
	more := parseModule(t, "more", formatXMLInteractions(2025, `<interactionClass name="A"><parameter name="R"/></interactionClass>`))
	checkEqual(t, formatMembers(joinModules(t, createModel(t, base), more, base).InteractionClass("A.B").Parameters()), " P=139 R=141 Q=140")
}

func TestOnlyCreationDescribesScaffoldingClass(t *testing.T) {
	scaffold, full := parseModule(t, "scaffold", formatFEDInteractions("(class A)")), parseModule(t, "full", formatFEDInteractions("(class A best_effort receive)"))
	checkEqual(t, formatDelivery(createModel(t, scaffold, full).InteractionClass("A")), "best_effort receive")
	checkEqual(t, formatDelivery(joinModules(t, createModel(t, scaffold), full).InteractionClass("A")), "reliable timestamp")
}

// drawClasses draws 2025 classes that cannot conflict, and records each class and parameter in expected.
func drawClasses(t *rapid.T, parent string, expected map[string]bool) (text string) {
	letters := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"A", "B", "C"}), rapid.ID)
	for _, name := range letters.Draw(t, "classes") {
		expected[parent+name] = true
		text += fmt.Sprintf("<interactionClass name=%q>", name)
		for _, parameter := range letters.Draw(t, "parameters") {
			expected[parent+name+" "+parameter+parent] = true
			text += fmt.Sprintf("<parameter name=%q/>", parameter+parent)
		}
		if len(parent) < 4 {
			text += drawClasses(t, parent+name+".", expected)
		}
		text += "</interactionClass>"
	}
	return text
}

// collectHandles maps each class that is not built in, and each parameter that it declares itself, to its handle.
func collectHandles(m *fom.Model) map[string]fom.Handle {
	handles := map[string]fom.Handle{}
	for h := m.InteractionClass("HLAmanager.HLAfederation.HLAreport.HLAreportMIMdata").Handle + 1; m.InteractionClassAt(h) != nil; h++ {
		c := m.InteractionClassAt(h)
		path := strings.TrimPrefix(c.Name, "HLAinteractionRoot.")
		handles[path] = h
		for _, p := range c.Parameters()[len(c.Parent.Parameters()):] {
			handles[path+" "+p.Name] = p.Handle
		}
	}
	return handles
}

func TestJoinsProduceUnionAndKeepHandles(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		m, expected := createModel(t), map[string]bool{}
		var modules []*fom.Module
		for range 4 {
			modules = append(modules, parseModule(t, "random", formatXMLInteractions(2025, drawClasses(r, "", expected))))
			next := joinModules(t, m, modules[len(modules)-1])
			joinModules(t, m, parseModule(t, "sibling", formatXMLInteractions(2025, drawClasses(r, "", map[string]bool{}))))
			after := collectHandles(next)
			for name, h := range collectHandles(m) {
				if after[name] != h {
					r.Fatalf("%s moved from %d to %d", name, h, after[name])
				}
			}
			if got := slices.Sorted(maps.Keys(after)); !slices.Equal(got, slices.Sorted(maps.Keys(expected))) {
				r.Fatalf("the model has %v, expected %v", got, expected)
			}
			m = next
		}
		if !slices.Equal(describeModel(m), describeModel(createModel(t, modules...))) {
			r.Fatal("creating and joining give different models")
		}
	})
}
