package fom_test

import (
	"slices"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

func TestPrivilegeResolvesOnEveryClassOfRPRAndManagementModel(t *testing.T) {
	m := createModel(t, parseModule(t, "rpr", string(readPublic(t, "openlvc-disco/RPR-Base_v2.0.xml"))))
	for _, name := range []string{"BaseEntity", "HLAmanager.HLAfederate", "HLAmanager.HLAfederation"} {
		if m.ObjectClass(name) == nil {
			t.Errorf("there is no %s", name)
		}
	}
	for h := fom.Handle(1); m.ObjectClassAt(h) != nil; h++ {
		checkEqual(t, m.ObjectClassAt(h).Attribute("HLAprivilegeToDeleteObject").Handle, 1)
	}
}

func TestStandardMIMsAddNoName(t *testing.T) {
	for _, path := range []string{"ieee-2025-bundle/HLAstandardMIM-2025.xml", "openlvc-portico/HLAstandardMIM.xml"} {
		m := createModel(t, parseModule(t, path, string(readPublic(t, path))))
		if expected := describeModel(createModel(t)); !slices.Equal(describeModel(m), expected) {
			t.Errorf("%s has %q", path, slices.DeleteFunc(describeModel(m), func(line string) bool { return slices.Contains(expected, line) }))
		}
		checkEqual(t, m.ObjectClass("HLAmanager.HLAfederate").Attribute("HLAfederateName").DataType, "HLAunicodeString")
	}
}

func TestModelTextRoundTrips(t *testing.T) {
	for _, path := range depotPaths {
		m := createModel(t, parseModule(t, path, readFile(t, path)))
		checkEqual(t, describeModel(createModel(t, parseModule(t, "text", m.Text()))), describeModel(m))
	}
	checkEqual(t, describeModel(createModel(t, parseModule(t, "MIM", fom.StandardMIMText()))), describeModel(createModel(t)))
}

func TestModelKeepsEachTextOnceAndItsEdition(t *testing.T) {
	old, modern := formatFEDInteractions("(class A)"), formatXMLInteractions(2025, "")
	m := joinModules(t, createModel(t, parseModule(t, "first", old)), parseModule(t, "again", old), parseModule(t, "modern", modern))
	checkEqual(t, m.Sources(), []fom.Source{{Name: "first", Text: old}, {Name: "modern", Text: modern}})
	checkEqual(t, []bool{m.Is2025(), createModel(t, parseModule(t, "modern", modern)).Is2025()}, []bool{false, true})
}
