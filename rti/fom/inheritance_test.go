package fom_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

func formatXMLObjects(year int, classes string) string {
	return fmt.Sprintf(`<objectModel xmlns="http://standards.ieee.org/IEEE1516-%d"><objects>%s</objects></objectModel>`, year, classes)
}

func TestRedeclaredMemberResolvesToInheritedMember(t *testing.T) {
	const xmlClasses = `<objectClass name="Ship"><attribute name="Speed" dataType="Knots" order="Receive"/>
		<objectClass name="Tug"><attribute name="Pull"/><attribute name="Speed" dataType="Knots" order="Receive"/>
		<objectClass name="Pusher"><attribute name="Speed"/></objectClass></objectClass></objectClass>`
	for _, text := range []string{
		`(FED (objects (class Ship (attribute Speed reliable receive)
			(class Tug (attribute Pull) (attribute Speed reliable receive) (class Pusher (attribute Speed))))))`,
		formatXMLObjects(2000, xmlClasses), formatXMLObjects(2010, xmlClasses), formatXMLObjects(2025, xmlClasses),
	} {
		module := parseModule(t, "ships", text)
		for _, m := range []*fom.Model{createModel(t, module), joinModules(t, createModel(t, module), module)} {
			speed, pusher := m.ObjectClass("Ship").Attribute("Speed"), m.ObjectClass("Ship.Tug.Pusher")
			checkEqual(t, formatMembers(pusher.Attributes()), fmt.Sprintf(" HLAprivilegeToDeleteObject=1 Speed=%d Pull=%d", speed.Handle, speed.Handle+1))
			checkEqual(t, pusher.Attribute("Speed").TimestampOrder, false)
			checkEqual(t, m.Declared(), fom.Counts{ObjectClasses: 3, Attributes: 4})
		}
	}
}

func TestConflictingRedeclarationFails(t *testing.T) {
	for trait, text := range map[string]string{
		"order":          "(FED (objects (class A (attribute P reliable receive)\n(class B (attribute P reliable timestamp)))))",
		"transportation": "(FED (objects (class A (attribute P reliable receive)\n(class B (attribute P best_effort receive)))))",
		"dataType": formatXMLInteractions(2010, `<interactionClass name="A"><parameter name="P" dataType="X"/>
			<interactionClass name="B"><parameter name="P" dataType="Y"/></interactionClass></interactionClass>`),
	} {
		_, err := fom.New(parseModule(t, "model", text))
		checkEqual(t, errors.Is(err, fom.ErrInconsistent), true)
		checkErrorContains(t, err, "model:2: ", "Root.A.B, has "+trait, "at model:1")
	}
}

func TestRedeclarationsMergeAcrossModulesInAnyOrder(t *testing.T) {
	superclass := parseModule(t, "superclass", formatFEDInteractions("(class A (parameter P))"))
	generated := parseModule(t, "generated", formatFEDInteractions("(class A (class B (parameter P) (parameter Q)) (class C))"))
	plain := parseModule(t, "plain", formatFEDInteractions("(class A (class B (parameter Q)))"))
	subclassOnly := createModel(t, generated)
	before := describeModel(subclassOnly)
	for _, m := range []*fom.Model{
		createModel(t, superclass, generated, plain), createModel(t, plain, generated, superclass),
		joinModules(t, createModel(t, superclass, plain), generated), joinModules(t, joinModules(t, subclassOnly, superclass), plain),
	} {
		p, q := m.InteractionClass("A").Parameter("P"), m.InteractionClass("A.B").Parameter("Q")
		checkEqual(t, formatMembers(m.InteractionClass("A.B").Parameters()), formatMembers([]*fom.Member{p, q}))
		checkEqual(t, m.InteractionClass("A.C").ParameterAt(p.Handle) == p, true)
		checkEqual(t, m.Declared(), fom.Counts{InteractionClasses: 3, Parameters: 3})
	}
	checkHandlesKept(t, subclassOnly, joinModules(t, subclassOnly, superclass))
	checkEqual(t, describeModel(subclassOnly), before)
	checkEqual(t, subclassOnly.Declared().Parameters, 2)
}

func TestMembersOfSiblingClassesMergeOnlyAtCreation(t *testing.T) {
	siblings := parseModule(t, "siblings", formatFEDInteractions("(class A (class B (parameter P))\n(class C (parameter P)))"))
	superclass := parseModule(t, "superclass", formatFEDInteractions("(class A (parameter P))"))
	m := createModel(t, siblings, superclass)
	checkEqual(t, m.InteractionClass("A.B").Parameter("P") == m.InteractionClass("A.C").Parameter("P"), true)
	_, err := createModel(t, siblings).With(superclass)
	checkEqual(t, errors.Is(err, fom.ErrInconsistent), true)
	checkErrorContains(t, err, "superclass:1: ", "two handles in subclasses, at siblings:1 and siblings:2")
}

func TestSuperclassCannotDeclareBuiltInMember(t *testing.T) {
	_, err := fom.New(parseModule(t, "root", formatFEDInteractions("(class InteractionRoot (parameter MsgType))")))
	checkErrorContains(t, err, "root:1: ", "parameter MsgType of HLAinteractionRoot.BaseMsg is built in")
}
